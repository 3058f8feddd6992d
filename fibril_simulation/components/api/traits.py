"""Traits: what a Device, a controller or its output declares about itself.

Code outside `components/` asks for a trait, and never compares a `type`. A Device's traits belong to its class and
are not stored in a trace, so the traces of every release have them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fibril_simulation.record import Record

NUMBER_MESSAGES = ("std_msgs/msg/Float64", "std_msgs/msg/Float64MultiArray")


@dataclass(frozen=True)
class Traits:
    """Each trait promises certain fields and properties of the Device's kernel."""

    messages: tuple[str | type, ...] = NUMBER_MESSAGES
    """The ROS messages that it can be published as; the first that fits is the default.

    Each is the name of a type in `ros_messages/types/`, or an extension's own subclass of `MessageType`.
    """
    measures_joints: bool = False
    """The labels of its first field are the names of joints or belts."""
    measures_pose: bool = False
    """It has the fields `position` and `orientation`, in the world frame."""
    is_odometry: bool = False
    """It has the fields `pose` and `twist`, in the plane, of the base that its controller drives."""
    scans: bool = False
    """It has the field `ranges`, along the rays that `scan_directions` gives, from the site in its properties."""
    renders: bool = False
    """It has the field `color` or `depth`, and a pinhole's constants in its properties."""
    sees_pitch: bool = False
    """It has the fields of a soccer match's overhead vision, which the soccer frontend sends to the teams."""
    slow: bool = False
    """A reading takes much CPU, so calibration leaves the Device out unless it is fitted to."""
    calibration_fields: tuple[str, ...] = ()
    """The fields that calibration fits to by default."""


@dataclass(frozen=True)
class Sight:
    """How a Device looks out from the `site` in its properties. The trial checks that its robot is not in the way."""

    kind: Literal["rays", "image"]
    clip_near: float = 0.0
    """Metres. An image shows nothing that is nearer."""


@dataclass(frozen=True)
class BaseMotion:
    """The twists that a drive base can follow. The trial drives it within these."""

    max_linear_velocity: float
    max_angular_velocity: float
    """In m/s and rad/s. Each is infinite where there is no limit."""
    turning_radius: float
    """Of its tightest curve, in metres. It is 0 if the base turns on the spot."""
    moves_sideways: bool


OUTPUT_TRAITS = Record(odometry=Traits(messages=("nav_msgs/msg/Odometry",), is_odometry=True))
"""By the kind of value that a controller gives to `context.output`. Any other kind is plain numbers."""
