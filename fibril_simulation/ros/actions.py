"""The actions of `control_msgs` that controllers serve: `follow_joint_trajectory` and `gripper_cmd`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fibril_simulation.components.controllers.support.trajectory_follower import INVALID_GOAL
from fibril_simulation.components.controllers.support.trajectory_goal import (
    NO_LIMIT,
    JointPath,
    Setpoint,
    TrajectoryGoal,
)
from fibril_simulation.errors import InputError
from fibril_simulation.frame import GRIPPER_RESULT, TRAJECTORY_RESULT, TRAJECTORY_STARTED
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.ros.goals import ControllerAction, GoalProgress
from fibril_simulation.ros.services import Services
from fibril_simulation.ros_messages.channels import Channel
from fibril_simulation.ros_messages.commands import FOLLOW_JOINT_TRAJECTORY, GRIPPER_COMMAND
from fibril_simulation.ros_messages.types.joint_trajectory import seconds_of, trajectory_value


class FollowJointTrajectory(ControllerAction):
    """A `joint_group`'s action `follow_joint_trajectory`."""

    result_event = TRAJECTORY_RESULT

    def value_of(self, goal: Any) -> dict[str, Any]:
        if goal.multi_dof_trajectory.points:
            raise InputError("a joint group has no joint with several degrees of freedom", key="multi_dof_trajectory")
        value = trajectory_value(goal.trajectory)
        for point, message in zip(value["points"], goal.trajectory.points, strict=True):
            point["accelerations"] = message.accelerations.tolist()
        return {**value, "start": self._seconds_until(goal.trajectory.header.stamp), **self._tolerances(goal)}

    def feedback_maker(self, progress: GoalProgress) -> Callable[[int], Any]:
        goal = TrajectoryGoal.parse(progress.value)
        started = progress.events[TRAJECTORY_STARTED].data
        origins = enumerate(zip(started["joints"], started["origins"], strict=True))
        paths = {joint: JointPath(goal, column, *origin) for column, (joint, origin) in origins}

        def feedback_at(tick: int) -> Any:
            assert progress.first_tick is not None
            time = (tick - progress.first_tick) * self.host.plan.timestep
            feedback = self.type.Feedback(joint_names=list(progress.readings))
            feedback.header.stamp.sec, feedback.header.stamp.nanosec = divmod(self.host.stamp(tick), 10**9)
            for joint, actual in progress.readings.items():
                # The goal asks nothing of a joint that it leaves out.
                desired = paths[joint].at(time) if joint in paths else Setpoint(actual.position, actual.velocity)
                _append(feedback.desired, desired.position, desired.velocity)
                _append(feedback.actual, actual.position, actual.velocity)
                _append(feedback.error, desired.position - actual.position, desired.velocity - actual.velocity)
                feedback.desired.accelerations.append(desired.acceleration)
            for point in (feedback.desired, feedback.actual):
                elapsed = point.time_from_start
                elapsed.sec, elapsed.nanosec = divmod(round((time - goal.start) * 1e9), 10**9)
            return feedback

        return feedback_at

    def result(self, data: Mapping[str, Any]) -> Any:
        return self.type.Result(error_code=data["error_code"], error_string=data["message"])

    def fail(self, result: Any, error: Exception) -> None:
        super().fail(result, error)
        result.error_code, result.error_string = INVALID_GOAL, str(error)

    def _seconds_until(self, stamp: Any) -> float:
        """Simulated seconds from now to a header's stamp. A stamp of zero means now."""
        nanoseconds: int = stamp.sec * 10**9 + stamp.nanosec
        if nanoseconds == 0:
            return 0.0
        seconds = (nanoseconds - self.host.now()) / 1e9
        return seconds if self.host.simulated_stamps else seconds * (self.host.real_time_factor or 1)

    def _tolerances(self, goal: Any) -> dict[str, Any]:
        """As in ros2_controllers, one bad tolerance makes the controller's own hold for the whole goal."""
        goal_time = seconds_of(goal.goal_time_tolerance)
        entries = [*goal.path_tolerance, *goal.goal_tolerance]
        numbers = [goal_time, *(number for each in entries for number in (each.position, each.velocity))]
        known = self.host.plan.port(self.port.id.removesuffix("goal") + "command").properties["modes"]
        problems = [f"the group has no joint {each.name!r}" for each in entries if each.name not in known]
        problems += [f"{each} is no tolerance" for each in numbers if not (each >= 0 or each == NO_LIMIT)]
        if problems:
            self.log.warning(f"the tolerances of a goal of {self.name} are not used, since {problems[0]}")
            return {}
        return {
            "path_tolerance": _by_joint(goal.path_tolerance),
            "goal_tolerance": _by_joint(goal.goal_tolerance),
            "goal_time_tolerance": goal_time,
        }


class GripperCommand(ControllerAction):
    """A `gripper_command`'s action `gripper_cmd`."""

    result_event = GRIPPER_RESULT

    def value_of(self, goal: Any) -> dict[str, Any]:
        return {"position": goal.command.position, "max_effort": goal.command.max_effort}

    def feedback_maker(self, progress: GoalProgress) -> Callable[[int], Any]:
        def feedback_at(_tick: int) -> Any:
            (reading,) = progress.readings.values()
            return self.type.Feedback(position=reading.position, effort=reading.effort)

        return feedback_at

    def result(self, data: Mapping[str, Any]) -> Any:
        position, effort = (math.nan if data[key] is None else data[key] for key in ("position", "effort"))
        flags = {key: data[key] for key in ("stalled", "reached_goal")}
        return self.type.Result(position=position, effort=effort, **flags)


_SERVERS: Mapping[str, type[ControllerAction]] = {
    FOLLOW_JOINT_TRAJECTORY: FollowJointTrajectory,
    GRIPPER_COMMAND: GripperCommand,
}


def offer_actions(services: Services, host: SimulationHost, channels: Sequence[Channel]) -> None:
    for channel in channels:
        _SERVERS[channel.type](services, host, channel)


def _append(point: Any, position: float, velocity: float) -> None:
    point.positions.append(position)
    point.velocities.append(velocity)


def _by_joint(tolerances: Sequence[Any]) -> dict[str, dict[str, float]]:
    def limit(number: float) -> float:
        return NO_LIMIT if math.isinf(number) else number

    return {each.name: {"position": limit(each.position), "velocity": limit(each.velocity)} for each in tolerances}
