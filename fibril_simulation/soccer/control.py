"""Starting, stopping and arranging a match, and the clock that counts only time in play."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.host.host import SimulationHost

_MAX_PERIODS = 256


class _Period(NamedTuple):
    """The ticks after `start`, up to the next Start or Stop."""

    start: int
    played_before: int
    in_play: bool


class MatchControl:
    """Commits what is done by hand, from any thread.

    A stopped match has a frozen field and a paused Host. Each edit still takes a tick, because only a tick can record
    an input. Those ticks do not count as play: they send no vision, and the end of a timed match moves back by them.

    `referee` is the match's Domain. `steps` is the ticks to play, or None. The vision's period and delay are in ticks.
    """

    def __init__(
        self, host: SimulationHost, referee: str, steps: int | None, vision_period: int, vision_delay: int
    ) -> None:
        self.referee = referee
        self._host = host
        self._steps = steps
        self._vision_period = vision_period
        self._vision_delay = vision_delay
        self._periods: tuple[_Period, ...] = (_Period(0, 0, in_play=True),)
        self._lock = threading.Lock()

    def in_play(self, tick: int) -> bool:
        return self._period_of(tick).in_play

    def played_seconds(self, tick: int) -> float:
        """The match clock at one of the run's ticks."""
        return self._host.plan.layout.time_of(self._played_ticks(tick))

    def act(self, action: str, value: Any) -> None:
        """`action` is one of the referee's inputs: `command`, `place` or `robot`."""
        with self._lock:
            if action in ("place", "robot"):
                self._edit(action, value)
            elif action == "command" and value is True:
                self._start()
            elif action == "command" and value is False:
                self._stop()
            else:
                raise InputError(f"no action {action!r} with that value")

    def _edit(self, action: str, value: Any) -> None:
        frame = self._commit(action, value)
        if frame.events and self._host.paused:
            self._host.step()  # The kick-off places after a goal show one tick later.

    def _stop(self) -> None:
        if self._periods[-1].in_play:
            self._begin_period(self._host.pause().tick, in_play=False)
            self._host.end_at(None)
            self._commit("command", False)

    def _start(self) -> None:
        stopped = self._periods[-1]
        if stopped.in_play:
            return
        # Let the vision deliver what it saw before the last edit, and end the stop on a whole number of its frames.
        stopped_ticks = self._host.tick + self._vision_delay - stopped.start
        now = self._host.step(self._vision_delay + -stopped_ticks % self._vision_period).tick
        self._begin_period(now, in_play=True)
        if self._steps is not None:
            self._host.end_at(now + self._steps - stopped.played_before)
        self._commit("command", True)
        self._host.resume()

    def _commit(self, action: str, value: Any) -> Frame:
        return self._host.commit(ExternalInput(f"{self.referee}/{action}", value, "page"))

    def _begin_period(self, tick: int, in_play: bool) -> None:
        self._periods = (*self._periods[-_MAX_PERIODS:], _Period(tick, self._played_ticks(tick), in_play))

    def _played_ticks(self, tick: int) -> int:
        period = self._period_of(tick)
        return period.played_before + (tick - period.start if period.in_play else 0)

    def _period_of(self, tick: int) -> _Period:
        periods = self._periods
        return next((each for each in reversed(periods) if each.start < max(tick, 1)), periods[0])
