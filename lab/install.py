"""Fetches pinned releases of Spark and YARN into a cache folder outside the clone."""

import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

SPARK_VERSIONS = ("4.1.2", "3.5.5")
HADOOP_VERSION = "3.4.2"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"

LAB = Path(__file__).resolve().parent
PROJECT = LAB.parent
JOBS = LAB / "jobs"


def cache() -> Path:
    """The folder that holds what is installed, and by default the cluster's state."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SPARKLEDGER_LAB_CACHE") or user_cache / "sparkledger-lab").resolve()


def spark_home(version: str) -> Path:
    return cache() / f"spark-{version}" / "pyspark"


def hadoop_jars() -> Path:
    return cache() / f"hadoop-{HADOOP_VERSION}"


def spark_environment(version: str) -> dict[str, str]:
    """The environment for Spark's scripts, with every socket on loopback."""
    return {
        **os.environ,
        "SPARK_HOME": str(spark_home(version)),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
    }


def install() -> None:
    for version in SPARK_VERSIONS:
        ensure(spark_home(version).parent, partial(_fetch_spark, version))
    ensure(hadoop_jars(), partial(fetch_hadoop, LAB / "pom.xml"))


def ensure(folder: Path, make: Callable[[Path], None]) -> Path:
    """Makes a folder of the cache if it is missing. Safe to interrupt, and to run twice at once."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"making {folder}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                unfinished = Path(scratch) / folder.name
                make(unfinished)
                unfinished.rename(folder)
    return folder


def _fetch_spark(version: str, folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, f"pyspark=={version}"], check=True)


def fetch_hadoop(pom: Path, folder: Path) -> None:
    options = [f"-Dhadoop.version={HADOOP_VERSION}", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
    subprocess.run(["mvn", "--quiet", "--batch-mode", "-f", pom, *options, COPY_DEPENDENCIES], check=True)
