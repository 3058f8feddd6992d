"""`nav_msgs/Odometry`: a base's odometry in the plane, or a Device's pose and velocity in space."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, vector_readings
from fibril_simulation.ros_messages.poses import measured_pose, planar_pose
from fibril_simulation.ros_messages.template import Template


class Odometry(MessageType):
    name = "nav_msgs/msg/Odometry"
    required_fields = ("position", "orientation", "linear_velocity", "angular_velocity")

    def fits(self, source: Source) -> bool:
        return _is_planar(source) or super().fits(source)

    def keys(self, source: Source) -> tuple[str, ...]:
        return ("pose_variance", "twist_variance") if _is_planar(source) else ()

    def encoder(self, publication: Publication) -> MessageEncoder:
        source, settings = publication.source, publication.settings
        if _is_planar(source):
            variances = [settings.pose_variance] * 2 + [settings.twist_variance] * 2
        else:
            variances = [publication.variance(name) for name in self.required_fields]
        template = Template().header(publication.frame).string(publication.child_frame)
        template.slot("f8", 7).constant("f8", np.diag(np.repeat(variances[:2], 3)))
        template.slot("f8", 6).constant("f8", np.diag(np.repeat(variances[2:], 3)))

        def encode_planar(stamp: int, data: NDArray[Any]) -> bytes:
            x, y, yaw, vx, vy, wz = data.tolist()
            return template.render(stamp, planar_pose(x, y, yaw), np.array((vx, vy, 0, 0, 0, wz)))

        def encode_spatial(stamp: int, data: NDArray[Any]) -> bytes:
            twist = np.concatenate((data[source.spans["linear_velocity"]], data[source.spans["angular_velocity"]]))
            return template.render(stamp, measured_pose(source, data), twist)

        encode = encode_planar if _is_planar(source) else encode_spatial
        return MessageEncoder(encode, {"child_frame_id": publication.child_frame})

    def facts(self, message: Any) -> dict[str, Any]:
        return {"child_frame_id": message.child_frame_id}

    def readings(self, message: Any) -> dict[str, float]:
        twist = message.twist.twist
        planar = {"twist[vx]": twist.linear.x, "twist[vy]": twist.linear.y, "twist[wz]": twist.angular.z}
        return planar | vector_readings(message.pose.pose, ("position",))


def _is_planar(source: Source) -> bool:
    return list(source.spans) == ["pose", "twist"]
