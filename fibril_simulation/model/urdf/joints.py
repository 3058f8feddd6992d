"""Translate a URDF's joints into MuJoCo's joints, equalities and keyframes."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fibril_simulation.errors import no_such
from fibril_simulation.model.speed_limits import speed_limit_name
from fibril_simulation.model.urdf.gazebo import GazeboProperties
from fibril_simulation.model.urdf.tree import Link
from fibril_simulation.model.urdf.values import as_attribute, number, numbers, required
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.provenance import FIRST_MODEL_RULES

REST_KEYFRAME = "rest"
"""Each joint as near to 0 as its limits allow. It exists only where some joint cannot be at 0."""
INITIAL_KEYFRAME = "initial"
"""The initial values in `<ros2_control>`."""

_UNLIMITED = (-math.inf, math.inf)
# Exporters write 0 or a huge number for a joint that has no speed limit.
_MAX_SPEED_LIMIT = 1e6


@dataclass(frozen=True)
class _Mimic:
    leader: str
    multiplier: float
    offset: float
    node: Node


class Joints:
    """Adds the joints of one robot to its MJCF. They must be added in the order of `qpos`."""

    def __init__(self, robot: Node, warnings: list[str], rules: int) -> None:
        self._robot, self._warnings, self._rules = robot, warnings, rules
        self._gazebo = GazeboProperties(robot)
        self._ranges: dict[str, tuple[float, float]] = {}
        self._mimics: dict[str, _Mimic] = {}
        self._speed_limits: dict[str, float] = {}
        # A name stands for the position of that hinge or slide.
        self._qpos: list[str | float] = []

    def add_free(self, body: Node, name: str = "") -> None:
        """Give a body at the top of the tree a free joint."""
        body.add("freejoint", {"name": name} if name else {})
        pose = f"{body.get('pos', '0 0 0')} {body.get('quat', '1 0 0 0')}"
        self._qpos += [float(each) for each in pose.split()]

    def add(self, body: Node, link: Link) -> None:
        """Add the joint that carries the link."""
        joint, kind = link.joint, link.joint_type
        if joint is None or kind == "fixed":
            return
        name = joint.attrib["name"].strip()
        owner = f"joint {name!r}"
        dynamics = _dynamics(joint, owner)

        def add_axis(name: str, kind: str, axis: list[float]) -> Node:
            self._qpos.append(name)
            self._ranges[name] = _UNLIMITED
            return body.add("joint", {"name": name, "type": kind, "axis": as_attribute(axis), **dynamics}, joint)

        if kind == "floating":
            for letter, axis in zip("xyz", np.eye(3).tolist(), strict=True):
                add_axis(f"{name}_{letter}", "slide", axis)
        if kind in ("floating", "spherical"):
            body.add("joint", {"name": name, "type": "ball", **dynamics}, joint)
            self._qpos += [1.0, 0.0, 0.0, 0.0]
            return

        axis = numbers(joint, "axis", "xyz", (1, 0, 0), owner)
        if not any(axis):
            raise joint.error(f'{owner} has an axis of length 0; give it one, such as <axis xyz="0 0 1"/>')
        if kind == "planar":
            second = np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))])
            add_axis(f"{name}_x", "slide", np.cross(second, axis).tolist())
            add_axis(f"{name}_y", "slide", second.tolist())
        added = add_axis(name, "slide" if kind == "prismatic" else "hinge", axis)
        effort = number(joint, "limit", "effort", 0, owner)
        if 0 < effort < math.inf:
            added.set("actuatorfrcrange", as_attribute([-effort, effort]))
        if kind in ("revolute", "prismatic"):
            self._add_range(added, joint, name)
        if self._rules > FIRST_MODEL_RULES:
            self._add_spring(added, name)
            speed = number(joint, "limit", "velocity", 0, owner)
            if 0 < speed < _MAX_SPEED_LIMIT:
                self._speed_limits[name] = speed
        if (mimic := joint.first("mimic")) is not None:
            leader = required(mimic, ".", "joint", owner)
            multiplier, offset = number(mimic, ".", "multiplier", 1, owner), number(mimic, ".", "offset", 0, owner)
            self._mimics[name] = _Mimic(leader, multiplier, offset, mimic)

    def finish(self, mjcf: Node) -> None:
        """Add what lies outside the tree of bodies: mimic couplings, speed limits and keyframes."""
        for name, mimic in self._mimics.items():
            if mimic.leader not in self._ranges:
                raise mimic.node.error(f"joint {name!r} mimics: {no_such('moving joint', mimic.leader, self._ranges)}")
            coupling = {"name": f"{name}_mimic", "joint1": name, "joint2": mimic.leader}
            coupling["polycoef"] = as_attribute([mimic.offset, mimic.multiplier, 0, 0, 0])
            # A mimic joint stands for gears or a linkage, so it is far stiffer than a contact.
            mjcf.add("equality").add("joint", {**coupling, "solref": "0.004 1", "solimp": "0.999 0.9999"}, mimic.node)
        for name, speed in self._speed_limits.items():
            mjcf.add("custom").add("numeric", {"name": speed_limit_name(name), "data": as_attribute([speed])})
        if any(self._position(name, {}) for name in self._ranges):
            self._add_keyframe(mjcf, REST_KEYFRAME, {})
        if initial := _initial_values(self._robot):
            self._add_keyframe(mjcf, INITIAL_KEYFRAME, initial)

    def _add_keyframe(self, mjcf: Node, name: str, wanted: dict[str, float]) -> None:
        qpos = (self._position(each, wanted) if isinstance(each, str) else each for each in self._qpos)
        mjcf.add("keyframe").add("key", {"name": name, "qpos": as_attribute(qpos)})

    def _add_range(self, added: Node, joint: Node, name: str) -> None:
        lower, upper = (number(joint, "limit", end, 0, f"joint {name!r}") for end in ("lower", "upper"))
        if lower > upper:
            raise joint.error(f"joint {name!r}: its lower limit, {lower:g}, is above its upper limit, {upper:g}")
        if lower == upper == 0:
            self._warnings.append(f"joint {name!r} has no range, so it is left unlimited; give <limit> lower and upper")
        elif (lower, upper) != _UNLIMITED:
            self._ranges[name] = lower, upper
            added.set("range", as_attribute([max(lower, -1e9), min(max(upper, lower + 1e-9), 1e9)]))

    def _add_spring(self, added: Node, name: str) -> None:
        stiffness = self._gazebo.number(name, "springStiffness", ".//spring_stiffness") or 0
        reference = self._gazebo.number(name, "springReference", ".//spring_reference") or 0
        if stiffness > 0:
            added.attrib.update(stiffness=as_attribute([stiffness]), springref=as_attribute([reference]))

    def _position(self, name: str, wanted: dict[str, float], followers: tuple[str, ...] = ()) -> float:
        """The position nearest to the wanted one, or to 0, that the limits and mimics allow."""
        mimic = self._mimics.get(name)
        if mimic is None:
            lower, upper = self._ranges[name]
            return min(max(wanted.get(name, 0.0), lower), upper)
        if name in followers:
            raise mimic.node.error(f"joints mimic each other in a cycle: {' -> '.join([*followers, name])}")
        return mimic.offset + mimic.multiplier * self._position(mimic.leader, wanted, (*followers, name))


def _dynamics(joint: Node, owner: str) -> dict[str, str]:
    """The joint's `<dynamics>` as MJCF attributes."""
    damping, friction = (number(joint, "dynamics", name, 0, owner) for name in ("damping", "friction"))
    if damping < 0 or friction < 0:
        raise joint.error(f"{owner}: damping and friction cannot be negative")
    return {"damping": as_attribute([damping]), "frictionloss": as_attribute([friction])}


def _initial_values(robot: Node) -> dict[str, float]:
    """The initial position that `<ros2_control>` gives each joint."""
    initial = {}
    for joint in robot.select("ros2_control/joint"):
        for value in joint.select("state_interface[@name='position']/param[@name='initial_value']"):
            with suppress(ValueError):
                position = float(value.text or "")
                if math.isfinite(position):
                    initial[joint.get("name", "")] = position
    return initial
