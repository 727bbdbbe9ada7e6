"""Keeps the proof's runs as recordings, so that only a changed job or changed advice is run again."""

import hashlib
import shutil
from pathlib import Path

from lab import recording
from lab.cluster import Cluster
from lab.install import JOBS, ensure
from lab.scenarios import Scenario
from lab.submit import SHARED_MODULES, settings_of, submit


class KeptRuns:
    """Starts a cluster only when a run is missing. Call close to stop it."""

    def __init__(self, work: Path, port: int) -> None:
        self._work = work
        self._cluster = Cluster(work / "cluster", port)
        self._minimum_allocation: int | None = None

    def get(self, scenario: Scenario, repeat: int) -> Path:
        """The recording of one run of a scenario."""

        def run(folder: Path) -> None:
            self._prepare_cluster(scenario.minimum_allocation)
            recording.save(self._cluster, [submit(self._cluster, scenario)], folder)

        return ensure(self._work / scenario.name / f"{_fingerprint(scenario)}-{repeat}", run)

    def forget(self, scenario: Scenario) -> None:
        shutil.rmtree(self._work / scenario.name, ignore_errors=True)

    def close(self) -> None:
        if self._minimum_allocation is not None:
            self._cluster.down()
            self._minimum_allocation = None

    def _prepare_cluster(self, minimum_allocation: int) -> None:
        if self._minimum_allocation != minimum_allocation:
            self.close()
            self._cluster.up(minimum_allocation, history=False)
            self._minimum_allocation = minimum_allocation


def _fingerprint(scenario: Scenario) -> str:
    sources = [JOBS / scenario.command.split()[0], JOBS / "Functions.java", *SHARED_MODULES]
    settings = sorted(settings_of(scenario).items())
    inputs = [scenario.command, scenario.spark, scenario.minimum_allocation, settings, *map(Path.read_text, sources)]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
