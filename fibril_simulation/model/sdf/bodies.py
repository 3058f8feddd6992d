"""The links and joints of an SDF model, as MuJoCo bodies."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from fibril_simulation.model.converting.builder import Builder, placed, spell
from fibril_simulation.model.poses import Pose, Vector
from fibril_simulation.model.sdf.lights import add_light
from fibril_simulation.model.sdf.shapes import Shapes
from fibril_simulation.model.sdf.tree import Scope
from fibril_simulation.model.sdf.values import boolean, number, numbers, text, written_pose
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.portable_math import symmetric_eigen

_JOINT_TYPES = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide", "ball": "ball"}
_MAX_LINKS_IN_A_CHAIN = 100
_NO_LIMIT = 1e9


@dataclass(eq=False)
class _SdfLink:
    """A link with its pose in the world, and the joint that carries it. `joint_scope` is the model with that joint."""

    name: str
    node: Node
    scope: Scope
    pose: Pose
    scale: Vector
    is_static: bool
    joint: Node | None = None
    joint_scope: Scope | None = None
    parent: _SdfLink | None = None
    children: list[_SdfLink] = field(default_factory=list)


class ModelBodies:
    """Adds one top-level model to the world.

    All its static links form one body with the model's name. A model with one free root link also gives that name to
    the link's body. Any other body is named `model/link`.
    """

    def __init__(self, builder: Builder, shapes: Shapes, ignored: Counter[str], *, is_world: bool) -> None:
        self._builder, self._shapes, self._ignored, self._is_world = builder, shapes, ignored, is_world
        self._links: dict[tuple[Scope, Node], _SdfLink] = {}
        self._poses: dict[Scope, Pose] = {}
        self._name = ""

    def add(self, model: Scope, pose: Pose, state: Node | None) -> None:
        """Add the model at its pose in the world. `state` is its element in the world's `<state>`, which wins."""
        self._name = name = self._builder.unique("body", model.name.replace("::", "/"))
        self._collect(model, name, pose, state)
        for scope in model.walk():
            for joint in scope.node.select("joint"):
                self._connect(scope, joint)
        links, frame = list(self._links.values()), self._poses[model]
        roots = [link for link in links if link.parent is None]
        is_free = bool(roots) and all(not link.is_static and link.joint is None for link in roots)
        if is_free and len(roots) == 1:
            self._add_moving(self._builder.world, Pose(), roots[0], name, frame)
            return
        fixed = self._builder.world.add("body", {"name": name, **placed(frame)})
        if is_free and not self._is_world:
            fixed.add("freejoint")  # An object moves as a whole.
        for link in roots:
            if link.is_static:
                self._add_contents(fixed, frame, link)
            elif link.joint is None and self._is_world:
                self._add_moving(self._builder.world, Pose(), link, self._builder.unique("body", link.name), link.pose)
            else:
                self._add_moving(fixed, frame, link, self._builder.unique("body", link.name), link.pose)

    def _collect(self, scope: Scope, name: str, pose: Pose, state: Node | None) -> None:
        scale = (1.0, 1.0, 1.0)
        if state is not None:
            x, y, z = numbers(state, "scale", scale)
            scale, pose = (x, y, z), stated_pose(state, pose)
        self._poses[scope] = pose
        for frame in scope.node.select("frame"):
            scope.pose_of(frame)  # refuses a cycle, even if nothing uses the frame
        for node in scope.node.select("link"):
            link_name = node.get("name", "link")
            link_pose = stated_pose(state_of(state, "link", link_name), pose * scope.pose_of(node))
            is_ground = any(node.first(f"*/geometry/{tag}") is not None for tag in ("plane", "heightmap"))
            is_static = scope.is_static or is_ground or boolean(node, "kinematic")
            full_name = f"{name}/{link_name}".replace("::", "/")
            self._links[scope, node] = _SdfLink(full_name, node, scope, link_pose, scale, is_static)
        for inner in scope.models:
            inner_state = state_of(state, "model", inner.name)
            self._collect(inner, f"{name}/{inner.name}", pose * scope.pose_of(inner), inner_state)

    def _connect(self, scope: Scope, joint: Node) -> None:
        if scope.is_static:
            return
        if not text(joint, "parent") or not text(joint, "child"):
            raise joint.error("a <joint> needs a <parent> and a <child>")
        ends = [scope.link(text(joint, end), joint) for end in ("parent", "child")]
        parent, child = (None if end is None else self._links[end] for end in ends)
        if child is None:
            parent, child = None, parent
        if child is None or child.is_static:
            return
        ancestors = [parent]
        while (last := ancestors[-1]) is not None:
            ancestors.append(last.parent)
        if len(ancestors) > _MAX_LINKS_IN_A_CHAIN:
            raise joint.error(f"a chain may have up to {_MAX_LINKS_IN_A_CHAIN} links")
        if child.joint is not None or child in ancestors:
            self._ignored["a <joint> that closes a loop"] += 1
            return
        child.joint, child.joint_scope, child.parent = joint, scope, parent
        if parent is not None:
            parent.children.append(child)

    def _add_moving(self, parent: Node, parent_frame: Pose, link: _SdfLink, name: str, frame: Pose) -> None:
        """Add a body for a link that is not static. The frames are poses in the world."""
        body = parent.add("body", {"name": name, **placed(parent_frame.inverse() * frame)})
        solids = self._add_contents(body, frame, link)
        self._add_mass(body, frame.inverse() * link.pose, link, solids)
        if not boolean(link.node, "gravity", True):
            body.set("gravcomp", "1")
        if link.joint is not None:
            self._add_joint(body, frame, link, link.joint)
        elif parent is self._builder.world and (solids or link.children):
            body.add("freejoint", {"name": self._builder.unique("joint", name)})
        elif parent is self._builder.world:
            self._ignored["the fall of a model with no <collision>"] += 1

    def _add_contents(self, body: Node, frame: Pose, link: _SdfLink) -> list[tuple[Node, float]]:
        """Add a link's shapes, lights and child links to a body. Returns the colliding geoms with their volumes."""
        in_body = frame.inverse() * link.pose

        def pose_of(element: Node) -> Pose:
            pose, relative_to = written_pose(element)
            if relative_to:
                pose = link.scope.pose_of(link.node).inverse() * link.scope.frame(relative_to, element) * pose
            x, y, z = np.multiply(pose.position, link.scale).tolist()
            return in_body * Pose((x, y, z), pose.quaternion)

        solids = self._shapes.add_link(body, link.node, link.name, pose_of, link.scale, is_static=link.is_static)
        for light in link.node.select("light"):
            add_light(body, light, pose_of(light))
        for child in link.children:
            self._add_moving(body, frame, child, self._builder.unique("body", child.name), child.pose)
        return solids

    def _add_mass(self, body: Node, in_body: Pose, link: _SdfLink, solids: list[tuple[Node, float]]) -> None:
        """Use the stated inertia if a body can have it. Otherwise spread the mass over the collision shapes."""
        mass = number(link.node, "inertial/mass", 1)
        if mass <= 0:
            raise link.node.error(f"link {link.name!r} moves, so its <mass> must be above 0; or make its model static")
        inertial, inertia = link.node.first("inertial"), link.node.first("inertial/inertia")
        centre = in_body if inertial is None else in_body * written_pose(inertial)[0]
        if inertial is not None and inertia is not None and inertial.get("auto") != "true":
            xx, yy, zz = (number(inertia, f"i{axes}", 1) for axes in ("xx", "yy", "zz"))
            xy, xz, yz = (number(inertia, f"i{axes}", 0) for axes in ("xy", "xz", "yz"))
            tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
            least, middle, most = symmetric_eigen(tensor)[0]
            if least > 1e-12 and least + middle > most * (1 + 1e-7):
                half = np.array([centre.rotate(row) for row in tensor])
                turned = np.array([centre.rotate(column) for column in half.T])
                full = spell(turned[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]])
                body.add("inertial", {"pos": spell(centre.position), "mass": spell([mass]), "fullinertia": full})
                return
            self._ignored["an impossible <inertia>, for which the shape's is used"] += 1
        total = sum(volume for _, volume in solids)
        for geom, volume in solids:
            geom.set("mass", spell([mass * volume / total]))
        if not solids:
            small = spell([mass * 1e-3] * 3)
            body.add("inertial", {"pos": spell(centre.position), "mass": spell([mass]), "diaginertia": small})

    def _add_joint(self, body: Node, frame: Pose, link: _SdfLink, joint: Node) -> None:
        kind, scope = joint.get("type", ""), link.joint_scope
        assert scope is not None
        if kind not in _JOINT_TYPES:
            if kind != "fixed":
                self._ignored[f"the motion of a {kind} <joint>"] += 1
            return
        model_in_body = frame.inverse() * self._poses[scope]
        in_body = model_in_body * scope.pose_of(joint)
        xyz = joint.first("axis/xyz")
        expressed_in = "" if xyz is None else xyz.get("expressed_in", "")
        axis_frame = in_body
        if expressed_in or boolean(joint, "axis/use_parent_model_frame"):
            axis_frame = model_in_body * scope.frame(expressed_in, joint)
        axis = numbers(joint, "axis/xyz", (0, 0, 1))
        if not any(axis):
            raise joint.error("this joint's axis has length 0; give it one, such as <xyz>0 0 1</xyz>")
        name = f"{link.name.rpartition('/')[0]}/{joint.get('name', 'joint')}"
        attributes = {
            "name": self._builder.unique("joint", name),
            "type": _JOINT_TYPES[kind],
            "pos": spell(in_body.position),
            "axis": spell(axis_frame.rotate(axis)),
            "damping": spell([number(joint, "axis/dynamics/damping", 0)]),
            "frictionloss": spell([number(joint, "axis/dynamics/friction", 0)]),
            "stiffness": spell([number(joint, "axis/dynamics/spring_stiffness", 0)]),
            "springref": spell([number(joint, "axis/dynamics/spring_reference", 0)]),
        }
        lower, upper = _limit(joint, "lower", -_NO_LIMIT), _limit(joint, "upper", _NO_LIMIT)
        if kind in ("revolute", "prismatic") and (lower > -_NO_LIMIT or upper < _NO_LIMIT):
            attributes["range"] = spell([lower, max(upper, lower + 1e-6)])
        body.add("joint", attributes)
        # MuJoCo lets a link pass through its parent only if that parent moves.
        if link.parent is None or link.parent.is_static or not self._is_world:
            self._builder.exclude(body, self._name)


def _limit(joint: Node, end: str, default: float) -> float:
    path = f"axis/limit/{end}"
    return default if "inf" in text(joint, path).lower() else number(joint, path, default)


def state_of(state: Node | None, tag: str, name: str) -> Node | None:
    """The element of a `<state>` for one model, link or light."""
    elements = [] if state is None else [*state.select(tag), *state.select(f"{tag}_state")]
    return next((each for each in elements if each.get("name") == name), None)


def stated_pose(state: Node | None, default: Pose) -> Pose:
    """The pose in the world that an element of a `<state>` gives, or else the default."""
    return default if state is None or state.first("pose") is None else written_pose(state)[0]
