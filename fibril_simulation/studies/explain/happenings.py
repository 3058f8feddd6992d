"""What happened in a run: its events, its incidents, and things touching and parting."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout
from fibril_simulation.record import Record
from fibril_simulation.trace.contacts import ContactPairs
from fibril_simulation.trace.incidents import COMMAND_LATE, SAMPLE_LATE, SAMPLE_LOST, is_incident

TOUCH = "contact:touch"
PART = "contact:part"

_MAX_KEPT = 20_000
_KEPT_ONCE = (COMMAND_LATE, SAMPLE_LATE, SAMPLE_LOST)


class Happening(NamedTuple):
    """`type` is an event's, TOUCH or PART. `subject` is the event's origin, or a pair such as `floor|payload`."""

    time: float
    type: str
    subject: str
    data: Mapping[str, Any] = Record()


class Witness:
    """Watches a run's Frames up to a time. It keeps the latest Happenings, and the first incident of each kind."""

    def __init__(self, layout: Layout, until: float) -> None:
        self._until = until
        self._pairs = ContactPairs(layout)
        self._latest: deque[Happening] = deque(maxlen=_MAX_KEPT)
        self._first_incidents: dict[tuple[str, str], Happening] = {}

    def observe(self, frame: Frame) -> None:
        time = frame.time
        if time > self._until:
            return
        contacts = frame.contacts
        if len(contacts) and not contacts["active"].all():
            contacts = contacts.compress(contacts["active"])
        for pair, is_touching in self._pairs.changes(contacts):
            self._latest.append(Happening(time, TOUCH if is_touching else PART, pair))
        for event in frame.all_events:
            happening = Happening(time, event.type, event.domain, event.data)
            if is_incident(event) and (event.type, event.domain) not in self._first_incidents:
                self._first_incidents[event.type, event.domain] = happening
            elif event.type not in _KEPT_ONCE:
                self._latest.append(happening)

    def happenings(self) -> tuple[Happening, ...]:
        return tuple(sorted((*self._first_incidents.values(), *self._latest), key=lambda each: each.time))
