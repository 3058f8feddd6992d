"""One measured figure, beside its baseline from the same run."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One row of results. `value` and `baseline` are both in `unit`. `target_text` is such as `≤ 1.2×`."""

    name: str
    value: float
    unit: str
    baseline_name: str
    baseline: float
    target_text: str
    met: bool

    @property
    def ratio(self) -> float:
        return self.value / self.baseline if self.baseline else math.nan


def at_most(name: str, value: float, unit: str, baseline_name: str, baseline: float, ratio: float) -> Figure:
    """A Figure whose target is at most `ratio` times its baseline."""
    return Figure(name, value, unit, baseline_name, baseline, f"≤ {ratio:g}×", value <= ratio * baseline)
