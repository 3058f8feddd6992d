"""Read the tags that ros2_control and Gazebo add to a URDF. They are hints, so what is unreadable counts as absent."""

from __future__ import annotations

import math
import re

from fibril_simulation.model.xml_tree import Node

_MODES = ("position", "velocity", "effort")


def texts(node: Node, *paths: str) -> list[str]:
    """The text of every element at any of the paths. Gazebo's versions each spell a tag their own way."""
    found = ((each.text or each.get("value", "")).strip() for path in paths for each in node.select(path))
    return [each for each in found if each]


def text(node: Node, *paths: str) -> str | None:
    return next(iter(texts(node, *paths)), None)


def numbers(node: Node, *paths: str) -> list[float]:
    try:
        values = [float(word) for word in (text(node, *paths) or "").split()]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def number(node: Node, *paths: str) -> float | None:
    value = next(iter(numbers(node, *paths)), None)
    return int(value) if value is not None and value.is_integer() else value


def positive(node: Node, *paths: str) -> float | None:
    value = number(node, *paths)
    return value if value is not None and value > 0 else None


def remapped(node: Node, source: str) -> str | None:
    """What a plugin's `<ros>` makes of the topic that the pattern `source` matches."""
    for rule in texts(node, ".//ros/remapping", ".//ros/argument"):
        if match := re.fullmatch(rf"(?:{source})\s*:=\s*/?(\S+)", rule):
            return match[1]
    return None


def commanded_joints(robot: Node) -> dict[str, str]:
    """The mode of each joint that `<ros2_control>`, or else a ROS 1 `<transmission>`, gives a command interface."""
    offered: dict[str, str] = {}
    for joint in robot.select("ros2_control/joint"):
        names = (each.get("name", "") for each in joint.select("command_interface"))
        offered[joint.get("name", "")] = " ".join(names)
    for transmission in [] if offered else robot.select("transmission"):
        for joint in transmission.select("joint"):
            # ROS 1 closes its own loops over an effort interface, so that one says nothing of the mode.
            names = (each.lower().replace("effort", "") for each in texts(transmission, ".//hardwareInterface"))
            offered[joint.get("name", "")] = " ".join(names)
    modes = {name: next((mode for mode in _MODES if mode in words), "") for name, words in offered.items()}
    return {name: mode for name, mode in modes.items() if mode}


def speed_limits(robot: Node) -> dict[str, float]:
    """Each joint's `<limit velocity>`."""
    limits = {}
    for joint in robot.select("joint"):
        for limit in joint.select("limit[@velocity]"):
            try:
                speed = float(limit.attrib["velocity"])
            except ValueError:
                continue
            if 0 < speed < 1e6:
                limits[joint.get("name", "").strip()] = speed
    return limits
