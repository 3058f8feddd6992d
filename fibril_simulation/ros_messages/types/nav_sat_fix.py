"""`sensor_msgs/NavSatFix`. A sample with a NaN has the status "no fix"."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

_NO_FIX, _FIX = np.array([-1]), np.array([0])
_SERVICE_GPS = 1
_COVARIANCE_DIAGONAL_KNOWN = 2


class NavSatFix(MessageType):
    name = "sensor_msgs/msg/NavSatFix"
    required_fields = ("latitude", "longitude", "altitude")
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        east_north_up = [publication.variance(field) for field in ("longitude", "latitude", "altitude")]
        template = Template().header(publication.frame).slot("i1", 1).constant("u2", _SERVICE_GPS).slot("f8", 3)
        template.constant("f8", np.diag(east_north_up)).constant("u1", _COVARIANCE_DIAGONAL_KNOWN)
        indices = [publication.source.spans[field].start for field in self.required_fields]

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            fix = data[indices]
            return template.render(stamp, _NO_FIX if np.isnan(fix).any() else _FIX, fix)

        return MessageEncoder(encode)

    def readings(self, message: Any) -> dict[str, float]:
        return {field: getattr(message, field) for field in self.required_fields}
