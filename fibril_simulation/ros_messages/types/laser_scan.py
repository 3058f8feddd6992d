"""`sensor_msgs/LaserScan`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, float32_fact
from fibril_simulation.ros_messages.template import Template

_GEOMETRY = ("angle_min", "angle_max", "range_min", "range_max")


class LaserScan(MessageType):
    name = "sensor_msgs/msg/LaserScan"
    required_fields = ("ranges",)
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        properties, span = source.properties, source.spans["ranges"]
        beams = span.stop - span.start
        first = np.float32(properties["angle_min"])
        increment = np.float32((properties["angle_max"] - properties["angle_min"]) / max(beams - 1, 1))
        # Readers count the beams from these three angles, so they must agree in float32.
        last = first + np.float32(beams - 1) * increment
        template = Template().header(publication.frame).constant("f4", (first, last, increment))
        template.constant("f4", (0, 1 / source.rate, properties["range_min"], properties["range_max"]))
        template.sequence("f4", beams).sequence("f4", 0)
        facts = {key: properties[key] for key in _GEOMETRY} | {"beams": beams}
        return MessageEncoder(lambda stamp, data: template.render(stamp, data[span]), facts)

    def facts(self, message: Any) -> dict[str, Any]:
        return {key: float32_fact(getattr(message, key)) for key in _GEOMETRY} | {"beams": len(message.ranges)}
