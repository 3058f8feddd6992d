"""`geometry_msgs/PoseStamped`."""

from __future__ import annotations

from typing import Any

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, vector_readings
from fibril_simulation.ros_messages.poses import measured_pose
from fibril_simulation.ros_messages.template import Template


class PoseStamped(MessageType):
    name = "geometry_msgs/msg/PoseStamped"
    required_fields = ("position", "orientation")

    def encoder(self, publication: Publication) -> MessageEncoder:
        template = Template().header(publication.frame).slot("f8", 7)
        return MessageEncoder(lambda stamp, data: template.render(stamp, measured_pose(publication.source, data)))

    def readings(self, message: Any) -> dict[str, float]:
        return vector_readings(message.pose, ("position",))
