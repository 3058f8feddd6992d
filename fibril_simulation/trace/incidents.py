"""Incidents: what went wrong on the way, such as a lost command or an effort at its limit.

The engine reports each as an event. A loss or a late arrival is one event. Saturation, a joint limit and a watchdog
last for a while, so a second event marks their end.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from fibril_simulation.frame import RESET, Event, ExternalInput, Frame
from fibril_simulation.layout import Layout
from fibril_simulation.record import Record, freeze
from fibril_simulation.trace.declared_types import check_types

COMMAND_LOST = "command_lost"
COMMAND_LATE = "command_late"
SAMPLE_LOST = "sample_lost"
SAMPLE_LATE = "sample_late"
SATURATION = "saturation"
JOINT_LIMIT = "joint_limit"
WATCHDOG = "watchdog"

END_OF = {SATURATION: "saturation_end", JOINT_LIMIT: "joint_limit_end", WATCHDOG: "watchdog_end"}
"""For each type of incident that lasts, the type of the event that ends it."""

INCIDENT_TYPES = (COMMAND_LOST, COMMAND_LATE, SAMPLE_LOST, SAMPLE_LATE, *END_OF)

_BEGINNING_OF = {end: beginning for beginning, end in END_OF.items()}
_EVENT_TYPES = frozenset((*INCIDENT_TYPES, *_BEGINNING_OF))


class TickLog(NamedTuple):
    """The inputs and events of one tick. A lean trace stores these for every tick that has any."""

    tick: int
    inputs: tuple[ExternalInput, ...]
    events: tuple[Event, ...]
    """As `Frame.all_events`."""


@dataclass(frozen=True)
class Incident:
    """One incident. `origin` is what it happened to, such as `actuator:left`. Times are simulated seconds."""

    type: str
    origin: str
    start: float
    end: float
    """The same as `start` for a loss or a late arrival."""
    data: Record
    """Of the event that began it."""


@dataclass(frozen=True)
class IncidentTotal:
    """All the incidents of one type and origin. `first` is when the first began, and `last` when the last ended."""

    type: str
    origin: str
    count: int
    first: float
    last: float
    seconds: float
    """How long they lasted together."""


def is_incident(event: Event) -> bool:
    """Whether the event is an incident or the end of one."""
    return event.type in _EVENT_TYPES and event.from_engine


def split_events(events: tuple[Event, ...]) -> tuple[tuple[Event, ...], tuple[Event, ...]]:
    """A tick's events as `Frame.events` and `Frame.incidents`. A watchdog that acts is among the former."""
    if not events:
        return (), ()
    others: list[Event] = []
    incidents: list[Event] = []
    for event in events:
        if is_incident(event) and event.type != WATCHDOG:
            incidents.append(event)
        else:
            others.append(event)
    return tuple(others), tuple(incidents)


def log_of(frame: Frame) -> TickLog | None:
    """None if the Frame has no input and no event."""
    if frame.inputs or frame.events or frame.incidents:
        return TickLog(frame.tick, frame.inputs, frame.all_events)
    return None


class IncidentFinder:
    """Pairs the events of a run into Incidents. Show it, in order, each tick that has inputs or events."""

    def __init__(self, layout: Layout, lasting: Iterable[Incident] = ()) -> None:
        self._layout = layout
        self._open = {(each.type, each.origin): each for each in lasting}

    @property
    def lasting(self) -> list[Incident]:
        """Those that have begun and not ended."""
        return list(self._open.values())

    def follow(self, log: TickLog) -> Iterator[Incident]:
        """The Incidents that are over with this tick. A reset ends all."""
        if self._open and any(each.id == RESET for each in log.inputs):
            yield from self.close(log.tick - 1)
        for event in filter(is_incident, log.events):
            time = self._layout.time_of(log.tick)
            if event.type in _BEGINNING_OF:
                ended = self._open.pop((_BEGINNING_OF[event.type], event.domain), None)
                if ended is not None:
                    yield replace(ended, end=event.data.get("until", time))
            elif event.type in END_OF:
                self._open.setdefault(
                    (event.type, event.domain), Incident(event.type, event.domain, time, time, event.data)
                )
            else:
                yield Incident(event.type, event.domain, time, time, event.data)

    def close(self, tick: int) -> Iterator[Incident]:
        """End the Incidents that still last at `tick`."""
        lasting, self._open = self._open, {}
        for incident in lasting.values():
            yield replace(incident, end=self._layout.time_of(tick))


class IncidentTally:
    """Sums up the Incidents of a run, in memory that does not grow with its length."""

    def __init__(self, layout: Layout) -> None:
        self._finder = IncidentFinder(layout)
        self._totals: dict[tuple[str, str], IncidentTotal] = {}

    def follow(self, log: TickLog) -> None:
        self._add(self._finder.follow(log))

    def saved(self) -> dict[str, Any]:
        """Its state, as JSON."""
        lasting = [{**vars(each), "data": dict(each.data)} for each in self._finder.lasting]
        return {"totals": [asdict(each) for each in self._totals.values()], "lasting": lasting}

    @classmethod
    def restored(cls, layout: Layout, saved: Mapping[str, Any]) -> IncidentTally:
        """Raises TypeError or LookupError unless `saved` is what that method gave."""
        lasting = tuple(Incident(**each) for each in freeze(saved["lasting"]))
        totals = tuple(IncidentTotal(**each) for each in saved["totals"])
        check_types((lasting, totals), tuple[tuple[Incident, ...], tuple[IncidentTotal, ...]])
        tally = cls(layout)
        tally._finder = IncidentFinder(layout, lasting)
        tally._totals = {(each.type, each.origin): each for each in totals}
        return tally

    def totals(self, last_tick: int) -> tuple[IncidentTotal, ...]:
        """The totals of a run that ended at `last_tick`, in the order of their first times."""
        self._add(self._finder.close(last_tick))
        return tuple(sorted(self._totals.values(), key=lambda total: (total.first, total.type, total.origin)))

    def _add(self, incidents: Iterable[Incident]) -> None:
        for each in incidents:
            key = (each.type, each.origin)
            total = self._totals.get(key) or IncidentTotal(*key, 0, each.start, each.end, 0.0)
            seconds = round(total.seconds + each.end - each.start, 12)
            self._totals[key] = IncidentTotal(*key, total.count + 1, total.first, each.end, seconds)
