"""Measurements of a real robot, from wherever they came."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.instance import frozen_input
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput

MAX_SECONDS = 3600
_LEAST_SAMPLES = 5
# A command that is first heard this soon after the first measurement was probably in force before it.
_OVERLAP_SECONDS = 0.25


@dataclass(frozen=True)
class Series:
    """One scalar signal. With `delivered`, a Device's times are those of arrival, and so include its delay."""

    times: Array
    values: Array
    delivered: bool = False


@dataclass(frozen=True)
class Recording:
    """Times are seconds from its start."""

    name: str
    inputs: Sequence[tuple[float, ExternalInput]]
    series: Mapping[str, Series]

    @property
    def duration(self) -> float:
        return max(float(each.times[-1]) for each in self.series.values())


def make_recording(
    path: Path,
    plan: Plan,
    inputs: Iterable[tuple[float, ExternalInput]],
    samples: Mapping[str, Sequence[tuple[float, Any]]],
    delivered: Collection[str],
    *,
    whole: bool = False,
) -> Recording:
    """Sort, drop what is not finite, and move the start to zero. A `whole` one has its run's start at time 0."""
    tables = {selector: np.array(pairs, float).reshape(-1, 2) for selector, pairs in samples.items()}
    tables = {selector: table[np.isfinite(table).all(axis=1)] for selector, table in tables.items()}
    tables = {
        selector: table[np.argsort(table[:, 0], kind="stable")] for selector, table in tables.items() if len(table)
    }
    timed = sorted(((time, frozen_input(each)) for time, each in inputs), key=lambda each: each[0])
    start = min((table[0, 0] for table in tables.values()), default=0)
    if whole:
        start = 0
    elif timed and start < timed[0][0] < start + _OVERLAP_SECONDS:
        start = timed[0][0]
    series = {
        selector: Series(kept[:, 0] - start, kept[:, 1], selector in delivered)
        for selector, table in tables.items()
        if len(kept := table[table[:, 0] >= start]) >= _LEAST_SAMPLES
    }
    if not series:
        raise InputError(f"this has no signal with {_LEAST_SAMPLES} or more measurements", file=path)
    recording = Recording(path.name, [(max(time - start, 0), each) for time, each in timed], series)
    if not 10 * plan.timestep < recording.duration <= MAX_SECONDS:
        problem = f"this lasts {recording.duration:.6g} s, and a recording takes from ten ticks to {MAX_SECONDS} s"
        raise InputError(
            f"{problem}; if its times are not seconds, head the column `time (ms)` or `time (ns)`", file=path
        )
    return recording
