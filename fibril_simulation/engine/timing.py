"""When things happen, in whole ticks: rates, and the delay, jitter and loss of a transport."""

from __future__ import annotations

import itertools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator

from fibril_simulation.components.api.context import Context
from fibril_simulation.engine.faults import Fault, Faults
from fibril_simulation.manifest.sections import Transport

NEVER = sys.maxsize
"""The due tick of something that is not scheduled."""


class Task(ABC):
    """One piece of work in a tick. It runs when the tick reaches `due`, and must then set its next `due`."""

    name: str
    """What an error message calls it."""
    due: int
    needs_contacts = False

    @abstractmethod
    def run(self, tick: int) -> None: ...


def due_ticks(first: int, rate: float, timestep: float) -> Iterator[int]:
    """The ticks of a steady rate. If its period is not a whole number of ticks, the rate is right on average."""
    period = max(1.0, 1 / (rate * timestep))
    if abs(period - round(period)) < 1e-9:
        return itertools.count(first, round(period))
    return (first + math.floor(count * period + 0.5) for count in itertools.count())


class Route:
    """The state of one transport. It decides when each value arrives, and keeps the values in order."""

    def __init__(self, transport: Transport, context: Context) -> None:
        self._context = context
        self._delay = context.ticks(transport.delay)
        self._jitter = transport.jitter / context.timestep
        self._loss = transport.loss
        self._draw_jitter = context.random("jitter").random
        self._draw_loss = context.random("loss").random
        self._last_arrival = 0
        self._fault_delay = 0
        self._fault_loss = 0.0
        self.is_slowed = False
        """Whether a fault adds to the delay."""

    @property
    def is_perfect(self) -> bool:
        """Whether nothing delays or loses a value that is sent now."""
        return not (self._delay or self._jitter or self._loss or self._fault_delay or self._fault_loss)

    def set_faults(self, faults: Faults[Fault]) -> None:
        """Take the `slow` and `loss` faults, for the values that are sent from now on."""
        slow, loss = faults.find("slow"), faults.find("loss")
        self._fault_delay = self._context.ticks(slow.delay or 0) if slow else 0
        self._fault_loss = (loss.chance or 0.0) if loss else 0.0
        self.is_slowed = self._fault_delay > 0

    def seconds(self, ticks: int) -> float:
        return round(ticks * self._context.timestep, 12)

    def arrival(self, tick: int, can_lose: bool = True) -> int | None:
        """The tick in which a value sent in `tick` arrives, or None if it is lost."""
        arrival = tick + self._delay + self._fault_delay
        if self._jitter:
            arrival += math.floor(self._draw_jitter() * self._jitter + 0.5)
        if can_lose and self._loss and self._draw_loss() < self._loss:
            return None
        # A fault has a stream of its own, so it leaves the transport's own losses as they would have been.
        if can_lose and self._fault_loss and self._context.random("fault loss").random() < self._fault_loss:
            return None
        if arrival > self._last_arrival:
            self._last_arrival = arrival
        return self._last_arrival
