"""`sensor_msgs/Imu`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, vector_readings
from fibril_simulation.ros_messages.poses import XYZW
from fibril_simulation.ros_messages.template import Template

_FIELDS = ("orientation", "angular_velocity", "linear_acceleration")
_NOT_PROVIDED = np.diag((-1.0, 0, 0))
# A drift has no fixed variance. This is the time over which the published one is taken.
_DRIFT_SECONDS = 60


class Imu(MessageType):
    name = "sensor_msgs/msg/Imu"
    required_fields = _FIELDS
    from_hardware = True

    def keys(self, source: Source) -> tuple[str, ...]:
        return ("fields",)

    def encoder(self, publication: Publication) -> MessageEncoder:
        source, chosen = publication.source, publication.chosen_fields()
        template = Template().header(publication.frame)
        picks = []
        for field in _FIELDS:
            indices = np.arange(source.size)[source.spans[field]]
            if field not in chosen:
                template.constant("f8", (0, 0, 0, 1)[: len(indices)]).constant("f8", _NOT_PROVIDED)
                continue
            covariance = publication.covariance(field)
            if field == "orientation":
                indices = indices[XYZW]
                covariance[2, 2] += source.properties.get("yaw_drift", 0) ** 2 * _DRIFT_SECONDS
            template.slot("f8", len(indices)).constant("f8", covariance)
            picks.append(indices)

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            return template.render(stamp, *[data[indices] for indices in picks])

        return MessageEncoder(encode)

    def readings(self, message: Any) -> dict[str, float]:
        return vector_readings(message, ("angular_velocity", "linear_acceleration"))
