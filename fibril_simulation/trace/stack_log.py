"""What a stack's nodes logged on `/rosout`, as a trace keeps it: in notes, so that comparisons ignore it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fibril_simulation.frame import Event
from fibril_simulation.record import Record
from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.reader import Trace

LOG_NOTE = "log"
LOG_EVENT = "rosout"
"""Queries and reports show each line as an event of this type."""


class LogLine(NamedTuple):
    """One message of `/rosout`."""

    tick: int
    """The newest Frame when the line arrived."""
    level: str
    node: str
    message: str


def log_note(lines: Iterable[LogLine]) -> Mapping[str, Any]:
    return {"lines": [line._asdict() for line in lines]}


def log_events(trace: Trace) -> dict[int, list[Event]]:
    """The lines of a trace by their ticks, as events."""
    events: dict[int, list[Event]] = {}
    try:
        for note in trace.notes:
            for entry in note.data["lines"] if note.kind == LOG_NOTE else ():
                line = LogLine(*(entry[key] for key in LogLine._fields))
                event = Event(LOG_EVENT, f"node:{line.node}", Record(level=line.level, message=line.message))
                events.setdefault(min(line.tick, trace.ticks.stop - 1), []).append(event)
    except (KeyError, TypeError) as error:
        raise DamagedTraceError(f"a note in the trace is corrupt ({error})", file=trace.path) from error
    return events
