"""`sensor_msgs/Image`: a camera's colour or depth."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

_MAX_MILLIMETRES = 2**16 - 1
_LUMINANCE = np.array((0.299, 0.587, 0.114), np.float32)


def _millimetres(metres: NDArray[Any]) -> NDArray[Any]:
    """As in REP 118, 0 stands for a pixel with no depth. So it does for one that 16 bits cannot hold."""
    millimetres = np.rint(metres * 1000)
    return np.where((millimetres > 0) & (millimetres <= _MAX_MILLIMETRES), millimetres, 0).astype("<u2")


# For each field of a camera, its encodings: the bytes of a pixel, and the conversion. The first is the default.
_ENCODINGS: Mapping[str, Mapping[str, tuple[int, Any]]] = {
    "color": {
        "rgb8": (3, lambda color: color),
        "bgr8": (3, lambda color: color[..., ::-1]),
        "mono8": (1, lambda color: np.rint(color @ _LUMINANCE).astype(np.uint8)),
    },
    "depth": {"32FC1": (4, lambda depth: depth), "16UC1": (2, _millimetres)},
}


class Image(MessageType):
    """Publishes the one field that the publication's `fields` names."""

    name = "sensor_msgs/msg/Image"
    from_hardware = True

    def keys(self, source: Source) -> tuple[str, ...]:
        return ("encoding",)

    def encoder(self, publication: Publication) -> MessageEncoder:
        source = publication.source
        field = next(each for each in source.fields if each.name in publication.chosen_fields())
        encodings = _ENCODINGS[field.name]
        encoding = publication.settings.encoding or next(iter(encodings))
        if encoding not in encodings:
            raise InputError(no_such(f"{field.name} encoding", encoding, encodings), key="encoding")
        pixel_bytes, convert = encodings[encoding]
        height, width = field.shape[:2]
        is_bigendian = False
        template = Template().header(publication.frame).constant("u4", (height, width)).string(encoding)
        template.constant("u1", is_bigendian).constant("u4", width * pixel_bytes)
        template.sequence("u1", height * width * pixel_bytes)

        def encode(stamp: int, data: NDArray[Any]) -> bytes:
            pixels = np.ascontiguousarray(convert(source.view(data, field)))
            return template.render(stamp, pixels.view(np.uint8))

        return MessageEncoder(encode, {"width": width, "height": height, "encoding": encoding})

    def facts(self, message: Any) -> dict[str, Any]:
        return {"width": message.width, "height": message.height, "encoding": message.encoding}
