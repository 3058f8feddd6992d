"""The `ros` section of a Manifest. Nothing in it changes a run."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fibril_simulation.manifest.settings import Number, Positive, Rate, Settings


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII) or len(name) > 200:
        raise ValueError(f"{name!r} is no ROS topic name; use letters, digits and _, in parts that begin with a letter")
    return name


Interface = Literal["position", "velocity", "effort"]
FrameName = Annotated[str, Field(max_length=200)]


class Qos(Settings):
    """Quality of service. By default the node publishes reliably and subscribes best effort, to suit every peer."""

    reliability: Literal["reliable", "best_effort"] | None = None
    durability: Literal["volatile", "transient_local"] = "volatile"
    depth: Annotated[int, Field(ge=1, le=10_000)] = 10


class Topic(Settings):
    """How one ID appears in ROS."""

    topic: Annotated[str, AfterValidator(_topic_name)] | None = None
    enabled: bool = True
    type: str | None = None
    """The message type, where there is a choice."""
    qos: Qos = Qos()
    frame_id: FrameName | None = None
    fields: tuple[str, ...] | None = None
    """Of a JointState or an Imu, the ones to publish."""
    state_interfaces: dict[str, tuple[Interface, ...]] | None = None
    """Of a published JointState, by joint, its only fields. Its other numbers are NaN, which ros2_control skips."""
    command_interfaces: dict[str, tuple[Interface, ...]] | None = None
    """Of a JointState command, by joint, the arrays that it has a place in. By default, as the URDF declares."""
    encoding: str | None = None
    """Of an image: `rgb8`, `bgr8` or `mono8` for colour, and `32FC1` (metres) or `16UC1` (millimetres) for depth."""
    stamped: bool = False
    """Take a base's command as TwistStamped."""
    child_frame_id: FrameName | None = None
    tf: bool | None = None
    """Also publish the pose on `/tf`. By default odometry does, and a `pose` Device does not."""
    pose_variance: Positive = 1e-3
    twist_variance: Positive = 1e-3
    """On the diagonals of odometry's covariances."""
    linear_scale: Number = 0.5
    angular_scale: Number = 1.0
    """The m/s and rad/s of a joystick at full tilt."""


class Ros(Settings):
    """How the robot appears in ROS."""

    topics: dict[str, Topic] = Field(default_factory=dict)
    """By ID. An ID is its own topic unless it is named here."""
    tf_tree: bool = True
    """Publish every link's transform. False leaves that to robot_state_publisher."""
    tf_rate: Rate = 20
    """Hertz, of moving links' transforms. Only the top Manifest's counts."""
    clock_rate: Rate = 250
    """Of `/clock`, for each simulated second. Only the top Manifest's counts."""
