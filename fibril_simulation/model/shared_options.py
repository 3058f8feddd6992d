"""Give the documents of one scene common options and distinct names, before MuJoCo parses them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from fibril_simulation.model.placement import PlacedDocument
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.provenance import FIRST_MODEL_RULES

# A URDF cannot choose its physics. With MuJoCo's own defaults friction is soft: parked wheels creep down a slope, and
# what a gripper holds slides out of it.
_FIRST_URDF_OPTIONS = {"integrator": "implicitfast"}
_URDF_OPTIONS = {**_FIRST_URDF_OPTIONS, "cone": "elliptic", "impratio": "10", "noslip_iterations": "3"}

# The kinds of name that are used only inside their own file, each with the attributes that refer to it.
_PRIVATE_NAMES = {
    "asset/material": ("material",),
    "asset/texture": ("texture",),
    "asset/mesh": ("mesh",),
    "asset/hfield": ("hfield",),
    ".//default": ("class", "childclass"),
}


def share_options(world: Node, robots: Sequence[PlacedDocument], warnings: list[str]) -> None:
    """Move the robots' global settings to the world. The first robot's options win, attribute by attribute."""
    lead = robots[0]
    for robot in robots:
        root = robot.document.root
        options = _options(root)
        for node in root.select("*"):
            if node.tag not in ("option", "visual", "statistic", "size"):
                continue
            root.remove(node)
            if node.tag == "size":
                sizes = {name: value for name, value in node.attrib.items() if name.startswith("nuser_")}
                root.add("size", sizes, node)
                node.attrib = {name: node.attrib[name] for name in ("memory", "nuserdata") if name in node.attrib}
            if robot is lead and node.tag == "option":
                world.append(node)
            elif robot is lead:
                world.insert(0, node)
        chosen = _options(world)
        if lost := [f"{name}={value!r}" for name, value in options.items() if chosen.get(name) != value]:
            name = robot.placement.prefix or robot.placement.model.main
            warnings.append(f"a scene has one <option>, so {name} runs without its {', '.join(lost)}; see physics")
    if any(robot.is_urdf for robot in robots):
        defaults = _URDF_OPTIONS if lead.placement.rules > FIRST_MODEL_RULES else _FIRST_URDF_OPTIONS
        given = _options(world)
        world.add("option", {name: value for name, value in defaults.items() if name not in given})


def separate_names(world: Node, robot: Node) -> None:
    """Rename the world's assets and default classes where a robot with no prefix has the same."""
    for path, references in _PRIVATE_NAMES.items():
        label = "class" if path == ".//default" else "name"
        own, taken = ({node.get(label) for node in root.select(path)} for root in (world, robot))
        shared = (own & taken) - {None, "main"}
        if not shared:
            continue
        definitions = [(node, label) for node in world.select(path)]
        uses = [(node, each) for node in world.select(".//*") for each in references]
        for node, attribute in definitions + uses:
            if node.get(attribute) in shared:
                node.set(attribute, f"world/{node.attrib[attribute]}")


def yield_link_names(world: Node, robots: Sequence[PlacedDocument], warnings: list[str]) -> None:
    """Rename the bodies and joints of a converted world where a robot has the same."""
    for path, references in ((".//body", ("body1", "body2")), (".//joint", ())):
        taken = {
            robot.placement.prefix + node.get("name", "")
            for robot in robots
            for node in robot.document.root.select(path)
        }
        for node in world.select(path):
            if not (name := node.get("name")) or name not in taken:
                continue
            node.set("name", f"world/{name}")
            warnings.append(f"a robot has a {node.tag} {name!r}, so the world's is named 'world/{name}'")
            for exclude, attribute in itertools.product(world.select("contact/exclude"), references):
                if exclude.get(attribute) == name:
                    exclude.set(attribute, f"world/{name}")


def _options(root: Node) -> dict[str, str]:
    return {name: value for option in root.select("option") for node in option.iter() for name, value in node.items()}
