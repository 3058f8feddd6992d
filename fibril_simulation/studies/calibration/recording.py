"""A Recording: the commands that a real robot got and what it measured, whichever kind of file they came from."""

from __future__ import annotations

import heapq
import itertools
import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.studies.bags.clocks import Clock

MAX_SECONDS = 3600
MIN_SAMPLES = 5
_MIN_TICKS = 10
# A command that is first heard this soon after the first measurement was probably in force before it.
_OVERLAP_SECONDS = 0.25
# Commands from this long before a window are run too, so that ramps and integrators are as they were.
_LEAD_SECONDS = 5.0
_REPEAT_SECONDS = 0.02

TimedInput = tuple[float, ExternalInput]


@dataclass(frozen=True)
class Series:
    """The samples of one scalar signal. With `delivered`, the times are arrivals and include a Device's delay."""

    times: Array
    values: Array
    delivered: bool = False


@dataclass(frozen=True)
class Window:
    """The part of a file to use, in seconds from its start."""

    start: float = 0
    end: float = math.inf


@dataclass(frozen=True)
class LoggedCommands:
    """Inputs as they were sent, in order of time."""

    times: Sequence[float]
    inputs: Sequence[ExternalInput]

    def since(self, start: float) -> Iterator[TimedInput]:
        """The newest value of each input at `start`, then all later ones."""
        first = bisect_right(self.times, start - 1e-9)
        earlier = {each.id: each for each in self.inputs[:first]}
        yield from ((start, each) for each in earlier.values())
        yield from zip(self.times[first:], self.inputs[first:], strict=True)


@dataclass(frozen=True)
class HeldCommands:
    """The changes of one input in a table. Each of `parts` is a key of its value, or "" for a plain number.

    They stay in arrays, since a table may have millions. A part is NaN until it is first given.
    """

    id: str
    times: Array
    parts: Mapping[str, Array]

    def value(self, row: int) -> Any:
        given = {part: float(column[row]) for part, column in self.parts.items() if not math.isnan(column[row])}
        return given.get("", given)

    def since(self, start: float) -> Iterator[TimedInput]:
        """Each change from `start` on, repeated until the next so that no watchdog acts. The last has no end."""
        first = max(int(np.searchsorted(self.times, start, "right")) - 1, 0)
        for row in range(first, len(self.times)):
            external = ExternalInput(self.id, self.value(row))
            begin = max(float(self.times[row]), start)
            end = float(self.times[row + 1]) if row + 1 < len(self.times) else math.inf
            yield begin, external
            for count in itertools.count(1):
                time = begin + count * _REPEAT_SECONDS
                if time > end - _REPEAT_SECONDS / 10:
                    break
                yield time, external


Commands = LoggedCommands | HeldCommands


@dataclass(frozen=True)
class Recording:
    """The times of `series` and of `inputs` are seconds from the start of the window that is used."""

    name: str
    series: Mapping[str, Series]
    commands: Sequence[Commands]
    start: float
    """Where the window starts, in seconds from the start of the file."""
    lead: float
    """For how many seconds before the window the commands are run."""
    starts_as_model: bool = False
    """Whether the file began in the model's initial state, as a trace does."""
    latency_doubt: tuple[float, float] = (0, 0)
    """How many seconds too early and how many too late the measurements may be, because of their clock."""
    clocks: Sequence[Clock] = ()
    """Those of a bag's clocks that differ from its recorder's. The times are corrected for them."""

    @property
    def duration(self) -> float:
        return max(float(each.times[-1]) for each in self.series.values())

    @property
    def inputs(self) -> Iterator[TimedInput]:
        """In order of time, from `-lead` to the end."""
        streams = [each.since(self.start - self.lead) for each in self.commands]
        end = self.start + self.duration
        for time, external in heapq.merge(*streams, key=lambda each: each[0]):
            if time > end:
                return
            yield time - self.start, external


def make_recording(
    path: Path,
    timestep: float,
    commands: Sequence[Commands],
    series: Mapping[str, Series],
    window: Window,
    *,
    starts_as_model: bool = False,
) -> Recording:
    """Cut the window out of series and commands whose times are seconds from the start of the file."""
    series = {selector: _finite_and_sorted(each) for selector, each in series.items()}
    first_sample = min((float(each.times[0]) for each in series.values() if len(each.times)), default=0)
    first_command = min((float(each.times[0]) for each in commands if len(each.times)), default=math.inf)
    if starts_as_model:
        beginning = 0.0
    elif first_sample < first_command < first_sample + _OVERLAP_SECONDS:
        beginning = first_command
    else:
        beginning = first_sample
    start = max(window.start, beginning)
    kept = {}
    for selector, each in series.items():
        rows = slice(np.searchsorted(each.times, start), np.searchsorted(each.times, window.end, "right"))
        if len(each.times[rows]) >= MIN_SAMPLES:
            times = each.times[rows] - start if start else each.times[rows]
            kept[selector] = Series(times, each.values[rows], each.delivered)
    if not kept:
        raise InputError(_nothing_measured(series, window), file=path)
    known_from = 0.0 if starts_as_model else min(first_command, start)
    ticks = round(min(start - known_from, _LEAD_SECONDS) / timestep)
    recording = Recording(path.name, kept, commands, start, ticks * timestep, starts_as_model)
    if not _MIN_TICKS * timestep < recording.duration <= MAX_SECONDS:
        problem = f"this lasts {recording.duration:.6g} s, and a recording takes from ten ticks to {MAX_SECONDS} s"
        remedy = "choose a part with `from` and `to`; if a CSV's times are not seconds, head the column `time (ms)`"
        raise InputError(f"{problem}; {remedy} or `time (ns)`", file=path)
    return recording


def _finite_and_sorted(series: Series) -> Series:
    """Large arrays are copied only if something has to change."""
    times, values = series.times, series.values
    finite = np.isfinite(times) & np.isfinite(values)
    if not finite.all():
        times, values = times[finite], values[finite]
    if (times[1:] < times[:-1]).any():
        order = np.argsort(times, kind="stable")
        times, values = times[order], values[order]
    return Series(times, values, series.delivered)


def _nothing_measured(series: Mapping[str, Series], window: Window) -> str:
    problem = f"this has no signal with {MIN_SAMPLES} or more measurements"
    if window == Window():
        return problem
    length = max((float(each.times[-1]) for each in series.values() if len(each.times)), default=0)
    return f"{problem} between `from` and `to`; they count seconds from its start, and it lasts {length:.4g} s"
