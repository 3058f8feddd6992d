"""`geometry_msgs/WrenchStamped`."""

from __future__ import annotations

from typing import Any

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, vector_readings
from fibril_simulation.ros_messages.template import Template


class WrenchStamped(MessageType):
    name = "geometry_msgs/msg/WrenchStamped"
    required_fields = ("force", "torque")
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        template = Template().header(publication.frame).slot("f8", 3).slot("f8", 3)
        force, torque = (publication.source.spans[name] for name in self.required_fields)
        return MessageEncoder(lambda stamp, data: template.render(stamp, data[force], data[torque]))

    def readings(self, message: Any) -> dict[str, float]:
        return vector_readings(message.wrench, self.required_fields)
