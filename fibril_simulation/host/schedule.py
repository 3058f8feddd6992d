"""Inputs whose ticks are known beforehand: a Scenario's, or a trace's."""

from __future__ import annotations

import bisect
import heapq
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from fibril_simulation.engine.faults import MAX_FAULTS_AT_ONCE, NO_FAULT, Fault, Faults
from fibril_simulation.engine.inputs import frozen_input
from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.engine.timing import NEVER, due_ticks
from fibril_simulation.errors import InputError
from fibril_simulation.frame import RESET, ExternalInput
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.scenario import Scenario

Timed = tuple[int, ExternalInput]
"""An input, and the tick of the Frame that shows it."""

REPEAT_RATE = 50.0
"""Hertz, for a command that has `until` and no `rate`."""


class Schedule:
    """Hands out timed inputs, which must come in the order of their ticks. `due` is the tick of the next one."""

    def __init__(self, inputs: Iterable[Timed] = ()) -> None:
        self._inputs = iter(inputs)
        self._pull()

    def take(self, tick: int) -> list[ExternalInput]:
        """Remove and return the inputs up to this tick."""
        taken = []
        while self.due <= tick:
            taken.append(self._next)
            self._pull()
        return taken

    def advance(self, instance: SimulationInstance, tick: int) -> None:
        """Run an Instance up to `tick` with these inputs, making no Frames."""
        while instance.tick < tick:
            committed = self.take(instance.tick + 1)
            last_before_next_input = min(tick, self.due - 1)
            instance.advance(last_before_next_input - instance.tick, committed)

    def _pull(self) -> None:
        self.due, self._next = next(self._inputs, (NEVER, ExternalInput("")))


@dataclass(frozen=True, eq=False)
class _Entry:
    """One entry of a Scenario's `inputs`. It lasts from the tick `first` until just before `stop`."""

    index: int
    external: ExternalInput
    first: int
    stop: int
    rate: float | None
    release: ExternalInput | None
    """For a fault or a push, the input that ends it."""
    faults: Faults[Fault] | None

    def precedence(self) -> tuple[int, int, int]:
        """An entry that began later takes precedence. If two began together, the shorter does."""
        return self.first, -self.stop, self.index


class _ActiveFaults:
    """The entries of one fault input that have begun and not ended. They are committed together, as a list."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._replaced: set[_Entry] = set()

    def begin(self, entry: _Entry) -> ExternalInput | None:
        """An entry begins or repeats. Returns the input to commit, unless a later entry has replaced it."""
        if entry in self._replaced:
            return None
        if entry not in self._entries:
            self._replaced.update(each for each in self._entries if _replaces(entry, each))
            self._entries = [each for each in self._entries if each not in self._replaced]
            bisect.insort(self._entries, entry, key=_Entry.precedence)
            if len(self._entries) == 1:
                return entry.external
        return self._as_list()

    def end(self, entry: _Entry) -> ExternalInput | None:
        """An entry ends, and so do all others that end in the same tick."""
        if entry not in self._entries:
            return None
        self._entries = [each for each in self._entries if each.stop > entry.stop]
        return self._as_list() if self._entries else entry.release

    def _as_list(self) -> ExternalInput:
        values: list[object] = []
        for entry in self._entries:
            value = entry.external.value
            values += value if isinstance(value, tuple) else [value]
        return self._entries[-1].external._replace(value=tuple(values[-MAX_FAULTS_AT_ONCE:]))


def _replaces(later: _Entry, earlier: _Entry) -> bool:
    """Whether a fault entry ends an earlier one for good. Only one with no `until` can."""
    if later.stop != NEVER:
        return False
    if NO_FAULT in _kinds(later):
        return earlier.precedence() < later.precedence()
    return earlier.stop == NEVER and earlier.first < later.first and _kinds(earlier) <= {NO_FAULT, *_kinds(later)}


def _kinds(entry: _Entry) -> set[Hashable]:
    """The kinds of an entry's faults. Those that are alternatives count as one kind."""
    assert entry.faults is not None
    kinds: set[Hashable] = set()
    for fault in entry.faults.faults:
        if fault.type == NO_FAULT:
            kinds.add(NO_FAULT)
        else:
            kinds.add(fault.alternatives if fault.type in fault.alternatives else fault.kind)
    return kinds


class _ActivePushes:
    """The entries of one push input that have begun and not ended. Only one of them acts at a time."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._members: set[_Entry] = set()

    def begin(self, entry: _Entry) -> ExternalInput | None:
        """An entry begins or repeats. Returns the input to commit, unless another entry takes precedence."""
        if entry not in self._members:
            self._members.add(entry)
            bisect.insort(self._entries, entry, key=_Entry.precedence)
        return entry.external if self._entries[-1] is entry else None

    def end(self, entry: _Entry) -> ExternalInput | None:
        """An entry ends. If it was acting, returns the input of the entry that it interrupted, or else its release."""
        if not self._entries or self._entries[-1] is not entry:
            return None
        while self._entries and self._entries[-1].stop <= entry.stop:
            self._members.remove(self._entries.pop())
        return self._entries[-1].external if self._entries else entry.release


def scenario_inputs(scenario: Scenario, plan: Plan) -> Iterator[Timed]:
    """Check every entry now, and yield the inputs as they are wanted. Those of one tick keep the file's order."""
    entries = [_read_entry(scenario, index, plan) for index in range(len(scenario.settings.inputs))]
    return _timed_inputs(entries, plan.timestep)


def _read_entry(scenario: Scenario, index: int, plan: Plan) -> _Entry:
    given = scenario.settings.inputs[index]
    with scenario.places.blaming(f"inputs.{index}.input"):
        port = plan.port(given.input)
    external = frozen_input(ExternalInput(given.input, given.value, "scenario"))
    with scenario.places.blaming(f"inputs.{index}.value"):
        parsed = port.parse(external.value)
    with scenario.places.blaming(f"inputs.{index}.rate"):
        if given.rate and given.rate * plan.timestep > 1 + 1e-9:
            raise InputError(f"this is faster than the physics; use at most {1 / plan.timestep:g}")
    first = ticks_of(given.at, plan.timestep) + 1
    stop = NEVER if given.until is None else max(ticks_of(given.until, plan.timestep) + 1, first + 1)
    release = None if port.release is None else ExternalInput(given.input, port.release, "scenario")
    rate = given.rate
    if rate is None and given.until is not None and release is None:
        rate = REPEAT_RATE
    return _Entry(index, external, first, stop, rate, release, parsed if isinstance(parsed, Faults) else None)


def _timed_inputs(entries: list[_Entry], timestep: float) -> Iterator[Timed]:
    endings = [[(entry.stop, entry)] for entry in entries if entry.release and entry.stop != NEVER]
    repetitions = [_repetitions(entry, timestep) for entry in entries]
    active: dict[str, _ActiveFaults | _ActivePushes] = {}
    # Endings go first, so that a fault may begin in the tick in which another ends.
    for tick, entry in heapq.merge(*endings, *repetitions, key=lambda timed: timed[0]):
        external: ExternalInput | None = entry.external
        if entry.external.id == RESET:
            active.clear()
        elif entry.release is not None:
            overlapping = active.setdefault(entry.external.id, _ActiveFaults() if entry.faults else _ActivePushes())
            external = overlapping.end(entry) if tick == entry.stop else overlapping.begin(entry)
        if external is not None:
            yield tick, external


def _repetitions(entry: _Entry, timestep: float) -> Iterator[tuple[int, _Entry]]:
    ticks = due_ticks(entry.first, entry.rate, timestep) if entry.rate else [entry.first]
    for tick in ticks:
        if tick >= entry.stop:
            return
        yield tick, entry
