"""What a real robot's messages say, in our names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

_JOINT_FIELDS = ("position", "velocity", "effort")


def facts_of(type: str, message: Any) -> dict[str, Any]:
    """The counterpart of `Channel.facts`."""
    kind = type.rpartition("/")[2]
    facts: dict[str, Any] = {"frame_id": message.header.frame_id} if hasattr(message, "header") else {}
    if kind == "Odometry":
        facts["child_frame_id"] = message.child_frame_id
    elif kind == "JointState":
        facts |= {"name": list(message.name), "fields": [each for each in _JOINT_FIELDS if len(getattr(message, each))]}
    elif kind == "LaserScan":
        facts |= _rounded(message, {key: key for key in ("angle_min", "angle_max", "range_min", "range_max")})
        facts["beams"] = len(message.ranges)
    elif kind == "Range":
        facts |= _rounded(
            message, {"field_of_view": "field_of_view", "range_min": "min_range", "range_max": "max_range"}
        )
    elif kind in ("Image", "CameraInfo"):
        facts |= {"width": message.width, "height": message.height}
    return facts


def readings_of(type: str, message: Any) -> dict[str, float]:
    """Its numbers, by a signal's field and element, such as `position[arm_joint]`. Empty for a type we do not read."""
    kind = type.rpartition("/")[2]
    if kind == "JointState":
        rows = ((field, zip(message.name, getattr(message, field).tolist(), strict=False)) for field in _JOINT_FIELDS)
        return {f"{field}[{name}]": value for field, pairs in rows for name, value in pairs}
    if kind == "Imu":
        return _vectors(message, ("angular_velocity", "linear_acceleration"))
    if kind == "WrenchStamped":
        return _vectors(message.wrench, ("force", "torque"))
    if kind == "MagneticField":
        return _vectors(message, ("magnetic_field",))
    if kind == "PoseStamped":
        return _vectors(message.pose, ("position",))
    if kind == "Odometry":
        twist = message.twist.twist
        planar = {"twist[vx]": twist.linear.x, "twist[vy]": twist.linear.y, "twist[wz]": twist.angular.z}
        return planar | _vectors(message.pose.pose, ("position",))
    if kind == "Float64MultiArray":
        return {f"value[{index}]": value for index, value in enumerate(message.data.tolist())}
    return {"range": message.range} if kind == "Range" else {"value": message.data} if kind == "Float64" else {}


def _vectors(message: Any, fields: Iterable[str]) -> dict[str, float]:
    return {f"{field}[{axis}]": getattr(getattr(message, field), axis) for field in fields for axis in "xyz"}


def _rounded(message: Any, names: dict[str, str]) -> dict[str, float]:
    """Without the digits that float32 makes up."""
    return {ours: float(f"{getattr(message, theirs):.7g}") for ours, theirs in names.items()}
