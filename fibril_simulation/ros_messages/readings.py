"""What a real robot's messages say, under this package's names. Calibration and `conform` read bags with these."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.registry import device_traits, type_names
from fibril_simulation.ros_messages.channels import Channel
from fibril_simulation.ros_messages.registry import built_in_types, declared_types


def facts_of(channel: Channel, message: Any) -> dict[str, Any]:
    """The counterpart of `channel.facts`, from a message of the channel's type."""
    facts = {"frame_id": message.header.frame_id} if hasattr(message, "header") else {}
    return facts | channel.message_type.facts(message)


def readings_of(channel: Channel, message: Any) -> dict[str, float]:
    """The numbers in a message of the channel's type, by field and element, such as `position[elbow]`."""
    return channel.message_type.readings(message)


def device_type_for(message_type: str) -> str | None:
    """The `type` of Device that stands in for a sensor with this message, or None if sensors do not send it."""
    wanted = built_in_types().get(message_type)
    if wanted is None or not wanted.from_hardware:
        return None
    for name in type_names("devices", extensions=False):
        if declared_types(device_traits(name))[0] is wanted:
            return name
    return None
