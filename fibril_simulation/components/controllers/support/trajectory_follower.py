"""Following and judging trajectory goals, as ros2_controllers' `joint_trajectory_controller` does."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import EndpointPort
from fibril_simulation.components.controllers.support.goals import Gains, Status, accept_goals
from fibril_simulation.components.controllers.support.joint_readings import JointSensor, joint_sensor
from fibril_simulation.components.controllers.support.position_loop import command_for, why_no_position_loop
from fibril_simulation.components.controllers.support.trajectory_goal import (
    NO_LIMIT,
    JointPath,
    JointTolerance,
    Setpoint,
    TrajectoryGoal,
    whole_turns,
)
from fibril_simulation.errors import InputError
from fibril_simulation.frame import TRAJECTORY_RESULT, TRAJECTORY_STARTED
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.settings import NonNegative, Settings

# The error codes of `control_msgs/FollowJointTrajectory`.
SUCCESSFUL = 0
INVALID_GOAL = -1
PATH_TOLERANCE_VIOLATED = -4
GOAL_TOLERANCE_VIOLATED = -5

_GOAL_RADIANS = 0.05
_GOAL_METRES = 0.005
_STALL_SECONDS = 2.0
# Progress is an error that shrinks by at least this share of its tolerance.
_PROGRESS = 0.01
_AT_REST = 1e-6


class JointConstraints(Settings):
    """One joint's tolerances, in radians or metres. 0 is no limit."""

    trajectory: NonNegative = 0
    """How far it may be from the path."""
    goal: NonNegative | None = None
    """How far it may end from the last point. By default 0.05 rad, or 0.005 m."""


class Constraints(JointConstraints):
    """The tolerances of a goal that gives none. `trajectory` and `goal` are for the joints that `joints` leaves out."""

    goal_time: NonNegative = 0
    """Seconds that a goal may overrun. With 0, it may go on for as long as its joints are getting nearer."""
    stopped_velocity_tolerance: NonNegative = 0.01
    """How fast a joint may still move at the goal."""
    joints: dict[str, JointConstraints] = Field(default_factory=dict)


class FollowerSettings(Settings):
    """The keys of a `joint_group` that say how it follows and judges a goal."""

    encoder: str | None = None
    """The Device by which goals are judged. By default, for each joint the first encoder that measures it."""
    constraints: Constraints = Constraints()
    gains: dict[str, Gains] = Field(default_factory=dict)
    """By joint. An effort endpoint needs them to follow a goal; a velocity endpoint has `p: 10` by default."""
    allow_partial_joints_goal: bool = True
    """A goal may leave joints out."""
    allow_nonzero_velocity_at_trajectory_end: bool = False


@dataclass(frozen=True)
class _Limits:
    """Tolerances in force; infinite where there is none."""

    position: float
    velocity: float


@dataclass(frozen=True)
class _Track:
    """One joint's part in the active goal."""

    name: str
    sensor: JointSensor
    path: JointPath
    path_limits: _Limits
    goal_limits: _Limits


@dataclass
class _ActiveGoal:
    number: int
    first_tick: int
    duration: float
    goal_time: float | None
    """Seconds that it may overrun; None is for as long as it makes progress."""
    tracks: dict[int, _Track]
    least_error: float = math.inf
    last_progress: float = 0.0
    has_run: bool = False


class TrajectoryFollower:
    """The goals of one joint group. Endpoints are known by their index in `ports`.

    It commands a joint from the start of a goal until `release`. After the goal it holds the joint still.
    """

    def __init__(
        self,
        settings: FollowerSettings,
        context: ControllerContext,
        ports: Sequence[EndpointPort],
        find: Callable[[str], int],
        last_commands: Mapping[int, float],
        on_start: Callable[[Collection[int]], None],
    ) -> None:
        """`find` gives the index of a name. `on_start` is told which endpoints a new goal takes over."""
        self._settings, self._context, self._ports = settings, context, ports
        self._find, self._last_commands, self._on_start = find, last_commands, on_start
        self._sensors = [joint_sensor(context, port, settings.encoder) for port in ports]
        with within("gains"):
            self._gains = {find(name): gains for name, gains in settings.gains.items()}
        with within("constraints.joints"):
            self._constraints = {find(name): each for name, each in settings.constraints.joints.items()}
        self._active: _ActiveGoal | None = None
        self.setpoints: dict[int, Setpoint] = {}
        """Of every endpoint that it commands."""
        self._report_start = context.event(TRAJECTORY_STARTED)
        self._report_result = context.event(TRAJECTORY_RESULT)
        measured = {
            port.joint or port.id: (sensor.encoder, sensor.indices)
            for port, sensor in zip(ports, self._sensors, strict=True)
            if sensor is not None
        }
        accept_goals(context, "trajectory_goal", self._parse, self._start, self._cancel, measured=measured)

    def commands(self, tick: int) -> Iterator[tuple[int, float]]:
        """Move on to this tick, judge the active goal, and yield each endpoint's command."""
        if self._active is not None:
            self._follow(self._active, (tick - self._active.first_tick) * self._context.timestep)
        for index, setpoint in self.setpoints.items():
            reading = self._sensor(index).read()
            yield index, command_for(self._ports[index], self._gains.get(index), setpoint, reading)

    def release(self, indices: Collection[int]) -> None:
        """Give up endpoints to a plain command. That ends a goal which moves any of them."""
        if self._active is not None and any(index in self._active.tracks for index in indices):
            self._hold_measured()
            self._finish("aborted", INVALID_GOAL, "the goal was preempted by a command")
        for index in indices:
            self.setpoints.pop(index, None)

    def _parse(self, value: Any) -> TrajectoryGoal:
        goal = TrajectoryGoal.parse(value)
        indices = [self._find(name) for name in goal.joints]
        for name in (*goal.path_tolerance, *goal.goal_tolerance):
            self._find(name)
        if len(set(indices)) < len(indices):
            raise InputError("a joint is named twice", key="joints")
        if len(indices) < len(self._ports) and not self._settings.allow_partial_joints_goal:
            raise InputError("the goal leaves joints out, and allow_partial_joints_goal is false", key="joints")
        for name, index in zip(goal.joints, indices, strict=True):
            if self._sensors[index] is None:
                raise InputError(f"no encoder measures {name}, so a goal cannot be judged; add one", key="joints")
            if problem := why_no_position_loop(self._ports[index], self._gains.get(index)):
                raise InputError(problem, key="joints")
        ends_moving = any(abs(velocity) > _AT_REST for velocity in goal.points[-1].velocities)
        if ends_moving and not self._settings.allow_nonzero_velocity_at_trajectory_end:
            raise InputError("the last point's velocities must be zero", key="points")
        takes_efforts = any(self._ports[index].mode == "effort" for index in indices)
        if not takes_efforts and any(point.efforts for point in goal.points):
            raise InputError("the points have efforts, but none of these endpoints takes an effort", key="points")
        return goal

    def _start(self, goal: TrajectoryGoal) -> None:
        if self._active is not None:
            for index in self._active.tracks:
                self.setpoints[index] = Setpoint(self.setpoints[index].position)
            self._finish("aborted", INVALID_GOAL, "the goal was preempted by a new one")
        path_tolerances = {self._find(name): each for name, each in goal.path_tolerance.items()}
        goal_tolerances = {self._find(name): each for name, each in goal.goal_tolerance.items()}
        tracks, origins = {}, {}
        for column, name in enumerate(goal.joints):
            index = self._find(name)
            port, sensor = self._ports[index], self._sensor(index)
            position, velocity = self._present_state(index)
            offset = whole_turns(goal, column, position) if self._context.joint_kind(port) == "continuous" else 0.0
            path = JointPath(goal, column, position, velocity, offset)
            limits = self._limits(index, path_tolerances.get(index), goal_tolerances.get(index))
            tracks[index] = _Track(port.joint or port.id, sensor, path, *limits)
            origins[tracks[index].name] = (position, velocity, offset)
            self.setpoints[index] = Setpoint(position)
        goal_time = _in_force(goal.goal_time_tolerance, self._settings.constraints.goal_time)
        has_goal_time = goal.goal_time_tolerance or self._settings.constraints.goal_time
        tick = self._context.tick
        self._active = _ActiveGoal(goal.goal, tick, goal.duration, goal_time if has_goal_time else None, tracks)
        self._on_start(tracks)
        self._report_start(goal=goal.goal, joints=list(origins), origins=list(origins.values()))

    def _cancel(self, number: int | None) -> None:
        if self._active is not None and number in (None, self._active.number):
            self._hold_measured()
            self._finish("canceled", SUCCESSFUL, "")

    def _follow(self, goal: _ActiveGoal, time: float) -> None:
        for index, track in goal.tracks.items():
            self.setpoints[index] = track.path.at(time)
        # A goal whose only point is at time 0 is checked against its path tolerance too.
        if time < goal.duration or not goal.has_run:
            goal.has_run = True
            error, problem = self._worst_error(goal, at_goal=False)
            if 1 < error < math.inf:
                self._hold_measured()
                self._finish("aborted", PATH_TOLERANCE_VIOLATED, problem)
                return
        if time >= goal.duration:
            self._judge_arrival(goal, time - goal.duration)

    def _judge_arrival(self, goal: _ActiveGoal, overrun: float) -> None:
        error, problem = self._worst_error(goal, at_goal=True)
        if error <= 1:
            for index in goal.tracks:
                self.setpoints[index] = self.setpoints[index]._replace(velocity=0.0)
            self._finish("succeeded", SUCCESSFUL, "")
            return
        distance, _ = self._worst_error(goal, at_goal=True, with_velocity=False)
        if distance < goal.least_error - _PROGRESS:
            goal.least_error, goal.last_progress = distance, overrun
        allowed = goal.last_progress + _STALL_SECONDS if goal.goal_time is None else goal.goal_time
        if overrun > allowed:
            self._hold_measured()
            self._finish("aborted", GOAL_TOLERANCE_VIOLATED, f"{overrun:.3g} s after the last point, {problem}")

    def _worst_error(self, goal: _ActiveGoal, *, at_goal: bool, with_velocity: bool = True) -> tuple[float, str]:
        """The largest error as a multiple of its tolerance, and in words. It is infinite if nothing is measured yet."""
        worst, problem = 0.0, ""
        for index, track in goal.tracks.items():
            reading, setpoint = track.sensor.read(), self.setpoints[index]
            if math.isnan(reading.position + reading.velocity):
                return math.inf, f"{track.sensor.encoder} has delivered nothing about {track.name}"
            limits = track.goal_limits if at_goal else track.path_limits
            errors = [("position", abs(setpoint.position - reading.position), limits.position)]
            if with_velocity:
                errors.append(("velocity", abs(setpoint.velocity - reading.velocity), limits.velocity))
            for quantity, error, limit in errors:
                if error / limit > worst:
                    worst = error / limit
                    problem = f"the {quantity} of {track.name} is off by {error:.4g}, and its tolerance is {limit:.4g}"
        return worst, problem

    def _limits(self, index: int, path: JointTolerance | None, goal: JointTolerance | None) -> tuple[_Limits, _Limits]:
        """A joint's path and goal limits, from a goal's tolerances over the controller's own."""
        shared = self._settings.constraints
        own = self._constraints.get(index, shared)
        on_path = own.trajectory if "trajectory" in own.model_fields_set else shared.trajectory
        usual = _GOAL_METRES if self._context.joint_kind(self._ports[index]) == "slide" else _GOAL_RADIANS
        at_goal = next(each for each in (own.goal, shared.goal, usual) if each is not None)
        path, goal = path or JointTolerance(), goal or JointTolerance()
        return (
            _Limits(_in_force(path.position, on_path), _in_force(path.velocity, 0)),
            _Limits(_in_force(goal.position, at_goal), _in_force(goal.velocity, shared.stopped_velocity_tolerance)),
        )

    def _present_state(self, index: int) -> tuple[float, float]:
        """A joint's measured position and velocity. Before its encoder's first value, its last command stands in."""
        reading = self._sensor(index).read()
        if math.isnan(reading.position + reading.velocity):
            port = self._ports[index]
            return (self._last_commands.get(index, port.initial) if port.mode == "position" else 0.0), 0.0
        return reading.position, reading.velocity

    def _sensor(self, index: int) -> JointSensor:
        sensor = self._sensors[index]
        assert sensor is not None
        return sensor

    def _hold_measured(self) -> None:
        assert self._active is not None
        for index in self._active.tracks:
            self.setpoints[index] = Setpoint(self._present_state(index)[0])

    def _finish(self, status: Status, error_code: int, message: str) -> None:
        assert self._active is not None
        self._report_result(goal=self._active.number, status=status, error_code=error_code, message=message)
        self._active = None


def _in_force(given: float, default: float) -> float:
    """A goal's tolerance over the controller's default, as a limit."""
    if given == NO_LIMIT:
        return math.inf
    return given or default or math.inf
