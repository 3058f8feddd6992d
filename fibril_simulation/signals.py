"""Selectors such as `joint:arm_joint.position`, resolved against a Layout."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from fibril_simulation import formulas
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field, Layout, Source

_ELEMENT = re.compile(r"(.+)\[([^\[\]]{1,200})\]")
_CALL = re.compile(r"(norm|distance|speed)\(([^()]{1,2000})\)")
_COMMA = re.compile(r",(?![^\[]*\])")
"""A comma that is not within brackets."""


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
    formula: Callable[[Any], float] | None = None
    """For `norm`, `distance` and `speed`: computes the value from `Frame.values`, or from the source's field."""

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
        if self.formula is not None:
            return self.formula(numbers)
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
    """Resolve a selector. A trailing `[2]`, `[z]` or `[wheel_l]` picks one element.

    `norm(SIGNAL)`, `distance(A, B)` and `speed(BODY)` are computed from other signals.
    """
    signal = _whole_signal(layout, selector)
    if signal:
        return signal
    call = _CALL.fullmatch(selector)
    if call:
        arguments = [each.strip() for each in _COMMA.split(call[2])]
        return replace(_FUNCTIONS[call[1]](layout, arguments), selector=selector)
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


def _norm(layout: Layout, arguments: list[str]) -> Signal:
    if len(arguments) != 1:
        raise InputError("norm takes one signal, as in norm(device:imu.angular_velocity)")
    signal, indices = _vector(layout, arguments[0])
    return _computed(signal, partial(formulas.distance_to_point, indices, [0.0] * len(indices)))


def _distance(layout: Layout, arguments: list[str]) -> Signal:
    # A point may come first or second.
    arguments = sorted(arguments, key=lambda each: each.startswith("["))
    if len(arguments) != 2 or arguments[0].startswith("["):
        raise InputError("distance takes two bodies or signals, or one and a point, as in distance(base_link, [1, 2])")
    signal, indices = _vector(layout, arguments[0])
    if arguments[1].startswith("["):
        point = _point(arguments[1])
        if len(point) == 2 and len(indices) == signal.size and signal.labels[:2] == ("x", "y"):
            indices = indices[:2]
        _require_same_size(arguments, len(indices), len(point))
        return _computed(signal, partial(formulas.distance_to_point, indices, point))
    other, other_indices = _vector(layout, arguments[1])
    if signal.source or other.source:
        raise InputError("a Device or an output has values only at its own times, so measure its distance to a point")
    _require_same_size(arguments, len(indices), len(other_indices))
    if indices == other_indices:
        raise InputError(f"the distance of {arguments[0]} from itself is always 0; name two different things")
    return _computed(signal, partial(formulas.distance, indices, other_indices))


def _speed(layout: Layout, arguments: list[str]) -> Signal:
    name = ",".join(arguments).removeprefix("body:")
    if name not in layout.bodies:
        raise InputError(no_such("body", name, layout.bodies))
    links = layout.contact_rules.link_of
    root = layout.bodies[links[layout.bodies.index(name)]] if links else name
    if root not in layout.free_joints:
        raise InputError(
            f"speed needs a body that has a free joint or is fixed to one, and this run lists none for {name}; "
            "use norm(joint:NAME.velocity), or give the body a framelinvel sensor and use norm(sensor:NAME.value)"
        )
    velocity = find_signal(layout, f"joint:{layout.free_joints[root]}.velocity")
    parts = (f"{root}.quaternion", f"{root}.position", f"{name}.position")
    quaternion, origin, position = (find_signal(layout, f"body:{each}").start for each in parts)
    formula = partial(formulas.speed, velocity.start, quaternion, origin, position)
    return _computed(replace(velocity, unit="m/s"), formula)


_FUNCTIONS = {"norm": _norm, "distance": _distance, "speed": _speed}


def _computed(operand: Signal, formula: Callable[[Any], float]) -> Signal:
    return replace(operand, size=1, scalar=True, labels=(), formula=formula)


def _vector(layout: Layout, text: str) -> tuple[Signal, list[int]]:
    """A function's argument, and the indices of its numbers. A body's name stands for its position."""
    names = None
    if match := _ELEMENT.fullmatch(text):
        text, names = match[1], [each.strip() for each in match[2].split(",")]
    if (body := text.removeprefix("body:")) in layout.bodies:
        text = f"body:{body}.position"
    elif ":" not in text:
        raise InputError(no_such("body", text, layout.bodies))
    signal = find_signal(layout, text)
    elements = range(signal.size) if names is None else [_element_index(signal, name) for name in names]
    return signal, [signal.start + each for each in elements]


def _point(text: str) -> list[float]:
    problem = f"{text} is not a point; write finite numbers, as in [1, 2] or [1, 2, 0.5]"
    try:
        point = [float(each) for each in text.removeprefix("[").removesuffix("]").split(",")]
    except ValueError:
        raise InputError(problem) from None
    if not all(map(math.isfinite, point)):
        raise InputError(problem)
    return point


def _require_same_size(arguments: list[str], first: int, second: int) -> None:
    if first != second:
        raise InputError(
            f"{arguments[0]} has {first} number(s) and {arguments[1]} has {second}; pick as many, as in NAME[x,y]"
        )
