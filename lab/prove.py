"""Tests the product's advice: runs a faulty job, runs it again as advised, and compares."""

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from lab import recording, tables
from lab.cluster import LabError
from lab.kept import KeptRuns
from lab.product import report_runs
from lab.record import TESTDATA
from lab.scenarios import FAULTY, Scenario
from lab.servers import Settings

REPEATS = 3
SAVING_TOLERANCE = 0.10


@dataclass(frozen=True)
class Run:
    """What the product and the ResourceManager say of one run."""

    folder: Path
    succeeded: bool
    cost: float
    saving: float
    findings: set[str]
    settings: Settings


@dataclass(frozen=True)
class Proof:
    scenario: Scenario
    before: list[Run]
    after: list[Run]

    @property
    def predicted_saving(self) -> float:
        return median(run.saving / run.cost for run in self.before)

    @property
    def real_saving(self) -> float:
        return 1 - median(run.cost for run in self.after) / median(run.cost for run in self.before)

    def misses(self) -> list[str]:
        fault = self.scenario.fault
        targets = {
            "not diagnosed": all(fault in _with_rules(run.findings) for run in self.before),
            "rerun failed": all(run.succeeded for run in self.after),
            "finding remains": not any(fault in _with_rules(run.findings) for run in self.after),
            "new finding": all(new.findings <= old.findings for old, new in zip(self.before, self.after, strict=True)),
            "cost did not fall": self.predicted_saving == 0 or self.real_saving > 0,
            "estimate off": abs(self.predicted_saving - self.real_saving) <= SAVING_TOLERANCE,
        }
        return [miss for miss, met in targets.items() if not met]


def prove(scenarios: list[Scenario], kept: KeptRuns, *, fresh: bool) -> None:
    """Prints the results. When they cover every faulty scenario, they also go to the manual and the test data."""
    if fresh:
        for scenario in scenarios:
            kept.forget(scenario)
    with closing(kept):
        proofs = [_prove(scenario, kept) for scenario in scenarios]
    results = "\n".join(tables.markdown([row(proof) for proof in proofs]) for row in (_outcome_row, _advice_row))
    print(results, end="")
    if scenarios == list(FAULTY.values()):
        tables.publish("proof.md", results)
        _keep_as_test_data(proofs)
    if missed := [proof.scenario.name for proof in proofs if proof.misses()]:
        raise LabError(f"targets missed: {', '.join(missed)}")


def _prove(scenario: Scenario, kept: KeptRuns) -> Proof:
    proof = Proof(scenario, before=[], after=[])
    # In turns, so that a change in the machine's load falls on both sides.
    for repeat in range(REPEATS):
        proof.before.append(_judge(kept.get(scenario, repeat)))
        proof.after.append(_judge(kept.get(_as_advised(scenario, proof.before[-1]), repeat)))
    return proof


def _as_advised(scenario: Scenario, run: Run) -> Scenario:
    command = f"{scenario.command} {scenario.code_fix}".strip()
    return replace(scenario, command=command, settings=scenario.settings | run.settings)


def _judge(folder: Path) -> Run:
    (run,) = report_runs(folder)
    (account,) = recording.applications(folder).values()
    findings = {"/".join(filter(None, [found["rule"], found.get("kind")])) for found in run["findings"]}
    succeeded = account["finalStatus"] == "SUCCEEDED" and run["final_status"].upper() != "FAILED"
    return Run(folder, succeeded, run["cost"], run["saving"], findings, run.get("settings") or {})


def _with_rules(findings: set[str]) -> set[str]:
    return findings | {finding.split("/")[0] for finding in findings}


def _outcome_row(proof: Proof) -> dict[str, str]:
    def found(runs: list[Run]) -> str:
        return ", ".join(f"`{name}`" for name in sorted(set().union(*(run.findings for run in runs)))) or "none"

    def costs(runs: list[Run]) -> str:
        low, middle, high = sorted(1000 * run.cost for run in runs)
        return f"{middle:.2f} ({low:.2f} to {high:.2f})"

    return {
        "Scenario": proof.scenario.name,
        "Found before": found(proof.before),
        "Found after": found(proof.after),
        "Cost before": costs(proof.before),
        "Cost after": costs(proof.after),
        "Predicted saving": f"{proof.predicted_saving:.1%}",
        "Real saving": f"{proof.real_saving:.1%}",
        "Targets": ", ".join(proof.misses()) or "met",
    }


def _advice_row(proof: Proof) -> dict[str, str]:
    settings = [f"`{key}={value}`" for key, value in sorted(proof.before[0].settings.items())]
    code = ["the advised change of code"] if proof.scenario.code_fix else []
    return {"Scenario": proof.scenario.name, "Applied in the first rerun": ", ".join(code + settings)}


def _keep_as_test_data(proofs: list[Proof]) -> None:
    shutil.rmtree(TESTDATA / "proof", ignore_errors=True)
    for proof in proofs:
        for name, runs in (("before", proof.before), ("after", proof.after)):
            shutil.copytree(runs[0].folder / "logs", TESTDATA / "proof" / proof.scenario.name / name)
