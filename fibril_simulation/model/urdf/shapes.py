"""Translate a link's visuals and collisions into geoms."""

from __future__ import annotations

from pathlib import PurePosixPath

from fibril_simulation.errors import no_such
from fibril_simulation.model.urdf.gazebo import GazeboProperties
from fibril_simulation.model.urdf.tree import Link
from fibril_simulation.model.urdf.values import as_attribute, numbers, pose, required, required_numbers
from fibril_simulation.model.xml_tree import Node

VISUAL_GROUP = 2
COLLISION_GROUP = 3

# For each primitive: the URDF's attributes, how many numbers each holds, and the factor to MJCF's size.
_PRIMITIVES = {
    "box": (("size", 3, 0.5),),
    "sphere": (("radius", 1, 1.0),),
    "cylinder": (("radius", 1, 1.0), ("length", 1, 0.5)),
    "capsule": (("radius", 1, 1.0), ("length", 1, 0.5)),
}
_GREY = (0.7, 0.7, 0.7, 1.0)
_THINNEST = 1e-6


class Shapes:
    """Adds geoms to the bodies of one robot, and their meshes to its `<asset>`."""

    def __init__(self, robot: Node, asset: Node, warnings: list[str]) -> None:
        self._asset, self._warnings = asset, warnings
        self._meshes: dict[tuple[str, str], Node] = {}
        self._names: dict[str, set[str]] = {"geom": {"floor"}, "mesh": set()}
        materials = [*robot.select("link/visual/material[color]"), *robot.select("material[color]")]
        self._materials = {each.get("name"): each for each in materials if each.get("name")}
        self._gazebo = GazeboProperties(robot)

    def add(self, body: Node, link: Link) -> None:
        """Add the link's collisions, then its visuals."""
        owner = f"link {link.name!r}"
        for element in (*link.node.select("collision"), *link.node.select("visual")):
            shape = self._shape(element, owner)
            if shape is None:
                continue
            name = self._unique("geom", element.get("name") or f"{link.name}_{element.tag}")
            geom = body.add("geom", {"name": name, **shape, **pose(element, owner)}, element)
            if element.tag == "visual":
                rgba = as_attribute(self._colour(element, owner))
                geom.attrib.update(group=str(VISUAL_GROUP), contype="0", conaffinity="0", rgba=rgba)
                continue
            geom.set("group", str(COLLISION_GROUP))
            # Gazebo uses the lower friction of two surfaces, and its ground has 1. So only a lower value has an effect.
            friction = self._gazebo.friction(link.name)
            if friction is not None and 0 <= friction < 1:
                geom.attrib.update(friction=as_attribute([friction]), priority="1", condim="3" if friction else "1")

    def _shape(self, element: Node, owner: str) -> dict[str, str] | None:
        """The MJCF attributes of the element's geometry, or None if it has no size."""
        shape = element.first("geometry/*")
        if shape is None:
            self._warnings.append(f"{owner} has a <{element.tag}> with no geometry, which is left out")
            return None
        if shape.tag == "mesh":
            return {"type": "mesh", "mesh": self._mesh(shape, owner, solid=element.tag == "collision")}
        if shape.tag not in _PRIMITIVES:
            raise shape.error(f"{owner}: {no_such('geometry', shape.tag, [*_PRIMITIVES, 'mesh'])}")
        size = [
            value * factor
            for attribute, count, factor in _PRIMITIVES[shape.tag]
            for value in required_numbers(shape, ".", attribute, count, owner)
        ]
        if min(size) < 0:
            raise shape.error(f"{owner}: a {shape.tag} cannot have a negative size")
        if not any(size):
            return None
        return {"type": shape.tag, "size": as_attribute(max(each, _THINNEST) for each in size)}

    def _mesh(self, shape: Node, owner: str, *, solid: bool) -> str:
        """The name of the mesh asset, which is added on its first use."""
        file = required(shape, ".", "filename", owner)
        if len(shape.get("scale", "").split()) == 1:
            scale = as_attribute(required_numbers(shape, ".", "scale", 1, owner) * 3)
        else:
            scale = as_attribute(numbers(shape, ".", "scale", (1, 1, 1), owner))
        if (file, scale) not in self._meshes:
            name = self._unique("mesh", PurePosixPath(file).stem)
            # Visual meshes are often flat or open, and MuJoCo accepts those only as a shell.
            attributes = {"name": name, "file": file, "scale": scale, "inertia": "shell"}
            self._meshes[file, scale] = self._asset.add("mesh", attributes, shape)
        if solid:
            self._meshes[file, scale].set("inertia", "convex")
        return self._meshes[file, scale].attrib["name"]

    def _colour(self, visual: Node, owner: str) -> list[float]:
        material = visual.first("material")
        if material is not None and material.first("color") is None:
            material = self._materials.get(material.get("name"))
        return list(_GREY) if material is None else numbers(material, "color", "rgba", _GREY, owner)

    def _unique(self, kind: str, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._names[kind]:
            number += 1
            name = f"{wanted}_{number}"
        self._names[kind].add(name)
        return name
