"""A goal of `follow_joint_trajectory`, and the path that it asks of each joint."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from fibril_simulation.components.controllers.support.goals import Goal
from fibril_simulation.components.controllers.support.trajectory import MAX_POINTS, Point
from fibril_simulation.manifest.settings import Number, Settings

NO_LIMIT = -1
"""As a goal's tolerance, this lifts the controller's own. 0 keeps it."""

_ARRAYS = ("positions", "velocities", "accelerations", "efforts")


def _tolerance(value: float) -> float:
    if value < 0 and value != NO_LIMIT:
        raise ValueError("a tolerance is positive, or 0 for the controller's own, or -1 for none")
    return value


Tolerance = Annotated[Number, AfterValidator(_tolerance)]


class JointTolerance(Settings):
    """How far one joint may be from its setpoint."""

    position: Tolerance = 0
    velocity: Tolerance = 0


class GoalPoint(Point):
    """One point of a goal's trajectory, which may have accelerations too."""

    accelerations: tuple[Number, ...] = ()


class TrajectoryGoal(Goal):
    """As in `control_msgs/FollowJointTrajectory`. Tolerances are by joint."""

    joints: Annotated[tuple[str, ...], Field(min_length=1)]
    points: Annotated[tuple[GoalPoint, ...], Field(min_length=1, max_length=MAX_POINTS)]
    start: Number = 0
    """The points' times count from this many seconds after the goal arrives. It is negative for a goal that is late."""
    path_tolerance: dict[str, JointTolerance] = Field(default_factory=dict)
    goal_tolerance: dict[str, JointTolerance] = Field(default_factory=dict)
    goal_time_tolerance: Tolerance = 0

    @property
    def duration(self) -> float:
        """Seconds from the goal's arrival to its last point."""
        return self.start + self.points[-1].time

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if len(set(self.joints)) < len(self.joints):
            raise ValueError("a joint is named twice")
        times = [point.time for point in self.points]
        if times != sorted(set(times)):
            raise ValueError("each point's time must be later than the one before it")
        if self.duration < 0:
            raise ValueError(f"the trajectory ended {-self.duration:.3g} s ago; do the two nodes use the same clock?")
        for index, point in enumerate(self.points):
            for name in _ARRAYS:
                count = len(getattr(point, name))
                if count != len(self.joints) and (count or name == "positions"):
                    raise ValueError(f"point {index} has {count} {name} for {len(self.joints)} joints")
        return self


class Setpoint(NamedTuple):
    """What one joint should do at one moment of a trajectory."""

    position: float
    velocity: float = 0.0
    acceleration: float = 0.0
    effort: float = 0.0


class _Knot(NamedTuple):
    time: float
    position: float
    velocity: float | None
    acceleration: float | None
    effort: float | None


class JointPath:
    """One joint's way through a goal's points, from where it was when the goal arrived.

    A segment is quintic if both of its ends have accelerations, cubic if they have velocities, and otherwise linear.
    `offset` is added to every point's position.
    """

    def __init__(self, goal: TrajectoryGoal, column: int, position: float, velocity: float, offset: float) -> None:
        def optional(values: Sequence[float]) -> float | None:
            return values[column] if values else None

        self._knots = [
            _Knot(
                goal.start + point.time,
                point.positions[column] + offset,
                optional(point.velocities),
                optional(point.accelerations),
                optional(point.efforts),
            )
            for point in goal.points
        ]
        if self._knots[0].time > 0:
            self._knots.insert(0, _Knot(0, position, velocity, 0, 0))
        self._times = [knot.time for knot in self._knots]

    def at(self, time: float) -> Setpoint:
        """The setpoint so many seconds after the goal arrived. The last point holds for ever."""
        after = bisect.bisect_right(self._times, time)
        if after == len(self._knots):
            last = self._knots[-1]
            return Setpoint(last.position, last.velocity or 0.0, 0.0, last.effort or 0.0)
        begin, end = self._knots[after - 1], self._knots[after]
        span = end.time - begin.time
        share = (time - begin.time) / span
        # Horner's rule, for the polynomial and its first two derivatives at once.
        position = slope = half_curvature = 0.0
        for coefficient in reversed(_polynomial(begin, end, span)):
            half_curvature = half_curvature * share + slope
            slope = slope * share + position
            position = position * share + coefficient
        effort = (1 - share) * (begin.effort or 0.0) + share * (end.effort or 0.0)
        return Setpoint(position, slope / span, 2 * half_curvature / span / span, effort)


def whole_turns(goal: TrajectoryGoal, column: int, position: float) -> float:
    """The radians to add to the points of a joint that turns without limit, whose encoder is at `position`.

    Planners wrap such a joint's angle, and an encoder does not. So a plan that begins where the joint is, apart from
    whole turns, is moved by those turns.
    """
    gap = position - goal.points[0].positions[column]
    turns = math.tau * round(gap / math.tau)
    begins_here = len(goal.points) > 1 and abs(gap - turns) < 0.1
    return turns if begins_here else 0.0


def _polynomial(begin: _Knot, end: _Knot, span: float) -> tuple[float, ...]:
    """A segment's coefficients, from the constant up, in the share of its time that has passed."""
    rise = end.position - begin.position
    if begin.velocity is None or end.velocity is None:
        return begin.position, rise
    v0, v1 = begin.velocity * span, end.velocity * span
    if begin.acceleration is None or end.acceleration is None:
        return begin.position, v0, 3 * rise - 2 * v0 - v1, -2 * rise + v0 + v1
    a0, a1 = begin.acceleration * span * span / 2, end.acceleration * span * span / 2
    return (
        begin.position,
        v0,
        a0,
        10 * rise - 6 * v0 - 4 * v1 - 3 * a0 + a1,
        -15 * rise + 8 * v0 + 7 * v1 + 3 * a0 - 2 * a1,
        6 * rise - 3 * v0 - 3 * v1 - a0 + a1,
    )
