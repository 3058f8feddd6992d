"""`std_msgs/Float64MultiArray`: all the numbers of a value in order, or a list as a command."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.components.api.impedance import Impedance
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template


class Float64MultiArray(MessageType):
    name = "std_msgs/msg/Float64MultiArray"
    has_header = False

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        dimensions = data_offset = 0
        template = Template().constant("u4", (dimensions, data_offset))
        template.sequence("f8", sum(field.size for field in source.fields))

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            return template.render(stamp, np.concatenate([each.reshape(-1) for each in source.unpack(data).values()]))

        return MessageEncoder(encode)

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        """NaN stands for no command. A group takes one number for each joint, or five for each in impedance mode."""
        numbers = [None if math.isnan(each) else each for each in message.data.tolist()]
        if port.properties.get("impedance_joints") and len(numbers) != len(port.properties["joints"]):
            return _by_joint(numbers, port)
        return numbers

    def readings(self, message: Any) -> dict[str, float]:
        return {f"value[{index}]": value for index, value in enumerate(message.data.tolist())}


def _by_joint(numbers: list[float | None], port: InputPort) -> list[Any]:
    """Split an array into the commands of a group's joints, which come one after the other."""
    joints, impedance_joints = port.properties["joints"], port.properties["impedance_joints"]
    sizes = [len(Impedance._fields) if joint in impedance_joints else 1 for joint in joints]
    if len(numbers) != sum(sizes):
        raise InputError(
            f"has {len(numbers)} numbers; give {len(joints)}, one for each of {', '.join(joints)}, "
            f"or {sum(sizes)}, with {', '.join(Impedance._fields)} for each joint in impedance mode"
        )
    commands: list[Any] = []
    start = 0
    for size in sizes:
        own = numbers[start : start + size]
        is_one_value = size == 1 or all(each is None for each in own)
        commands.append(own[0] if is_one_value else own)
        start += size
    return commands
