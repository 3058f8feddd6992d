"""Translate a URDF into MJCF.

MuJoCo's own importer fuses links, invents mass and reads files by itself, and its messages name no line.
"""

from __future__ import annotations

from dataclasses import dataclass

from fibril_simulation.errors import InputError
from fibril_simulation.model.urdf.inertia import add_inertial, add_token_inertial, declared_mass
from fibril_simulation.model.urdf.joints import Joints
from fibril_simulation.model.urdf.shapes import COLLISION_GROUP, VISUAL_GROUP, Shapes
from fibril_simulation.model.urdf.tree import Link, link_tree
from fibril_simulation.model.urdf.values import pose
from fibril_simulation.model.xml_tree import Node

# MuJoCo keeps the name "world" to itself.
WORLD_LINK = "world link"


@dataclass(frozen=True)
class Translation:
    """The MJCF, whose meshes are named as in the URDF. `free` tells whether the base is."""

    mjcf: Node
    free: bool
    warnings: tuple[str, ...]


def translate(robot: Node, base: str | None = None, *, prefixed: bool = False) -> Translation:
    """Make each link a body. A link `world` is the world itself, unless it has shapes or will take a prefix."""
    root = link_tree(robot)
    mjcf = Node("mujoco", {"model": robot.get("name") or "robot"})
    mjcf.file = robot.file
    mjcf.add("compiler", {"angle": "radian"})
    mjcf.extend([*robot.select("mujoco/option"), *robot.select("mujoco/size")])
    builder = _Builder(robot, mjcf)
    world = mjcf.add("worldbody")
    joint_types = [child.joint_type for child in root.children]
    if root.name != "world":
        # A massless root that carries a floating or planar joint, such as `odom`, is the ground.
        grounded = joint_types in (["floating"], ["planar"]) and not declared_mass(root)
        free = base == "free" or (base is None and not grounded)
        builder.add(world, root, free=free)
    else:
        if base == "free" and joint_types not in (["fixed"], ["floating"]):
            raise InputError("to be free, the robot must hang from the link 'world' by one fixed joint", key="base")
        free = base == "free" or joint_types == ["floating"]
        if base == "fixed" and free:
            root.children[0].joint_type, free = "fixed", False
        anchor = world.add("body", {"name": WORLD_LINK}) if prefixed or root.node.first("*") is not None else world
        builder.shapes.add(anchor, root)
        for child in root.children:
            floats = free or child.joint_type == "floating"
            builder.add(world if floats else anchor, child, free=floats)
    builder.joints.finish(mjcf)
    return Translation(mjcf, free, tuple(builder.warnings))


class _Builder:
    def __init__(self, robot: Node, mjcf: Node) -> None:
        self.warnings: list[str] = []
        self.shapes = Shapes(robot, mjcf.add("asset"), self.warnings)
        self.joints = Joints(robot, self.warnings)
        self._weigh_shapes = robot.first("link/inertial") is None
        if self._weigh_shapes:
            self.warnings.append(
                "no link declares a mass, so each weighs what its shape would in water; add <inertial>"
            )
        self._solid = "collision" if robot.first("link/collision") is not None else "visual"
        group = COLLISION_GROUP if self._solid == "collision" else VISUAL_GROUP
        source = "auto" if self._weigh_shapes else "false"
        mjcf.add("compiler", {"inertiafromgeom": source, "inertiagrouprange": f"{group} {group}"})

    def add(self, parent: Node, link: Link, *, free: bool = False) -> None:
        placed = {} if link.joint is None else pose(link.joint, f"joint {link.joint.get('name')!r}")
        body = parent.add("body", {"name": link.name, **placed}, link.node)
        if not free:
            self.joints.add(body, link)
        elif link.joint is not None and link.joint_type == "floating":
            self.joints.add_free(body, link.joint.attrib["name"])
        else:
            self.joints.add_free(body)
        add_inertial(body, link, self.warnings)
        if (free or link.joint_type != "fixed") and not any(map(self._has_mass, link.welded())):
            add_token_inertial(body, link, self.warnings)
        self.shapes.add(body, link)
        for child in link.children:
            self.add(body, child)

    def _has_mass(self, link: Link) -> bool:
        if self._weigh_shapes:
            return link.node.first(f"{self._solid}/geometry/*") is not None
        return declared_mass(link) > 0
