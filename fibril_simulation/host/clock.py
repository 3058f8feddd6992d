"""The two clocks that a Host can stamp its ticks with. Stamps are in nanoseconds."""

from __future__ import annotations

import time
from array import array
from collections.abc import Iterable

from fibril_simulation.frame import REWIND_CLOCK, ExternalInput

REWIND = "ros:rewind"
"""The origin of a reset that also sets simulated time back to zero. Ticks never go back; only their stamps do."""

_MAX_REWINDS = 10_000
_SECONDS_BETWEEN_SYNCS = 0.1


def is_rewind(external: ExternalInput) -> bool:
    return external.origin == REWIND or external.id == REWIND_CLOCK


class SimulatedClock:
    """Simulated time, as `/clock` gives it. One thread shows it every input in order; any thread may ask for stamps."""

    def __init__(self, timestep: float) -> None:
        self._tick_ns = timestep * 1e9
        self._rewinds: tuple[int, ...] = ()

    def follow(self, tick: int, inputs: Iterable[ExternalInput]) -> None:
        if any(map(is_rewind, inputs)):
            self._rewinds = (*self._rewinds[-_MAX_REWINDS:], tick)

    def stamp(self, tick: int) -> int:
        for rewind_tick in reversed(self._rewinds):
            if rewind_tick <= tick:
                return round((tick - rewind_tick) * self._tick_ns)
        return round(tick * self._tick_ns)


class WallClock:
    """The wall time of each of the last `remembered_ticks` ticks, since the epoch. It grows with the tick."""

    def __init__(self, remembered_ticks: int) -> None:
        self._stamps = array("q", bytes(8 * remembered_ticks))
        self._last_stamp = 0
        self._monotonic_zero_ns = 0
        self._next_sync = 0.0

    def record(self, tick: int, deadline: float) -> None:
        """Stamp a tick with its `deadline`, in `time.monotonic` seconds. That keeps stamps as even as a sensor's."""
        if deadline >= self._next_sync:
            # The system's clock may be adjusted during a run.
            self._monotonic_zero_ns = time.time_ns() - time.monotonic_ns()
            self._next_sync = deadline + _SECONDS_BETWEEN_SYNCS
        self._last_stamp = max(self._monotonic_zero_ns + int(deadline * 1e9), self._last_stamp + 1)
        self._stamps[tick % len(self._stamps)] = self._last_stamp

    def extend_back(self, tick: int, timestep: float) -> None:
        """Stamp the ticks before `tick`, the first that was recorded, as if they had run in real time."""
        stamp = self.stamp(tick)
        for back in range(1, min(tick + 1, len(self._stamps))):
            self._stamps[(tick - back) % len(self._stamps)] = stamp - round(back * timestep * 1e9)

    def stamp(self, tick: int) -> int:
        return self._stamps[tick % len(self._stamps)]
