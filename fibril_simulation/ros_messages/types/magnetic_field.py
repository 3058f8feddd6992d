"""`sensor_msgs/MagneticField`."""

from __future__ import annotations

from typing import Any

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, vector_readings
from fibril_simulation.ros_messages.template import Template

# Tesla squared: a deviation of 10 nT, where the Earth's field is some 50,000 nT.
_EXACT_VARIANCE = 1e-16


class MagneticField(MessageType):
    name = "sensor_msgs/msg/MagneticField"
    required_fields = ("magnetic_field",)
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        covariance = publication.covariance("magnetic_field", _EXACT_VARIANCE)
        template = Template().header(publication.frame).slot("f8", 3).constant("f8", covariance)
        span = publication.source.spans["magnetic_field"]
        return MessageEncoder(lambda stamp, data: template.render(stamp, data[span]))

    def readings(self, message: Any) -> dict[str, float]:
        return vector_readings(message, self.required_fields)
