"""Give names to the unnamed actuators, sensors and keyframes of an MJCF, so that a Manifest can refer to them."""

from __future__ import annotations

from collections.abc import Callable

from fibril_simulation.model.xml_tree import Node

_TARGETS = ("joint", "jointinparent", "tendon", "site", "body", "objname", "actuator")


def name_unnamed(mjcf: Node) -> None:
    """An actuator is named after what it drives, a sensor after its site and kind, and a keyframe `key`."""
    _name(mjcf.select("actuator/*"), lambda node: _target(node) or node.tag)
    _name(mjcf.select("sensor/*"), lambda node: f"{_target(node)}_{node.tag}".lstrip("_"))
    _name(mjcf.select("keyframe/key"), lambda node: node.tag)


def _target(node: Node) -> str:
    return next((node.attrib[each] for each in _TARGETS if node.get(each)), "")


def _name(nodes: list[Node], suggest: Callable[[Node], str]) -> None:
    taken = {node.get("name") for node in nodes}
    for node in nodes:
        if node.get("name"):
            continue
        name, number = suggest(node), 1
        while name in taken:
            number += 1
            name = f"{suggest(node)}_{number}"
        node.set("name", name)
        taken.add(name)
