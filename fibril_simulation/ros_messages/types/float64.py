"""`std_msgs/Float64`: a value or a command that is one number."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.layout import Source
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template


class Float64(MessageType):
    name = "std_msgs/msg/Float64"
    has_header = False

    def fits(self, source: Source) -> bool:
        return sum(field.size for field in source.fields) == 1

    def encoder(self, publication: Publication) -> MessageEncoder:
        return MessageEncoder(Template().slot("f8", 1).render)

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        return message.data

    def readings(self, message: Any) -> dict[str, float]:
        return {"value": message.data}
