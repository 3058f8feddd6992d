"""A camera's messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.layout import Field, Source
from fibril_simulation.ros_messages.measurements import MessageEncoder
from fibril_simulation.ros_messages.template import Template


def camera_forms(source: Source, frame: str) -> Iterator[tuple[str, MessageEncoder]]:
    """Each with the end of its ID and topic, as image_transport lays them out."""
    for field in source.fields:
        folder = "depth/" if field.name == "depth" else ""
        yield f"{folder}image_raw", _image(source, field, frame)
        yield f"{folder}camera_info", _camera_info(source, frame)


def _image(source: Source, field: Field, frame: str) -> MessageEncoder:
    (height, width), (encoding, depth) = field.shape[:2], ("32FC1", 4) if field.name == "depth" else ("rgb8", 3)
    template = Template().header(frame).constant("u4", (height, width)).string(encoding).constant("u1", False)
    template.constant("u4", width * depth).sequence("u1", height * width * depth)

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        return template.render(stamp, data[source.spans[field.name]].view(np.uint8))

    return MessageEncoder("sensor_msgs/msg/Image", encode, {"width": width, "height": height})


def _camera_info(source: Source, frame: str) -> MessageEncoder:
    width, height, fx, fy, cx, cy = (source.properties[key] for key in ("width", "height", "fx", "fy", "cx", "cy"))
    matrix = np.array(((fx, 0, cx), (0, fy, cy), (0, 0, 1)))
    template = Template().header(frame).constant("u4", (height, width)).string("plumb_bob")
    template.constant("u4", 5).constant("f8", np.zeros(5)).constant("f8", matrix).constant("f8", np.eye(3))
    template.constant("f8", matrix @ np.eye(3, 4)).constant("u4", np.zeros(6)).constant("u1", False)
    return MessageEncoder(
        "sensor_msgs/msg/CameraInfo", lambda stamp, _: template.render(stamp), {"width": width, "height": height}
    )
