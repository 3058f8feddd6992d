"""`geometry_msgs/TwistStamped`: a base's command. Only lockstep reads its stamp."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType
from fibril_simulation.ros_messages.types.twist import twist_value


class TwistStamped(MessageType):
    name = "geometry_msgs/msg/TwistStamped"

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return twist_value(message.twist)
