"""One number from a run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.manifest.expectations import Numbers
from fibril_simulation.manifest.settings import NonNegative, Settings
from fibril_simulation.run.expectations import Outcome, check_event
from fibril_simulation.signals import find_signal


class Metric(Settings):
    signal: str | None = None
    target: Numbers | None = None
    """Measure the signal's distance from this, instead of the signal."""
    event: str | None = None
    where: dict[str, Any] = Field(default_factory=dict)
    """Values that the event must carry."""
    expectation: int | str | None = None
    """A name or an index in the Scenario's `expect`: 1 if it held, else 0. `all` counts those that held."""
    reduce: Literal["first", "last", "min", "max", "max_abs", "mean", "rms", "count"] | None = None
    """Of a signal's values (by default the last), or of an event's times (by default their count)."""
    start: NonNegative = Field(0, alias="from")
    end: NonNegative | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if [self.signal, self.event, self.expectation].count(None) != 2:
            raise ValueError("give exactly one of signal, event and expectation")
        if (self.target is not None and not self.signal) or (self.where and not self.event):
            raise ValueError("target goes with a signal, and where with an event")
        if self.end is not None and self.end < self.start:
            raise ValueError("to must not be earlier than from")
        return self


class Meter:
    """Give it every Frame from `first` on. `names` are those of the run's expectations."""

    def __init__(self, metric: Metric, layout: Layout, steps: int, names: Sequence[str]) -> None:
        self._metric, self._reduce = metric, metric.reduce or ("count" if metric.event else "last")
        self._start = self.first = ticks_of(metric.start, layout.timestep)
        self._last = steps if metric.end is None else min(ticks_of(metric.end, layout.timestep), steps)
        self._signal = signal = find_signal(layout, metric.signal) if metric.signal else None
        if self._start > steps:
            raise InputError(f"the run ends before this, at {layout.time_of(steps)} s", key="from")
        if signal is not None and signal.size != np.size(0 if metric.target is None else metric.target):
            remedy = f"pick one, as in {signal.selector}[0], or give a target of as many"
            raise InputError(f"this has {signal.size} number(s); {remedy}", key="signal")
        if signal is not None and signal.source is None and self._reduce == "last":
            self.first = self._last
        if metric.event:
            check_event(metric.event, layout)
        if metric.expectation not in (None, "all", *names, *range(len(names))):
            raise InputError(no_such("expectation", str(metric.expectation), ["all", *names]), key="expectation")
        self._count, self._sum, self._squares = 0, 0.0, 0.0
        self._kept = {"first": math.nan, "last": math.nan, "min": math.inf, "max": -math.inf}

    def observe(self, frame: Frame) -> None:
        metric = self._metric
        if not self._start <= frame.tick <= self._last:
            return
        if self._signal is not None and (value := self._signal.read(frame)) is not None:
            self._take(
                np.asarray(value).item()
                if metric.target is None
                else float(np.linalg.norm(np.subtract(value, metric.target)))
            )
        for event in frame.events if metric.event else ():
            if event.matches(metric.event or "", metric.where):
                self._take(frame.time)

    def _take(self, value: float) -> None:
        kept = self._kept
        if not self._count:
            kept["first"] = value
        kept["last"], kept["min"], kept["max"] = value, min(kept["min"], value), max(kept["max"], value)
        self._count, self._sum, self._squares = self._count + 1, self._sum + value, self._squares + value * value

    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        """None where there was nothing to measure."""
        if (wanted := self._metric.expectation) is not None:
            return sum(each.passed for index, each in enumerate(outcomes) if wanted in ("all", index, each.name))
        if self._reduce == "count" or not self._count:
            return self._count if self._reduce == "count" else None
        kept, count = self._kept, self._count
        derived = {
            "mean": self._sum / count,
            "rms": math.sqrt(self._squares / count),
            "max_abs": max(kept["max"], -kept["min"]),
        }
        return (kept | derived)[self._reduce]
