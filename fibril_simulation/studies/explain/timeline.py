"""A run's inputs as parts that can be removed or restored one by one: commands, and intervals of a fault or a push.

Times are seconds, as a Scenario's `at` gives them, so a Timeline fits a run of any timestep.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fibril_simulation.engine.faults import NO_FAULT
from fibril_simulation.frame import LOCKSTEP_REPORT, RESET, REWIND_CLOCK, ExternalInput
from fibril_simulation.host.schedule import Timed
from fibril_simulation.layout import ticks_of
from fibril_simulation.record import Record

STREAM_GAP = 0.25
"""Seconds. Commands that follow each other this closely are one stream."""

_MIN_STREAM_LENGTH = 3
_UNREACTING_ORIGINS = ("scenario", "viewer", "page")


@dataclass(frozen=True, eq=False)
class Command:
    """Any input that is not a fault or a push. `order` is its place among the inputs of its tick."""

    id: str
    value: Any
    origin: str
    at: float
    order: int = 0

    @property
    def may_react(self) -> bool:
        """Whether a program sent it, which might have sent another if it had seen something else."""
        return self.origin not in _UNREACTING_ORIGINS


@dataclass(frozen=True, eq=False)
class Interval(Command):
    """One fault or push, from `at` until `until`. A fault's value is a mapping with a `type`."""

    until: float = math.inf
    end_order: int = -1
    outlasts_trace: bool = False
    """Whether `until` is not from the trace, since that ended first."""

    @property
    def type(self) -> str:
        return str(self.value["type"]) if is_fault(self.id) else "push"


Part = TypeVar("Part", bound=Command)


def is_fault(input_id: str) -> bool:
    return ":" in input_id and input_id.endswith("/fault")


def by_id(parts: Iterable[Part]) -> dict[str, list[Part]]:
    grouped: dict[str, list[Part]] = {}
    for each in parts:
        grouped.setdefault(each.id, []).append(each)
    return grouped


@dataclass(frozen=True)
class Timeline:
    """All the inputs of a run, in no particular order."""

    parts: tuple[Command, ...] = ()

    @classmethod
    def of(cls, inputs: Iterable[Timed], timestep: float) -> Timeline:
        parts: list[Command] = []
        acting: dict[str, list[Interval]] = {}
        for tick, of_tick in itertools.groupby(inputs, key=lambda timed: timed[0]):
            at = round((tick - 1) * timestep, 12)
            for order, (_, each) in enumerate(of_tick):
                if each.id in (LOCKSTEP_REPORT, REWIND_CLOCK):
                    continue  # These only record something, and change nothing in a run.
                if each.id == RESET:
                    parts += [replace(interval, until=at) for intervals in acting.values() for interval in intervals]
                    acting.clear()
                values = _acting_values(each)
                if values is None:
                    parts.append(Command(each.id, each.value, each.origin, at, order))
                    continue
                # A fault that comes alone, and not in a list, begins anew.
                goes_on = values if isinstance(each.value, tuple) or not is_fault(each.id) else []
                before = acting.get(each.id, [])
                parts += [
                    replace(interval, until=at, end_order=order) for interval in before if interval.value not in goes_on
                ]
                before = [interval for interval in before if interval.value in goes_on]
                acting[each.id] = [
                    next(
                        (interval for interval in before if interval.value == value),
                        Interval(each.id, value, each.origin, at, order),
                    )
                    for value in values
                ]
        parts += [interval for intervals in acting.values() for interval in intervals]
        return cls(tuple(each for each in parts if not isinstance(each, Interval) or each.until > each.at))

    @property
    def commands(self) -> list[Command]:
        return sorted((each for each in self.parts if not isinstance(each, Interval)), key=_moment)

    @property
    def intervals(self) -> list[Interval]:
        return sorted((each for each in self.parts if isinstance(each, Interval)), key=_moment)

    def swapped(self, removed: Iterable[Command], added: Iterable[Command] = ()) -> Timeline:
        gone = set(removed)
        return Timeline((*(each for each in self.parts if each not in gone), *added))

    def inputs(self, timestep: float) -> list[Timed]:
        """The inputs to commit, in order."""
        rows = [(each.at, each.order, ExternalInput(each.id, each.value, each.origin)) for each in self.commands]
        for intervals in by_id(self.intervals).values():
            rows += _switches(intervals)
        rows.sort(key=lambda row: row[:2])
        return [(ticks_of(at, timestep) + 1, external) for at, _, external in rows]

    def continued(self, end: float, horizon: float, plan: Timeline | None) -> Timeline:
        """This Timeline, whose trace stops at `end`, carried on to `horizon`.

        It goes on with the commands of `plan`. A stream that differs from the plan's at the end repeats its last value.
        """
        planned = by_id(plan.commands) if plan else {}
        later = {name: [each for each in commands if each.at >= end] for name, commands in planned.items()}
        for name, commands in by_id(self.commands).items():
            last_planned = [each.value for each in planned.get(name, ()) if end - STREAM_GAP <= each.at < end][-1:]
            if last_planned != [commands[-1].value] and (repeats := _repeats(commands, end, horizon)):
                later[name] = repeats
        return self.swapped((), itertools.chain(*later.values()))

    def with_intervals_ended(self, end: float, known_intervals: Sequence[Interval]) -> Timeline:
        """End each interval that is open at `end`: as its match in `known_intervals` does, or at twice its length."""
        cut = [interval for interval in self.intervals if interval.until == math.inf]
        ended = []
        for interval in cut:
            alike = [
                each
                for each in known_intervals
                if (each.id, each.value, each.at) == (interval.id, interval.value, interval.at)
            ]
            untils = [each.until for each in alike if each.until >= end]
            until = untils[0] if untils else end + max(end - interval.at, STREAM_GAP)
            ended.append(replace(interval, until=until, outlasts_trace=True))
        return self.swapped(cut, ended)


def _moment(part: Command) -> tuple[float, int]:
    return part.at, part.order


def _acting_values(external: ExternalInput) -> list[Any] | None:
    """The faults or the push that act after this input. None for a command."""
    if external.id.startswith("body:") and external.id.endswith("/push"):
        is_pushing = any(any(vector) for vector in (external.value or {}).values())
        return [external.value] if is_pushing else []
    if not is_fault(external.id):
        return None
    faults: list[Any] = []
    for each in external.value if isinstance(external.value, tuple) else [external.value]:
        fault = each if isinstance(each, Mapping) else Record(type=each)
        if fault["type"] == NO_FAULT:
            faults.clear()
        elif fault not in faults:
            faults.append(fault)
    return faults


def _switches(intervals: Sequence[Interval]) -> Iterator[tuple[float, int, ExternalInput]]:
    """The inputs that switch the intervals of one ID on and off."""
    orders = {each.until: each.end_order for each in intervals if each.until < math.inf}
    orders |= {each.at: each.order for each in intervals}
    waiting = list(reversed(intervals))
    acting: list[Interval] = []
    for at in sorted(orders):
        while waiting and waiting[-1].at <= at:
            acting.append(waiting.pop())
        acting = [each for each in acting if each.until > at]
        value: Any
        if not is_fault(intervals[0].id):
            value = acting[-1].value if acting else Record()
        elif len(acting) == 1 and acting[0].at == at:
            value = acting[0].value
        else:
            value = tuple(each.value for each in acting) or NO_FAULT
        yield at, orders[at], ExternalInput(intervals[0].id, value, intervals[0].origin)


def _repeats(commands: Sequence[Command], end: float, horizon: float) -> list[Command]:
    """The last command again and again, if it belongs to a stream that was still going at `end`."""
    recent = commands[-2 * _MIN_STREAM_LENGTH :]
    if len(recent) < _MIN_STREAM_LENGTH:
        return []
    last = recent[-1]
    period = statistics.median(later.at - earlier.at for earlier, later in itertools.pairwise(recent))
    if not 0 < period <= STREAM_GAP or end - last.at > 2 * period:
        return []
    times = (round(last.at + count * period, 12) for count in range(1, math.ceil((horizon - last.at) / period)))
    return [replace(last, at=time) for time in times if time >= end]
