"""Simulated time, as `/clock` and stamps tell it."""

from __future__ import annotations

from collections.abc import Iterable

from fibril_simulation.frame import ExternalInput

REWIND = "ros:rewind"
"""The origin of a reset that also sets `/clock` back to zero. Ticks never go back; only this offset moves."""

_MAX_REWINDS = 10_000


class SimulatedClock:
    """One thread shows it every input in order. Any thread may then ask about the ticks so far."""

    def __init__(self, timestep: float) -> None:
        self._tick_ns = timestep * 1e9
        self._rewinds: tuple[int, ...] = ()

    def follow(self, tick: int, inputs: Iterable[ExternalInput]) -> None:
        if any(each.origin == REWIND for each in inputs):
            self._rewinds = (*self._rewinds[-_MAX_REWINDS:], tick)

    def stamp(self, tick: int) -> int:
        for zero in reversed(self._rewinds):
            if zero <= tick:
                return round((tick - zero) * self._tick_ns)
        return round(tick * self._tick_ns)
