"""Write the MJCF of a converted world or object, with its meshes, textures and height fields."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import tostring

import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model.converting.pieces import ConvexPiece, Terrain
from fibril_simulation.model.converting.world_meshes import MeshUse, collision_pieces, visual_pieces
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.mjcf import CONVERTED_FROM, TOPSIDE_GROUP, UNDERSIDE_GROUP
from fibril_simulation.model.poses import Pose
from fibril_simulation.model.xml_tree import Node
from fibril_simulation.portable_math import Array, dot

MAX_GEOMS = 50_000
MAX_WORLD_TRIANGLES = 10_000_000

VISUAL = {"group": "2", "contype": "0", "conaffinity": "0", "density": "0"}
"""Seen by cameras and hit by rays, but never touched."""
COLLISION = {"group": "3", "rgba": "0.5 0.5 0.5 0"}
"""Touched, but never seen. Rays pass through a geom whose alpha is 0."""
Y_UP = Pose.from_rpy((0, 0, 0), (np.pi / 2, 0, 0))
"""The pose that stands a mesh upright if its y axis is up."""

_GREY = (0.75, 0.75, 0.75, 1.0)
_WHITE = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Look:
    """A colour, a PNG texture, or both. What is left out comes from the mesh. `opacity` multiplies the alpha."""

    rgba: tuple[float, ...] | None = None
    texture: bytes = b""
    opacity: float = 1.0
    emission: float = 0.0
    repeats: float = 1.0


@dataclass(frozen=True)
class _Solid:
    """One collision piece of a mesh, ready to be added as a geom."""

    attributes: dict[str, str]
    offset: Pose
    volume: float
    facing: list[float]


def spell(values: Iterable[float]) -> str:
    """Numbers as an MJCF attribute."""
    return " ".join(f"{value + 0.0:.10g}" for value in values)


def placed(pose: Pose) -> dict[str, str]:
    """A pose as MJCF attributes. Defaults are left out."""
    attributes = {"pos": spell(np.round(pose.position, 9)), "quat": spell(np.round(pose.quaternion, 12))}
    return {name: text for name, text in attributes.items() if text not in ("0 0 0", "1 0 0 0")}


class Builder:
    """One MJCF in the making. `kind` says what it is converted from, such as "SDF"."""

    def __init__(self, path: Path, kind: str) -> None:
        self.root = Node("mujoco", {"model": path.name.partition(".")[0]})
        self.root.file = str(path)
        self.root.add("compiler", {"angle": "radian"})
        self.root.add("custom").add("text", {"name": CONVERTED_FROM, "data": kind})
        self.asset, self.world = self.root.add("asset"), self.root.add("worldbody")
        self.warnings: list[str] = []
        self._path = path
        self._files: dict[str, bytes] = {}
        self._assets: dict[tuple[str, ...], str] = {}
        self._names = {"body": {"world"}}
        self._visuals: dict[MeshUse, list[tuple[str, Look, int]]] = {}
        self._collisions: dict[tuple[MeshUse, bool], list[_Solid]] = {}
        self._lost_textures: dict[str, str] = {}
        self._geoms = self._triangles = 0

    def finish(self) -> ModelFiles:
        """The finished model, under the name of the file that it came from."""
        if lost := [f"{name} ({place})" for name, place in self._lost_textures.items()]:
            self.warnings.append(f"missing textures are drawn in a plain colour: {', '.join(lost)}")
        files = {**self._files, self._path.name: tostring(self.root, encoding="utf-8")}
        return ModelFiles(self._path.name, files, tuple(dict.fromkeys(self.warnings)))

    def unique(self, kind: str, wanted: str) -> str:
        """A name for a body, geom or joint that is not taken yet."""
        taken = self._names.setdefault(kind, set())
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken.add(name)
        return name

    def lose_texture(self, name: str, place: str) -> None:
        """Note a texture that could not be read and the place that names it, for one warning about all of them."""
        self._lost_textures.setdefault(name.replace("\\", "/").rpartition("/")[2], place)

    def add_geom(self, body: Node, attributes: Mapping[str, str], pose: Pose) -> Node:
        """Add a geom, within the limit on their number."""
        self._geoms += 1
        if self._geoms > MAX_GEOMS:
            problem = f"a world may have up to {MAX_GEOMS:,} shapes and convex pieces; simplify what collides"
            raise InputError(problem, file=self._path)
        return body.add("geom", {**attributes, **placed(pose)})

    def appearance(self, look: Look, *, wrapped: bool = False) -> dict[str, str]:
        """A geom's attributes for a look. A `wrapped` texture covers each side of a primitive."""
        red, green, blue, alpha = look.rgba or (_WHITE if look.texture else _GREY)
        material = {"rgba": spell([red, green, blue, alpha * look.opacity]), "specular": "0.1"}
        if look.emission:
            material["emission"] = spell([look.emission])
        if look.repeats != 1:
            material["texrepeat"] = spell([look.repeats] * 2)
        if look.texture:
            texture = {"type": "cube" if wrapped else "2d", "file": self._file(look.texture, ".png")}
            material["texture"] = self._asset("texture", texture)
        return {"material": self._asset("material", material)}

    def add_visual_mesh(self, body: Node, use: MeshUse, pose: Pose, look: Look) -> None:
        """Show a mesh. What `look` gives replaces the mesh's own colours and textures."""
        if use not in self._visuals:
            self._visuals[use] = []
            for piece in visual_pieces(use):
                if piece.lost_texture and not look.texture:
                    self.lose_texture(piece.lost_texture, use.path.name)
                attributes = {"file": self._file(piece.content, ".obj"), "scale": spell(use.scale), "inertia": "shell"}
                own = Look(piece.colour, piece.texture)
                self._visuals[use].append((self._asset("mesh", attributes), own, piece.content.count(b"f")))
        for mesh, own, triangles in self._visuals[use]:
            self._triangles += triangles
            if self._triangles > MAX_WORLD_TRIANGLES:
                problem = f"a world may show up to {MAX_WORLD_TRIANGLES:,} triangles; simplify its meshes"
                raise InputError(problem, file=self._path)
            shown = look if look.rgba or look.texture else replace(look, rgba=own.rgba, texture=own.texture)
            self.add_geom(body, {"type": "mesh", "mesh": mesh, **VISUAL, **self.appearance(shown)}, pose)

    def add_collision_mesh(
        self, body: Node, use: MeshUse, pose: Pose, *, terrain: bool, unit: float = 1.0
    ) -> list[tuple[Node, float]]:
        """Add a mesh's convex pieces, and return each geom with the volume of its bounding box.

        With `terrain`, a part of the mesh may become a height field. Lengths are written in multiples of `unit`.
        """
        w, x, y, z = map(float, body.get("quat", "1 0 0 0").split())
        to_world = Pose(quaternion=(w, x, y, z))
        if (to_world * pose).rotate((0, 1, 0))[2] > 0.99:
            # Floors and terrains are found along z, so a mesh whose y is up is turned before it is split.
            use, pose = replace(use, is_y_up=True), pose * Y_UP.inverse()
        up = (to_world * pose).inverse().rotate((0, 0, 1))
        if (use, terrain) not in self._collisions:
            pieces = collision_pieces(use, terrain=terrain)
            self._collisions[use, terrain] = [self._solid(each, unit) for each in pieces]
        added = []
        for solid in self._collisions[use, terrain]:
            geom = self.add_geom(body, {**solid.attributes, **COLLISION}, pose * solid.offset)
            rise = dot(solid.facing, up)
            if abs(rise) > 0.1:
                geom.set("group", str(TOPSIDE_GROUP if rise > 0 else UNDERSIDE_GROUP))
            added.append((geom, solid.volume))
        return added

    def _solid(self, piece: ConvexPiece | Terrain, unit: float) -> _Solid:
        if isinstance(piece, Terrain):
            return _Solid(*self.height_field(piece.grid / unit), 0.0, [0, 0, 1])
        volume = float(np.ptp(piece.corners, axis=0).prod())
        return _Solid(self.hull(piece.corners / unit), Pose(), volume, piece.facing.tolist())

    def hull(self, corners: Array) -> dict[str, str]:
        """A geom's attributes for the convex hull of some points (n × 3)."""
        return {"type": "mesh", "mesh": self._asset("mesh", {"vertex": spell(corners.ravel().tolist())})}

    def height_field(self, grid: Array) -> tuple[dict[str, str], Pose]:
        """A geom's attributes and pose for a regular grid of points (rows × columns × 3) that rises in x and y."""
        low, high = grid.min(axis=(0, 1)), grid.max(axis=(0, 1))
        content = np.array(grid.shape[:2], "<i4").tobytes() + (grid[:, :, 2] - low[2]).astype("<f4").tobytes()
        half_x, half_y, _ = (high - low) / 2
        size = spell([half_x, half_y, max(high[2] - low[2], 1e-6), max(half_x, half_y) / 20])
        name = self._asset("hfield", {"file": self._file(content, ".bin"), "size": size})
        return {"type": "hfield", "hfield": name}, Pose((low[0] + half_x, low[1] + half_y, low[2]))

    def exclude(self, body: Node, other: str) -> None:
        """Keep a body from colliding with another, which is given by name."""
        self.root.add("contact").add("exclude", {"body1": body.attrib["name"], "body2": other})

    def light_evenly(self, ambient: Iterable[float] = (0.4, 0.4, 0.4)) -> None:
        """Set the light that reaches every surface, so that no camera sees a black room."""
        light = {"ambient": spell(ambient), "diffuse": "0.3 0.3 0.3", "specular": "0 0 0"}
        self.root.add("visual").add("headlight", light)

    def _file(self, content: bytes, suffix: str) -> str:
        name = hashlib.sha256(content).hexdigest()[:16] + suffix
        self._files[name] = content
        return name

    def _asset(self, tag: str, attributes: Mapping[str, str]) -> str:
        """The name of an asset with these attributes, which is added if it is new."""
        key = (tag, *attributes, *attributes.values())
        if key not in self._assets:
            self._assets[key] = f"{tag} {len(self._assets)}"
            self.asset.add(tag, {"name": self._assets[key], **attributes})
        return self._assets[key]
