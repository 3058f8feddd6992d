"""The message of each kind of Device and controller output."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.devices.support.rays import scan_directions
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.channels import Entry
from fibril_simulation.ros_messages.template import Template

Encode = Callable[[int, NDArray[Any]], bytes]
"""From a stamp in nanoseconds, and a Sample's data."""


class MessageEncoder(NamedTuple):
    type: str
    encode: Encode
    facts: dict[str, Any]


XYZW = np.array((1, 2, 3, 0))
_FLOAT32 = 7


def form_of(source: Source, entry: Entry, frame: str, child: str) -> MessageEncoder:
    """`child` is the moving frame of a pose."""
    if source.type in ("odometry", "pose"):
        form = (_odometry if source.type == "odometry" else _pose)(source, entry, frame, child)
    else:
        entry.allow("frame_id", *["fields"] * (source.type in ("encoder", "imu")))
        form = _FORMS.get(source.type, _numbers)(source, entry, frame)
    entry.choose([form.type])
    return form


def _covariance(*diagonal: float) -> NDArray[np.float64]:
    return np.diag(np.array(diagonal, float))


def _joint_state(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    names, chosen = source.fields[0].labels, entry.fields(source.spans)
    template = Template().header(frame).constant("u4", len(names))
    for name in names:
        template.string(name)
    for field in source.spans:
        template.sequence("f8", len(names) * (field in chosen))
    spans = [span for field, span in source.spans.items() if field in chosen]
    facts = {"name": names, "fields": [field for field in source.spans if field in chosen]}
    return MessageEncoder(
        "sensor_msgs/msg/JointState", lambda at, data: template.render(at, *[data[s] for s in spans]), facts
    )


def _imu(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    template, picks, chosen = Template().header(frame), [], entry.fields(source.spans)
    for field in source.fields:
        if field.name in chosen:
            picks.append(XYZW if field.name == "orientation" else source.spans[field.name])
            template.slot("f8", field.size).constant("f8", np.eye(3) * source.properties["variances"][field.name])
        else:
            template.constant("f8", (0, 0, 0, 1)[: field.size]).constant("f8", _covariance(-1, 0, 0))
    return MessageEncoder("sensor_msgs/msg/Imu", lambda at, data: template.render(at, *[data[p] for p in picks]), {})


def _laser_scan(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    about, beams = source.properties, source.size
    first = np.float32(about["angle_min"])
    step = np.float32((about["angle_max"] - about["angle_min"]) / max(beams - 1, 1))
    # Readers count the beams from these three, so they must agree in float32.
    last = first + np.float32(beams - 1) * step
    limits = about["range_min"], about["range_max"]
    template = Template().header(frame).constant("f4", np.array((first, last, step, 0, 1 / source.rate, *limits)))
    facts = {key: about[key] for key in ("angle_min", "angle_max", "range_min", "range_max")} | {"beams": beams}
    return MessageEncoder("sensor_msgs/msg/LaserScan", template.sequence("f4", beams).sequence("f4", 0).render, facts)


def _point_cloud(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    """Organised, with a row for each channel, and NaN where there is no return."""
    channels, beams = source.fields[0].shape
    rays = scan_directions(source).astype(np.float32)
    template = Template().header(frame).constant("u4", (channels, beams, 3))
    for index, name in enumerate("xyz"):
        template.string(name).constant("u4", 4 * index).constant("u1", _FLOAT32).constant("u4", 1)
    template.constant("u1", False).constant("u4", (12, 12 * beams, 12 * source.size))
    template.slot("f4", 3 * source.size).constant("u1", False)

    def encode(stamp: int, ranges: NDArray[Any]) -> bytes:
        return template.render(stamp, rays * np.where(np.isfinite(ranges), ranges, np.nan).astype(np.float32)[:, None])

    return MessageEncoder("sensor_msgs/msg/PointCloud2", encode, {})


def _wrench(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    return MessageEncoder("geometry_msgs/msg/WrenchStamped", Template().header(frame).slot("f8", 6).render, {})


def _range(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    about = source.properties
    facts = {key: about[key] for key in ("field_of_view", "range_min", "range_max")}
    # A cone is taken for ultrasound, and a single ray for infrared.
    template = Template().header(frame).constant("u1", not about["field_of_view"]).constant("f4", [*facts.values()])
    return MessageEncoder(
        "sensor_msgs/msg/Range", template.slot("f4", 1).constant("f4", about["variances"]["range"]).render, facts
    )


def _magnetic_field(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    covariance = np.eye(3) * source.properties["variances"]["magnetic_field"]
    template = Template().header(frame).slot("f8", 3).constant("f8", covariance)
    return MessageEncoder("sensor_msgs/msg/MagneticField", template.render, {})


def _bumper(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    template = Template().slot("u1", 1)
    return MessageEncoder("std_msgs/msg/Bool", lambda stamp, data: template.render(stamp, data[:1] > 0), {})


def _numbers(source: Source, entry: Entry, frame: str) -> MessageEncoder:
    count, single, array = (
        sum(each.size for each in source.fields),
        "std_msgs/msg/Float64",
        "std_msgs/msg/Float64MultiArray",
    )
    type = entry.choose([single, array] if count == 1 else [array])
    template = Template().slot("f8", 1) if type == single else Template().constant("u4", (0, 0)).sequence("f8", count)

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        return template.render(stamp, np.concatenate([each.reshape(-1) for each in source.unpack(data).values()]))

    return MessageEncoder(type, encode, {})


def pose_of(source: Source, data: NDArray[Any]) -> NDArray[Any]:
    """Position, then xyzw, of odometry or of a `pose` Device."""
    if source.type == "pose":
        return np.concatenate((data[:3], data[3:7][XYZW]))
    x, y, yaw = data[:3].tolist()
    return np.array((x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))


def _odometry(source: Source, entry: Entry, frame: str, child: str) -> MessageEncoder:
    entry.allow("frame_id", "child_frame_id", "tf", "pose_variance", "twist_variance")
    template = Template().header(frame).string(child)
    template.slot("f8", 7).constant("f8", np.eye(6) * entry.settings.pose_variance)
    template.slot("f8", 2).constant("f8", (0, 0, 0)).slot("f8", 1).constant(
        "f8", np.eye(6) * entry.settings.twist_variance
    )

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        return template.render(stamp, pose_of(source, data), data[3:5], data[5:])

    return MessageEncoder("nav_msgs/msg/Odometry", encode, {"child_frame_id": child})


def _pose(source: Source, entry: Entry, frame: str, child: str) -> MessageEncoder:
    entry.allow("frame_id", "child_frame_id", "tf")
    type = entry.choose(["nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"])
    template = Template().header(frame)
    if type.endswith("PoseStamped"):
        template.slot("f8", 7)
        return MessageEncoder(type, lambda stamp, data: template.render(stamp, pose_of(source, data)), {})
    position, orientation, angular, linear = (source.properties["variances"][field] for field in source.spans)
    template.string(child).slot("f8", 7).constant("f8", _covariance(*[position] * 3, *[orientation] * 3))
    template.slot("f8", 3).slot("f8", 3).constant("f8", _covariance(*[linear] * 3, *[angular] * 3))

    def encode(stamp: int, data: NDArray[Any]) -> bytes:
        return template.render(stamp, pose_of(source, data), data[10:], data[7:10])

    return MessageEncoder(type, encode, {"child_frame_id": child})


_FORMS = {
    "encoder": _joint_state,
    "imu": _imu,
    "lidar": _laser_scan,
    "lidar_3d": _point_cloud,
    "force_torque": _wrench,
    "range": _range,
    "magnetometer": _magnetic_field,
    "bumper": _bumper,
}
