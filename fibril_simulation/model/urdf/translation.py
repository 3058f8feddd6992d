"""Translate a URDF into MJCF.

MuJoCo's own importer is not used. It fuses links, invents mass, reads files by itself, and gives no line numbers.
"""

from __future__ import annotations

from dataclasses import dataclass

from fibril_simulation.errors import InputError
from fibril_simulation.model.urdf.gazebo import GazeboProperties
from fibril_simulation.model.urdf.inertia import add_inertial, add_token_inertial, declared_mass
from fibril_simulation.model.urdf.joints import Joints
from fibril_simulation.model.urdf.shapes import COLLISION_GROUP, VISUAL_GROUP, Shapes
from fibril_simulation.model.urdf.tree import Link, link_tree
from fibril_simulation.model.urdf.values import origin, pose
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.provenance import FIRST_MODEL_RULES, MODEL_RULES

WORLD_LINK = "world link"
"""The body of a link named `world`, since MuJoCo reserves that name."""


@dataclass(frozen=True)
class Translation:
    """The MJCF of a URDF. Its meshes have the file names that the URDF gave them."""

    mjcf: Node
    free: bool
    """Whether the base is free."""
    keeps_height: bool
    """Whether a floating joint says how high the free base starts."""
    warnings: tuple[str, ...]


def translate(robot: Node, base: str | None = None, *, prefixed: bool = False, rules: int = MODEL_RULES) -> Translation:
    """Make each link a body. A link named `world` is the world itself, unless it has shapes or will get a prefix."""
    if rules == FIRST_MODEL_RULES:
        for element in robot.select(".//origin"):
            element.attrib.pop("quat_xyzw", None)
    root = link_tree(robot)
    mjcf = Node("mujoco", {"model": robot.get("name") or "robot"})
    mjcf.file = robot.file
    mjcf.add("compiler", {"angle": "radian"})
    mjcf.extend([*robot.select("mujoco/option"), *robot.select("mujoco/size")])
    builder = _Builder(robot, mjcf, rules)
    world = mjcf.add("worldbody")
    joint_types = [child.joint_type for child in root.children]
    if root.name != "world":
        # A massless root that carries a floating or planar joint, such as `odom`, stands for the ground.
        grounded = joint_types in (["floating"], ["planar"]) and not declared_mass(root)
        free = base == "free" or (base is None and not grounded)
        builder.add(world, root, free=free)
    else:
        if base == "free" and joint_types not in (["fixed"], ["floating"]):
            raise InputError("to be free, the robot must hang from the link 'world' by one fixed joint", key="base")
        free = base == "free" or joint_types == ["floating"]
        if base == "fixed" and free:
            root.children[0].joint_type = "fixed"
            free = False
        anchor = world
        if prefixed or root.node.first("*") is not None:
            anchor = world.add("body", {"name": WORLD_LINK})
        builder.shapes.add(anchor, root)
        for child in root.children:
            floats = free or child.joint_type == "floating"
            builder.add(world if floats else anchor, child, free=floats)
    builder.joints.finish(mjcf)
    keeps_height = rules > FIRST_MODEL_RULES and root.name == "world" and _floats_above(root)
    return Translation(mjcf, free, keeps_height, tuple(builder.warnings))


def _floats_above(world: Link) -> bool:
    """Whether a floating joint holds a link above the world's origin."""
    joints = [child.joint for child in world.children if child.joint_type == "floating"]
    return any(joint is not None and origin(joint, "a joint")[0][2] > 0 for joint in joints)


class _Builder:
    """Adds the bodies of one robot, each with its joint, its mass and its shapes."""

    def __init__(self, robot: Node, mjcf: Node, rules: int) -> None:
        self.warnings: list[str] = []
        self.shapes = Shapes(robot, mjcf.add("asset"), self.warnings)
        self.joints = Joints(robot, self.warnings, rules)
        self._rules, self._gazebo = rules, GazeboProperties(robot)
        self._mass_from_shapes = robot.first("link/inertial") is None
        if self._mass_from_shapes:
            self.warnings.append(
                "no link declares a mass, so each weighs what its shape would in water; add <inertial>"
            )
        self._solid = "collision" if robot.first("link/collision") is not None else "visual"
        group = COLLISION_GROUP if self._solid == "collision" else VISUAL_GROUP
        source = "auto" if self._mass_from_shapes else "false"
        mjcf.add("compiler", {"inertiafromgeom": source, "inertiagrouprange": f"{group} {group}"})

    def add(self, parent: Node, link: Link, *, free: bool = False) -> None:
        """Add the link and all below it."""
        placed = {} if link.joint is None else pose(link.joint, f"joint {link.joint.get('name')!r}")
        body = parent.add("body", {"name": link.name, **placed}, link.node)
        if self._rules > FIRST_MODEL_RULES and self._gazebo.is_weightless(link.name):
            body.set("gravcomp", "1")
        if not free:
            self.joints.add(body, link)
        elif link.joint is not None and link.joint_type == "floating":
            self.joints.add_free(body, link.joint.attrib["name"])
        else:
            self.joints.add_free(body)
        add_inertial(body, link, self.warnings, self._rules)
        moves = free or link.joint_type != "fixed"
        if moves and not any(map(self._has_mass, link.welded())):
            add_token_inertial(body, link, self.warnings)
        self.shapes.add(body, link)
        for child in link.children:
            self.add(body, child)

    def _has_mass(self, link: Link) -> bool:
        if self._mass_from_shapes:
            return link.node.first(f"{self._solid}/geometry/*") is not None
        return declared_mass(link) > 0
