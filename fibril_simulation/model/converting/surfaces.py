"""Read a mesh file as surfaces: triangles in metres, each set with its colour and texture."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.model.converting.images import encode_texture, read_texture, texture_side
from fibril_simulation.model.converting.vectors import cross, dot, length
from fibril_simulation.model.files import in_any_case
from fibril_simulation.model.meshes import Colour, Companions, mean_colour, trimesh_parts
from fibril_simulation.model.xml_tree import well_formed
from fibril_simulation.portable_math import Array

MAX_TRIANGLES = 2_000_000


@dataclass(frozen=True)
class Surface:
    """Triangles (n × 3 × 3) of one material. `names` are those that an SDF `<submesh>` may choose it by.

    `uv` (n × 3 × 2) are texture coordinates, and `texture` is a PNG. `lost_texture` names one that was not found.
    """

    triangles: Array
    names: tuple[str, ...]
    colour: Colour = None
    uv: Array | None = None
    texture: bytes = b""
    lost_texture: str = ""

    @property
    def area(self) -> float:
        return float(length(area_vectors(self.triangles)).sum())


def read_surfaces(path: Path, content: bytes, companions: Companions, *, textured: bool) -> list[Surface]:
    """The surfaces of a mesh, in the file's own axes. Without `textured`, no image is read."""
    kind = path.suffix.lower().removeprefix(".")
    try:
        if kind == "dae":
            # A camera's node may have an infinite transform. Those of meshes are checked below.
            with np.errstate(invalid="ignore"):
                surfaces = list(_ColladaReader(companions, textured).read(content))
        else:
            surfaces = list(_trimesh_surfaces(content, kind, companions, textured))
    except InputError:
        raise
    except Exception as error:  # Each reader has its own ways to fail.
        raise InputError(f"not readable as {kind.upper()} ({error}); export it again", file=path) from error
    count = sum(len(surface.triangles) for surface in surfaces)
    if not count:
        raise InputError("it holds no triangles; export it again", file=path)
    if count > MAX_TRIANGLES:
        raise InputError(f"a mesh may have up to {MAX_TRIANGLES:,} triangles, not {count:,}; simplify it", file=path)
    if not all(np.isfinite(surface.triangles).all() for surface in surfaces):
        raise InputError("it has corners that are not numbers; export it again", file=path)
    return surfaces


def area_vectors(triangles: Array) -> Array:
    """For each triangle, its normal times its area."""
    return cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def unique_rows(rows: Array) -> tuple[Array, NDArray[np.intp]]:
    """The distinct rows, and the index among them of each row. Several times faster than `np.unique`."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    indices = np.empty(len(rows), np.intp)
    indices[order] = np.cumsum(is_new) - 1
    return ordered[is_new], indices


def _transformed(surface: Surface, matrix: Array) -> Surface:
    triangles = dot(surface.triangles[:, :, None, :], matrix[:3, :3]) + matrix[:3, 3]
    is_mirrored = dot(cross(matrix[0, :3], matrix[1, :3]), matrix[2, :3]) < 0
    if is_mirrored:
        return replace(surface, triangles=triangles[:, ::-1], uv=None if surface.uv is None else surface.uv[:, ::-1])
    return replace(surface, triangles=triangles)


def _trimesh_surfaces(content: bytes, kind: str, companions: Companions, textured: bool) -> Iterator[Surface]:
    surfaces = []
    for names, mesh, matrix in trimesh_parts(content, kind, companions):
        surface = _transformed(Surface(np.asarray(mesh.vertices)[mesh.faces], names, uv=_uv_of(mesh)), matrix)
        material = getattr(mesh.visual, "material", None)
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        # trimesh stands in a 2 × 2 image where there is none.
        if textured and surface.uv is not None and image is not None and image.size != (2, 2):
            surface = replace(surface, texture=encode_texture(image, texture_side(surface.area)))
        elif textured:
            surface = replace(surface, colour=mean_colour(mesh.visual), lost_texture=next(iter(companions.missing), ""))
        surfaces.append(surface)
    # trimesh's order of nodes differs from one process to the next.
    yield from sorted(surfaces, key=lambda surface: (surface.colour or (), surface.triangles.tobytes()))


def _uv_of(mesh: Any) -> Array | None:
    uv = getattr(mesh.visual, "uv", None)
    return None if uv is None or len(uv) != len(mesh.vertices) else np.asarray(uv, float)[mesh.faces][:, :, :2]


class _ColladaReader:
    """Reads COLLADA with pycollada itself, because trimesh drops the names of nodes and decodes every image."""

    def __init__(self, companions: Companions, textured: bool) -> None:
        self._collada = import_extra("collada", "worlds")
        self._companions, self._textured = companions, textured
        self._textures: dict[tuple[str, int], bytes] = {}

    def read(self, content: bytes) -> Iterator[Surface]:
        document = self._collada.Collada(io.BytesIO(well_formed(content)), ignore=[self._collada.common.DaeError])
        # As in Gazebo, the unit counts and the up axis does not.
        metres = document.assetInfo.unitmeter or 1.0
        for node in (document.scene or document.scenes[0]).nodes:
            yield from self._walk(node, np.diag([metres, metres, metres, 1.0]), ())

    def _walk(self, node: Any, matrix: Array, names: tuple[str, ...]) -> Iterator[Surface]:
        scene = self._collada.scene
        if isinstance(node, scene.NodeNode):
            node = node.node
        if isinstance(node, scene.GeometryNode):
            effects = {each.symbol: each.target.effect for each in node.materials}
            names = (*names, node.geometry.name, node.geometry.id)
            for primitive in node.geometry.primitives:
                triangles = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
                if isinstance(triangles, self._collada.triangleset.TriangleSet) and len(triangles):
                    surface = _transformed(self._surface(triangles, names), matrix)
                    yield self._painted(surface, effects.get(primitive.material)) if self._textured else surface
        elif isinstance(node, scene.Node):
            for transform in node.transforms:
                matrix = (matrix[:, :, None] * transform.matrix[None, :, :]).sum(axis=1)
            for child in node.children:
                yield from self._walk(child, matrix, (*names, node.xmlnode.get("name") or node.id))

    def _surface(self, triangles: Any, names: tuple[str, ...]) -> Surface:
        surface = Surface(triangles.vertex[triangles.vertex_index].astype(float), tuple(filter(None, names)))
        if self._textured and len(triangles.texcoordset):
            uv = triangles.texcoordset[0][triangles.texcoord_indexset[0]]
            surface = replace(surface, uv=uv.astype(float)[:, :, :2])
        return surface

    def _painted(self, surface: Surface, effect: Any) -> Surface:
        diffuse = None if effect is None else effect.diffuse
        if isinstance(diffuse, tuple):
            return replace(surface, colour=(*(round(float(each), 3) for each in diffuse[:3]), 1.0))
        if diffuse is None or surface.uv is None:
            return surface
        name, side = diffuse.sampler.surface.image.path, texture_side(surface.area)
        if (name, side) not in self._textures:
            self._textures[name, side] = self._texture(name, side)
        texture = self._textures[name, side]
        return replace(surface, texture=texture, lost_texture="" if texture else name)

    def _texture(self, name: str, side: int) -> bytes:
        """Look where the file says, then beside the mesh and in its model's `materials/textures`, as Gazebo does."""
        written = unquote(name.strip()).replace("\\", "/").removeprefix("file://")
        bare, folder = os.path.basename(written), self._companions.folder
        for each in (written, bare, f"../materials/textures/{bare}", f"../materials/textures/{written}"):
            path = in_any_case(folder / each)
            self._companions.asked.append(os.path.relpath(path or folder / each, folder))
            if path is not None:
                try:
                    return read_texture(path, side)
                except InputError:
                    return b""
        return b""
