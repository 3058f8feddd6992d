"""`sensor_msgs/Range`."""

from __future__ import annotations

from typing import Any

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication, float32_fact
from fibril_simulation.ros_messages.template import Template

_ULTRASOUND, _INFRARED = 0, 1
# By the name of the Device's property.
_MEMBERS = {"field_of_view": "field_of_view", "range_min": "min_range", "range_max": "max_range"}


class Range(MessageType):
    """A cone is published as ultrasound, and a single ray as infrared."""

    name = "sensor_msgs/msg/Range"
    required_fields = ("range",)
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        facts = {key: source.properties[key] for key in _MEMBERS}
        template = Template().header(publication.frame)
        template.constant("u1", _ULTRASOUND if facts["field_of_view"] else _INFRARED)
        template.constant("f4", list(facts.values())).slot("f4", 1).constant("f4", publication.variance("range"))
        span = source.spans["range"]
        return MessageEncoder(lambda stamp, data: template.render(stamp, data[span]), facts)

    def facts(self, message: Any) -> dict[str, Any]:
        return {key: float32_fact(getattr(message, member)) for key, member in _MEMBERS.items()}

    def readings(self, message: Any) -> dict[str, float]:
        return {"range": message.range}
