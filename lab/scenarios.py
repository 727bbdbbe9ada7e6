"""The runs that the lab can make: a job from lab/jobs, and how it is submitted."""

from dataclasses import dataclass, field

from lab.servers import Settings


@dataclass(frozen=True)
class Scenario:
    name: str
    command: str
    """A file in lab/jobs, and its arguments."""
    settings: Settings = field(default_factory=dict)
    spark: str = "4.1.2"
    user: str = "sales_etl"
    minimum_allocation: int = 1024
    kill_after: int | None = None
    """Seconds after its submission at which the application is killed through the ResourceManager."""
    fault: str = ""
    """The finding that the run should get, as rule or rule/kind."""
    code_fix: str = ""
    """The argument with which the job makes the change of code that the finding advises."""


CLUSTER_MODE = {"spark.submit.deployMode": "cluster", "spark.driver.memory": "640m"}
ONE_ATTEMPT = {**CLUSTER_MODE, "spark.yarn.maxAppAttempts": "1"}
DYNAMIC_ALLOCATION = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.executorIdleTimeout": "5s",
    "spark.dynamicAllocation.maxExecutors": "3",
    "spark.executor.instances": "1",
}
ETL_QUEUE = {"spark.yarn.queue": "etl", "spark.yarn.tags": "team:finance,nightly"}

_ALL = [
    Scenario("healthy-client", "steady.py 120 250"),
    Scenario("healthy-cluster", "steady.py 120 250", CLUSTER_MODE | ETL_QUEUE, spark="3.5.5", user="finance_etl"),
    Scenario("healthy-short", "steady.py 8 250", spark="3.5.5"),
    Scenario("dynamic-allocation", "pause.py 66 30", DYNAMIC_ALLOCATION, user="analytics"),
    Scenario("failed-attempt", "failed_attempt.py", CLUSTER_MODE | ETL_QUEUE, user="finance_etl"),
    Scenario("killed", "steady.py 120 250", CLUSTER_MODE, kill_after=35, user="analytics"),
    Scenario("driver-kill", "driver_memory.py", ONE_ATTEMPT, user="analytics"),
    Scenario("driver-kill-early", "driver_memory.py early", ONE_ATTEMPT, user="analytics"),
    Scenario("python-kill", "python_models.py 12", fault="overhead/python"),
    Scenario("off-heap-kill", "jvm_tables.py native_index 320", spark="3.5.5", fault="overhead/undersized"),
    Scenario("heap-fault", "jvm_tables.py lookup_table 220", {"spark.executor.maxNumFailures": "20"}, fault="heap-oom"),
    Scenario(
        "skewed-join",
        "skewed_join.py",
        {
            "spark.executor.cores": "2",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.autoBroadcastJoinThreshold": "-1",
            "spark.sql.shuffle.partitions": "16",
        },
        fault="skew",
    ),
    Scenario(
        "rounding", "steady.py 20 2000", {"spark.executor.memory": "4g"}, minimum_allocation=4096, fault="rounding"
    ),
    Scenario("oversized", "steady.py 20 250", {"spark.executor.memory": "8g"}, fault="oversized"),
    Scenario("idle", "pause.py 6 40", fault="idle"),
    Scenario("spill", "wide_sort.py", {"spark.sql.shuffle.partitions": "2"}, fault="spill"),
    Scenario("cache-never-reread", "cache_never_reread.py", fault="cache/never-reread", code_fix="fixed"),
    Scenario("cache-held", "cache_held.py", fault="cache/held", code_fix="fixed"),
    Scenario("cache-does-not-fit", "cache_does_not_fit.py", fault="cache/does-not-fit", code_fix="fixed"),
]

SCENARIOS = {scenario.name: scenario for scenario in _ALL}
FAULTY = {scenario.name: scenario for scenario in _ALL if scenario.fault}
