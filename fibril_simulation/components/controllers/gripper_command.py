"""`type: gripper_command`: one joint that is sent to a position, and reports whether it got there or stalled."""

from __future__ import annotations

import math

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.episode_state import parse_number
from fibril_simulation.components.controllers.support.goals import Gains, Goal, Status, accept_goals
from fibril_simulation.components.controllers.support.joint_readings import joint_sensor
from fibril_simulation.components.controllers.support.position_loop import command_for, why_no_position_loop
from fibril_simulation.components.controllers.support.trajectory_goal import Setpoint
from fibril_simulation.errors import InputError
from fibril_simulation.frame import GRIPPER_RESULT
from fibril_simulation.manifest.settings import NonNegative, Number, Positive


class GripperCommand(Controller):
    """A gripper, as ros2_controllers' `GripperActionController` drives one. It keeps pressing after a stall.

    `ID/goal` takes `{position, max_effort}`, and gets a result. `ID/command` takes a bare position, and gets none.
    """

    actuator: str | None = None
    """By default, the one endpoint that no earlier controller drives."""
    encoder: str | None = None
    """The Device by which goals are judged. By default, the first encoder that measures the joint."""
    goal_tolerance: Positive = 0.01
    """How near to its goal the joint must come, in radians or metres."""
    stall_velocity_threshold: NonNegative = 0.001
    stall_timeout: NonNegative = 1
    """It has stalled when it has been slower than the threshold for this many seconds."""
    allow_stalling: bool = False
    """A stall counts as success, as when the gripper has closed on an object."""
    gains: Gains | None = None
    """An effort endpoint needs them; a velocity endpoint has `p: 10` by default."""
    max_effort: NonNegative = 0
    """Limits an effort endpoint's command, where a goal gives no limit. 0 is none."""

    def build(self, context: ControllerContext) -> ControllerKernel:
        return _Kernel(self, context)


class GripperGoal(Goal):
    """A goal, as in `control_msgs/GripperCommand`."""

    position: Number
    """Of the joint, in radians or metres."""
    max_effort: Number = 0
    """Limits an effort endpoint's command. Unless it is positive, the controller's own limit holds."""


class _Kernel(ControllerKernel):
    def __init__(self, settings: GripperCommand, context: ControllerContext) -> None:
        self._settings, self._context = settings, context
        names = [settings.actuator] if settings.actuator else context.actuators()
        if len(names) != 1:
            raise InputError(f"name the gripper's endpoint; free are: {', '.join(names) or 'none'}", key="actuator")
        (self._port,) = context.drive(names, "actuator")
        if problem := why_no_position_loop(self._port, settings.gains):
            raise InputError(problem, key="actuator")
        joint = self._port.joint or self._port.id
        sensor = joint_sensor(context, self._port, settings.encoder)
        if sensor is None:
            raise InputError(f"no encoder measures {joint}; add a Device with `type: encoder`", key="encoder")
        if settings.max_effort and self._port.mode != "effort":
            context.warn("has no effect unless the endpoint takes an effort; set the driver's max_effort", "max_effort")
        self._sensor = sensor
        self._target: float | None = None
        self._max_effort = math.inf
        self._active_goal: int | None = None
        self._last_moved = 0
        self._report_result = context.event(GRIPPER_RESULT)
        context.accept("command", "number", parse_number, self._move_to, mode="position", joint=self._port.joint)
        measured = {joint: (sensor.encoder, sensor.indices)}
        accept_goals(context, "gripper_goal", GripperGoal.parse, self._start, self._cancel, measured=measured)

    def run(self, tick: int) -> None:
        if self._target is None:
            return
        settings, reading = self._settings, self._sensor.read()
        command = command_for(self._port, settings.gains, Setpoint(self._target), reading)
        if self._port.mode == "effort":
            command = max(-self._max_effort, min(command, self._max_effort))
        self._port.send(command)
        if self._active_goal is None:
            return
        if abs(self._target - reading.position) < settings.goal_tolerance:
            self._finish("succeeded", reached_goal=True)
        elif abs(reading.velocity) > settings.stall_velocity_threshold:
            self._last_moved = tick
        elif tick - self._last_moved > self._context.ticks(settings.stall_timeout):
            self._finish("succeeded" if settings.allow_stalling else "aborted", "the gripper stalled", stalled=True)

    def _move_to(self, position: float) -> None:
        if self._active_goal is not None:
            self._finish("aborted", "the goal was preempted")
        self._target = position
        self._max_effort = self._settings.max_effort or math.inf

    def _start(self, goal: GripperGoal) -> None:
        self._move_to(goal.position)
        if goal.max_effort > 0:
            self._max_effort = goal.max_effort
        self._active_goal = goal.goal
        self._last_moved = self._context.tick

    def _cancel(self, number: int | None) -> None:
        if self._active_goal is None or number not in (None, self._active_goal):
            return
        self._finish("canceled")
        position = self._sensor.read().position
        if not math.isnan(position):
            self._move_to(position)

    def _finish(self, status: Status, message: str = "", *, stalled: bool = False, reached_goal: bool = False) -> None:
        position, _, effort = (None if math.isnan(each) else each for each in self._sensor.read())
        self._report_result(
            goal=self._active_goal,
            status=status,
            message=message,
            position=position,
            effort=effort,
            stalled=stalled,
            reached_goal=reached_goal,
        )
        self._active_goal = None
