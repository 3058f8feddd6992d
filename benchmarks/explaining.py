"""`explain` on seeded, planted failures, each among harmless changes, judged against what was planted.

`python -m benchmarks.explaining [FIRST [STOP]]` prints a line for each, and the counts by kind.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.planted_edits import Edit, Planted, Planter, Robot
from benchmarks.planted_failures import robots
from fibril_simulation import Trace, explain
from fibril_simulation.cli.main import main as fibril_sim
from fibril_simulation.studies.explain.explanation import Explanation, Finding

FAILURES = 100
CHANGES = 20
MAX_RUNS = 12
_MAX_DRAWS = 60


@dataclass(frozen=True)
class Score:
    robot: str
    kind: str
    is_exact: bool
    """The causes are those that were planted, no more and no fewer, and all are confirmed."""
    wrongly_confirmed: int
    is_one_among_twenty: bool
    explanation: Explanation


def passes(robot: Robot, edits: Sequence[Edit], trace: Path | None = None, detail: str = "full") -> bool:
    """Run as a user would. The files are gone afterwards, so only the trace is left."""
    files, inputs = dict(robot.files), dict(enumerate(robot.scenario["inputs"]))
    parameters, flags = {}, []
    for edit in edits:
        parameters |= edit.parameters
        if edit.text:
            assert any(edit.text[0] in text for text in files.values()), edit
            files = {name: text.replace(*edit.text) for name, text in files.items()}
        if edit.removed is not None:
            del inputs[edit.removed]
        if edit.added:
            inputs[id(edit) if edit.removed is None else edit.removed] = edit.added
        if edit.seed is not None:
            flags = ["--seed", str(edit.seed)]
    files["simulation.yaml"] = json.dumps(robot.manifest)
    files["scenario.yaml"] = json.dumps({**robot.scenario, "parameters": parameters, "inputs": list(inputs.values())})
    if trace:
        trace.unlink(missing_ok=True)
        flags += ["--trace", str(trace), "--trace-detail", detail]
    output = io.StringIO()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        try:
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
                fibril_sim(["run", f"{folder}/simulation.yaml", "--scenario", f"{folder}/scenario.yaml", *flags])
        except SystemExit as ending:
            if ending.code not in (0, 1, None):
                raise RuntimeError(output.getvalue()) from None
            return not ending.code
    return True


def plant(robot: Robot, planter: Planter, rng: random.Random, folder: Path, detail: str) -> tuple[Planted, int]:
    """Write good.mcap and bad.mcap, and return what was planted and among how many changes.

    Plain runs, with no help from `explain`, show that the harmless changes pass and that the causes act as they claim.
    """
    for _ in range(_MAX_DRAWS):
        planted = planter(rng)
        shared, decoys = list(planted.shared), list(planted.decoys)
        causes = [each for each in planted.causes if each not in shared]
        taken = {each.subject for each in (*planted.causes, *shared)}
        pool = [each for each in robot.harmless(rng) if each.subject not in taken or each.kind == "input"]
        pool = [each for each in pool if each.removed is None or each.subject not in taken]
        harmless = rng.sample(pool, min(CHANGES - len(causes) - len(decoys), len(pool)))
        if causes and passes(robot, [*shared, *causes]):
            continue
        if passes(robot, [*shared, *harmless, *causes, *decoys], folder / "bad.mcap", detail):
            continue
        if not passes(robot, shared, folder / "good.mcap", detail) or not passes(robot, [*shared, *harmless]):
            continue
        if len(causes) > 1:
            # Either each alone passes or each alone fails, both with the harmless changes and without them.
            alone = (passes(robot, [*shared, *others, each]) for each in causes for others in ([], harmless))
            if any(each != planted.only_together for each in alone):
                continue
        return planted, len(harmless) + len(causes) + len(decoys)
    raise RuntimeError(f"no draw plants a failure in {robot.name}; the last was {planted}")


def _names(finding: Finding, edit: Edit) -> bool:
    is_on_time = edit.time is None or (finding.time is not None and abs(finding.time - edit.time) < 0.01)
    return (finding.kind, finding.key) == (edit.kind, edit.key) and is_on_time


def scores(numbers: Sequence[int]) -> Iterator[Score]:
    """The failures take turns through every robot's ways to fail. Every other trace is lean."""
    ways = [(robot, kind, each) for robot in robots() for kind, planters in robot.failures.items() for each in planters]
    random.Random(0).shuffle(ways)
    for number in numbers:
        robot, kind, planter = ways[number % len(ways)]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            planted, changes = plant(robot, planter, random.Random(number), folder, ("full", "lean")[number % 2])
            has_reference = not kind.endswith("no reference")
            with Trace(folder / "bad.mcap") as bad, Trace(folder / "good.mcap") as good:
                explanation = explain(bad, good if has_reference else None)
        confirmed = [each for each in explanation.causes if each.confirmed]
        wrong = sum(not any(_names(each, edit) for edit in planted.causes) for each in confirmed)
        is_exact = not wrong and len(confirmed) == len(explanation.causes) == len(planted.causes)
        is_one = has_reference and changes == CHANGES and len(planted.causes) == 1 and not planted.decoys
        yield Score(robot.name, kind, is_exact, wrong, is_one, explanation)


def figures(results: Sequence[Score]) -> Iterator[Figure]:
    exact = sum(each.is_exact for each in results)
    wrong = sum(each.wrongly_confirmed for each in results)
    runs = max((each.explanation.runs for each in results if each.is_one_among_twenty), default=0)
    planted = len(results)
    yield Figure("Failures explained exactly", exact, "", "planted", planted, "≥ 0.95×", exact >= 0.95 * planted)
    yield Figure("Wrong causes marked confirmed", wrong, "", "planted", planted, "0", not wrong)
    yield Figure("Most runs for one cause", runs, "", "changes", CHANGES, f"≤ {MAX_RUNS}", runs <= MAX_RUNS)


def measure() -> Iterator[Figure]:
    return figures(list(scores(range(FAILURES))))


def main() -> None:
    bounds = [int(each) for each in sys.argv[1:]] or [0]
    numbers = range(bounds[0], bounds[1] if len(bounds) > 1 else FAILURES)
    results = []
    for number, score in zip(numbers, scores(numbers), strict=True):
        results.append(score)
        causes = ", ".join(each.key + ("" if each.confirmed else "?") for each in score.explanation.causes)
        verdict = "exact" if score.is_exact else "WRONG" if score.wrongly_confirmed else "MISSED"
        print(
            f"{number:3} {score.robot:6}{score.kind:25}{verdict:7}{score.explanation.runs:3} runs  {causes}", flush=True
        )
    print("\n| Kind | Planted | Exact | Runs |\n|---|---|---|---|")
    for kind, group in itertools.groupby(sorted(results, key=lambda each: each.kind), key=lambda each: each.kind):
        scored = list(group)
        runs = [each.explanation.runs for each in scored]
        print(f"| {kind} | {len(scored)} | {sum(each.is_exact for each in scored)} | {min(runs)} to {max(runs)} |")
    for each in figures(results):
        print(f"{each.name}: {each.value} ({each.baseline_name}: {each.baseline})")


if __name__ == "__main__":
    main()
