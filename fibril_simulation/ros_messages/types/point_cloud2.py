"""`sensor_msgs/PointCloud2`: the returns of a 3D lidar, or the pixels of a depth image."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.devices.support.rays import scan_directions
from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])
# The names and types are those of Velodyne's driver, which lidar odometry packages read.
_LIDAR_POINT = np.dtype([*_POINT.descr, ("intensity", "<f4"), ("ring", "<u2"), ("time", "<f4")], align=True)
_DATATYPES = {"<u2": 4, "<f4": 7}
# Surfaces have no reflectivity here, so every return is equally strong.
_INTENSITY = 100


class PointCloud2(MessageType):
    """An organised cloud, with a row for each channel or row of pixels. A point with no return is NaN."""

    name = "sensor_msgs/msg/PointCloud2"
    required_fields = ("ranges",)
    from_hardware = True

    def encoder(self, publication: Publication) -> MessageEncoder:
        if "ranges" in publication.source.spans:
            return _lidar_encoder(publication)
        return _depth_encoder(publication)


def _lidar_encoder(publication: Publication) -> MessageEncoder:
    source = publication.source
    rays = scan_directions(source).astype(np.float32)
    beams = source.fields[0].shape[-1]
    template = _template(publication.frame, len(rays) // beams, beams, _LIDAR_POINT)
    # `time` stays 0, since all the rays of a scan are cast at the instant of its stamp.
    points = np.zeros(len(rays), _LIDAR_POINT)
    points["ring"] = np.arange(len(rays)) // beams

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        ranges = data[source.spans["ranges"]]
        _place(points, rays, ranges)
        points["intensity"] = np.where(np.isfinite(ranges), _INTENSITY, 0)
        return template.render(stamp, points.view(np.uint8))

    return MessageEncoder(encode)


def _depth_encoder(publication: Publication) -> MessageEncoder:
    source = publication.source
    width, height, fx, fy, cx, cy = (source.properties[key] for key in ("width", "height", "fx", "fy", "cx", "cy"))
    right, down = np.meshgrid((np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy)
    rays = np.stack((right, down, np.ones_like(right)), axis=-1).reshape(-1, 3).astype(np.float32)
    template = _template(publication.frame, height, width, _POINT)
    points = np.zeros(len(rays), _POINT)

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        _place(points, rays, source.unpack(data)["depth"].reshape(-1))
        return template.render(stamp, points.view(np.uint8))

    return MessageEncoder(encode)


def _place(points: NDArray[Any], rays: NDArray[Any], distances: NDArray[Any]) -> None:
    """Put each point at its distance along its ray."""
    distances = np.where(np.isfinite(distances), distances, np.nan).astype(np.float32)
    for column, axis in enumerate("xyz"):
        points[axis] = rays[:, column] * distances


def _template(frame: str, height: int, width: int, point: np.dtype[Any]) -> Template:
    fields: Mapping[str, tuple[Any, ...]] = point.fields or {}
    template = Template().header(frame).constant("u4", (height, width, len(fields)))
    for name, (dtype, offset, *_) in fields.items():
        template.string(name).constant("u4", offset).constant("u1", _DATATYPES[dtype.str]).constant("u4", 1)
    is_bigendian = is_dense = False
    template.constant("u1", is_bigendian).constant("u4", (point.itemsize, point.itemsize * width))
    return template.sequence("u1", point.itemsize * width * height).constant("u1", is_dense)
