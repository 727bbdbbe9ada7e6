"""Runs crawl and report over a recording."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lab import recording
from lab.cluster import LabError
from lab.install import PROJECT


def report(folders: Sequence[Path], *arguments: str, yarn: bool = True) -> Any:
    """What report --json says, from a database that holds these recordings alone."""
    with tempfile.TemporaryDirectory() as work:
        for folder in folders:
            with recording.replayed(folder) as url:
                sources = ["--yarn", url] if yarn else []
                _call("crawl", work, "--rate", "100", *sources, str(folder / "logs"))
        return json.loads(_call("report", work, "--json", *arguments))


def report_runs(*folders: Path, yarn: bool = True) -> list[Any]:
    return list(report(folders, "--all", yarn=yarn)["runs"])


def _call(program: str, work: str, *arguments: str) -> bytes:
    done = subprocess.run([binaries() / program, *arguments], cwd=work, capture_output=True, check=False)
    if done.returncode:
        raise LabError(f"{program} exited with {done.returncode}: {done.stderr.decode()}")
    return done.stdout


@cache
def binaries() -> Path:
    folder = PROJECT / "bin"
    subprocess.run(["go", "build", "-o", f"{folder}/", "./cmd/..."], cwd=PROJECT, check=True)
    return folder
