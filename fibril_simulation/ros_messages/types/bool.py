"""`std_msgs/Bool`: a switch, as a Device's first number or as a command."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template


class Bool(MessageType):
    name = "std_msgs/msg/Bool"
    has_header = False

    def encoder(self, publication: Publication) -> MessageEncoder:
        template = Template().slot("u1", 1)
        return MessageEncoder(lambda stamp, data: template.render(stamp, data[:1] > 0))

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return message.data
