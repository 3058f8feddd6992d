"""When things happen: rates, and the delay, jitter and loss of a link. All in whole ticks."""

from __future__ import annotations

import itertools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator

from fibril_simulation.components.api.context import Context
from fibril_simulation.manifest.sections import Link

NEVER = sys.maxsize


class Task(ABC):
    """Work within a tick. It is run only once `due` is reached, and then sets the next `due` itself."""

    name: str
    """What to call it if it fails."""
    due: int
    needs_contacts = False

    @abstractmethod
    def run(self, tick: int) -> None: ...


def due_ticks(first: int, rate: float, timestep: float) -> Iterator[int]:
    """The ticks nearest to a steady rate, so that one which does not divide the timestep is right on average."""
    period = max(1.0, 1 / (rate * timestep))
    if abs(period - round(period)) < 1e-9:
        return itertools.count(first, round(period))
    return (first + math.floor(count * period + 0.5) for count in itertools.count())


class Route:
    """Decides when each value sent over a link arrives."""

    def __init__(self, link: Link, context: Context) -> None:
        self.extra_delay = 0
        self._delay, self._jitter = context.ticks(link.delay), link.jitter / context.timestep
        self._loss = link.loss
        self._draw_jitter, self._draw_loss = context.random("jitter").random, context.random("loss").random
        self._last = 0

    def arrival(self, tick: int) -> int | None:
        """None if the value is lost."""
        due = tick + self._delay + self.extra_delay
        if self._jitter:
            due += math.floor(self._draw_jitter() * self._jitter + 0.5)
        if self._loss and self._draw_loss() < self._loss:
            return None
        if due > self._last:
            self._last = due
        return self._last
