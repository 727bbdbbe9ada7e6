"""Records testdata/yarn again, on fresh clusters."""

import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

from lab import recording
from lab.cluster import Cluster
from lab.install import PROJECT
from lab.scenarios import SCENARIOS, Scenario
from lab.submit import submit

TESTDATA = PROJECT / "testdata" / "yarn"

# These mostly wait, so they run side by side, each starting once the one before has settled.
LONG = ["healthy-client", "healthy-cluster", "dynamic-allocation"]
STAGGER_SECONDS = 20
SHORT = [
    "healthy-short",
    "python-kill",
    "off-heap-kill",
    "heap-fault",
    "failed-attempt",
    "killed",
    "driver-kill",
    "driver-kill-early",
]


def record(port: int) -> None:
    _record("default", port, LONG, SHORT)
    _record("minimum-4096", port, [], ["rounding"])
    _record("driver-heap", port, [], ["driver-heap"])


def _record(name: str, port: int, side_by_side: list[str], in_turn: list[str]) -> None:
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(Path(state).resolve(), port)
        with cluster.running(SCENARIOS[in_turn[0]].minimum_allocation), ThreadPoolExecutor() as pool:
            pending = {}
            for scenario in side_by_side:
                pending[scenario] = pool.submit(submit, cluster, SCENARIOS[scenario])
                sleep(STAGGER_SECONDS)
            app_ids = {scenario: run.result() for scenario, run in pending.items()}
            app_ids |= {scenario: submit(cluster, SCENARIOS[scenario]) for scenario in in_turn}
            shutil.rmtree(TESTDATA / name, ignore_errors=True)
            recording.save(cluster, list(app_ids.values()), TESTDATA / name)
    manifest = [_describe(SCENARIOS[scenario], app_id) for scenario, app_id in app_ids.items()]
    (TESTDATA / name / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def _describe(scenario: Scenario, app_id: str) -> dict[str, str]:
    return {"scenario": scenario.name, "app_id": app_id, "spark": scenario.spark, "fault": scenario.fault}
