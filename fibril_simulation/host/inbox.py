"""Inputs on their way from any thread to the Host's worker."""

from __future__ import annotations

import threading
from collections import deque

from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.sections import Lockstep

_MAX_TURNS_AHEAD = 64


class Inbox:
    """Holds the newest input for each ID, so it is bounded. Lockstep commands queue instead, one for each period."""

    def __init__(self, lockstep: Lockstep | None, timestep: float) -> None:
        self.period = max(1, ticks_of(lockstep.period, timestep)) if lockstep else 0
        """Ticks between lockstep commands; 0 without lockstep."""
        self.superseded = 0
        self.timeouts = 0
        self._lockstep = lockstep
        self._pending: dict[str, ExternalInput] = {}
        self._turns: deque[ExternalInput] = deque(maxlen=_MAX_TURNS_AHEAD)
        self._missed = self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def put(self, external: ExternalInput) -> None:
        with self._changed:
            if self._lockstep and external.id == self._lockstep.input:
                self.superseded += len(self._turns) == _MAX_TURNS_AHEAD
                self._turns.append(external)
                self._changed.notify()
            else:
                self.superseded += self._pending.pop(external.id, None) is not None
                self._pending[external.id] = external

    def take(self) -> list[ExternalInput]:
        """In the order of arrival."""
        if not self._pending:
            return []
        with self._changed:
            pending, self._pending = self._pending, {}
        return list(pending.values())

    def open_turn(self) -> None:
        """Call before a boundary goes out. A reply that missed its turn would leave the peer one behind for good."""
        if self._missed:
            with self._changed:
                self.superseded += len(self._turns)
                self._turns.clear()

    def await_turn(self) -> list[ExternalInput]:
        """The one command of this period, or none after the timeout."""
        assert self._lockstep is not None
        with self._changed:
            self._missed = not self._changed.wait_for(lambda: self._turns or self._closed, self._lockstep.timeout)
            self.timeouts += self._missed
            return [self._turns.popleft()] if self._turns else []

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
