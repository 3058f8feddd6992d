"""What a recorder needs to know of the ticks that were run with no Frames."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from fibril_simulation.frame import Event, ExternalInput
from fibril_simulation.trace.incidents import TickLog, split_events


class History:
    """The inputs, events and delivered values of ticks that have no Frame. Its owner must `take` them now and then."""

    def __init__(self) -> None:
        self.delivered: list[tuple[int, NDArray[Any]]] = []
        """The tick and the data of each sample that a Device delivered, in order."""
        self._logs: list[TickLog] = []

    def add(self, tick: int, inputs: tuple[ExternalInput, ...] = (), events: tuple[Event, ...] = ()) -> None:
        if self._logs and self._logs[-1].tick == tick:
            earlier = self._logs.pop()
            inputs, events = earlier.inputs + inputs, earlier.events + events
        self._logs.append(TickLog(tick, inputs, events))

    def take(self, last_tick: int) -> tuple[list[TickLog], list[NDArray[Any]]]:
        """Empty it. Returns what it held of the ticks up to `last_tick`: a tick that failed is of no use."""
        logs = []
        for log in self._logs:
            if log.tick <= last_tick:
                events, incidents = split_events(log.events)
                logs.append(TickLog(log.tick, log.inputs, incidents + events))
        delivered = [data for tick, data in self.delivered if tick <= last_tick]
        self._logs.clear()
        self.delivered.clear()
        return logs, delivered
