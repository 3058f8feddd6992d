"""What a plot draws, gathered in one pass over a trace and in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout
from fibril_simulation.signals import Signal, find_signal
from fibril_simulation.trace.query import Changes

MAX_PANELS = 24
_MAX_ELEMENTS = 12
_BINS = 1500
_PHASES = ("raw", "acquired", "delivered")


@dataclass(frozen=True)
class Line:
    """One signal to draw. For a Device's signal, `phase` picks its raw, acquired or delivered values."""

    label: str
    signal: Signal
    phase: str = ""

    @property
    def elements(self) -> tuple[str, ...]:
        """The names of its columns. A scan or an image is drawn as its least and greatest finite value."""
        signal = self.signal
        if signal.size > _MAX_ELEMENTS:
            return "least", "greatest"
        if signal.scalar:
            return ("",)
        return signal.labels or tuple(map(str, range(signal.size)))

    def read(self, frame: Frame) -> list[Any]:
        signal = self.signal
        if signal.source is None:
            return [signal.read(frame)]
        samples = frame.samples + frame.outputs
        return [
            signal.of_sample(each) for each in samples if (each.source, each.phase) == (signal.source.id, self.phase)
        ]


@dataclass(frozen=True)
class Panel:
    """Lines of one unit that share a pair of axes."""

    title: str
    unit: str
    lines: tuple[Line, ...]


def panels_of(layout: Layout, selectors: Iterable[str]) -> list[Panel]:
    """The panels for some signals. `actuator:ID` and `device:ID` select every signal of that actuator or Device."""
    panels = [panel for selector in dict.fromkeys(selectors) for panel in _panels(layout, selector)]
    if len(panels) > MAX_PANELS:
        raise InputError(f"that makes {len(panels)} panels, and a plot holds {MAX_PANELS}; choose fewer")
    return panels


def _panels(layout: Layout, selector: str) -> list[Panel]:
    kind, _, name = selector.partition(":")
    if kind == "actuator" and "." not in name:
        if name not in layout.endpoints:
            raise InputError(no_such("actuator", name, layout.endpoints))
        lines = [
            Line(each, find_signal(layout, f"{selector}.{each}"))
            for each in ("command", "released", "applied", "force")
        ]
        units = dict.fromkeys(line.signal.unit for line in lines)
        return [Panel(selector, unit, tuple(line for line in lines if line.signal.unit == unit)) for unit in units]
    if kind in ("device", "output") and "." not in name:
        if (source := {**layout.devices, **layout.outputs}.get(name)) is None:
            raise InputError(no_such("Device", name, [*layout.devices, *layout.outputs]))
        kind = "device" if name in layout.devices else "output"
        return [panel for each in source.fields for panel in _panels(layout, f"{kind}:{name}.{each.name}")]
    signal = find_signal(layout, selector)
    if kind == "device":
        return [Panel(selector, signal.unit, tuple(Line(phase, signal, phase) for phase in _PHASES))]
    return [Panel(selector, signal.unit, (Line("", signal, "output"),))]


def reduced(value: Any) -> Any:
    """A value of a Line, as its `elements` name it: a scan or an image becomes its least and greatest number."""
    if isinstance(value, float | int):
        return value
    if value.size <= _MAX_ELEMENTS:
        return np.array(value)
    finite = value[np.isfinite(value)]
    return (finite.min(), finite.max()) if finite.size else (np.nan, np.nan)


class Envelope:
    """A time series in bounded memory. It keeps each column's extremes in each short span, so spikes stay visible."""

    def __init__(self, columns: int, seconds: float) -> None:
        self._width = seconds / _BINS or 1
        self._kept = np.zeros((0, columns + 1))
        self._times: list[float] = []
        self._rows: list[Any] = []

    def add(self, time: float, value: Any) -> None:
        self._times.append(time)
        self._rows.append(reduced(value))
        if len(self._times) >= 4 * _BINS:
            self._take_added()

    def extend(self, times: Any, rows: Any) -> None:
        """Add many values at once, each of which is `reduced` already."""
        if len(times):
            table = np.column_stack((times, np.array(rows, float)))
            # Only the last span can still change.
            is_settled = self._kept[:, 0] // self._width < table[0, 0] // self._width
            changing = np.concatenate((self._kept[~is_settled], table))
            self._kept = np.concatenate((self._kept[is_settled], self._thinned(changing)))

    def points(self) -> tuple[Array, Array]:
        self._take_added()
        return self._kept[:, 0], self._kept[:, 1:]

    def _take_added(self) -> None:
        self.extend(self._times, self._rows)
        self._times, self._rows = [], []

    def _thinned(self, table: Array) -> Array:
        bins = table[:, 0] // self._width
        firsts = np.flatnonzero(np.diff(bins, prepend=-1))
        columns = np.where(np.isfinite(table[:, 1:]), table[:, 1:], np.nan).T
        extremes = [np.lexsort((sign * column, bins))[firsts] for column in columns for sign in (1, -1)]
        thinned: Array = table[np.unique([firsts, *extremes])]
        return thinned


@dataclass
class Gathered:
    """What a plot shows of one run. `marks` are the times of each type of event, and of each input's changes."""

    envelopes: dict[int, Envelope]
    """By the `id` of a Line."""
    marks: dict[str, list[float]] = field(default_factory=dict)


def gather(
    frames: Iterable[Frame],
    panels: Sequence[Panel],
    seconds: float,
    progress: Callable[[int], object],
    frames_before: int = 0,
) -> Gathered:
    """Read what `panels` draw over a time axis of `seconds`. `progress` counts on from `frames_before`."""
    lines = [(line, Envelope(len(line.elements), seconds)) for panel in panels for line in panel.lines]
    gathered = Gathered({id(line): envelope for line, envelope in lines})
    changes = Changes()
    for count, frame in enumerate(frames, frames_before):
        time = frame.time
        for line, envelope in lines:
            for value in line.read(frame):
                envelope.add(time, value)
        for name in [each.id for each in changes.of(frame)] + [f"event {each.type}" for each in frame.events]:
            times = gathered.marks.setdefault(name, [])
            if not times or time - times[-1] >= seconds / _BINS:
                times.append(time)
        if count % 1000 == 0:
            progress(count)
    return gathered
