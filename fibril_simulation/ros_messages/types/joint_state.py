"""`sensor_msgs/JointState`: an encoder's value, and a joint group's command."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Source
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

FIELDS = ("position", "velocity", "effort")


class JointState(MessageType):
    name = "sensor_msgs/msg/JointState"
    required_fields = FIELDS
    from_hardware = True

    def keys(self, source: Source) -> tuple[str, ...]:
        return ("fields",)

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        names = source.fields[0].labels
        chosen = [name for name in FIELDS if name in publication.chosen_fields()]
        template = Template().header(publication.frame).constant("u4", len(names))
        for name in names:
            template.string(name)
        for field in FIELDS:
            template.sequence("f8", len(names) if field in chosen else 0)
        spans = [source.spans[field] for field in chosen]

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            return template.render(stamp, *[data[span] for span in spans])

        return MessageEncoder(encode, {"name": names, "fields": chosen})

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        """An array is either as long as `name`, with NaN for no command, or packed: only the joints in its mode."""
        names, modes = list(message.name) or port.properties["joints"], port.properties["modes"]
        if not any(name in modes for name in names):
            raise InputError(f"none of the joints is one of {', '.join(port.properties['joints'])}")
        command: dict[str, float] = {}
        for field in FIELDS:
            values = getattr(message, field).tolist()
            own = [name for name in names if name in modes and _field_of(modes[name]) == field]
            if not values or not own:
                continue
            # A joint that we do not drive, such as a mimic, may have a place in the array too.
            orders = (names, own, [name for name in names if name in own or name not in modes])
            if not (order := next((each for each in orders if len(each) == len(values)), None)):
                raise InputError(
                    f"{field} has {len(values)} numbers; give {len(names)}, or one each for {', '.join(own)}"
                )
            given = dict(zip(order, values, strict=True))
            command |= {name: given[name] for name in own if not math.isnan(given[name])}
        return command

    def facts(self, message: Any) -> dict[str, Any]:
        return {"name": list(message.name), "fields": [field for field in FIELDS if len(getattr(message, field))]}

    def readings(self, message: Any) -> dict[str, float]:
        readings = {}
        for field in FIELDS:
            for name, value in zip(message.name, getattr(message, field).tolist(), strict=False):
                readings[f"{field}[{name}]"] = value
        return readings


def _field_of(mode: str) -> str:
    """The array that carries the command of an endpoint in this mode."""
    return mode if mode in FIELDS else "effort"
