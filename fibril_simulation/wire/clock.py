"""Simulated time, as `/clock` and stamps tell it."""

from __future__ import annotations

from collections import deque

from fibril_simulation.frame import Frame

REWIND = "ros:rewind"
"""The origin of a reset that also sets `/clock` back to zero. Ticks never go back; only this offset moves."""


class SimulatedClock:
    """One thread shows it every Frame in order. Any thread may then ask about those Frames."""

    def __init__(self, timestep: float) -> None:
        self._tick_ns = timestep * 1e9
        self._rewinds: tuple[int, ...] = ()

    def follow(self, frame: Frame) -> None:
        if any(each.origin == REWIND for each in frame.inputs):
            self._rewinds = tuple(deque((*self._rewinds, frame.tick), maxlen=1024))

    def stamp(self, tick: int) -> int:
        for zero in reversed(self._rewinds):
            if zero <= tick:
                return round((tick - zero) * self._tick_ns)
        return round(tick * self._tick_ns)
