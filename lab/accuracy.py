"""Compares what the product bills for the recorded runs with the ResourceManager's own account."""

import json
from pathlib import Path

from lab import recording, tables
from lab.cluster import LabError
from lab.product import report_runs
from lab.record import TESTDATA

LONG_RUN_SECONDS = 120
LONG_RUN_TOLERANCE = 0.05


def accuracy() -> None:
    compared = [row for manifest in sorted(TESTDATA.glob("*/manifest.json")) for row in _compare(manifest)]
    table = tables.markdown(compared)
    print(table, end="")
    tables.publish("accuracy.md", table)
    if missed := [row["Scenario"] for row in compared if row["Target"] == "missed"]:
        raise LabError(f"targets missed: {', '.join(missed)}")


def _compare(manifest: Path) -> list[dict[str, str]]:
    accounts = recording.applications(manifest.parent)
    with_yarn = report_runs(manifest.parent)
    # A crawl of its own, so that the estimate cannot borrow the allocation step from the ResourceManager.
    logs_alone = report_runs(manifest.parent, yarn=False)
    rows = []
    for entry in json.loads(manifest.read_text()):
        app_id = entry["app_id"]
        seconds, actual = accounts[app_id]["elapsedTime"] / 1000, accounts[app_id]["memorySeconds"]
        billed = sum(run["mib_seconds"] for run in with_yarn if run["app_id"] == app_id)
        estimate = sum(run["log_mib_seconds"] for run in logs_alone if run["app_id"] == app_id)
        error = estimate / actual - 1
        rows.append(
            {
                "Scenario": entry["scenario"],
                "Seconds": f"{seconds:.0f}",
                "ResourceManager": f"{actual:,}",
                "Billed": f"{billed:,.0f}",
                "From the log alone": f"{estimate:,.0f}" if estimate else "no log",
                "Error": f"{error:+.1%}" if estimate else "",
                "Target": _target(seconds, error, ties=round(billed) == actual),
            }
        )
    return rows


def _target(seconds: float, error: float, *, ties: bool) -> str:
    if not ties:
        return "missed"
    if seconds < LONG_RUN_SECONDS:
        return "none under 2 min"
    return "met" if abs(error) <= LONG_RUN_TOLERANCE else "missed"
