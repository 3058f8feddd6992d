"""Holding ticks to the wall clock."""

from __future__ import annotations

import ctypes
import gc
import sys
import time
from collections import deque
from collections.abc import Callable

MAX_CATCH_UP = 0.1
"""Wall seconds. A run that falls further behind gives up that time instead of racing after it."""

_LONGEST_SLEEP = 0.02
_LATENESS_TICKS = 4096
_PROGRESS_SECONDS = 0.1
_PROGRESS_SAMPLES = 11
_PR_SET_TIMERSLACK = 29


def tune_process() -> None:
    """Change process-wide settings, which cuts a live run's lateness tenfold. Call it once all is set up."""
    sys.setswitchinterval(0.0002)
    gc.collect()
    gc.freeze()


def tune_thread() -> None:
    """Make this thread's sleeps exact. By default, Linux lets each run 50 µs over."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(1), 0, 0, 0)


class Pacer:
    """Sleeps until each tick is due. Deadlines are absolute, so one late tick does not delay the next.

    With a real-time factor of 0 it never sleeps.
    """

    def __init__(self, timestep: float, real_time_factor: float) -> None:
        self.deadline = time.monotonic()
        """When the current tick was due, in `time.monotonic` seconds."""
        self.lateness: deque[float] = deque(maxlen=_LATENESS_TICKS)
        """Seconds by which each recent tick began after its deadline."""
        self.slips = 0
        """How often the run fell behind by more than `MAX_CATCH_UP`."""
        self.slipped_seconds = 0.0
        self._timestep = timestep
        self._period = timestep / real_time_factor if real_time_factor else 0.0
        self._progress: deque[tuple[float, int]] = deque(maxlen=_PROGRESS_SAMPLES)
        self._next_progress = 0.0

    def restart(self) -> None:
        """Count deadlines from now: after a pause, or any other wait that is not lateness."""
        self.deadline = time.monotonic()
        self._progress.clear()
        self._next_progress = 0.0

    def wait(self, interrupted: Callable[[], bool]) -> None:
        """Sleep until the next tick is due. A long sleep ends early once `interrupted` returns true."""
        now = time.monotonic()
        if not self._period:
            self.deadline = now
            return
        self.deadline += self._period
        while self.deadline - now > _LONGEST_SLEEP:
            if interrupted():
                self.deadline = now
                return
            time.sleep(_LONGEST_SLEEP)
            now = time.monotonic()
        if now < self.deadline:
            time.sleep(self.deadline - now)
            now = time.monotonic()
        late = now - self.deadline
        self.lateness.append(late)
        if late > MAX_CATCH_UP:
            self.slips += 1
            self.slipped_seconds += late
            self.deadline = now

    def skip_catch_up(self) -> None:
        """Do not run faster to make up for the time that a lockstep peer took."""
        self.deadline = max(self.deadline, time.monotonic() - self._period)

    def record(self, tick: int) -> None:
        """Note that a tick is done, for `real_time_factor`."""
        if self.deadline >= self._next_progress:
            self._progress.append((time.monotonic(), tick))
            self._next_progress = self.deadline + _PROGRESS_SECONDS

    def real_time_factor(self, tick: int) -> float:
        """Simulated seconds for each wall second, over about the last second."""
        progress = self._progress.copy()
        if not progress:
            return 0.0
        then, tick_then = progress[0]
        return (tick - tick_then) * self._timestep / max(time.monotonic() - then, 1e-9)
