"""What two runs have in common, and how their frames differ in it, stage by stage."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fibril_simulation.frame import Event, ExternalInput, Frame
from fibril_simulation.layout import STAGES, Column, Layout, Source
from fibril_simulation.trace.differences import (
    ABSENT,
    PRESENT,
    Difference,
    contact_differences,
    element_name,
    first_unequal,
    sample_differences,
    value_differences,
)

_STAGES_WITH_NUMBERS = {"semantic": (), "actuation": ("controller", "transport", "driver"), "state": STAGES}
_CONTACT_NUMBERS = ("position", "distance", "frame", "wrench", "adhesion")
_CONTACT_SIDES = ("geoms", "flexes", "bodies")
_CONTACT_FACTS = (*_CONTACT_SIDES, "dimension", "active")


class _DomainRecord(NamedTuple):
    """An event or a Domain's state, which are compared in the same way."""

    name: str
    domain: str
    data: Any


class _SharedColumns:
    """The columns of one stage that both runs have, as indices into each one's `values`."""

    def __init__(self, pairs: list[tuple[Column, Column]]) -> None:
        self._columns = [ours for ours, _ in pairs]
        self._starts = [0, *itertools.accumulate(column.size for column in self._columns)]
        self._expected = np.array([a.start + n for a, _ in pairs for n in range(a.size)], np.intp)
        self._actual = np.array([b.start + n for _, b in pairs for n in range(b.size)], np.intp)

    def differences(self, expected: Frame, actual: Frame, tolerance: float) -> Iterator[Difference]:
        left, right = expected.values[self._expected], actual.values[self._actual]
        if left.tobytes() != right.tobytes() and (at := first_unequal(left, right, tolerance)) is not None:
            number = bisect.bisect_right(self._starts, at) - 1
            column = self._columns[number]
            name = element_name(column.selector, at - self._starts[number], column.size, column.labels)
            yield Difference(name, left[at].item(), right[at].item(), ("--signal", column.selector))


class Pairing:
    """Matches the signals of two Layouts by name, and compares Frames in those.

    `unshared` lists, each with its stage, the things that only one run has or that differ in shape.
    """

    def __init__(self, expected: Layout, actual: Layout, scope: str, tolerance: float) -> None:
        self.unshared: list[tuple[str, Difference]] = []
        self._tolerance = tolerance
        self._state_tolerance = tolerance if scope == "state" else None
        self._same_columns = expected.columns == actual.columns
        self._same_names = all(getattr(expected, part) == getattr(actual, part) for part in _CONTACT_SIDES)
        self._columns = self._pair_columns(expected, actual, scope)
        self._outputs = self._pair_sources("controller", "output", expected.outputs, actual.outputs)
        self._devices = self._pair_sources("sensor", "device", expected.devices, actual.devices)
        self._unshared_domains = set(expected.domains) ^ set(actual.domains)
        for name in sorted(self._unshared_domains):
            self.unshared.append(("domain", _presence(f"domain:{name}", name in expected.domains)))
        # A run cannot show an event of the engine that its version did not record.
        self._unshared_engine_events = set(expected.engine_events) ^ set(actual.engine_events)
        self.unshared.sort(key=lambda each: STAGES.index(each[0]))

    def identical(self, expected: Frame, actual: Frame) -> bool:
        """A quick test. If it is true, no stage differs; if it is false, one may."""
        return (
            self._same_columns
            and self._same_names
            and expected.values.tobytes() == actual.values.tobytes()
            and expected.contacts.tobytes() == actual.contacts.tobytes()
            and _comparable_records(expected) == _comparable_records(actual)
        )

    def differences(self, stage: str, expected: Frame, actual: Frame) -> Iterator[Difference]:
        if stage in self._columns:
            yield from self._columns[stage].differences(expected, actual, self._tolerance)
        numbers = self._state_tolerance
        if stage == "input":
            yield from self._input_differences(expected, actual)
        elif stage == "controller":
            yield from sample_differences("output", self._outputs, expected.outputs, actual.outputs, numbers)
        elif stage == "plant" and numbers is not None and not self._contacts_agree(expected, actual):
            yield from contact_differences(expected, actual, numbers)
        elif stage == "sensor":
            yield from sample_differences("device", self._devices, expected.samples, actual.samples, numbers)
        elif stage == "domain":
            yield from self._domain_differences(expected, actual)

    def _pair_columns(self, expected: Layout, actual: Layout, scope: str) -> dict[str, _SharedColumns]:
        pairs: dict[str, list[tuple[Column, Column]]] = {}
        for selector, column in {**expected.by_selector, **actual.by_selector}.items():
            ours, theirs = expected.by_selector.get(selector), actual.by_selector.get(selector)
            if ours is None or theirs is None:
                self.unshared.append((column.stage, _presence(selector, ours is not None)))
            elif ours.size != theirs.size:
                self.unshared.append((column.stage, Difference(f"{selector} (size)", ours.size, theirs.size)))
            elif column.stage in _STAGES_WITH_NUMBERS[scope]:
                pairs.setdefault(column.stage, []).append((ours, theirs))
        return {stage: _SharedColumns(each) for stage, each in pairs.items()}

    def _pair_sources(
        self, stage: str, kind: str, expected: Mapping[str, Source], actual: Mapping[str, Source]
    ) -> dict[str, Source]:
        shared = {}
        for name, source in {**expected, **actual}.items():
            if name not in expected or name not in actual:
                self.unshared.append((stage, _presence(f"{kind}:{name}", name in expected)))
            elif (ours := _shape(expected[name])) != (theirs := _shape(actual[name])):
                self.unshared.append((stage, Difference(f"{kind}:{name} (fields)", ours, theirs)))
            else:
                shared[name] = source
        return shared

    def _contacts_agree(self, expected: Frame, actual: Frame) -> bool:
        """Compare all contacts as arrays, which is much faster than matching them by name."""
        ours, theirs = expected.contacts, actual.contacts
        if not self._same_names or len(ours) != len(theirs):
            return False
        return ours.tobytes() == theirs.tobytes() or (
            all(np.array_equal(ours[part], theirs[part]) for part in _CONTACT_FACTS)
            and all(first_unequal(ours[part], theirs[part], self._tolerance) is None for part in _CONTACT_NUMBERS)
        )

    def _input_differences(self, expected: Frame, actual: Frame) -> Iterator[Difference]:
        for ours, theirs in itertools.zip_longest(expected.inputs, actual.inputs):
            if ours and theirs and ours.id == theirs.id:
                for found in value_differences(f"input:{ours.id}", ours.value, theirs.value, self._tolerance):
                    yield found._replace(query=("--input", ours.id))
            elif ours and theirs:
                yield Difference("inputs", [each.id for each in expected.inputs], [each.id for each in actual.inputs])
            else:
                lone = ours or theirs
                yield Difference(f"input:{lone.id}", _shown_input(ours), _shown_input(theirs), ("--input", lone.id))

    def _shared_events(self, frame: Frame) -> Iterator[Event]:
        """The events that the other run could have recorded too.

        `Frame.incidents` are never compared: a loss or a limit shows in the numbers of its own stage.
        """
        for event in frame.events:
            if event.from_engine and event.type in self._unshared_engine_events:
                continue
            if event.domain not in self._unshared_domains:
                yield event

    def _domain_differences(self, expected: Frame, actual: Frame) -> Iterator[Difference]:
        yield from self._record_differences("event", self._events(expected), self._events(actual))
        yield from self._record_differences("domain", self._states(expected), self._states(actual))

    def _events(self, frame: Frame) -> list[_DomainRecord]:
        return [_DomainRecord(each.type, each.domain, each.data) for each in self._shared_events(frame)]

    def _states(self, frame: Frame) -> list[_DomainRecord]:
        shared = (each for each in frame.domains if each.id not in self._unshared_domains)
        return [_DomainRecord(each.id, each.id, each.state) for each in shared]

    def _record_differences(
        self, kind: str, expected: list[_DomainRecord], actual: list[_DomainRecord]
    ) -> Iterator[Difference]:
        for ours, theirs in itertools.zip_longest(expected, actual):
            name = (ours or theirs).name
            query = (f"--{kind}", name)
            if ours is None or theirs is None:
                yield _presence(f"{kind}:{name}", ours is not None)._replace(query=query)
            elif ours.name != theirs.name:
                yield Difference(f"{kind}s", [each.name for each in expected], [each.name for each in actual], query)
            elif ours.domain != theirs.domain:
                yield Difference(f"{kind}:{name}.domain", ours.domain, theirs.domain, query)
            elif ours.data is not theirs.data:
                for found in value_differences(f"{kind}:{name}", ours.data, theirs.data, self._state_tolerance):
                    yield found._replace(query=query)


def _shown_input(given: ExternalInput | None) -> Any:
    if given is None:
        return ABSENT
    return PRESENT if given.value is None else given.value


def _comparable_records(frame: Frame) -> tuple[object, ...]:
    """A frame's samples, inputs, events and Domain states, in a form that `==` compares exactly."""
    # `repr` tells True from 1, which `==` does not.
    return (
        [(*each[:3], each.data.tobytes()) for each in frame.outputs],
        [(*each[:3], each.data.tobytes()) for each in frame.samples],
        [(each.id, repr(each.value)) for each in frame.inputs],
        frame.events and repr(frame.events),
        [(each.id, repr(each.state)) for each in frame.domains],
    )


def _presence(field: str, expected_has_it: bool) -> Difference:
    return Difference(field, PRESENT, ABSENT) if expected_has_it else Difference(field, ABSENT, PRESENT)


def _shape(source: Source) -> list[str]:
    return [f"{each.name}: {each.dtype}{list(each.labels or each.shape)}" for each in source.fields]
