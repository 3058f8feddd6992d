"""`sensor_msgs/CameraInfo`: a pinhole with no distortion."""

from __future__ import annotations

from typing import Any

import numpy as np

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template


class CameraInfo(MessageType):
    name = "sensor_msgs/msg/CameraInfo"

    def encoder(self, publication: Publication) -> MessageEncoder:
        properties = publication.source.properties
        width, height, fx, fy, cx, cy = (properties[key] for key in ("width", "height", "fx", "fy", "cx", "cy"))
        intrinsics = np.array(((fx, 0, cx), (0, fy, cy), (0, 0, 1)))
        distortion, rectification, projection = np.zeros(5), np.eye(3), intrinsics @ np.eye(3, 4)
        template = Template().header(publication.frame).constant("u4", (height, width))
        template.string("plumb_bob").constant("u4", len(distortion)).constant("f8", distortion)
        template.constant("f8", intrinsics).constant("f8", rectification).constant("f8", projection)
        # No binning, and no region of interest.
        template.constant("u4", np.zeros(6)).constant("u1", False)
        return MessageEncoder(lambda stamp, _data: template.render(stamp), {"width": width, "height": height})

    def facts(self, message: Any) -> dict[str, Any]:
        return {"width": message.width, "height": message.height}
