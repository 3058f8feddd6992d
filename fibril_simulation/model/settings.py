"""Settle what the documents of one scene would otherwise disagree on, before MuJoCo sees them."""

from __future__ import annotations

from collections.abc import Sequence

from fibril_simulation.model.placement import Source
from fibril_simulation.model.xml_tree import Node

# For each kind of name that only its own file uses, the attributes that refer to it.
_PRIVATE_NAMES = {
    "asset/material": ("material",),
    "asset/texture": ("texture",),
    "asset/mesh": ("mesh",),
    "asset/hfield": ("hfield",),
    ".//default": ("class", "childclass"),
}


def share_settings(world: Node, robots: Sequence[Source], warnings: list[str]) -> None:
    """Move the robots' global settings to the world. The first robot's options win, attribute by attribute."""
    lead = robots[0]
    for source in robots:
        root = source.document.root
        options = _options(root)
        for node in root.select("*"):
            if node.tag not in ("option", "visual", "statistic", "size"):
                continue
            root.remove(node)
            if node.tag == "size":
                sizes = {name: value for name, value in node.attrib.items() if name.startswith("nuser_")}
                root.add("size", sizes, node)
                node.attrib = {name: node.attrib[name] for name in ("memory", "nuserdata") if name in node.attrib}
            if source is lead and node.tag == "option":
                world.append(node)
            elif source is lead:
                world.insert(0, node)
        chosen = _options(world)
        if lost := [f"{name}={value!r}" for name, value in options.items() if chosen.get(name) != value]:
            name = source.placement.prefix or source.placement.model.main
            warnings.append(f"a scene has one <option>, so {name} runs without its {', '.join(lost)}; see physics")
    if any(source.is_urdf for source in robots) and "integrator" not in _options(world):
        world.add("option", {"integrator": "implicitfast"})


def separate_names(world: Node, robot: Node) -> None:
    """Rename the world's assets and default classes where a robot with no prefix has the same."""
    for path, references in _PRIVATE_NAMES.items():
        label = "class" if path == ".//default" else "name"
        own, taken = ({node.get(label) for node in root.select(path)} for root in (world, robot))
        shared = (own & taken) - {None, "main"}
        places = [(node, label) for node in world.select(path)]
        for node, attribute in (*places, *((node, each) for node in world.select(".//*") for each in references)):
            if node.get(attribute) in shared:
                node.set(attribute, f"world/{node.attrib[attribute]}")


def _options(root: Node) -> dict[str, str]:
    return {name: value for option in root.select("option") for node in option.iter() for name, value in node.items()}
