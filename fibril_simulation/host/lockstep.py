"""Lockstep: each period of simulated time (a "turn") waits for one command on each awaited input.

A turn opens when the Frame that ends the last period is sent to the peer. A stamped command says which turn it answers.
For an unstamped one, that must be told from when it was sent and from how many have come.
"""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from fibril_simulation.frame import LOCKSTEP_MISS, LOCKSTEP_REPORT, LOCKSTEP_SURPLUS, ExternalInput
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.sections import Lockstep

MAX_WAITING_COMMANDS = 64
"""For each input. It is also how many turns ahead or behind a stamp can point."""

_MIN_GRACE_SECONDS = 1.0
_GRACE_RESPONSES = 10
_TURNS_BETWEEN_PROBES = 32
_PROBE_RESPONSES = 2
_MIN_PROBE_SECONDS = 0.001


@dataclass(frozen=True, slots=True)
class _Command:
    external: ExternalInput
    turn: int | None
    """The turn that its stamp names, if it has one."""
    sent: int
    """Wall nanoseconds since the epoch."""


class _AwaitedInput:
    """The commands of one input that no turn has taken yet."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.commands: deque[_Command] = deque(maxlen=MAX_WAITING_COMMANDS)
        self.overflow = 0
        """Commands that were pushed out of the full queue."""
        self.is_stamped = False
        self.unanswered = 0
        """How many turns in a row had no command. Their answers may still come."""
        self.answers_early = False
        """Whether the peer was seen to answer a turn before it opens, as when it follows a Device in mid-period."""


class Turns:
    """Matches a peer's commands to turns. Any thread may `put`; only the Host's worker opens and awaits turns."""

    def __init__(self, settings: Lockstep, timestep: float, simulated_stamps: bool) -> None:
        self.period = max(1, ticks_of(settings.period, timestep))
        """Ticks in a turn."""
        self.missed_turns = 0
        self.surplus = 0
        """Commands that no turn took."""
        self._settings = settings
        self._inputs = {id: _AwaitedInput(id) for id in settings.inputs}
        self._period_ns = self.period * timestep * 1e9
        self._simulated_stamps = simulated_stamps
        self._turn = -1
        self._stamps: deque[int] = deque(maxlen=MAX_WAITING_COMMANDS)
        """Those of the Frames that opened the last turns."""
        self._opened = 0
        """Wall nanoseconds since the epoch."""
        self._response = 0.0
        """The seconds that the peer has recently taken to answer."""
        self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def awaits(self, input_id: str) -> bool:
        return input_id in self._inputs

    def put(self, external: ExternalInput, stamp: int | None, sent: int | None) -> None:
        awaited = self._inputs[external.id]
        with self._changed:
            turn = self._turn_of(stamp, awaited)
            awaited.is_stamped = turn is not None
            if len(awaited.commands) == MAX_WAITING_COMMANDS:
                awaited.overflow += 1
            awaited.commands.append(_Command(external, turn, sent or time.time_ns()))
            # Waking the worker for each of several inputs would only cost time.
            if all(each.commands for each in self._inputs.values()):
                self._changed.notify()

    def open(self, stamp: int) -> None:
        """Open the next turn. Call it before the peer is sent the Frame, which has this stamp."""
        with self._changed:
            self._turn += 1
            self._stamps.append(stamp)
            self._opened = time.time_ns()

    def close(self) -> None:
        """End any wait for a command."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def await_commands(self) -> list[ExternalInput]:
        """Wait for the open turn's commands. They come in the Manifest's order, with reports of misses and surplus."""
        inputs, start = self._inputs.values(), time.monotonic()
        with self._changed:
            self._wait(lambda: all(map(self._has_candidate, inputs)), self._settings.timeout)
            if self._closed:
                return []
            if all(map(self._has_candidate, inputs)):
                self._response += (time.monotonic() - start - self._response) / min(self._turn + 1, 16)
            if not all(map(self._is_certain, inputs)):
                grace = max(_MIN_GRACE_SECONDS, _GRACE_RESPONSES * self._response)
                self._wait(lambda: all(map(self._is_certain, inputs)), min(grace, self._settings.timeout))
            committed = [external for awaited in inputs for external in self._take(awaited)]
            if any(each.unanswered for each in inputs):
                self.missed_turns += 1
            if self._turn % _TURNS_BETWEEN_PROBES == 0:
                self._probe()
            return committed

    def _wait(self, is_done: Callable[[], bool], seconds: float) -> None:
        self._changed.wait_for(lambda: self._closed or is_done(), seconds)

    def _turn_of(self, stamp: int | None, awaited: _AwaitedInput) -> int | None:
        """The turn that a stamp names. None is no stamp, or one from another clock than the run's."""
        # Zero is an unset stamp, unless this peer is known to set them.
        if stamp is None or not (stamp or awaited.is_stamped) or not self._settings.match_stamps or not self._stamps:
            return None
        if not self._simulated_stamps:
            return self._turn + 1 - len(self._stamps) + self._stamps.index(stamp) if stamp in self._stamps else None
        # A time within a period belongs to the turn at its end. A microsecond allows for stamps that passed a float.
        turns_ahead = math.ceil((stamp - self._stamps[-1] - 1000) / self._period_ns)
        return self._turn + turns_ahead if turns_ahead <= MAX_WAITING_COMMANDS else None

    def _has_candidate(self, awaited: _AwaitedInput) -> bool:
        return any(each.turn is None or each.turn == self._turn for each in awaited.commands)

    def _is_certain(self, awaited: _AwaitedInput) -> bool:
        """Whether waiting longer cannot bring a command that fits this turn better."""
        unstamped = [each for each in awaited.commands if each.turn is None]
        if not unstamped or any(each.turn == self._turn for each in awaited.commands):
            return True
        if len(unstamped) <= awaited.unanswered:
            return False
        return awaited.answers_early or unstamped[-1].sent >= self._opened

    def _choose(self, awaited: _AwaitedInput) -> int | None:
        """The index of this turn's command. Of several that fit, it is the first, since the others may come later."""
        unstamped = []
        for index, command in enumerate(awaited.commands):
            if command.turn == self._turn:
                return index
            if command.turn is None:
                unstamped.append(index)
        if not unstamped:
            return None
        # The first ones answer the turns that were missed.
        for index in unstamped[awaited.unanswered :]:
            if awaited.commands[index].sent >= self._opened:
                return index
        if self._turn > 0 and not awaited.unanswered:
            awaited.answers_early = True
        return unstamped[-1]

    def _take(self, awaited: _AwaitedInput) -> list[ExternalInput]:
        """This turn's command, with its reports.

        What came after that command is left for the next turn to report. So the tick of a report does not depend on
        whether a message was quick enough for this turn.
        """
        chosen = self._choose(awaited)
        waiting = list(awaited.commands)
        before, after = (waiting, []) if chosen is None else (waiting[:chosen], waiting[chosen + 1 :])
        kept = [each for each in before if each.turn is not None and each.turn > self._turn]
        awaited.commands.clear()
        awaited.commands.extend(kept + after)
        surplus = awaited.overflow + len(before) - len(kept)
        awaited.overflow = 0

        committed = []
        # What a peer sends before the run begins belongs to no turn.
        if surplus and self._turn > 0:
            self.surplus += surplus
            committed.append(_report(LOCKSTEP_SURPLUS, awaited.id, count=surplus))
        if chosen is None:
            awaited.unanswered = min(awaited.unanswered + 1, MAX_WAITING_COMMANDS - 1)
            return [*committed, _report(LOCKSTEP_MISS, awaited.id, timeout=self._settings.timeout)]
        awaited.unanswered = 0
        return [*committed, waiting[chosen].external]

    def _probe(self) -> None:
        """Give an unstamped peer time to send what it still has to, before the next turn opens.

        A surplus command that comes just after a turn has opened looks like its answer. The peer is then one turn
        behind, and only such a pause shows that. If it is in step, the pause changes nothing.
        """
        unstamped = [each for each in self._inputs.values() if not each.is_stamped]
        if unstamped:
            pause = min(_MIN_PROBE_SECONDS + _PROBE_RESPONSES * self._response, self._settings.timeout)
            self._wait(lambda: False, pause)


def _report(event: str, input_id: str, **data: float) -> ExternalInput:
    return ExternalInput(LOCKSTEP_REPORT, {"event": event, "input": input_id, **data}, "lockstep")
