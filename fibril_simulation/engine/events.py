"""The engine's own events: what it noticed during a run, such as a watchdog that acted.

To add a type, give it an entry in `_MESSAGES`, and call `EngineEvents.declare` from what can emit it. The Layout lists
the types, and a comparison ignores a type that one of the two runs does not list. So older traces keep replaying.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.frame import (
    GRIPPER_RESULT,
    LOCKSTEP_MISS,
    LOCKSTEP_SURPLUS,
    TRAJECTORY_RESULT,
    TRAJECTORY_STARTED,
    Event,
)
from fibril_simulation.layout import EngineEventType
from fibril_simulation.record import freeze
from fibril_simulation.trace import incidents

LOG = logging.getLogger("fibril_simulation.events")
LOG.addHandler(logging.NullHandler())

IGNORED_INPUT = "ignored_input"

_MESSAGES: dict[str, tuple[tuple[str, ...], str | None]] = {
    IGNORED_INPUT: (("id",), "{id} is ignored, because {origin} is absent; spawn it first"),
    incidents.WATCHDOG: (
        ("id", "timeout"),
        "the watchdog of {origin} timed out, after {timeout:g} s without a command",
    ),
    incidents.END_OF[incidents.WATCHDOG]: (("id",), None),
    incidents.COMMAND_LOST: (("id", "value", "reason"), None),
    incidents.COMMAND_LATE: (("id", "value", "delay"), None),
    incidents.SAMPLE_LOST: (("id", "reason"), None),
    incidents.SAMPLE_LATE: (("id", "delay"), None),
    incidents.SATURATION: (("id", "limit", "quantity", "setting"), None),
    incidents.END_OF[incidents.SATURATION]: (("id", "until"), None),
    incidents.JOINT_LIMIT: (("id", "limit"), None),
    incidents.END_OF[incidents.JOINT_LIMIT]: (("id", "until"), None),
    LOCKSTEP_MISS: (
        ("input", "timeout"),
        "lockstep missed its command on {input}: none for this period came within {timeout:g} s",
    ),
    LOCKSTEP_SURPLUS: (
        ("input", "count"),
        "lockstep dropped {count} surplus command(s) on {input}: late, or more than one for a period",
    ),
    TRAJECTORY_STARTED: (("id", "goal", "joints", "origins"), None),
    TRAJECTORY_RESULT: (("id", "goal", "status", "error_code", "message"), None),
    GRIPPER_RESULT: (("id", "goal", "status", "message", "position", "effort", "stalled", "reached_goal"), None),
}
"""For each type, the keys of its data and its line in the log, if it gets one."""

_LINES_BEFORE_THROTTLING = 20
_THROTTLED_SECONDS = 10.0


class EngineEvents:
    """Puts the engine's events into the Frame and the log. Domains do not see them, so they never change a run."""

    def __init__(self, state: EpisodeState, records: TickRecords) -> None:
        self._state = state
        self._records = records
        self._origins: dict[str, list[str]] = {event_type: [] for event_type in _MESSAGES}

    def declare(self, event_type: str, origin: str) -> Callable[..., None]:
        """Say that `origin`, such as `actuator:left`, can emit this type. The returned function takes the data."""
        self._origins[event_type].append(origin)
        log, line = _ThrottledLog(), _MESSAGES[event_type][1]

        def emit(**data: Any) -> None:
            if self._records.makes_frame:
                self._records.engine_events.append(Event(event_type, origin, freeze(data)))
            elif self._records.history is not None:
                self._records.history.add(self._state.frame_tick, (), (Event(event_type, origin, freeze(data)),))
            if line is not None:
                time = round(self._state.frame_tick * float(self._state.model.opt.timestep), 12)
                log.write(time, line.format(origin=origin, **data))

        return emit

    def types(self) -> dict[str, EngineEventType]:
        """Every type that this version records, for the Layout."""
        return {name: EngineEventType(keys, tuple(self._origins[name])) for name, (keys, _) in _MESSAGES.items()}


class _ThrottledLog:
    """Logs the events of one type and origin: each of the first few, and then one line every few simulated seconds."""

    def __init__(self) -> None:
        self._count = 0
        self._last_time = 0.0

    def write(self, time: float, message: str) -> None:
        self._count += 1
        if self._count > _LINES_BEFORE_THROTTLING and time < self._last_time + _THROTTLED_SECONDS:
            return
        if self._count >= _LINES_BEFORE_THROTTLING:
            message += f" ({self._count} times so far; now logged once in {_THROTTLED_SECONDS:g} s at most)"
        self._last_time = time
        LOG.warning("at %s s, %s", time, message)
