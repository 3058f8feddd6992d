"""The curves of a trace's plots, read in the background a slice at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fibril_simulation.errors import FibrilError
from fibril_simulation.run.expanding import Trace
from fibril_simulation.view.series import Envelope, Line, reduced
from fibril_simulation.view.viewer.arrays import packed
from fibril_simulation.view.viewer.background import Background
from fibril_simulation.view.viewer.charts import lines_of

_SLICE_TICKS = 2000
_FRAMES_BETWEEN_PAUSES = 64
_MAX_READINGS = 96
_WAIT_SECONDS = 0.1
_ABANDONED_SECONDS = 2.0
"""A reading that no page has asked about for this long waits until one does."""


@dataclass
class _Reading:
    """The work on one plot in one window of time."""

    lines: list[tuple[Line, Envelope]]
    remaining: range
    asked_at: float = 0.0


class CurveReader:
    """Gives each plot's curves as far as they have been read. The page asks again until they are complete."""

    def __init__(self, trace: Trace, background: Background) -> None:
        self._trace, self._background = trace, background
        self._readings: dict[tuple[str, range], _Reading] = {}
        self._changed = threading.Condition()
        background.start(trace.path, self._work)

    def curves(self, selectors: Sequence[str], start: float, end: float) -> dict[str, Any]:
        """For each plot, the times and values of each curve, and whether that is all."""
        ticks = self._trace.window(start, end)
        with self._changed:
            readings = {selector: self._reading(selector, ticks, end - start) for selector in selectors}
            self._changed.notify_all()
            self._changed.wait_for(lambda: not any(each.remaining for each in readings.values()), _WAIT_SECONDS)
            return {selector: _answer(reading) for selector, reading in readings.items()}

    def _reading(self, selector: str, ticks: range, seconds: float) -> _Reading:
        reading = self._readings.pop((selector, ticks), None)
        if reading is None:
            lines = lines_of(self._trace.layout, selector)
            reading = _Reading([(line, Envelope(len(line.elements), seconds)) for line in lines], ticks)
        reading.asked_at = time.monotonic()
        self._readings[selector, ticks] = reading
        if len(self._readings) > _MAX_READINGS:
            del self._readings[next(iter(self._readings))]
        return reading

    def _work(self, trace: Trace) -> None:
        while True:
            self._background.give_way()
            with self._changed:
                recent = time.monotonic() - _ABANDONED_SECONDS
                waiting = [each for each in self._readings.values() if each.remaining and each.asked_at > recent]
                if not waiting:
                    self._changed.wait(_WAIT_SECONDS)
                    continue
            # The newest question goes first, together with all that have come as far in the same window.
            self._advance(trace, [each for each in waiting if each.remaining == waiting[-1].remaining])

    def _advance(self, trace: Trace, readings: list[_Reading]) -> None:
        ticks = readings[0].remaining[:_SLICE_TICKS]
        lines = [pair for reading in readings for pair in reading.lines]
        try:
            slices = self._read_slice(trace, [line for line, _ in lines], ticks)
        except FibrilError as error:
            self._background.warn(str(error))
            slices = [([], [])] * len(lines)
        with self._changed:
            for (_, envelope), (times, values) in zip(lines, slices, strict=True):
                envelope.extend(times, values)
            for reading in readings:
                reading.remaining = reading.remaining[_SLICE_TICKS:]
            self._changed.notify_all()

    def _read_slice(self, trace: Trace, lines: list[Line], ticks: range) -> list[tuple[Any, Any]]:
        """The times and values of each line."""
        start, end = trace.layout.time_of(ticks[0]), trace.layout.time_of(ticks[-1])
        if all(line.signal.source is None and line.signal.size == len(line.elements) for line in lines):
            signals = trace.signals([line.signal.selector for line in lines], start, end)
            return [(signals.times, signals.values[line.signal.selector]) for line in lines]
        slices: list[tuple[Any, Any]] = [([], []) for _ in lines]
        for frame in trace.frames(start, end):
            if frame.tick % _FRAMES_BETWEEN_PAUSES == 0:
                self._background.give_way()
            frame_time = frame.time
            for line, (times, values) in zip(lines, slices, strict=True):
                for value in line.read(frame):
                    times.append(frame_time)
                    values.append(reduced(value))
        return slices


def _answer(reading: _Reading) -> dict[str, Any]:
    curves = []
    for _, envelope in reading.lines:
        times, values = envelope.points()
        curves += [[packed(times, "<f8"), packed(column, "<f8")] for column in values.T]
    return {"curves": curves, "complete": not reading.remaining}
