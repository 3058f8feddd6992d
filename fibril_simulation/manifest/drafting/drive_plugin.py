"""DrivePlugin: what a Gazebo plugin that drives the base says about its wheels, limits, topics and frames."""

from __future__ import annotations

import re

from fibril_simulation.manifest.drafting.draft import Draft, Keys
from fibril_simulation.manifest.drafting.tags import Tags, plugin_kind
from fibril_simulation.model.xml_tree import Node

_HOLONOMIC = re.compile("mecanum|omni|planarmove|holonomic|forcebasedmove")
_DRIVE = re.compile(f"diffdrive|skidsteer|ackerman|tricycle|swerve|{_HOLONOMIC.pattern}")
_WHEEL_TAG = re.compile("left|right|front|rear|back|wheel|actuated|traction|steer|hinge", re.IGNORECASE)
# A step in speed would make a small robot tip and its wheels slip. These are Nav2's defaults.
_ACCELERATIONS = {"linear": 2.5, "angular": 3.2}
# What these ask for is done anyway.
_HARMLESS = (
    *("publish_odom", "publish_wheel_tf", "publishWheelTF", "publishWheelJointState", "publishTf", "publishOdom"),
    *("num_wheel_pairs", "tf_topic", "odometry_source", "odometrySource", "wheelbase", "wheel_base", "kingpin_width"),
    *("wheel_separation", "wheelSeparation"),
)


class DrivePlugin:
    """For a robot that has no such plugin, every value is absent."""

    def __init__(self, robot: Node) -> None:
        plugins = [each for each in robot.select("gazebo/plugin") if _is_drive(each)]
        self.node = plugins[0] if plugins else Node("plugin")
        self.tags = Tags(self.node)
        self.exists = bool(plugins)
        self.is_holonomic = bool(_HOLONOMIC.search(plugin_kind(self.node)))
        self.joints = self.tags.texts(*dict.fromkeys(_joint_tags(self.node)))
        """The names of the wheel and steering joints that it drives."""

    def wheel_radius(self) -> float | None:
        diameter = self.tags.positive("wheel_diameter", "wheelDiameter", "actuated_wheel_diameter")
        return diameter / 2 if diameter else self.tags.positive("wheel_radius", "wheelRadius")

    def wheel_separation(self) -> float | None:
        return self.tags.positive("wheel_separation", "wheelSeparation")

    def steering_limit(self) -> float | None:
        return self.tags.positive("steering_limit", "max_steer", "maxSteer")

    def wheel_torque(self) -> float | None:
        return self.tags.positive("max_wheel_torque", "wheelTorque", "torque")

    def odometry_rate(self) -> float | None:
        return self.tags.positive(
            "odom_publish_frequency", "odometry_rate", "odometryRate", "publish_rate", "update_rate", "updateRate"
        )

    def limits(self) -> Keys:
        """The base's limits of speed and acceleration."""
        tags = self.tags
        limits: Keys = {}
        for kind in _ACCELERATIONS:
            limits[f"max_{kind}_velocity"] = tags.positive(f"max_{kind}_velocity", "max_velocity")
            limits[f"max_{kind}_acceleration"] = tags.positive(f"max_{kind}_acceleration", "max_acceleration")
            for quantity in ("velocity", "acceleration"):
                # The limits hold both ways, so only a lower limit of another size is left out.
                for lower in (f"min_{kind}_{quantity}", f"min_{quantity}"):
                    if -(tags.number(lower) or 0) != limits[f"max_{kind}_{quantity}"]:
                        tags.reject(lower)
        limits["max_linear_velocity"] = limits["max_linear_velocity"] or tags.positive("max_speed")
        for kind, default in _ACCELERATIONS.items():
            limits[f"max_{kind}_acceleration"] = limits[f"max_{kind}_acceleration"] or default
        return limits

    def publish(self, draft: Draft, base: str) -> None:
        """Give the base its topics and frames, and note what the plugin has besides."""
        tags = self.tags
        command = tags.text("command_topic", "commandTopic", "topic") or "cmd_vel"
        odometry = tags.text("odometry_topic", "odometryTopic", "odom_topic") or "odom"
        comment = "a Twist; add `stamped: true` for a TwistStamped"
        draft.publish(f"{base}/command", tags.topic("cmd_vel" if tags.remapped("cmd_vel") else command), comment)
        has_tf = tags.flag("publish_odom_tf", "publishOdomTF", "broadcastTF", "publishOdometryTf")
        frame = tags.name("odometry_frame", "odometryFrame", "frame_id")
        draft.publish(
            f"{base}/odom",
            tags.topic("odom" if tags.remapped("odom") else odometry),
            frame_id=None if frame == "odom" else frame,
            child_frame_id=tags.name("robot_base_frame", "robotBaseFrame", "child_frame_id"),
            pose_variance=tags.positive("covariance_x", "covariance_y"),
            tf=False if has_tf is False else None,
        )
        if unread := tags.unread(_HARMLESS):
            draft.notes.append(f"of the drive plugin, these are left out: {', '.join(unread)}")


def _joint_tags(plugin: Node) -> list[str]:
    # A tricycle's plugin also names the passive wheels that its odometry reads.
    tags = (each.tag for each in plugin.select("*") if "encoder" not in each.tag.lower())
    return [tag for tag in tags if tag.lower().endswith("joint") and _WHEEL_TAG.search(tag)]


def _is_drive(plugin: Node) -> bool:
    sides = " ".join(_joint_tags(plugin)).lower()
    return bool(_DRIVE.search(plugin_kind(plugin))) or ("left" in sides and "right" in sides)
