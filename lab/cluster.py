"""Starts and stops a one-node cluster, YARN or standalone, and talks to YARN's ResourceManager."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import servers
from lab.install import SPARK_VERSIONS

HISTORY_PORT_OFFSET = 8
PATIENCE_SECONDS = 180


class LabError(Exception):
    """A failure that the command line reports without a traceback."""


@dataclass(frozen=True)
class Cluster:
    state: Path
    port: int

    @property
    def url(self) -> str:
        return f"http://localhost:{self.port}"

    @property
    def history_url(self) -> str:
        return f"http://localhost:{self.port + HISTORY_PORT_OFFSET}"

    @property
    def event_logs(self) -> Path:
        return self.state / "events"

    def up(self, minimum_allocation: int, *, history: bool) -> None:
        """Starts the servers in the background, and returns once they answer."""
        if self._processes():
            raise LabError(f"a cluster is already up in {self.state}")
        self.event_logs.mkdir(parents=True, exist_ok=True)
        minimum = {"yarn.scheduler.minimum-allocation-mb": str(minimum_allocation)}
        servers.write_yarn_configuration(self.state, self.port, minimum)
        wanted = {
            "resourcemanager": servers.yarn_server(servers.RESOURCE_MANAGER, self.state),
            "nodemanager": servers.yarn_server(servers.NODE_MANAGER, self.state),
        }
        if history:
            port = self.port + HISTORY_PORT_OFFSET
            wanted["history"] = servers.history_server(SPARK_VERSIONS[0], self.event_logs, port, {})
        try:
            started = {name: _start(self.state, name, server) for name, server in wanted.items()}
            wait_until("the cluster to start", lambda: self._ready(started))
        except BaseException:
            self.down()
            raise

    def down(self) -> None:
        """Stops what up started. The NodeManager ends its containers as it goes."""
        for pid in self._processes():
            os.kill(pid, signal.SIGTERM)
        wait_until("the cluster to stop", lambda: not self._processes())

    @contextmanager
    def running(self, minimum_allocation: int) -> Iterator[None]:
        self.up(minimum_allocation, history=False)
        try:
            yield
        finally:
            self.down()

    def get(self, path: str) -> Any:
        return _request(self.url + path)

    def application(self, app_id: str) -> Any:
        return self.get(f"/ws/v1/cluster/apps/{app_id}")["app"]

    def containers(self, app_id: str) -> list[int]:
        """The MiB of each container that an application was granted, its master's first."""
        assigned = rf"Assigned container container_{app_id.removeprefix('application_')}_\w+ of capacity <memory:(\d+)"
        return [int(size) for size in re.findall(assigned, (self.state / "resourcemanager.log").read_text())]

    def kill(self, app_id: str, user: str) -> None:
        _request(f"{self.url}/ws/v1/cluster/apps/{app_id}/state?user.name={user}", put={"state": "KILLED"})

    def _ready(self, started: dict[str, subprocess.Popen[bytes]]) -> bool:
        _check_alive(self.state, started)
        try:
            if "history" in started:
                _request(self.history_url + "/api/v1/version")
            return bool(self.get("/ws/v1/cluster/metrics")["clusterMetrics"]["activeNodes"])
        except OSError:
            return False

    def _processes(self) -> list[int]:
        """The servers that still run. Each works in the state folder, which tells it from a reused id."""
        pids = [int(file.read_text()) for file in self.state.glob("*.pid")]
        return [pid for pid in pids if _working_folder(pid) == self.state]


@dataclass(frozen=True)
class Standalone:
    version: str
    state: Path
    port: int

    @property
    def url(self) -> str:
        return f"spark://localhost:{self.port}"

    @property
    def shuffle_port(self) -> int:
        return self.port + 4

    @contextmanager
    def running(self) -> Iterator[None]:
        self.state.mkdir(parents=True, exist_ok=True)
        wanted = servers.standalone_servers(self.version, self.state, self.port)
        started = {name: _start(self.state, name, server) for name, server in wanted.items()}
        try:
            wait_until("the standalone cluster to start", lambda: self._ready(started))
            yield
        finally:
            for process in reversed(started.values()):
                process.terminate()
                process.wait()

    def _ready(self, started: dict[str, subprocess.Popen[bytes]]) -> bool:
        _check_alive(self.state, started)
        try:
            socket.create_connection(("127.0.0.1", self.shuffle_port)).close()
            return bool(_request(f"http://localhost:{self.port + 1}/json/")["workers"])
        except (OSError, ValueError):  # its web server answers before it has its pages
            return False


def wait_until(what: str, done: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what}")
        time.sleep(0.3)


def _start(state: Path, name: str, server: servers.Server) -> subprocess.Popen[bytes]:
    with (state / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            server.command, env=server.environment, cwd=state, stdout=log, stderr=log, start_new_session=True
        )
    (state / f"{name}.pid").write_text(str(process.pid))
    return process


def _check_alive(state: Path, started: dict[str, subprocess.Popen[bytes]]) -> None:
    for name, process in started.items():
        if process.poll() is not None:
            raise LabError(f"the {name} server ended early: see {state / name}.log")


def _working_folder(pid: int) -> Path | None:
    try:
        return Path(f"/proc/{pid}/cwd").readlink()
    except OSError:
        return None


def _request(url: str, put: object = None) -> Any:
    request = urllib.request.Request(url, headers={"Accept": "application/json", "Content-Type": "application/json"})
    if put is not None:
        request.method, request.data = "PUT", json.dumps(put).encode()
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=PATIENCE_SECONDS) as reply:
        return json.load(reply)
