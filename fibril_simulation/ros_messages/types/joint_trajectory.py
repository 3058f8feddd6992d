"""`trajectory_msgs/JointTrajectory`: a joint group's command."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType


class JointTrajectory(MessageType):
    name = "trajectory_msgs/msg/JointTrajectory"

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return trajectory_value(message)


def trajectory_value(trajectory: Any) -> dict[str, Any]:
    points = [
        {
            "time": seconds_of(point.time_from_start),
            "positions": point.positions.tolist(),
            "velocities": point.velocities.tolist(),
            "efforts": point.effort.tolist(),
        }
        for point in trajectory.points
    ]
    return {"joints": list(trajectory.joint_names), "points": points}


def seconds_of(duration: Any) -> float:
    return float(duration.sec + duration.nanosec / 1e9)
