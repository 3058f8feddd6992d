"""`std_msgs/Float64MultiArray`: all the numbers of a value in order, or a list as a command."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import InputPort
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
        """NaN stands for no command."""
        return [None if math.isnan(each) else each for each in message.data.tolist()]

    def readings(self, message: Any) -> dict[str, float]:
        return {f"value[{index}]": value for index, value in enumerate(message.data.tolist())}
