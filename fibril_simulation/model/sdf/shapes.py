"""The `<visual>` and `<collision>` elements of an SDF link, as geoms."""

from __future__ import annotations

import io
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.model.converting.builder import COLLISION, VISUAL, Builder, spell
from fibril_simulation.model.converting.images import MAX_PIXELS, open_image
from fibril_simulation.model.converting.world_meshes import MeshUse
from fibril_simulation.model.files import read_file
from fibril_simulation.model.poses import Pose, Vector
from fibril_simulation.model.sdf.materials import Materials
from fibril_simulation.model.sdf.resources import Resources
from fibril_simulation.model.sdf.values import boolean, number, numbers, text
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.portable_math import Array

MAX_HEIGHTMAP_SIDE = 4097

_PRIMITIVES = ("box", "sphere", "cylinder", "capsule", "ellipsoid", "plane")
_SHAPES = (*_PRIMITIVES, "cone", "mesh", "heightmap")
_THINNEST = 1e-5
_CONE_SIDES = 32


class Shapes:
    """Adds the geoms of one world. `ignored` counts the kinds of geometry that are left out.

    In a world, friction is written as it is, and the lesser of two values acts. An object cannot choose that rule,
    so there a value under 1 takes priority, as in a URDF.
    """

    def __init__(self, builder: Builder, resources: Resources, ignored: Counter[str], *, is_world: bool) -> None:
        self._builder, self._resources, self._ignored, self._is_world = builder, resources, ignored, is_world
        self._materials = Materials(builder, resources)

    def add_link(
        self, body: Node, link: Node, name: str, pose_of: Callable[[Node], Pose], scale: Vector, *, is_static: bool
    ) -> list[tuple[Node, float]]:
        """Add a link's shapes, and return its colliding geoms, each with a rough volume.

        `pose_of` gives a shape's pose in the body. A link that lacks a visual shows its collisions, for rays to hit.
        """
        solids: list[tuple[Node, float]] = []
        for collision in link.select("collision"):
            if (shape := self._shape(collision)) is None:
                continue
            geoms = self._add_collision(body, shape, pose_of(collision), scale, is_static)
            for index, (geom, _) in enumerate(geoms):
                wanted = f"{name}/{collision.get('name', 'collision')}" + (f"/{index}" if len(geoms) > 1 else "")
                is_floor = shape.tag == "plane" and self._is_world and numbers(shape, "normal", (0, 0, 1))[2] > 0.999
                geom.set("name", self._builder.unique("geom", "floor" if is_floor else wanted))
                geom.attrib.update(self._contact(collision))
            solids += geoms
        is_shown = False
        for visual in link.select("visual"):
            is_shown |= self._add_visual(body, visual, pose_of(visual), scale)
        if not is_shown:
            for collision in link.select("collision"):
                self._add_visual(body, collision, pose_of(collision), scale)
        return solids

    def _shape(self, element: Node) -> Node | None:
        shape = element.first("geometry/*")
        if shape is None or shape.tag == "empty":
            return None
        if shape.tag not in _SHAPES:
            self._ignored[f"<{shape.tag}> geometry"] += 1
            return None
        return shape

    def _add_collision(
        self, body: Node, shape: Node, pose: Pose, scale: Vector, is_static: bool
    ) -> list[tuple[Node, float]]:
        if shape.tag != "mesh":
            attributes, offset, volume = self._simple_shape(shape, scale)
            return [(self._builder.add_geom(body, {**attributes, **COLLISION}, pose * offset), volume)]
        use = self._mesh_use(shape, scale)
        try:
            return self._builder.add_collision_mesh(body, use, pose, terrain=is_static and self._is_world)
        except InputError as error:
            raise shape.error(f"the collision mesh {error}") from error

    def _add_visual(self, body: Node, element: Node, pose: Pose, scale: Vector) -> bool:
        """Show an element's shape. Returns whether it has one."""
        if (shape := self._shape(element)) is None:
            return False
        is_wrapped = shape.tag not in ("mesh", "plane", "heightmap")
        look = self._materials.look(element, square=is_wrapped)
        if shape.tag == "mesh":
            use = self._mesh_use(shape, scale)
            try:
                self._builder.add_visual_mesh(body, use, pose, look)
            except InputError as error:
                raise shape.error(f"the visual mesh {error}") from error
            return True
        attributes, offset, _ = self._simple_shape(shape, scale)
        if shape.tag == "heightmap" and (uri := text(shape, "texture/diffuse")):
            repeats = numbers(shape, "size", (1, 1, 1))[0] / (number(shape, "texture/size", 10) or 10)
            look = replace(look, texture=self._materials.texture(uri, shape), repeats=repeats)
        appearance = self._builder.appearance(look, wrapped=is_wrapped)
        self._builder.add_geom(body, {**attributes, **VISUAL, **appearance}, pose * offset)
        return True

    def _mesh_use(self, shape: Node, scale: Vector) -> MeshUse:
        x, y, z = np.multiply(numbers(shape, "scale", (1, 1, 1)), scale).tolist()
        if not x * y * z:
            raise shape.error("a mesh's <scale> cannot be 0")
        path = self._resources.require(shape, "uri", "mesh")
        return MeshUse(path, (x, y, z), text(shape, "submesh/name"), boolean(shape, "submesh/center"))

    def _simple_shape(self, shape: Node, scale: Vector) -> tuple[dict[str, str], Pose, float]:
        """The attributes, the offset and the rough volume of a shape that is one geom."""
        if shape.tag == "heightmap":
            return *self._builder.height_field(self._heightmap(shape)), 0.0
        if shape.tag == "plane":
            width, depth = numbers(shape, "size", (0, 0))
            size = spell([abs(width) / 2, abs(depth) / 2, 1])
            return {"type": "plane", "size": size}, Pose.facing(numbers(shape, "normal", (0, 0, 1))), 0.0
        if shape.tag == "box":
            half = (np.multiply(numbers(shape, "size", (1, 1, 1)), scale) / 2).tolist()
        elif shape.tag == "ellipsoid":
            half = np.multiply(numbers(shape, "radii", (1, 1, 1)), scale).tolist()
        else:
            radius = number(shape, "radius", 0.5 if shape.tag in ("capsule", "cone") else 1) * max(scale[:2])
            half = [radius, radius, radius if shape.tag == "sphere" else number(shape, "length", 1) * scale[2] / 2]
        if min(half) < 0:
            raise shape.error(f"a {shape.tag} cannot have a negative size")
        x, y, z = (max(each, _THINNEST) for each in half)
        if shape.tag == "cone":
            angles = [2 * math.pi * side / _CONE_SIDES for side in range(_CONE_SIDES)]
            corners = [(0, 0, z), *((x * math.cos(angle), x * math.sin(angle), -z) for angle in angles)]
            return self._builder.hull(np.array(corners).round(9)), Pose(), 2 * x * y * z
        sizes = {"sphere": [x], "cylinder": [x, z], "capsule": [x, z]}.get(shape.tag, [x, y, z])
        return {"type": shape.tag, "size": spell(sizes)}, Pose(), 8 * x * y * z

    def _heightmap(self, shape: Node) -> Array:
        """A grid of points. As in Gazebo, the top row is at +y, and the brightest pixel has the full height."""
        path = self._resources.require(shape, "uri", "heightmap")
        try:
            pixels = _read_heights(path)
        except InputError as error:
            raise shape.error(f"the heightmap {error}") from error
        width, depth, height = numbers(shape, "size", (1, 1, 1))
        if min(width, depth) <= 0:
            raise shape.error("a heightmap's <size> must be above 0 in x and y")
        rows, columns = pixels.shape
        x, y = np.meshgrid(np.linspace(-width, width, columns) / 2, np.linspace(-depth, depth, rows) / 2)
        z = pixels[::-1] * height / (pixels.max() or 1)
        return np.asarray(np.dstack([x, y, z]) + numbers(shape, "pos", (0, 0, 0)))

    def _contact(self, collision: Node) -> dict[str, str]:
        if boolean(collision, "surface/contact/collide_without_contact") or _has_empty_bitmask(collision):
            return {"contype": "0", "conaffinity": "0"}
        friction = number(collision, "surface/friction/bullet/friction", 1)
        friction = number(collision, "surface/friction/ode/mu", friction)
        if friction == 1 or friction < 0:
            return {}
        if self._is_world:
            return {"friction": spell([friction])}
        return {"friction": spell([friction]), "priority": "1"} if friction < 1 else {}


def _has_empty_bitmask(collision: Node) -> bool:
    bitmask = text(collision, "surface/contact/collide_bitmask")
    return bool(bitmask) and not bitmask.lower().strip("0x")


def _read_heights(path: Path) -> Array:
    content = read_file(path)
    if path.suffix.lower() in (".tif", ".tiff"):
        # Pillow cannot open the 64-bit TIFF files that elevation models come in.
        tifffile = import_extra("tifffile", "worlds")
        try:
            with tifffile.TiffFile(io.BytesIO(content)) as tiff:
                page = tiff.pages.first
                pixels = page.asarray() if page.size <= MAX_PIXELS else np.zeros((1, 1))
        except (ValueError, KeyError, IndexError):
            pixels = np.asarray(open_image(content, path))
    else:
        image = open_image(content, path)
        pixels = np.asarray(image if image.mode[0] in "IF" else image.convert("L"))
    heights = pixels.astype(float) if pixels.ndim == 2 else pixels[:, :, 0].astype(float)
    if not 2 <= min(heights.shape) <= max(heights.shape) <= MAX_HEIGHTMAP_SIDE:
        raise InputError(f"must have from 2 to {MAX_HEIGHTMAP_SIDE} pixels a side; resample it", file=path)
    if not np.isfinite(heights).all():
        raise InputError("has heights that are not numbers; fill its gaps", file=path)
    return heights
