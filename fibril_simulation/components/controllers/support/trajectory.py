"""Joint trajectories: their form as an input, and the curve that one joint follows."""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import NonNegative, Number, Settings

MAX_POINTS = 20_000

_KEY_OF_MODE = {"position": "positions", "velocity": "velocities"}


@dataclass(frozen=True)
class Curve:
    """One joint's part of a trajectory. It is cubic if it has `slopes`, and otherwise linear."""

    times: list[float]
    values: list[float]
    slopes: list[float] | None

    @property
    def duration(self) -> float:
        return self.times[-1]

    def starting_from(self, value: float) -> Curve:
        """The curve with a first point at rest at time 0, unless it has a point at that time already."""
        if self.times[0] == 0:
            return self
        slopes = None if self.slopes is None else [0, *self.slopes]
        return Curve([0, *self.times], [value, *self.values], slopes)

    def at(self, time: float) -> float:
        """The value at a time. After the last point, it is that point's value."""
        after = bisect.bisect_right(self.times, time)
        if after == len(self.times):
            return self.values[-1]
        before = after - 1
        span = self.times[after] - self.times[before]
        rise = self.values[after] - self.values[before]
        share = (time - self.times[before]) / span
        value = self.values[before] + share * rise
        if self.slopes:
            # The cubic Hermite spline, written as its difference from the straight line.
            leaving = self.slopes[before] * span - rise
            arriving = self.slopes[after] * span - rise
            value += share * (1 - share) * ((1 - share) * leaving - share * arriving)
        return value


class Point(Settings):
    """One point of a trajectory. Each list is empty, or has a number for each joint."""

    time: NonNegative
    """Seconds after the command arrives."""
    positions: tuple[Number, ...] = ()
    velocities: tuple[Number, ...] = ()
    efforts: tuple[Number, ...] = ()


class Trajectory(Settings):
    """A trajectory, as in `trajectory_msgs/JointTrajectory`."""

    joints: tuple[str, ...]
    points: Annotated[tuple[Point, ...], Field(max_length=MAX_POINTS)]

    def times(self) -> list[float]:
        """The times of the points. Raises InputError unless they rise."""
        times = [point.time for point in self.points]
        if times != sorted(set(times)):
            raise InputError("each point's time must be later than the one before it", key="points")
        return times

    def curve(self, times: list[float], column: int, mode: str) -> Curve:
        """The curve of `joints[column]`, for an endpoint with this command mode."""
        key = _KEY_OF_MODE.get(mode, "efforts")
        values = self._column(key, column)
        if values is None:
            problem = f"{self.joints[column]} takes {mode}, so each point needs {key}, one for each joint"
            raise InputError(problem, key="points")
        slopes = self._column("velocities", column) if mode == "position" else None
        return Curve(times, values, slopes)

    def _column(self, key: str, column: int) -> list[float] | None:
        rows = [getattr(point, key) for point in self.points]
        if any(len(row) != len(self.joints) for row in rows):
            return None
        return [row[column] for row in rows]
