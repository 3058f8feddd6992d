"""`geometry_msgs/Twist`: a base's command."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType


class Twist(MessageType):
    name = "geometry_msgs/msg/Twist"
    has_header = False

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return twist_value(message)


def twist_value(twist: Any) -> dict[str, float]:
    return {"vx": twist.linear.x, "vy": twist.linear.y, "wz": twist.angular.z}
