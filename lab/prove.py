"""Tests the product's advice: runs a faulty job, runs it again as advised, and compares."""

import json
import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from lab import recording, tables
from lab.cluster import LabError
from lab.kept import KeptRuns
from lab.product import report, report_runs
from lab.record import TESTDATA
from lab.scenarios import FAULTY, HEALTHY_SQL, WHAT_IFS, Scenario
from lab.servers import Settings

MEDIAN_ERROR = 0.08
SLIGHT_ERROR = 0.10
WHAT_IF_ERROR = 0.10


@dataclass(frozen=True)
class Proof:
    scenario: Scenario
    before: list[Path]
    after: Path
    found: set[str]
    remaining: set[str]
    settings: Settings
    predicted: float

    @property
    def real(self) -> float:
        return 1 - recording.yarn_cost(self.after) / recording.yarn_cost(self.before[-1])

    def misses(self) -> list[str]:
        fault, slight = self.scenario.fault, self.scenario.slight
        targets = {
            "not diagnosed": slight or fault in self.found,
            "rerun failed": recording.account(self.after)["finalStatus"] == "SUCCEEDED",
            "finding remains": fault not in self.remaining,
            "promises too much": not slight or self.predicted <= max(self.real, 0) + SLIGHT_ERROR,
        }
        return [miss for miss, met in targets.items() if not met]


def prove(scenarios: list[Scenario], kept: KeptRuns, *, fresh: bool) -> None:
    """Prints the results. When they cover every faulty scenario, they also go to the manual and the test data."""
    whole = scenarios == list(FAULTY.values())
    if fresh:
        for scenario in scenarios:
            kept.forget(scenario)
    with closing(kept):
        proofs = [prove_one(scenario, kept) for scenario in scenarios]
        what_ifs = [what_if_row(scenario, settings, kept) for scenario, settings in WHAT_IFS if whole]
        healthy = {scenario.name: kept.get(scenario, 0) for scenario in HEALTHY_SQL if whole}
    planted = [proof for proof in proofs if not proof.scenario.slight] or proofs
    error = median(abs(proof.predicted - proof.real) for proof in planted)
    guess = median(proof.real for proof in planted)
    blind = median(abs(guess - proof.real) for proof in planted)
    results = (
        f"Over {len(planted)} planted faults the median error is **{100 * error:.1f} points** of the run's cost. "
        f"The best constant guess, {guess:.0%}, has {100 * blind:.1f}.\n\n"
    ) + tables.markdown([_row(proof) for proof in proofs])
    if whole:
        results += "\n" + tables.markdown(what_ifs)
        tables.publish("proof.md", results)
        _keep_as_test_data(proofs, healthy)
    print(results, end="")
    missed = [proof.scenario.name for proof in proofs if proof.misses()]
    missed += [row["What if"] for row in what_ifs if row["Targets"] != "met"]
    if missed or (whole and error > MEDIAN_ERROR):
        raise LabError(f"targets missed: {', '.join(missed) or 'the median error'}")


def prove_one(scenario: Scenario, kept: KeptRuns) -> Proof:
    before = [kept.get(scenario, repeat) for repeat in range(scenario.runs)]
    run = max(report_runs(*before), key=lambda run: run["start"])
    rule = scenario.fault.split("/")[0]
    findings = [finding for finding in run["findings"] if finding["rule"] == rule]
    advised = {key: value for finding in findings for key, value in (finding.get("settings") or {}).items()}
    if scenario.fix_in_code:
        advised, rerun = {}, replace(scenario, command=f"{scenario.command} fixed")
    else:
        rerun = replace(scenario, settings=scenario.settings | advised)
    after = kept.get(rerun, 0)
    predicted = sum(finding["saving"] or 0 for finding in findings) / run["cost"]
    return Proof(scenario, before, after, _labels(run), _labels(*report_runs(after)), advised, predicted)


def what_if_row(scenario: Scenario, settings: Settings, kept: KeptRuns) -> dict[str, str]:
    before = kept.get(scenario, 0)
    after = kept.get(replace(scenario, settings=scenario.settings | settings), 0)
    flags = [f"--what-if={key}={value}" for key, value in settings.items()]
    predicted = report([before], "--app", recording.account(before)["id"], *flags)["what_if"]
    # YARN counts one vcore for each container, whatever its cores.
    cores = int(settings.get("spark.executor.cores", 1))
    real = {
        "cost_ratio": recording.yarn_cost(after, cores) / recording.yarn_cost(before),
        "time_ratio": recording.account(after)["elapsedTime"] / recording.account(before)["elapsedTime"],
    }
    met = all(abs(predicted[key] / real[key] - 1) <= WHAT_IF_ERROR for key in real)
    return {
        "What if": f"`{scenario.name}` with `{'='.join(next(iter(settings.items())))}`",
        "Cost, predicted": f"{predicted['cost_ratio']:.2f}",
        "Cost, real": f"{real['cost_ratio']:.2f}",
        "Time, predicted": f"{predicted['time_ratio']:.2f}",
        "Time, real": f"{real['time_ratio']:.2f}",
        "Targets": "met" if met else "missed",
    }


def _labels(run: dict[str, list[dict[str, str]]]) -> set[str]:
    """Each finding as its rule, and as rule/kind."""
    return {label for f in run["findings"] for label in (f["rule"], f"{f['rule']}/{f.get('kind')}")}


def _row(proof: Proof) -> dict[str, str]:
    scenario = proof.scenario
    return {
        "Scenario": scenario.name,
        "Fault": f"`{scenario.fault}`" + ", slight" * scenario.slight,
        "Fix": "code" if scenario.fix_in_code else "as advised",
        "Predicted": f"{proof.predicted:.0%}" if scenario.fault in proof.found else "no finding",
        "Real": f"{proof.real:.0%}",
        "Targets": ", ".join(proof.misses()) or "met",
    }


def _keep_as_test_data(proofs: list[Proof], healthy: dict[str, Path]) -> None:
    def keep(recordings: list[Path], folder: Path) -> None:
        for source in recordings:
            shutil.copytree(source / "logs", folder / "logs", dirs_exist_ok=True)
        apps = [recording.account(source) for source in recordings]
        (folder / "apps.json").write_text(json.dumps({"apps": {"app": apps}}, indent=1) + "\n")

    for name in ("proof", "healthy"):
        shutil.rmtree(TESTDATA / name, ignore_errors=True)
    for name, source in healthy.items():
        keep([source], TESTDATA / "healthy" / name)
    for proof in proofs:
        keep(proof.before, TESTDATA / "proof" / proof.scenario.name / "before")
        keep([proof.after], TESTDATA / "proof" / proof.scenario.name / "after")
    keys = ("name", "fault", "slight", "fix_in_code", "minimum_allocation")
    scenarios = [{key: getattr(proof.scenario, key) for key in keys} for proof in proofs]
    (TESTDATA / "proof" / "scenarios.json").write_text(json.dumps(scenarios, indent=1) + "\n")
