"""From the messages that a stack sends to the values of inputs."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.channels import Entries, Entry, Subscription

MAX_JSON_CHARACTERS = 2**20

Decode = Callable[[Any, InputPort, Topic], Any]


def _data(message: Any, port: InputPort, settings: Topic) -> Any:
    return message.data


def _twist(message: Any, port: InputPort, settings: Topic) -> Any:
    twist = getattr(message, "twist", message)
    return {"vx": twist.linear.x, "vy": twist.linear.y, "wz": twist.angular.z}


def _joy(message: Any, port: InputPort, settings: Topic) -> Any:
    if len(message.axes) < 2:
        raise InputError("a Joy message needs two axes")
    return {"vx": float(message.axes[1]) * settings.linear_scale, "wz": float(message.axes[0]) * settings.angular_scale}


def _array(message: Any, port: InputPort, settings: Topic) -> Any:
    return [None if math.isnan(each) else each for each in message.data.tolist()]


def _joint_state(message: Any, port: InputPort, settings: Topic) -> Any:
    """An array is either as long as `name`, with NaN for no command, or packed: only the joints in its mode."""
    names, modes = list(message.name) or port.properties["joints"], port.properties["modes"]
    if not any(name in modes for name in names):
        raise InputError(f"none of the joints is one of {', '.join(port.properties['joints'])}")
    command: dict[str, float] = {}
    for field in ("position", "velocity", "effort"):
        values = getattr(message, field).tolist()
        own = [name for name in names if name in modes and _FIELD_OF_MODE.get(modes[name], "effort") == field]
        if not values or not own:
            continue
        # A joint that we do not drive, such as a mimic, may have a place in the array too.
        orders = (names, own, [name for name in names if name in own or name not in modes])
        if not (order := next((each for each in orders if len(each) == len(values)), None)):
            raise InputError(f"{field} has {len(values)} numbers; give {len(names)}, or one each for {', '.join(own)}")
        given = dict(zip(order, values, strict=True))
        command |= {name: given[name] for name in own if not math.isnan(given[name])}
    return command


def _trajectory(message: Any, port: InputPort, settings: Topic) -> Any:
    points = [
        {
            "time": point.time_from_start.sec + point.time_from_start.nanosec / 1e9,
            "positions": point.positions.tolist(),
            "velocities": point.velocities.tolist(),
            "efforts": point.effort.tolist(),
        }
        for point in message.points
    ]
    return {"joints": list(message.joint_names), "points": points}


def any_input(message: Any) -> tuple[str, Any]:
    """A String of JSON such as `{"input": "actuator:arm/fault", "value": "limp"}`."""
    if len(message.data) > MAX_JSON_CHARACTERS:
        raise InputError(f"an input may take {MAX_JSON_CHARACTERS:,} characters at most")
    try:
        document = json.loads(message.data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from error
    if (
        not isinstance(document, dict)
        or not isinstance(document.get("input"), str)
        or set(document) - {"input", "value"}
    ):
        raise InputError('should be JSON such as {"input": "actuator:arm/fault", "value": "limp"}')
    return document["input"], document.get("value")


_FIELD_OF_MODE = {"position": "position", "velocity": "velocity"}
_JOY, _STAMPED = "sensor_msgs/msg/Joy", "geometry_msgs/msg/TwistStamped"
_ARRAY, _TRAJECTORY = "std_msgs/msg/Float64MultiArray", "trajectory_msgs/msg/JointTrajectory"
_DECODERS: Mapping[str, Mapping[str, Decode]] = {
    "number": {"std_msgs/msg/Float64": _data, "std_msgs/msg/Float32": _data, "std_msgs/msg/Bool": _data},
    "switch": {"std_msgs/msg/Bool": _data},
    "numbers": {_ARRAY: _array},
    "text": {"std_msgs/msg/String": _data},
    "twist": {"geometry_msgs/msg/Twist": _twist, _STAMPED: _twist, _JOY: _joy},
    "joints": {"sensor_msgs/msg/JointState": _joint_state, _ARRAY: _array, _TRAJECTORY: _trajectory},
}
# Further ways in to the same input, by the end of their IDs.
_BESIDE = {"twist": {"joy": _JOY}, "joints": {"commands": _ARRAY, "joint_trajectory": _TRAJECTORY}}


def subscriptions_of(port: InputPort, entries: Entries, reliability: str) -> Iterator[Subscription]:
    """None for an input that has no message type, such as a fault."""
    if not (decoders := _DECODERS.get(port.type)):
        return
    owner = port.id.rpartition("/")[0]
    ways: dict[str, str | None] = {port.id: None}
    for id, default in (ways | {f"{owner}/{end}": type for end, type in _BESIDE.get(port.type, {}).items()}).items():
        with entries.of(id) as entry:
            type = _message_type(entry, port, default)
            # The team's own nodes may be reading the joystick, so it drives only where the Manifest says so.
            if entry.settings.enabled and (entry.named or type != _JOY):
                decode = partial(_as_input, decoders[type], port, entry.settings)
                yield Subscription(entry.channel(type, reliability, input=port.id), decode)


def _message_type(entry: Entry, port: InputPort, default: str | None) -> str:
    choices = [
        each for each in _DECODERS[port.type] if port.properties.get("mode") in (None, "switch") or "Bool" not in each
    ]
    type = entry.choose(choices, _STAMPED if entry.settings.stamped else default)
    entry.allow(*["stamped"] * (port.type == "twist"), *["linear_scale", "angular_scale"] * (type == _JOY))
    return type


def _as_input(decode: Decode, port: InputPort, settings: Topic, message: Any) -> tuple[str, Any]:
    return port.id, decode(message, port, settings)
