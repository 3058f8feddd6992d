"""Holding ticks to the wall clock, and remembering the wall time of each."""

from __future__ import annotations

import ctypes
import gc
import sys
import time
from array import array
from collections import deque
from collections.abc import Callable

MAX_CATCH_UP = 0.1
"""Wall seconds. A run that falls further behind gives up that time instead of racing after it."""

_LONGEST_SLEEP = 0.02
_LATENESS_TICKS = 4096
_MARK_SECONDS = 0.1
_PR_SET_TIMERSLACK = 29


def tune_process() -> None:
    """Process-wide settings that cut a live run's lateness tenfold. A frontend calls this once it is set up."""
    sys.setswitchinterval(0.0002)
    gc.collect()
    gc.freeze()


def tune_thread() -> None:
    """Linux lets a sleep run 50 µs over by default."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(1), 0, 0, 0)


class Pacer:
    """Deadlines are absolute, so one late tick does not delay the next. A factor of 0 never waits."""

    def __init__(self, timestep: float, factor: float, remembered_ticks: int) -> None:
        self.lateness: deque[float] = deque(maxlen=_LATENESS_TICKS)
        """Seconds by which each recent tick began after its deadline."""
        self.slips, self.slipped = 0, 0.0
        """How often time was given up, and how many wall seconds in all."""
        self._timestep, self._period = timestep, timestep / factor if factor else 0.0
        self._stamps = array("q", bytes(8 * remembered_ticks))
        self._marks: deque[tuple[float, int]] = deque(maxlen=11)
        self._last_stamp = 0
        self.restart()

    def restart(self) -> None:
        """Count deadlines from now: after a pause, or any other wait that is not lateness."""
        self._deadline = time.monotonic()
        self._marks.clear()
        self._next_mark = 0.0

    def wait(self, interrupted: Callable[[], bool]) -> None:
        """Sleep until the next tick is due."""
        now = time.monotonic()
        if not self._period:
            self._deadline = now
            return
        deadline = self._deadline = self._deadline + self._period
        while deadline - now > _LONGEST_SLEEP:
            if interrupted():
                self._deadline = now
                return
            time.sleep(_LONGEST_SLEEP)
            now = time.monotonic()
        if now < deadline:
            time.sleep(deadline - now)
            now = time.monotonic()
        self.lateness.append(now - deadline)
        if now - deadline > MAX_CATCH_UP:
            self.slips, self.slipped, self._deadline = self.slips + 1, self.slipped + now - deadline, now

    def skip_catch_up(self) -> None:
        """Do not catch up on the time that a peer took."""
        self._deadline = max(self._deadline, time.monotonic() - self._period)

    def record(self, tick: int) -> None:
        """The tick's wall time is its deadline, which makes stamps as even as a real sensor's."""
        if self._deadline >= self._next_mark:
            now = time.monotonic()
            self._epoch_ns = time.time_ns() - int(now * 1e9)
            self._marks.append((now, tick))
            self._next_mark = self._deadline + _MARK_SECONDS
        stamp = self._last_stamp = max(self._epoch_ns + int(self._deadline * 1e9), self._last_stamp + 1)
        self._stamps[tick % len(self._stamps)] = stamp

    def wall_time(self, tick: int) -> int:
        return self._stamps[tick % len(self._stamps)]

    def real_time_factor(self, tick: int) -> float:
        """Over about the last second."""
        marks = self._marks.copy()
        if not marks:
            return 0.0
        return (tick - marks[0][1]) * self._timestep / max(time.monotonic() - marks[0][0], 1e-9)
