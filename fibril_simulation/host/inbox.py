"""Inputs on their way from any thread to the Host's worker."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from dataclasses import dataclass

from fibril_simulation.engine.inputs import CheckedInput
from fibril_simulation.frame import ExternalInput


@dataclass(eq=False, slots=True)
class _Waiting:
    external: ExternalInput
    subjects: frozenset[Hashable] | None
    """What it sets that no newer input does. None is the whole of its ID."""


class Inbox:
    """The inputs that wait for the next tick.

    An input is dropped once newer ones with its ID set everything that it sets, so the inbox is bounded. Two commands
    to different joints of one group are both kept.
    """

    def __init__(self) -> None:
        self.superseded = 0
        """Inputs that were dropped because a newer one came."""
        self._pending: list[_Waiting] = []
        self._lock = threading.Lock()

    def put(self, external: CheckedInput) -> None:
        subjects = external.subjects()
        with self._lock:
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
        with self._lock:
            inputs = [waiting.external for waiting in self._pending]
            self._pending = []
        return inputs
