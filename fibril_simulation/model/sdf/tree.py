"""The models of an SDF file with their includes resolved, and the poses of their named frames."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from fibril_simulation.errors import no_such
from fibril_simulation.model.expansion import parse_expanded
from fibril_simulation.model.files import read_file
from fibril_simulation.model.mjcf import MAX_INCLUDE_DEPTH
from fibril_simulation.model.packages import Packages
from fibril_simulation.model.poses import Pose
from fibril_simulation.model.sdf.resources import Resources, model_file, version_of
from fibril_simulation.model.sdf.values import boolean, text, written_pose
from fibril_simulation.model.xml_tree import Node, parse_xml

MAX_MODELS = 10_000
MAX_FRAME_CHAIN = 100

# Worlds include these two without shipping them, because Gazebo has them.
_BUILT_IN = {
    "ground_plane": b"""<sdf><model name="ground_plane"><static>true</static><link name="link">
        <collision name="collision"><geometry><plane/></geometry>
            <surface><friction><ode><mu>100</mu></ode></friction></surface></collision>
        <visual name="visual"><geometry><plane><size>100 100</size></plane></geometry>
            <material><diffuse>0.6 0.6 0.6</diffuse></material></visual></link></model></sdf>""",
    "sun": b"""<sdf><light name="sun" type="directional"><pose>0 0 10 0 0 0</pose>
        <cast_shadows>true</cast_shadows><diffuse>0.8 0.8 0.8</diffuse>
        <direction>-0.5 0.1 -0.9</direction></light></sdf>""",
}
_LAST_CLASSIC_VERSION = (1, 6)


@dataclass(eq=False)
class Scope:
    """A world or a model: the elements whose names are looked up together.

    `posed_by` is the element that holds its `<pose>`, which is the `<include>` if that has one. `included` holds the
    lights and actors that came by `<include>`, each with the element that holds its pose.
    """

    name: str
    node: Node
    posed_by: Node
    placement_frame: str = ""
    is_static: bool = False
    is_merged: bool = False
    models: list[Scope] = field(default_factory=list)
    included: list[tuple[Node, Node]] = field(default_factory=list)
    _named: dict[str, Node | Scope] = field(default_factory=dict)
    _poses: dict[Node | Scope, Pose] = field(default_factory=dict)
    _resolving: list[Node | Scope] = field(default_factory=list)

    def index(self) -> None:
        """Note the names of the frames, once all models are added. Old files may give a joint its link's name."""
        for tag in ("link", "frame", "joint"):
            for node in self.node.select(tag):
                self._named.setdefault(node.get("name", ""), node)
        for model in self.models:
            self._named.setdefault(model.name, model)

    def walk(self) -> Iterator[Scope]:
        """This scope and all the models inside it."""
        yield self
        for model in self.models:
            yield from model.walk()

    def pose_of(self, element: Node | Scope) -> Pose:
        """The pose of one of this scope's links, joints, frames, lights or models, in this scope's frame."""
        if element not in self._poses:
            node = element.posed_by if isinstance(element, Scope) else element
            if element in self._resolving:
                cycle = [*self._resolving[self._resolving.index(element) :], element]
                names = [each.name if isinstance(each, Scope) else each.get("name", "") for each in cycle]
                raise node.error(f"a cycle of frames: {' -> '.join(names)}; change one relative_to or attached_to")
            if len(self._resolving) > MAX_FRAME_CHAIN:
                raise node.error(f"a pose may depend on a chain of up to {MAX_FRAME_CHAIN} frames")
            self._resolving.append(element)
            self._poses[element] = self._resolve(element, node)
            self._resolving.pop()
        return self._poses[element]

    def frame(self, name: str, user: Node) -> Pose:
        """The pose of a named frame in this scope's frame. `user` is the element that names it."""
        if name in ("", "__model__") or (name == "world" and self.node.tag == "world"):
            return Pose()
        *models, element = self._path_to(name, user)
        pose, scope = Pose(), self
        for model in models:
            assert isinstance(model, Scope)
            pose, scope = pose * scope.pose_of(model), model
        return pose * scope.pose_of(element)

    def link(self, name: str, user: Node, depth: int = 0) -> tuple[Scope, Node] | None:
        """The link that a named frame is attached to, with its model. None stands for the world."""
        if name == "world" or (name in ("", "__model__") and self.node.tag == "world"):
            return None
        if depth > MAX_FRAME_CHAIN:
            raise user.error(f"a cycle of frames through {name!r}; change one attached_to")
        if name in ("", "__model__"):
            links = [each.get("name", "") for each in self.node.select("link")] + [each.name for each in self.models]
            return self.link(self.node.get("canonical_link") or next(iter(links), "world"), user, depth + 1)
        scope, element = [self, *self._path_to(name, user)][-2:]
        assert isinstance(scope, Scope)
        if isinstance(element, Scope):
            return element.link("", user, depth + 1)
        if element.tag == "link":
            return scope, element
        return scope.link(_attachment(element), element, depth + 1)

    def _resolve(self, element: Node | Scope, node: Node) -> Pose:
        pose, frame = written_pose(node)
        attachment = _attachment(node)
        if node.tag == "frame" and frame and attachment:
            self.link(attachment, node)  # refuses a missing or circular attachment
        user = node.first("pose") if frame else node
        pose = self.frame(frame or attachment, node if user is None else user) * pose
        if isinstance(element, Scope) and element.placement_frame:
            return pose * element.frame(element.placement_frame, node).inverse()
        return pose

    def _path_to(self, name: str, user: Node) -> list[Node | Scope]:
        path = self._find(name.removesuffix("::__model__"))
        if not path:
            where = f"{self.node.tag} {self.name!r}"
            raise user.error(no_such("frame", name, self._named, where=where))
        return path

    def _find(self, name: str) -> list[Node | Scope]:
        """The models that lead to a name such as `table::leg`, then the named element. Empty if there is none."""
        if name in self._named:
            return [self._named[name]]
        for model in self.models:
            may_hold = model.is_merged or name.startswith(f"{model.name}::")
            if may_hold and (rest := model._find(name.removeprefix(f"{model.name}::"))):
                return [model, *rest]
        return []


def _attachment(node: Node) -> str:
    """The frame that a joint's or a frame's pose is given in by default."""
    return text(node, "child") if node.tag == "joint" else node.get("attached_to", "").strip()


class TreeReader:
    """Builds the Scopes of one file. `includes` collects the `<include>` elements that it followed."""

    def __init__(self, resources: Resources, packages: Packages) -> None:
        self.includes: list[Node] = []
        self._resources, self._packages = resources, packages
        self._roots: dict[Path, Node] = {}
        self._count = 0

    def read(self, root: Node) -> Scope:
        """The file's world. A file with only a model is read as a world that holds it."""
        worlds = root.select("world")
        if len(worlds) > 1:
            raise worlds[1].error("a file may have one <world>; put each in a file of its own")
        world = worlds[0] if worlds else root.add("world")
        if not worlds:
            world.extend(each for each in root.select("*") if each is not world)
            if world.first("model") is None and world.first("include") is None:
                raise root.error("there is no <world> and no <model> in this file")
        scope = Scope(world.get("name", ""), world, world)
        self._fill(scope, version_of(root), (os.path.realpath(root.file),))
        return scope

    def _fill(self, scope: Scope, version: tuple[int, ...], chain: tuple[str, ...]) -> None:
        for node in scope.node.select("*"):
            if node.tag in ("model", "include"):
                self._count += 1
                if self._count > MAX_MODELS:
                    raise node.error(f"a world may have up to {MAX_MODELS:,} models and includes")
            if node.tag == "model":
                model = Scope(node.get("name", "model"), node, node, node.get("placement_frame", ""))
                model.is_static = boolean(node, "static")
                self._fill(model, version, chain)
                scope.models.append(model)
            elif node.tag == "include":
                self._include(scope, node, chain)
        # In Gazebo Classic a static model holds all that is inside it. In later versions each model says for itself.
        if scope.is_static and version <= _LAST_CLASSIC_VERSION:
            for inner in scope.walk():
                inner.is_static = True
        scope.index()

    def _include(self, scope: Scope, include: Node, chain: tuple[str, ...]) -> None:
        self.includes.append(include)
        root = self._included_root(include)
        file = os.path.realpath(root.file)
        if file in chain:
            names = ["/".join(Path(each).parts[-2:]) for each in (*chain[chain.index(file) :], file)]
            raise include.error(f"a cycle of includes: {' -> '.join(names)}; remove one")
        if len(chain) > MAX_INCLUDE_DEPTH:
            raise include.error(f"includes may be nested up to {MAX_INCLUDE_DEPTH} deep")
        node = next((each for each in root.select("*") if each.tag in ("model", "light", "actor")), None)
        if root.tag != "sdf" or node is None:
            raise include.error(f"{root.file} holds no SDF <model> or <light>; place a URDF under objects")
        posed_by = node if include.first("pose") is None else include
        if node.tag != "model":
            scope.included.append((node, posed_by))
            return
        model = Scope(text(include, "name", node.get("name", "model")), node, posed_by)
        model.placement_frame = text(include, "placement_frame", node.get("placement_frame", ""))
        model.is_static = boolean(include, "static", boolean(node, "static"))
        model.is_merged = include.get("merge", "").lower() in ("true", "1")
        self._fill(model, version_of(root), (*chain, file))
        scope.models.append(model)

    def _included_root(self, include: Node) -> Node:
        uri = text(include, "uri")
        standard = re.fullmatch(r"(?:model://|https?://.*/openrobotics/models/)([^/]+)(?:/\d+)?/*", uri.lower())
        name = unquote(standard[1]).replace(" ", "_") if standard else ""
        if name in _BUILT_IN and self._resources.find(uri, include.file) is None:
            return parse_xml(_BUILT_IN[name], name)
        found = self._resources.require(include, "uri", "model")
        if found not in self._roots:
            path = model_file(found, include)
            self._roots[found] = parse_expanded(path, read_file(path), self._packages, {})[0]
        return self._roots[found]
