"""`std_msgs/String`: text, as a command."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType


class String(MessageType):
    name = "std_msgs/msg/String"
    has_header = False

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return message.data
