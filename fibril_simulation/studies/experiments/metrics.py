"""Metrics: each reduces a run to one number."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.expectations import ContactNames, Numbers
from fibril_simulation.manifest.settings import NonNegative, Settings
from fibril_simulation.run.expectation_checks import EventMatcher, Outcome, Subjects


class Metric(Settings):
    """An entry of an experiment's `metrics`."""

    signal: str | None = None
    target: Numbers | None = None
    """Measure the signal's distance from this, instead of the signal."""
    event: str | None = None
    where: dict[str, Any] = Field(default_factory=dict)
    """Values that the event must carry."""
    contact: ContactNames | None = None
    """A geom, body or flex, or a pair of them. Each time that it starts to touch counts as an event."""
    expectation: int | str | None = None
    """A name or an index in the Scenario's `expect`: 1 if it held, else 0. `all` counts those that held."""
    reduce: Literal["first", "last", "min", "max", "max_abs", "mean", "rms", "count"] | None = None
    """Of a signal's values (by default the last), or of an event's times (by default their count)."""
    start: NonNegative = Field(0, alias="from")
    end: NonNegative | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if [self.signal, self.event, self.contact, self.expectation].count(None) != 3:
            raise ValueError("give exactly one of signal, event, contact and expectation")
        if (self.target is not None and self.signal is None) or (self.where and self.event is None):
            raise ValueError("target goes with a signal, and where with an event")
        if self.expectation is not None and self.model_fields_set & {"start", "end", "reduce"}:
            raise ValueError("from, to and reduce do not go with expectation, which has its own window; remove them")
        if self.end is not None and self.end < self.start:
            raise ValueError("to must not be earlier than from")
        return self


class Meter(ABC):
    """Measures one Metric in one run. Give it every Frame from tick `first` on."""

    first: int

    @abstractmethod
    def observe(self, frame: Frame) -> None: ...

    @abstractmethod
    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        """None if there was nothing to measure."""


def meter_of(metric: Metric, layout: Layout, steps: int, expectations: Sequence[str]) -> Meter:
    """The Meter for a run of `steps` ticks. `expectations` are the names of the Scenario's."""
    if metric.expectation is not None:
        return _ExpectationMeter(metric.expectation, expectations, steps)
    window = _window(metric, layout, steps)
    if metric.signal is not None:
        return _SignalMeter(metric, layout, window)
    if metric.event is not None:
        return _EventMeter(metric, layout, window)
    return _ContactMeter(metric, layout, window)


def _window(metric: Metric, layout: Layout, steps: int) -> range:
    first = ticks_of(metric.start, layout.timestep)
    last = steps if metric.end is None else ticks_of(metric.end, layout.timestep)
    for key, tick in (("from", first), ("to", last)):
        if tick > steps:
            problem = f"the run ends before this, at {layout.time_of(steps)} s; give an earlier time or a longer run"
            raise InputError(problem, key=key)
    return range(first, last + 1)


class _Statistics:
    """Every reduction of a series of numbers, in constant memory. One NaN makes those of the whole series NaN."""

    def __init__(self) -> None:
        self._count = 0
        self._first = self._last = math.nan
        self._min, self._max = math.inf, -math.inf
        self._sum = self._sum_of_squares = 0.0

    def add(self, value: float) -> None:
        if not self._count:
            self._first = value
        self._last = value
        if value < self._min or math.isnan(value):
            self._min = value
        if value > self._max or math.isnan(value):
            self._max = value
        self._count += 1
        self._sum += value
        self._sum_of_squares += value * value

    def reduced(self, reduction: str) -> float | None:
        if reduction == "count":
            return self._count
        if not self._count:
            return None
        return {
            "first": self._first,
            "last": self._last,
            "min": self._min,
            "max": self._max,
            "max_abs": max(self._max, -self._min),
            "mean": self._sum / self._count,
            "rms": math.sqrt(self._sum_of_squares / self._count),
        }[reduction]


class _SignalMeter(Meter):
    """A Device or an output gives no value if it was overdue in the part of the window that the reduction uses."""

    def __init__(self, metric: Metric, layout: Layout, window: range) -> None:
        subjects = Subjects(layout)
        with within("signal"):
            self._signal = signal = subjects.signal(metric.signal or "")
            if signal.size != (1 if metric.target is None else np.size(metric.target)):
                remedy = f"pick one, as in {signal.selector}[0], or give a target of as many"
                raise InputError(f"this has {signal.size} number(s); {remedy}")
        self._delivery = subjects.delivery(signal)
        self._target, self._window = metric.target, window
        self._reduction = metric.reduce or "last"
        self._statistics = _Statistics()
        self._has_gap = False
        self.first = window[-1] if self._reduction == "last" else window[0]
        if self._delivery is not None:
            self.first = 0

    def observe(self, frame: Frame) -> None:
        if self._delivery is not None:
            self._delivery.observe(frame)
        if frame.tick not in self._window:
            return
        if self._delivery is not None and self._delivery.is_overdue(frame.tick):
            self._has_gap |= self._needs(frame.tick)
        value = self._signal.read(frame)
        if value is None:
            return
        if self._target is None:
            self._statistics.add(np.asarray(value).item())
        else:
            self._statistics.add(math.sqrt(np.square(np.subtract(value, self._target)).sum()))

    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        return None if self._has_gap else self._statistics.reduced(self._reduction)

    def _needs(self, tick: int) -> bool:
        """Whether the result depends on the value at this tick."""
        if self._reduction == "first":
            return not self._statistics.reduced("count")
        if self._reduction == "last":
            return tick == self._window[-1]
        return self._reduction != "count"


class _EventMeter(Meter):
    def __init__(self, metric: Metric, layout: Layout, window: range) -> None:
        self._matcher = EventMatcher(metric.event or "", metric.where, layout)
        self._window, self._reduction = window, metric.reduce or "count"
        self._times = _Statistics()
        self.first = window[0]

    def observe(self, frame: Frame) -> None:
        if frame.tick in self._window:
            for _ in range(self._matcher.count(frame)):
                self._times.add(frame.time)

    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        return None if self._matcher.unknown_key() else self._times.reduced(self._reduction)


class _ContactMeter(Meter):
    """A contact that exists when the window opens counts as starting then."""

    def __init__(self, metric: Metric, layout: Layout, window: range) -> None:
        with within("contact"):
            self._touching = Subjects(layout).contact(metric.contact or ())
        self._window, self._reduction = window, metric.reduce or "count"
        self._times = _Statistics()
        self._touched = False
        self.first = window[0]

    def observe(self, frame: Frame) -> None:
        if frame.tick in self._window:
            touches = self._touching.holds_in(frame.contacts)
            if touches and not self._touched:
                self._times.add(frame.time)
            self._touched = touches

    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        return self._times.reduced(self._reduction)


class _ExpectationMeter(Meter):
    def __init__(self, wanted: int | str, names: Sequence[str], steps: int) -> None:
        self._indices = [index for index, name in enumerate(names) if wanted in ("all", index, name)]
        if not self._indices:
            raise InputError(no_such("expectation", str(wanted), ["all", *names] if names else []), key="expectation")
        self.first = steps

    def observe(self, frame: Frame) -> None:
        """The expectations watch the Frames themselves."""

    def value(self, outcomes: Sequence[Outcome]) -> float | None:
        return sum(outcomes[index].passed for index in self._indices)
