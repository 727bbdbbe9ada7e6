"""Starts a small job with each distinct set of advised settings, and checks that every key takes effect."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import jvm
from lab.advised import (
    ALLOCATION,
    CORES,
    CORES_MAX,
    DYNAMIC,
    HEAP,
    INSTANCES,
    JAVA_OPTIONS,
    SERVICE,
    Advice,
    gather,
    mib,
    scaled,
)
from lab.cluster import PATIENCE_SECONDS, Cluster, LabError, Standalone
from lab.install import JOBS, PROJECT, SPARK_VERSIONS, spark_environment, spark_home
from lab.servers import LIGHT_JVM, Settings

STEP_MIB = 16
SIDE_BY_SIDE = 2
# No Spark has this key. A probe that calls it read would prove nothing about the others.
INVENTED = "spark.executor.overhead"
DRIVER_OVERHEAD = ("spark.driver.memoryOverhead", "spark.yarn.driver.memoryOverhead")
OVERHEAD = ("spark.executor.memoryOverhead", "spark.yarn.executor.memoryOverhead")
PYTHON_MEMORY, OFF_HEAP = "spark.executor.pyspark.memory", "spark.memory.offHeap.size"


@dataclass(frozen=True)
class Trial:
    advice: Advice
    version: str
    yarn: Cluster
    standalone: Standalone | None
    name: str


def default_folders() -> list[Path]:
    testdata = PROJECT / "testdata"
    logs = [folder for folder in (testdata / "logs").iterdir() if folder.is_dir()]
    return sorted(logs + [replies.parent for replies in (testdata / "yarn").rglob("apps.json")])


def advice(folders: list[Path], state: Path, port: int) -> None:
    sets = [scaled(each) for each in gather(folders or default_folders())]
    for each in sets:
        if why := _obstacle(each):
            print(f"not run, since {why}: {_describe(each)}")
    runnable = [each for each in sets if not _obstacle(each)]
    print(f"{len(runnable)} of {len(sets)} distinct sets can run here", flush=True)

    yarn, failed = Cluster(state, port), 0
    yarn.down()
    shutil.rmtree(state, ignore_errors=True)
    with yarn.running(STEP_MIB):
        for version in SPARK_VERSIONS:
            jvm.class_archive(version)
            with ExitStack() as stack:
                standalone = Standalone(version, state / f"standalone-{version}", port + 8)
                if any(map(_needs_standalone, runnable)):
                    stack.enter_context(standalone.running())
                trials = [
                    Trial(each, version, yarn, standalone if _needs_standalone(each) else None, f"{version}-{n}")
                    for n, each in enumerate(runnable)
                ]
                failed += sum(stack.enter_context(ThreadPoolExecutor(SIDE_BY_SIDE)).map(_fails, trials))
    if failed:
        raise LabError(f"{failed} of {len(runnable) * len(SPARK_VERSIONS)} jobs failed: their output is in {state}")


def _on(settings: Settings, key: str) -> bool:
    return settings.get(key, "").lower() == "true"


def _needs_standalone(advice: Advice) -> bool:
    """The lab's YARN has no shuffle service."""
    return CORES_MAX in advice.advised or _on(advice.merged, SERVICE)


def _obstacle(advice: Advice) -> str:
    plugins = [advice.own.get(key, "sort") for key in ("spark.shuffle.manager", "spark.shuffle.sort.io.plugin.class")]
    if any("." in name for name in plugins):
        return "it needs a remote shuffle service"
    if any(key.startswith("spark.kubernetes.") for key in advice.advised):
        return "it needs Kubernetes"
    if _needs_standalone(advice) and any("Overhead" in key or key == INSTANCES for key in advice.advised):
        return "it needs both containers and a shuffle service"
    return ""


def _describe(advice: Advice) -> str:
    own = " ".join(f"{key}={value}" for key, value in advice.own.items())
    return f"{' '.join(advice.arguments)} over [{own}] ({advice.origin})"


def _fails(trial: Trial) -> bool:
    seen = _probe(trial)
    faults = _faults(trial.advice, seen) if seen else ["it did not run"]
    verdict = f"FAILED ({'; '.join(faults)})" if faults else "ok"
    manager = "standalone" if trial.standalone else "YARN"
    print(f"{trial.name} {manager} {verdict}: {_describe(trial.advice)}", flush=True)
    return bool(faults)


def _probe(trial: Trial) -> dict[str, Any] | None:
    state, advice = trial.yarn.state, trial.advice
    result = state / f"{trial.name}.json"
    command = [
        str(spark_home(trial.version) / "bin" / "spark-submit"),
        *(f"--conf={key}={value}" for key, value in _settings(trial).items()),
        *advice.arguments,
        *(str(JOBS / "probe.py"), str(result), INVENTED, *advice.advised),
    ]
    environment = {**spark_environment(trial.version), "HADOOP_CONF_DIR": str(state / "conf")}
    with (state / f"{trial.name}.log").open("w") as log:
        try:
            subprocess.run(
                command, env=environment, cwd=state, stdout=log, stderr=log, timeout=PATIENCE_SECONDS, check=True
            )
        except subprocess.SubprocessError:
            return None
    seen: dict[str, Any] = json.loads(result.read_text())
    if not trial.standalone:
        seen["master's container"], seen["container"], *_ = trial.yarn.containers(seen["application"])
    return seen


def _settings(trial: Trial) -> Settings:
    """The run's own settings, tied to this machine, and with one executor where they name no number."""
    merged, jars = trial.advice.merged, jvm.spark_jars(trial.version)
    light = f"{LIGHT_JVM} -XX:SharedArchiveFile={jvm.class_archive(trial.version)}"
    dynamic = _on(merged, DYNAMIC)
    settings = {
        "spark.master": trial.standalone.url if trial.standalone else "yarn",
        "spark.ui.enabled": "false",
        "spark.pyspark.python": sys.executable,
        "spark.yarn.stagingDir": (trial.yarn.state / "staging").as_uri(),
        "spark.yarn.jars": f"local:{jars}",
        "spark.yarn.maxAppAttempts": "1",
        "spark.yarn.am.extraJavaOptions": light,
        "spark.driver.extraClassPath": jars,
        "spark.driver.extraJavaOptions": light,
        "spark.executor.extraClassPath": jars,
        # The job begins once all the executors that Spark asked for are there, so the probe can count them.
        "spark.scheduler.minRegisteredResourcesRatio": "0" if dynamic else "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE_SECONDS}s",
    }
    for container in ("spark.yarn.appMasterEnv", "spark.executorEnv"):
        settings[f"{container}.SPARK_LOCAL_IP"] = "127.0.0.1"
        settings[f"{container}.SPARK_LOCAL_HOSTNAME"] = "localhost"
    if trial.standalone:
        settings["spark.shuffle.service.port"] = str(trial.standalone.shuffle_port)
    if any(key in trial.advice.advised for key in DRIVER_OVERHEAD):
        settings["spark.submit.deployMode"] = "cluster"
    if not dynamic and not {INSTANCES, CORES_MAX} & trial.advice.advised.keys():
        settings |= {INSTANCES: "1", CORES_MAX: merged.get(CORES, "1")}
    return settings | trial.advice.own | {JAVA_OPTIONS: f"{light} {merged.get(JAVA_OPTIONS, '')}"}


def _faults(advice: Advice, seen: dict[str, Any]) -> list[str]:
    faults = ["the probe takes any key for Spark's"] if INVENTED in seen["read"] else []
    for key in advice.advised:
        if effect := _effect(key, advice.merged):
            what, expected = effect
            if seen.get(what) != expected:
                faults.append(f"{key}: {what} is {seen.get(what)}, not {expected}")
        elif key not in seen["read"]:
            faults.append(f"{key}: Spark has no such key")
    return faults


def _effect(key: str, settings: Settings) -> tuple[str, object] | None:
    """What the probe must see for a key. For any other it is enough that Spark declares and parses it."""
    value = settings[key]

    def size(name: str, default: str = "0") -> int:
        return mib(name, settings.get(name, default))

    def container(*parts: int) -> int:
        return -(-sum(parts) // STEP_MIB) * STEP_MIB

    if key in OVERHEAD:
        off_heap = size(OFF_HEAP) * _on(settings, "spark.memory.offHeap.enabled")
        return "container", container(size(HEAP, "1g"), size(key), size(PYTHON_MEMORY), off_heap)
    if key in DRIVER_OVERHEAD:
        return "master's container", container(size("spark.driver.memory", "1g"), size(key))
    if key == "spark.yarn.am.memoryOverhead":
        return "master's container", container(size("spark.yarn.am.memory", "512m"), size(key))
    if key == PYTHON_MEMORY:
        return "Python's limit", size(key) // int(settings.get(CORES, 1))
    if key == INSTANCES and _on(settings, DYNAMIC):
        return "first executors", int(value)
    if key in _SIZES:
        return _SIZES[key], size(key)
    if key in _COUNTS:
        return _COUNTS[key], int(value)
    if key in _SWITCHES:
        return _SWITCHES[key], _on(settings, key)
    if key in _TIMEOUTS and (seconds := re.fullmatch(r"(\d+)s", value)):
        return _TIMEOUTS[key], int(seconds[1])
    return None


_SIZES = {HEAP: "heap", "spark.driver.memory": "driver heap", OFF_HEAP: "off-heap"}
_COUNTS = {
    CORES: "cores",
    CORES_MAX: "all cores",
    INSTANCES: "executors",
    "spark.default.parallelism": "partitions",
    ALLOCATION + "minExecutors": "least executors",
    ALLOCATION + "maxExecutors": "most executors",
    ALLOCATION + "initialExecutors": "first executors",
}
_SWITCHES = {DYNAMIC: "dynamic", SERVICE: "shuffle service", ALLOCATION + "shuffleTracking.enabled": "tracks shuffles"}
_TIMEOUTS = {
    ALLOCATION + "executorIdleTimeout": "idle seconds",
    ALLOCATION + "cachedExecutorIdleTimeout": "cached seconds",
    ALLOCATION + "shuffleTracking.timeout": "shuffle seconds",
}
