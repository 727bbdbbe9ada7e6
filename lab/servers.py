"""How each server is configured and launched. Every socket is on loopback."""

import os
import shutil
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from lab.install import JOBS, hadoop_jars, spark_environment, spark_home

# The lab shares two cores with its jobs, so every JVM favours a cheap start over peak speed.
LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
HISTORY_SERVER = "org.apache.spark.deploy.history.HistoryServer"

Settings = dict[str, str]


@dataclass(frozen=True)
class Server:
    """A command that runs one server in the foreground."""

    command: list[str]
    environment: dict[str, str]

    def replace_this_process(self) -> NoReturn:
        os.execvpe(self.command[0], self.command, self.environment)


def history_server(version: str, logs: Path, port: int, extra: Settings) -> Server:
    settings = {
        "spark.history.fs.logDirectory": logs.resolve().as_uri(),
        "spark.history.fs.update.interval": "2s",
        "spark.history.ui.port": str(port),
        "spark.port.maxRetries": "0",
        **extra,
    }
    properties = [f"-D{key}={value}" for key, value in settings.items()]
    classpath = str(spark_home(version) / "jars" / "*")
    return Server(_java(classpath, "-Xmx1g", *properties, HISTORY_SERVER), spark_environment(version))


def standalone_servers(version: str, state: Path, port: int) -> dict[str, Server]:
    """A master on port, a worker, and a shuffle service on the last of five ports."""
    options = f"{LIGHT_JVM} -Djava.net.preferIPv4Stack=true -Dspark.port.maxRetries=0 -Dspark.master.rest.enabled=false"
    environment = {**spark_environment(version), "SPARK_DAEMON_JAVA_OPTS": options}

    def daemon(name: str, first: int, *arguments: str) -> Server:
        address = ["--host", "localhost", "--port", str(first), "--webui-port", str(first + 1)]
        launcher = str(spark_home(version) / "bin" / "spark-class")
        return Server([launcher, f"org.apache.spark.deploy.{name}", *address, *arguments], environment)

    size = ["--cores", "12", "--memory", "48g", "--work-dir", str(state / "work")]
    shuffle = _java(str(spark_home(version) / "jars" / "*"), str(JOBS / "ShuffleService.java"), str(port + 4))
    return {
        "master": daemon("master.Master", port),
        "worker": daemon("worker.Worker", port + 2, *size, f"spark://localhost:{port}"),
        "shuffle": Server(shuffle, environment),
    }


def yarn_server(main_class: str, state: Path) -> Server:
    """The ResourceManager or NodeManager, configured by what write_yarn_configuration put in state."""
    return hadoop_server(state, [hadoop_jars()], main_class)


def hadoop_server(state: Path, jars: list[Path], *arguments: str) -> Server:
    classpath = os.pathsep.join([str(state / "conf"), *(str(folder / "*") for folder in jars)])
    java_home = Path(shutil.which("java") or "java").resolve().parent.parent
    # Containers inherit JAVA_HOME from the NodeManager.
    return Server(_java(classpath, "-Xmx512m", *arguments), {**os.environ, "JAVA_HOME": str(java_home)})


def write_yarn_configuration(state: Path, port: int, extra: Settings) -> None:
    """Writes state/conf for a one-node cluster whose web API is on port. It takes the next seven ports too."""
    write_hadoop_configuration(state, {**_addresses(port), **_node(state), **_SCHEDULER, **extra})


def write_hadoop_configuration(state: Path, settings: Settings) -> None:
    conf = state / "conf"
    conf.mkdir(parents=True, exist_ok=True)
    names = ("core-site.xml", "hdfs-site.xml", "yarn-site.xml", "capacity-scheduler.xml")
    files: dict[str, Settings] = {name: {} for name in names}
    for key, value in settings.items():
        files[_file_for(key)][key] = value
    for name, properties in files.items():
        _write_properties(conf / name, properties)
    (conf / "log4j.properties").write_text(_LOG_TO_STDERR)


def _java(classpath: str, *arguments: str) -> list[str]:
    options = [*LIGHT_JVM.split(), "--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.net.preferIPv4Stack=true"]
    return ["java", *options, "-cp", classpath, *arguments]


def _addresses(port: int) -> Settings:
    services = [
        "resourcemanager.webapp",
        "resourcemanager",
        "resourcemanager.scheduler",
        "resourcemanager.resource-tracker",
        "resourcemanager.admin",
        "nodemanager",
        "nodemanager.localizer",
        "nodemanager.webapp",
    ]
    settings = {f"yarn.{service}.address": f"localhost:{port + i}" for i, service in enumerate(services)}
    for daemon in ("resourcemanager", "nodemanager"):
        settings[f"yarn.{daemon}.hostname"] = "localhost"
        settings[f"yarn.{daemon}.bind-host"] = "127.0.0.1"
    return settings


def _node(state: Path) -> Settings:
    return {
        "hadoop.tmp.dir": str(state / "tmp"),
        "yarn.nodemanager.local-dirs": str(state / "local"),
        "yarn.nodemanager.log-dirs": str(state / "containers"),
        "yarn.nodemanager.resource.memory-mb": "49152",
        "yarn.nodemanager.resource.cpu-vcores": "24",
        "yarn.scheduler.maximum-allocation-mb": "16384",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
        # Hadoop 3 leaves enforcement to cgroups, even where they are off, and so by default kills nothing.
        "yarn.nodemanager.resource.memory.enforced": "false",
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.container-monitor.interval-ms": "1000",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "200",
        # The NodeManager starts before the ResourceManager listens.
        "yarn.resourcemanager.connect.retry-interval.ms": "500",
    }


_SCHEDULER = {
    "yarn.scheduler.capacity.root.queues": "default,etl",
    "yarn.scheduler.capacity.root.default.capacity": "50",
    "yarn.scheduler.capacity.root.default.user-limit-factor": "2",
    "yarn.scheduler.capacity.root.etl.capacity": "50",
    "yarn.scheduler.capacity.root.etl.user-limit-factor": "2",
    "yarn.scheduler.capacity.maximum-am-resource-percent": "1.0",
}

_LOG_TO_STDERR = """\
log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.Target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


def _file_for(key: str) -> str:
    if key.startswith("yarn.scheduler.capacity."):
        return "capacity-scheduler.xml"
    if key.startswith("dfs."):
        return "hdfs-site.xml"
    return "yarn-site.xml" if key.startswith("yarn.") else "core-site.xml"


def _write_properties(path: Path, properties: Settings) -> None:
    root = ElementTree.Element("configuration")
    for key, value in properties.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = key
        ElementTree.SubElement(entry, "value").text = value
    ElementTree.ElementTree(root).write(path)
