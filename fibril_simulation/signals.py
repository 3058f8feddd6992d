"""Selectors such as `joint:arm_joint.position`, resolved against a Layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field, Layout, Source

_ELEMENT = re.compile(r"(.+)\[([^\[\]]{1,200})\]")


class _Sample(Protocol):
    """What a Signal reads of a `frame.Sample`."""

    @property
    def source(self) -> str: ...
    @property
    def phase(self) -> str: ...
    @property
    def data(self) -> Any: ...


class _Frame(Protocol):
    """What a Signal reads of a `frame.Frame`."""

    @property
    def values(self) -> Any: ...
    @property
    def outputs(self) -> Sequence[_Sample]: ...
    @property
    def samples(self) -> Sequence[_Sample]: ...


@dataclass(frozen=True)
class Signal:
    """A resolved selector: a part of `Frame.values` or, if `source` is set, of one field of that source's Samples."""

    selector: str
    stage: str
    start: int
    size: int
    scalar: bool
    unit: str
    labels: tuple[str, ...]
    source: Source | None = None
    field: Field | None = None

    def read(self, frame: _Frame) -> Any:
        """The signal's number or array in a Frame. It is None if its source delivered nothing in that Frame."""
        if self.source is None:
            return self._pick(frame.values)
        for sample in reversed(frame.outputs if self.stage == "controller" else frame.samples):
            if sample.source == self.source.id and sample.phase in ("delivered", "output"):
                return self.of_sample(sample)
        return None

    def of_sample(self, sample: _Sample) -> Any:
        """This signal's part of one of its source's Samples, of any phase."""
        assert self.source is not None
        assert self.field is not None
        return self._pick(self.source.view(sample.data, self.field).reshape(-1))

    def _pick(self, numbers: Any) -> Any:
        if self.scalar:
            return numbers[self.start].item()
        return numbers[self.start : self.start + self.size]


class SignalWatch:
    """Reads signals from consecutive Frames. A Device keeps its last delivered value, and is None before the first."""

    def __init__(self, signals: Iterable[Signal]) -> None:
        self.signals = tuple(signals)
        self._values: list[Any] = [None] * len(self.signals)

    def update(self, frame: _Frame) -> list[Any]:
        """Read the next Frame, and return the newest value of each signal."""
        for index, signal in enumerate(self.signals):
            value = signal.read(frame)
            if value is not None:
                self._values[index] = value
        return list(self._values)


def selectors(layout: Layout) -> list[str]:
    """Every whole signal of a run."""
    return [*layout.by_selector, *(signal.selector for signal in _source_signals(layout))]


def find_signal(layout: Layout, selector: str) -> Signal:
    """Resolve a selector. A trailing `[2]`, `[z]` or `[wheel_l]` picks one element."""
    signal = _whole_signal(layout, selector)
    if signal:
        return signal
    match = _ELEMENT.fullmatch(selector)
    if match:
        whole = _whole_signal(layout, match[1])
        if whole:
            start = whole.start + _element_index(whole, match[2])
            return replace(whole, selector=selector, start=start, size=1, scalar=True, labels=())
        selector = match[1]
    raise InputError(no_such("signal", selector, selectors(layout)))


def _whole_signal(layout: Layout, selector: str) -> Signal | None:
    column = layout.by_selector.get(selector)
    if column:
        return Signal(selector, column.stage, column.start, column.size, column.size == 1, column.unit, column.labels)
    return next((signal for signal in _source_signals(layout) if signal.selector == selector), None)


def _source_signals(layout: Layout) -> Iterator[Signal]:
    for kind, stage, sources in (("device", "sensor", layout.devices), ("output", "controller", layout.outputs)):
        for source in sources.values():
            for each in source.fields:
                selector = f"{kind}:{source.id}.{each.name}"
                yield Signal(selector, stage, 0, each.size, not each.shape, each.unit, each.labels, source, each)


def _element_index(signal: Signal, name: str) -> int:
    if name in signal.labels:
        return signal.labels.index(name)
    if name.isascii() and name.isdigit() and int(name) < signal.size:
        return int(name)
    choices = ", ".join((f"0 to {signal.size - 1}", *signal.labels[:12]))
    raise InputError(f"{signal.selector} has no element {name!r}; choose from {choices}")
