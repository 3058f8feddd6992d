"""`std_msgs/Float32`: a number, as a command."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType


class Float32(MessageType):
    name = "std_msgs/msg/Float32"
    has_header = False

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return message.data
