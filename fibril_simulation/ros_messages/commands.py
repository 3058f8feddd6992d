"""The topics on which each kind of input is received."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.manifest.ros2_control import command_interfaces
from fibril_simulation.ros_messages.channels import Channel, Entries, Entry, Subscription
from fibril_simulation.ros_messages.registry import built_in_types

MAX_JSON_CHARACTERS = 2**20

FOLLOW_JOINT_TRAJECTORY = "control_msgs/action/FollowJointTrajectory"
GRIPPER_COMMAND = "control_msgs/action/GripperCommand"

_BOOL = "std_msgs/msg/Bool"
_JOINT_STATE = "sensor_msgs/msg/JointState"
_JOY = "sensor_msgs/msg/Joy"
_STAMPED = "geometry_msgs/msg/TwistStamped"
_ARRAY = "std_msgs/msg/Float64MultiArray"
_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"

# By the kind of an input's value, the messages that can carry it. The first is the default.
_MESSAGE_TYPES = {
    "number": ("std_msgs/msg/Float64", "std_msgs/msg/Float32", _BOOL),
    "switch": (_BOOL,),
    "numbers": (_ARRAY,),
    "text": ("std_msgs/msg/String",),
    "twist": ("geometry_msgs/msg/Twist", _STAMPED, _JOY),
    "joints": (_JOINT_STATE, _ARRAY, _TRAJECTORY),
}
# Further topics for the same input: the last part of each one's ID, and its default message.
_FURTHER_TOPICS = {"twist": {"joy": _JOY}, "joints": {"commands": _ARRAY, "joint_trajectory": _TRAJECTORY}}
# By the kind of a goal, its action's type and the last part of its name, which is ros2_control's.
_ACTIONS = {
    "trajectory_goal": (FOLLOW_JOINT_TRAJECTORY, "follow_joint_trajectory"),
    "gripper_goal": (GRIPPER_COMMAND, "gripper_cmd"),
}


def subscriptions_of(port: InputPort, entries: Entries, reliability: str) -> Iterator[Subscription]:
    """The topics of one input. An input that has no message type, such as a fault, has none."""
    if port.type not in _MESSAGE_TYPES:
        return
    owner = port.id.rpartition("/")[0]
    default_types: dict[str, str | None] = {port.id: None}
    for suffix, type in _FURTHER_TOPICS.get(port.type, {}).items():
        default_types[f"{owner}/{suffix}"] = type
    if port.properties.get("takes_impedance"):
        default_types[f"{owner}/impedance"] = _ARRAY
    for id, default_type in default_types.items():
        with entries.of(id) as entry:
            type = _message_type(entry, port, default_type)
            # The team's own nodes may be reading the joystick, so it drives only where the Manifest says so.
            if entry.settings.enabled and (entry.named or type != _JOY):
                settings = entry.settings
                if type == _JOINT_STATE and settings.command_interfaces is None:
                    declared = command_interfaces(entries.model_of(id))
                    settings = settings.model_copy(update={"command_interfaces": declared})
                decode = partial(_decode, type, port, settings)
                yield Subscription(entry.channel(type, reliability, input=port.id), decode)


def action_of(port: InputPort, entries: Entries) -> Channel | None:
    """The action that takes an input's goals, if it has one."""
    if port.type not in _ACTIONS:
        return None
    type, suffix = _ACTIONS[port.type]
    with entries.of(f"{port.id.rpartition('/')[0]}/{suffix}") as entry:
        if "qos" in entry.settings.model_fields_set:
            raise InputError("an action has ROS's standard QoS; remove this", key="qos")
        entry.allow_only()
        return entry.channel(entry.choose_type([type]), "reliable", input=port.id) if entry.settings.enabled else None


def any_input(message: Any) -> tuple[str, Any]:
    """Decode a String of JSON such as `{"input": "actuator:arm/fault", "value": "limp"}`."""
    if len(message.data) > MAX_JSON_CHARACTERS:
        raise InputError(f"an input may take {MAX_JSON_CHARACTERS:,} characters at most")
    try:
        document = json.loads(message.data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from error
    has_id = isinstance(document, dict) and isinstance(document.get("input"), str)
    if not has_id or set(document) - {"input", "value"}:
        raise InputError('should be JSON such as {"input": "actuator:arm/fault", "value": "limp"}')
    return document["input"], document.get("value")


def _message_type(entry: Entry, port: InputPort, default: str | None) -> str:
    choices = list(_MESSAGE_TYPES[port.type])
    # True and false mean nothing to an endpoint that takes a position, a velocity or an effort.
    if _BOOL in choices and port.properties.get("mode") not in (None, "switch"):
        choices.remove(_BOOL)
    if port.properties.get("takes_impedance"):
        choices.append(_ARRAY)
    type = entry.choose_type(choices, _STAMPED if entry.settings.stamped else default)
    keys = []
    if port.type == "twist":
        keys.append("stamped")
    if type == _JOY:
        keys += ["linear_scale", "angular_scale"]
    if type == _JOINT_STATE:
        keys.append("command_interfaces")
    entry.allow_only(*keys)
    return type


def _decode(type: str, port: InputPort, settings: Topic, message: Any) -> tuple[str, Any]:
    return port.id, built_in_types()[type].decode(message, port, settings)
