"""Runs one server that stores logs, or a client of HDFS, on loopback and in the foreground, for stores_test.go.

No server checks for updates or reports on its use.
"""

import argparse
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lab.install import (
    HADOOP_VERSION,
    LAB,
    SPARK_VERSIONS,
    cache,
    ensure,
    fetch_hadoop,
    hadoop_jars,
    install,
    spark_environment,
    spark_home,
)
from lab.servers import LIGHT_JVM, Server, Settings, hadoop_server, write_hadoop_configuration

MINIO = "minio-server=2025.01.20.14.49.07"
NODE = "nodejs=22"
AZURITE = "azurite@3.37.0"
FAKE_GCS = "github.com/fsouza/fake-gcs-server@v1.56.1"

NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATA_NODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"
FILE_SHELL = "org.apache.hadoop.fs.FsShell"


def minio(state: Path, port: int) -> Server:
    """Takes its user and password from MINIO_ROOT_USER and MINIO_ROOT_PASSWORD."""
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    folders = ["--certs-dir", str(state / "certs"), str(state / "data")]
    command = [str(_programs() / "minio"), "server", "--address", f"127.0.0.1:{port}", *folders]
    return Server(command, os.environ | quiet)


def azurite(port: int) -> Server:
    """Takes its account and key from AZURITE_ACCOUNTS."""
    script = _azurite() / "node_modules" / ".bin" / "azurite-blob"
    options = ["--disableTelemetry", "--skipApiVersionCheck", "--inMemoryPersistence", "--silent"]
    address = ["--blobHost", "127.0.0.1", "--blobPort", str(port)]
    return Server([str(_programs() / "node"), str(script), *address, *options], dict(os.environ))


def fake_gcs(state: Path, port: int) -> Server:
    """Serves each folder in state as a bucket."""
    options = ["-scheme=http", "-host=127.0.0.1", f"-port={port}", "-backend=memory", f"-data={state}"]
    return Server([str(_fake_gcs() / "fake-gcs-server"), *options], dict(os.environ))


def name_node(state: Path, port: int, extra: Settings) -> Server:
    """Formats a file system whose WebHDFS is on port. It and its DataNode take the next four ports too."""
    services = ["namenode.http-address", "namenode.rpc-address", "datanode.http.address", "datanode.address"]
    addresses = {f"dfs.{name}": f"localhost:{port + i}" for i, name in enumerate([*services, "datanode.ipc.address"])}
    settings = {
        "fs.defaultFS": f"hdfs://localhost:{port + 1}",
        "hadoop.tmp.dir": str(state / "data"),
        "dfs.datanode.hostname": "localhost",
        "dfs.replication": "1",
    }
    write_hadoop_configuration(state, addresses | settings | extra)
    # Maven's jars lack the pages, which WebHDFS does not need, but the servers look for their folders.
    for pages in ("hdfs", "datanode", "static"):
        (state / "conf" / "webapps" / pages).mkdir(parents=True)
    formatter = _hdfs(state, NAME_NODE, "-format", "-nonInteractive")
    subprocess.run(formatter.command, env=formatter.environment, capture_output=True, check=True)
    return _hdfs(state, NAME_NODE)


def spark_job(logs: str) -> Server:
    """A local run whose many tasks make its event log roll."""
    version = SPARK_VERSIONS[0]
    settings = {"enabled": "true", "dir": logs, "rolling.enabled": "true", "rolling.maxFileSize": "2m"}
    settings["compress"] = "false"  # Spark rolls by the stored size
    command = [
        str(spark_home(version) / "bin" / "spark-submit"),
        *("--master=local[*]", "--conf=spark.ui.enabled=false", f"--driver-java-options={LIGHT_JVM}"),
        *(f"--conf=spark.eventLog.{key}={value}" for key, value in settings.items()),
        str(LAB / "hdfs" / "many_tasks.py"),
    ]
    return Server(command, spark_environment(version))


def install_stores() -> None:
    """The downloads wait on the network, so Go compiles meanwhile."""
    with ThreadPoolExecutor() as pool:
        for fetched in [pool.submit(fetch) for fetch in (_azurite, _fake_gcs, _hdfs_jars)]:
            fetched.result()


def _hdfs(state: Path, *arguments: str) -> Server:
    return hadoop_server(state, [hadoop_jars(), _hdfs_jars()], *arguments)


def _hdfs_jars() -> Path:
    install()
    return ensure(cache() / f"hdfs-{HADOOP_VERSION}", partial(fetch_hadoop, LAB / "hdfs" / "pom.xml"))


def _programs() -> Path:
    def fetch(folder: Path) -> None:
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder, MINIO, NODE], check=True)

    return ensure(cache() / f"{MINIO}-{NODE}".replace("=", "-"), fetch) / "bin"


def _azurite() -> Path:
    def fetch(folder: Path) -> None:
        npm = [_programs() / "node", _programs() / "npm"]
        quietly = ["--silent", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        subprocess.run([*npm, "install", *quietly, "--prefix", folder, AZURITE], check=True)

    return ensure(cache() / AZURITE.replace("@", "-"), fetch)


def _fake_gcs() -> Path:
    def fetch(folder: Path) -> None:
        environment = os.environ | {"GOBIN": str(folder), "CGO_ENABLED": "0"}
        subprocess.run(["go", "install", "-ldflags=-s", FAKE_GCS], env=environment, check=True)

    return ensure(cache() / Path(FAKE_GCS).name.replace("@", "-"), fetch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=["install", "minio", "azurite", "gcs", "namenode", "datanode", "fs", "spark"])
    parser.add_argument("--state", type=Path)
    parser.add_argument("--port", type=int)
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE")
    args, rest = parser.parse_known_args()
    match args.server:
        case "install":
            install_stores()
        case "minio":
            minio(args.state, args.port).replace_this_process()
        case "azurite":
            azurite(args.port).replace_this_process()
        case "gcs":
            fake_gcs(args.state, args.port).replace_this_process()
        case "namenode":
            name_node(args.state, args.port, dict(text.split("=", 1) for text in args.conf)).replace_this_process()
        case "datanode":
            _hdfs(args.state, DATA_NODE).replace_this_process()
        case "fs":
            _hdfs(args.state, FILE_SHELL, *rest).replace_this_process()
        case "spark":
            spark_job(*rest).replace_this_process()
