"""A world's mesh, converted once and cached: textured pieces to see, and convex pieces to collide with."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fibril_simulation.errors import InputError, import_extra, no_such
from fibril_simulation.model.converting.pieces import ConvexPiece, Terrain
from fibril_simulation.model.converting.surfaces import Surface, area_vectors, read_surfaces, unique_rows
from fibril_simulation.model.converting.vectors import length
from fibril_simulation.model.mesh_cache import Piece, cached_pieces, store_pieces
from fibril_simulation.model.meshes import Colour, Companions, read_mesh_file
from fibril_simulation.portable_math import Array

Scale = tuple[float, float, float]


@dataclass(frozen=True)
class MeshUse:
    """A mesh file as one shape uses it. `submesh` chooses one named part of it, and `centred` centres that part."""

    path: Path
    scale: Scale = (1.0, 1.0, 1.0)
    submesh: str = ""
    centred: bool = False
    is_y_up: bool = False
    """Whether its collision pieces are made in a frame whose z is the mesh's y."""


def visual_pieces(use: MeshUse) -> list[Piece]:
    """An OBJ for each material of the mesh. They are not scaled, so that all sizes share them."""
    content, companions = read_mesh_file(use.path), Companions(use.path.parent)
    purpose = f"visual {use.path.suffix} {use.submesh!r} {use.centred}"
    if pieces := cached_pieces(content, purpose, use.path.parent):
        return pieces
    groups: dict[tuple[Colour, bytes, str, bool], list[Surface]] = {}
    for surface in _chosen(use, read_surfaces(use.path, content, companions, textured=True)):
        material = surface.colour, surface.texture, surface.lost_texture, surface.uv is None
        groups.setdefault(material, []).append(surface)
    for (colour, texture, lost_texture, _), surfaces in groups.items():
        triangles = np.concatenate([each.triangles for each in surfaces])
        uv = [each.uv for each in surfaces if each.uv is not None]
        if obj := encode_obj(triangles, np.concatenate(uv) if uv else None):
            pieces.append(Piece(obj, ".obj", colour, texture, lost_texture))
    store_pieces(content, purpose, use.path.parent, companions.asked, pieces)
    return pieces


def collision_pieces(use: MeshUse, *, terrain: bool) -> list[ConvexPiece | Terrain]:
    """The scaled mesh as shapes that MuJoCo collides with. With `terrain`, some may be Terrains."""
    content, companions = read_mesh_file(use.path), Companions(use.path.parent)
    purpose = f"collision {use.path.suffix} {use.submesh!r} {use.centred} {use.scale} {use.is_y_up} {terrain}"
    stored = cached_pieces(content, purpose, use.path.parent)
    if not stored:
        surfaces = _chosen(use, read_surfaces(use.path, content, companions, textured=False))
        stored = _packed(_decompose(use, np.concatenate([each.triangles for each in surfaces]), terrain))
        store_pieces(content, purpose, use.path.parent, companions.asked, stored)
    return _unpacked(stored)


def _packed(pieces: list[ConvexPiece | Terrain]) -> list[Piece]:
    """Two files for the cache: the shapes of some arrays, and their numbers. A convex piece's first row is `facing`."""
    arrays = [each.grid if isinstance(each, Terrain) else np.vstack([each.facing, each.corners]) for each in pieces]
    numbers = b"".join(each.round(6).astype("<f8").tobytes() for each in arrays)
    return [Piece(json.dumps([each.shape for each in arrays]).encode(), ".json", None), Piece(numbers, ".bin", None)]


def _unpacked(stored: list[Piece]) -> list[ConvexPiece | Terrain]:
    numbers, start = np.frombuffer(stored[1].content, "<f8"), 0
    pieces: list[ConvexPiece | Terrain] = []
    for shape in json.loads(stored[0].content):
        array = numbers[start : start + math.prod(shape)].reshape(shape)
        pieces.append(Terrain(array) if array.ndim == 3 else ConvexPiece(array[1:], array[0]))
        start += array.size
    return pieces


def encode_obj(triangles: Array, uv: Array | None) -> bytes:
    """Triangles as an OBJ file that MuJoCo accepts. It is empty if none of them has an area."""
    triangles = triangles.round(6) + 0.0
    has_area = length(area_vectors(triangles)) > 1e-12
    corners = (triangles if uv is None else np.concatenate([triangles, np.nan_to_num(uv)], axis=2))[has_area]
    if not len(corners):
        return b""
    if len(unique_rows(corners[:8, :, :3].reshape(-1, 3))[0]) < 4:
        # MuJoCo needs four vertices, so the first triangle is cut in two.
        a, b, c = corners[0]
        corners = np.concatenate([[[a, b, (b + c) / 2], [a, (b + c) / 2, c]], corners[1:]])
    corners = corners.reshape(len(corners) * 3, -1)
    vertices, indices = unique_rows(corners[:, :3])
    if uv is None:
        return (_lines("v %.8g %.8g %.8g\n", vertices) + _lines("f %d %d %d\n", indices.reshape(-1, 3) + 1)).encode()
    coordinates, uv_indices = unique_rows(corners[:, 3:].round(4) + 0.0)
    faces = np.column_stack([indices, uv_indices]).reshape(-1, 6) + 1
    text = _lines("v %.8g %.8g %.8g\n", vertices) + _lines("vt %.7g %.7g\n", coordinates)
    return (text + _lines("f %d/%d %d/%d %d/%d\n", faces)).encode()


def _lines(pattern: str, rows: np.typing.NDArray[np.generic]) -> str:
    return (pattern * len(rows)) % tuple(rows.ravel().tolist())


def _chosen(use: MeshUse, surfaces: list[Surface]) -> list[Surface]:
    if not use.submesh:
        return surfaces
    chosen = [each for each in surfaces if use.submesh in each.names]
    if not chosen:
        names = [name for each in surfaces for name in each.names]
        raise InputError(no_such("submesh", use.submesh, names), file=use.path)
    if not use.centred:
        return chosen
    corners = np.concatenate([each.triangles for each in chosen]).reshape(-1, 3)
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    return [replace(each, triangles=each.triangles - centre) for each in chosen]


def _decompose(use: MeshUse, triangles: Array, terrain: bool) -> list[ConvexPiece | Terrain]:
    # Imported here, because SciPy is slow to import and a cached world does not need it.
    import_extra("scipy", "worlds")
    from fibril_simulation.model.converting.convex_pieces import convex_pieces

    triangles = triangles * use.scale
    if use.is_y_up:
        triangles = triangles[:, :, [0, 2, 1]] * (1, -1, 1)
    if np.prod(use.scale) < 0:
        triangles = triangles[:, ::-1]
    try:
        return convex_pieces(triangles, terrain=terrain)
    except InputError as error:
        raise InputError(error.problem, file=use.path) from error
