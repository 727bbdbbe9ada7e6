"""Runs crawl and report over a recording."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from lab import recording
from lab.cluster import LabError
from lab.install import PROJECT


def report_runs(folder: Path, *, yarn: bool = True) -> list[Any]:
    """The runs of report --json, from a database that holds this recording alone."""
    with tempfile.TemporaryDirectory() as work, recording.replayed(folder) as url:
        sources = ["--yarn", url] if yarn else []
        _call("crawl", work, "--rate", "100", *sources, str(folder / "logs"))
        return list(json.loads(_call("report", work, "--all", "--json"))["runs"])


def _call(program: str, work: str, *arguments: str) -> bytes:
    done = subprocess.run([_binaries() / program, *arguments], cwd=work, capture_output=True, check=False)
    if done.returncode:
        raise LabError(f"{program} exited with {done.returncode}: {done.stderr.decode()}")
    return done.stdout


@cache
def _binaries() -> Path:
    folder = PROJECT / "bin"
    subprocess.run(["go", "build", "-o", f"{folder}/", "./cmd/..."], cwd=PROJECT, check=True)
    return folder
