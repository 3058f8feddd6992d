"""`python -m benchmarks [NAME...]` prints each figure beside its baseline, as rows of docs/performance.md."""

from __future__ import annotations

import importlib
import sys

from benchmarks.processes import keep_ros_private

USUAL = (
    "headless",
    "trace_codec",
    "live",
    "lean_traces",
    "lockstep",
    "soccer",
    "worlds",
    "start_up",
    "experiments",
    "testing",
    "scenarios",
    "trace_scale",
    "gazebo",
)
LONG = ("calibration", "coverage", "endurance", "explaining", "lockstep_repeats")


def main() -> None:
    if unknown := set(sys.argv[1:]) - {*USUAL, *LONG}:
        sys.exit(f"no benchmark {min(unknown)}; choose from {', '.join((*USUAL, *LONG))}")
    keep_ros_private()
    print("| Measure | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or USUAL:
        for each in importlib.import_module(f"benchmarks.{name}").measure():
            ours, theirs = _with_unit(each.value, each.unit), _with_unit(each.baseline, each.unit)
            verdict = "" if each.met else ", **missed**"
            cells = each.name, ours, f"{each.baseline_name}, {theirs}", f"{each.ratio:.3g}", each.target_text + verdict
            print(f"| {' | '.join(cells)} |", flush=True)


def _with_unit(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit in ("", "%") else f"{number} {unit}"


if __name__ == "__main__":
    main()
