"""What the jobs' JVMs need built first: the SQL functions, and an archive of Spark's classes."""

import hashlib
import subprocess
from pathlib import Path

from lab.install import JOBS, cache, ensure, spark_environment, spark_home


def spark_jars(version: str) -> str:
    return str(spark_home(version) / "jars" / "*")


def functions_jar(version: str) -> Path:
    source = JOBS / "Functions.java"

    def build(folder: Path) -> None:
        classes = folder / "classes"
        subprocess.run(["javac", "-proc:none", "-cp", spark_jars(version), "-d", classes, source], check=True)
        subprocess.run(["jar", "--create", "--file", folder / "functions.jar", "-C", classes, "."], check=True)

    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:8]
    return ensure(cache() / f"functions-{version}-{digest}", build) / "functions.jar"


def class_archive(version: str) -> Path:
    """A class-data archive, made from one local run, which takes much of the CPU time out of a JVM's start."""

    def build(folder: Path) -> None:
        folder.mkdir()
        command = [
            str(spark_home(version) / "bin" / "spark-submit"),
            "--master=local",
            "--conf=spark.ui.enabled=false",
            f"--driver-java-options=-XX:TieredStopAtLevel=1 -XX:ArchiveClassesAtExit={folder / 'spark.jsa'}",
            f"--driver-class-path={spark_jars(version)}",
            f"--jars={functions_jar(version)}",
            *(str(JOBS / "steady.py"), "1", "1"),
        ]
        subprocess.run(command, env=spark_environment(version), capture_output=True, check=True)

    return ensure(cache() / f"classes-{version}", build) / "spark.jsa"
