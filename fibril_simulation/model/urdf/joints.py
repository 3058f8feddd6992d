"""A URDF's joints as MuJoCo's joints, equalities and keyframes."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fibril_simulation.errors import no_such
from fibril_simulation.model.urdf.tree import Link
from fibril_simulation.model.urdf.values import numbers, required, spell
from fibril_simulation.model.xml_tree import Node

REST_KEYFRAME = "rest"
INITIAL_KEYFRAME = "initial"

_UNLIMITED = (-math.inf, math.inf)


@dataclass(frozen=True)
class _Mimic:
    leader: str
    multiplier: float
    offset: float
    node: Node


class Joints:
    """Adds the joints of one robot, in the order of its `qpos`."""

    def __init__(self, robot: Node, warnings: list[str]) -> None:
        self._robot, self._warnings = robot, warnings
        self._ranges: dict[str, tuple[float, float]] = {}
        self._mimics: dict[str, _Mimic] = {}
        # A name stands for the position of that hinge or slide.
        self._qpos: list[str | float] = []

    def add_free(self, body: Node, name: str = "") -> None:
        """Free a body at the top of the tree."""
        body.add("freejoint", {"name": name} if name else {})
        self._qpos += [float(each) for each in f"{body.get('pos', '0 0 0')} {body.get('quat', '1 0 0 0')}".split()]

    def add(self, body: Node, link: Link) -> None:
        """Add the joint that carries the link."""
        joint, kind = link.joint, link.joint_type
        if joint is None or kind == "fixed":
            return
        name = joint.attrib["name"].strip()
        owner = f"joint {name!r}"
        common = {
            "damping": spell(numbers(joint, "dynamics", "damping", (0,), owner)),
            "frictionloss": spell(numbers(joint, "dynamics", "friction", (0,), owner)),
        }
        if any(float(value) < 0 for value in common.values()):
            raise joint.error(f"{owner}: damping and friction cannot be negative")

        def add_axis(name: str, kind: str, axis: list[float]) -> Node:
            self._qpos.append(name)
            self._ranges[name] = _UNLIMITED
            return body.add("joint", {"name": name, "type": kind, "axis": spell(axis), **common}, joint)

        if kind in ("floating", "spherical"):
            for letter, axis in zip("xyz" if kind == "floating" else "", np.eye(3).tolist(), strict=False):
                add_axis(f"{name}_{letter}", "slide", axis)
            body.add("joint", {"name": name, "type": "ball", **common}, joint)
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
        if 0 < (effort := numbers(joint, "limit", "effort", (0,), owner)[0]) < math.inf:
            added.set("actuatorfrcrange", spell([-effort, effort]))
        if kind in ("revolute", "prismatic"):
            self._limit(added, joint, name)
        if (mimic := joint.first("mimic")) is not None:
            (multiplier,), (offset,) = (
                numbers(mimic, ".", k, (v,), owner) for k, v in (("multiplier", 1), ("offset", 0))
            )
            self._mimics[name] = _Mimic(required(mimic, ".", "joint", owner), multiplier, offset, mimic)

    def finish(self, mjcf: Node) -> None:
        """Add what refers to several joints."""
        for name, mimic in self._mimics.items():
            if mimic.leader not in self._ranges:
                raise mimic.node.error(f"joint {name!r} mimics: {no_such('moving joint', mimic.leader, self._ranges)}")
            coupling = {"name": f"{name}_mimic", "joint1": name, "joint2": mimic.leader}
            coupling["polycoef"] = spell([mimic.offset, mimic.multiplier, 0, 0, 0])
            # A mimic joint stands for gears or a linkage, so it is far stiffer than a contact.
            mjcf.add("equality").add("joint", {**coupling, "solref": "0.004 1", "solimp": "0.999 0.9999"}, mimic.node)
        initial: dict[str, float] = {}
        for joint in self._robot.select("ros2_control/joint"):
            for value in joint.select("state_interface[@name='position']/param[@name='initial_value']"):
                with suppress(ValueError):
                    if math.isfinite(number := float(value.text or "")):
                        initial[joint.get("name", "")] = number
        for key, wanted in ((REST_KEYFRAME, {}), (INITIAL_KEYFRAME, initial)):
            positions = {name: self._position(name, wanted) for name in self._ranges}
            if wanted or (key == REST_KEYFRAME and any(positions.values())):
                qpos = spell(positions[each] if isinstance(each, str) else each for each in self._qpos)
                mjcf.add("keyframe").add("key", {"name": key, "qpos": qpos})

    def _limit(self, added: Node, joint: Node, name: str) -> None:
        (lower,), (upper,) = (numbers(joint, "limit", end, (0,), f"joint {name!r}") for end in ("lower", "upper"))
        if lower > upper:
            raise joint.error(f"joint {name!r}: its lower limit, {lower:g}, is above its upper limit, {upper:g}")
        if lower == upper == 0:
            self._warnings.append(f"joint {name!r} has no range, so it is left unlimited; give <limit> lower and upper")
        elif (lower, upper) != _UNLIMITED:
            self._ranges[name] = lower, upper
            added.set("range", spell([max(lower, -1e9), min(max(upper, lower + 1e-9), 1e9)]))

    def _position(self, name: str, wanted: dict[str, float], followers: tuple[str, ...] = ()) -> float:
        """The position nearest to the wanted one, or to 0, that the limits and mimics allow."""
        if (mimic := self._mimics.get(name)) is None:
            lower, upper = self._ranges[name]
            return min(max(wanted.get(name, 0.0), lower), upper)
        if name in followers:
            raise mimic.node.error(f"joints mimic each other in a cycle: {' -> '.join([*followers, name])}")
        return mimic.offset + mimic.multiplier * self._position(mimic.leader, wanted, (*followers, name))
