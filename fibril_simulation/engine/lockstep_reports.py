"""The input `lockstep:report`, by which a Host tells the run of a miss or a surplus of its lockstep peer.

It only causes an event. Since it is an input, a replay has that event too, without the peer.
"""

from __future__ import annotations

from typing import Literal

from fibril_simulation.components.api.episode_state import EpisodeState, InputPort
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.frame import LOCKSTEP_MISS, LOCKSTEP_REPORT, LOCKSTEP_SURPLUS
from fibril_simulation.manifest.settings import NonNegative, Settings

_ORIGIN = "lockstep:peer"


class _Report(Settings):
    event: Literal["lockstep_miss", "lockstep_surplus"]
    input: str
    timeout: NonNegative = 0
    count: int = 1


def add_lockstep_reports(state: EpisodeState, events: EngineEvents, has_lockstep: bool) -> None:
    """A run without lockstep has the input too, so that it can take the inputs of one with it."""
    types = (LOCKSTEP_MISS, LOCKSTEP_SURPLUS) if has_lockstep else ()
    emitters = {event_type: events.declare(event_type, _ORIGIN) for event_type in types}

    def commit(report: _Report) -> None:
        if report.event in emitters:
            amount = {"timeout": report.timeout} if report.event == LOCKSTEP_MISS else {"count": report.count}
            emitters[report.event](input=report.input, **amount)

    state.add_input(InputPort(LOCKSTEP_REPORT, "report", _Report.parse, commit))
