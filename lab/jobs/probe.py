"""Writes what a running application really got, as JSON: probe.py FILE KEY..."""

import json
import os
import re
import resource
import sys
from pathlib import Path
from typing import Any

from pyspark import SparkContext

MIB = 1 << 20


def heap_mib() -> int:
    """The -Xmx of the JVM that started this Python."""
    process = Path("/proc", str(os.getpid()))
    while (process / "comm").read_text() != "java\n":
        process = Path("/proc", (process / "stat").read_text().rpartition(")")[2].split()[1])
    number, unit = re.findall(r"-xmx(\d+)([mg])", (process / "cmdline").read_text().lower())[-1]
    return int(number) * (1024 if unit == "g" else 1)


def field(instance: Any, name: str) -> Any:
    """A private field, to whose name Scala may have put the class's."""
    (found,) = [each for each in instance.getClass().getDeclaredFields() if each.getName().split("$")[-1] == name]
    found.setAccessible(True)
    return found.get(instance)


def allocation(manager: Any) -> dict[str, object]:
    monitor = manager.executorMonitor()
    return {
        "least executors": field(manager, "minNumExecutors"),
        "most executors": field(manager, "maxNumExecutors"),
        "first executors": field(manager, "initialNumExecutors"),
        "idle seconds": field(monitor, "idleTimeoutNs") // 10**9,
        "cached seconds": field(monitor, "storageTimeoutNs") // 10**9,
        "shuffle seconds": field(monitor, "shuffleTimeoutNs") // 10**9,
        "tracks shuffles": field(monitor, "shuffleTrackingEnabled"),
    }


def is_read(context: Any, key: str) -> bool:
    """Whether Spark declares the key. A value that it cannot parse is an error."""
    if key.startswith("spark.sql."):
        context._jvm.org.apache.spark.sql.internal.SQLConf.get()  # declares SQL's keys
    entries = getattr(getattr(context._jvm.org.apache.spark.internal.config, "ConfigEntry$"), "MODULE$")
    if (entry := entries.findEntry(key)) is not None:
        context._jsc.sc().conf().get(entry)
    return entry is not None


def main(file: str, *keys: str) -> None:
    context = SparkContext()
    scala = context._jsc.sc()
    task = context.parallelize([0], 1).map(lambda _: (heap_mib(), resource.getrlimit(resource.RLIMIT_AS)[0]))
    ((heap, address_space),) = task.collect()
    listed = scala.statusStore().executorList(True)
    executors = [each for each in map(listed.apply, range(listed.size())) if each.id() != "driver"]
    manager = scala.executorAllocationManager()
    seen = {
        "application": context.applicationId,
        "heap": heap,
        "driver heap": heap_mib(),
        "Python's limit": address_space // MIB,
        "off-heap": executors[0].memoryMetrics().get().totalOffHeapStorageMemory() // MIB,
        "cores": executors[0].totalCores(),
        "all cores": sum(each.totalCores() for each in executors),
        "executors": len(executors),
        "partitions": context.defaultParallelism,
        "shuffle service": scala.env().blockManager().externalShuffleServiceEnabled(),
        "dynamic": manager.isDefined(),
        **(allocation(manager.get()) if manager.isDefined() else {}),
        "read": [key for key in keys if is_read(context, key)],
    }
    Path(file).write_text(json.dumps(seen))
    context.stop()


main(*sys.argv[1:])
