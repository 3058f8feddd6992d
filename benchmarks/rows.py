"""`python -m benchmarks.rows NAME` runs one benchmark, and prints its figures as rows of a Markdown table."""

from __future__ import annotations

import importlib
import sys

from benchmarks.figure import Figure
from benchmarks.processes import keep_ros_private


def row_of(figure: Figure) -> str:
    ours, theirs = _with_unit(figure.value, figure.unit), _with_unit(figure.baseline, figure.unit)
    target = figure.target_text + ("" if figure.met else ", **missed**")
    ratio = f"{figure.ratio:.3g}" if figure.baseline else "none"
    return f"| {figure.name} | {ours} | {figure.baseline_name}, {theirs} | {ratio} | {target} |"


def _with_unit(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit in ("", "%") else f"{number} {unit}"


if __name__ == "__main__":
    keep_ros_private()
    for each in importlib.import_module(f"benchmarks.{sys.argv[1]}").measure():
        print(row_of(each), flush=True)
