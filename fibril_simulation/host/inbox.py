"""Inputs on their way from any thread to the Host's worker."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from fibril_simulation.engine.inputs import CheckedInput
from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.sections import Lockstep

_MAX_TURNS_AHEAD = 64


@dataclass(eq=False, slots=True)
class _Waiting:
    external: ExternalInput
    subjects: frozenset[Hashable] | None
    """What it sets that no newer input does. None is the whole of its ID."""


class Inbox:
    """The inputs that wait for the next tick.

    An input is dropped once newer ones with its ID set everything that it sets, so the inbox is bounded. Two commands
    to different joints of one group are both kept.

    Lockstep commands wait in a queue instead, and each period (a "turn") takes one of them.
    """

    def __init__(self, lockstep: Lockstep | None, timestep: float) -> None:
        self.period = max(1, ticks_of(lockstep.period, timestep)) if lockstep else 0
        """Ticks between lockstep commands; 0 without lockstep."""
        self.superseded = 0
        """Inputs that were dropped because a newer one came."""
        self.timeouts = 0
        self._lockstep = lockstep
        self._pending: list[_Waiting] = []
        self._lockstep_commands: deque[ExternalInput] = deque(maxlen=_MAX_TURNS_AHEAD)
        self._missed_last_turn = False
        self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def put(self, external: CheckedInput) -> None:
        subjects = external.subjects()
        with self._changed:
            if self._lockstep and external.id == self._lockstep.input:
                if len(self._lockstep_commands) == _MAX_TURNS_AHEAD:
                    self.superseded += 1
                self._lockstep_commands.append(external)
                self._changed.notify()
            else:
                self._drop_superseded(external.id, subjects)
                self._pending.append(_Waiting(external, subjects))

    def _drop_superseded(self, input_id: str, subjects: frozenset[Hashable] | None) -> None:
        for waiting in [each for each in self._pending if each.external.id == input_id]:
            if subjects is not None and waiting.subjects is not None:
                waiting.subjects -= subjects
            if subjects is None or not waiting.subjects:
                self._pending.remove(waiting)
                self.superseded += 1

    def take(self) -> list[ExternalInput]:
        """Remove and return the waiting inputs, in the order of their arrival."""
        if not self._pending:
            return []
        with self._changed:
            inputs = [waiting.external for waiting in self._pending]
            self._pending = []
        return inputs

    def open_turn(self) -> None:
        """After a lockstep timeout, discard the late command, so that it is not applied to the next period.

        Call it before the peer is sent the Frame that ends a period.
        """
        if self._missed_last_turn:
            with self._changed:
                self.superseded += len(self._lockstep_commands)
                self._lockstep_commands.clear()

    def await_turn(self) -> list[ExternalInput]:
        """Wait for this period's lockstep command. The list is empty after the timeout."""
        assert self._lockstep is not None
        with self._changed:
            answered = self._changed.wait_for(lambda: self._lockstep_commands or self._closed, self._lockstep.timeout)
            self._missed_last_turn = not answered
            if not answered:
                self.timeouts += 1
            return [self._lockstep_commands.popleft()] if self._lockstep_commands else []

    def close(self) -> None:
        """End any wait for a lockstep command."""
        with self._changed:
            self._closed = True
            self._changed.notify()
