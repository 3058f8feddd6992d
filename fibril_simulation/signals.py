"""Selectors such as `joint:arm_joint.position`, resolved against a Layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field, Layout, Source

if TYPE_CHECKING:
    from fibril_simulation.frame import Frame, Sample

_ELEMENT = re.compile(r"(.+)\[([^\[\]]{1,200})\]")


@dataclass(frozen=True)
class Signal:
    """A span of `Frame.values` or, where `source` is set, of one field of that source's Samples."""

    selector: str
    stage: str
    start: int
    size: int
    scalar: bool
    unit: str
    labels: tuple[str, ...]
    source: Source | None = None
    field: Field | None = None

    def read(self, frame: Frame) -> Any:
        """A number or an array; None for a source that delivered nothing in this frame."""
        if self.source is None:
            return self._pick(frame.values)
        for sample in reversed(frame.outputs if self.stage == "controller" else frame.samples):
            if sample.source == self.source.id and sample.phase in ("delivered", "output"):
                return self.of_sample(sample)
        return None

    def of_sample(self, sample: Sample) -> Any:
        """This signal's part of one of its source's Samples, of any phase."""
        assert self.source is not None
        assert self.field is not None
        return self._pick(self.source.view(sample.data, self.field).reshape(-1))

    def _pick(self, numbers: Any) -> Any:
        return numbers[self.start].item() if self.scalar else numbers[self.start : self.start + self.size]


class SignalWatch:
    """Reads signals from consecutive Frames. A Device keeps its last delivered value, and is None before the first."""

    def __init__(self, signals: Iterable[Signal]) -> None:
        self.signals = tuple(signals)
        self._values: list[Any] = [None] * len(self.signals)

    def update(self, frame: Frame) -> list[Any]:
        for index, signal in enumerate(self.signals):
            if (value := signal.read(frame)) is not None:
                self._values[index] = value
        return list(self._values)


def selectors(layout: Layout) -> list[str]:
    """Every whole signal of a run."""
    return [*layout.by_selector, *(signal.selector for signal in _source_signals(layout))]


def find_signal(layout: Layout, selector: str) -> Signal:
    """Resolve a selector. A trailing `[2]`, `[z]` or `[wheel_l]` picks one element."""
    if signal := _whole_signal(layout, selector):
        return signal
    if match := _ELEMENT.fullmatch(selector):
        if whole := _whole_signal(layout, match[1]):
            return replace(
                whole, selector=selector, start=whole.start + _element(whole, match[2]), size=1, scalar=True, labels=()
            )
        selector = match[1]
    raise InputError(no_such("signal", selector, selectors(layout)))


def _whole_signal(layout: Layout, selector: str) -> Signal | None:
    if column := layout.by_selector.get(selector):
        return Signal(selector, column.stage, column.start, column.size, column.size == 1, column.unit, column.labels)
    return next((signal for signal in _source_signals(layout) if signal.selector == selector), None)


def _source_signals(layout: Layout) -> Iterator[Signal]:
    for kind, stage, sources in (("device", "sensor", layout.devices), ("output", "controller", layout.outputs)):
        for source in sources.values():
            for each in source.fields:
                selector = f"{kind}:{source.id}.{each.name}"
                yield Signal(selector, stage, 0, each.size, not each.shape, each.unit, each.labels, source, each)


def _element(signal: Signal, name: str) -> int:
    if name in signal.labels:
        return signal.labels.index(name)
    if name.isascii() and name.isdigit() and int(name) < signal.size:
        return int(name)
    choices = ", ".join((f"0 to {signal.size - 1}", *signal.labels[:12]))
    raise InputError(f"{signal.selector} has no element {name!r}; choose from {choices}")
