"""Which bodies are fixed together, in a trace of the first release.

Its Layout does not say, so this reads the body tree from the XML of the models that it embeds.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fibril_simulation.contact_rules import ContactRules
from fibril_simulation.layout import Layout
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.mjcf import stored_name
from fibril_simulation.model.xml_tree import Node, parse_xml
from fibril_simulation.trace.header import TraceHeader

_Fixed = Iterator[tuple[str, str]]
"""The names of a body and of the parent that it is fixed to."""


def layout_with_fixed_bodies(header: TraceHeader) -> Layout:
    """The trace's Layout, with `contact_rules.fixed_to` filled in."""
    layout = header.layout
    if layout.contact_rules.fixed_to:
        return layout
    index_of = {name: index for index, name in enumerate(layout.bodies)}
    fixed_to = [-1] * len(layout.bodies)
    for prefix, key in _models(header.manifest, ""):
        if key not in header.models:
            continue
        for child, parent in _fixed_bodies(header.models[key]):
            if prefix + child in index_of and prefix + parent in index_of:
                fixed_to[index_of[prefix + child]] = index_of[prefix + parent]
    return replace(layout, contact_rules=ContactRules(fixed_to=tuple(fixed_to)))


def _models(robot: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """The prefix and the key of each model of a Manifest."""
    for role in ("world", "model"):
        if robot.get(role):
            yield prefix, robot[role]
    for name, placed in (robot.get("robots") or {}).items():
        yield from _models(placed, f"{prefix}{name}/")


def _fixed_bodies(model: ModelFiles) -> _Fixed:
    if model.main.lower().endswith(".mjb"):
        return
    root = parse_xml(model.files[model.main], model.main)
    if root.tag != "robot":
        yield from _in_mjcf(root, "world", _Includes(model))
        return
    for joint in root.select("joint[@type='fixed']"):
        child, parent = joint.first("child"), joint.first("parent")
        if child is not None and parent is not None:
            yield child.get("link", ""), parent.get("link", "")


class _Includes:
    """Follows an MJCF's includes. MuJoCo allows a file to be included once, which also rules out a cycle."""

    def __init__(self, model: ModelFiles) -> None:
        self._unread = dict(model.files)

    def children(self, node: Node) -> Iterator[Node]:
        """The elements in a body, with `<include>`, `<frame>` and `<worldbody>` replaced by what they hold."""
        for child in node.select("*"):
            if child.tag == "include":
                yield from self.children(self._read(child))
            elif child.tag in ("frame", "worldbody"):
                yield from self.children(child)
            else:
                yield child

    def _read(self, include: Node) -> Node:
        written = include.get("file", "")
        for path in (written, posixpath.join(posixpath.dirname(include.file), written)):
            name = stored_name(posixpath.normpath(path))
            if name in self._unread:
                return parse_xml(self._unread.pop(name), name)
        return Node("mujoco")


def _in_mjcf(node: Node, parent: str, includes: _Includes) -> _Fixed:
    """For a body, `parent` is the nearest named body that it would be fixed to if it had no joint."""
    children = list(includes.children(node))
    if node.tag == "body":
        moves = node.get("mocap") == "true" or any(each.tag in ("joint", "freejoint") for each in children)
        if moves:
            parent = ""
        if name := node.get("name"):
            if parent:
                yield name, parent
            parent = name
    for child in children:
        if child.tag == "body":
            yield from _in_mjcf(child, parent, includes)
