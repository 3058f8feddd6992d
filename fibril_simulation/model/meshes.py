"""Convert the mesh formats that URDFs use into ones that MuJoCo reads, one piece for each colour."""

from __future__ import annotations

import io
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.model.files import in_any_case, read_file
from fibril_simulation.model.mesh_cache import Piece, cached_pieces, store_pieces
from fibril_simulation.portable_math import dot, matrix_product, symmetric_eigen

MESH_FORMATS = ("stl", "obj", "dae", "glb", "gltf", "ply", "off")
_MAX_STL_FACES = 200_000
_MAX_COLOURS = 32
_STL_HEADER = 80
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])

Colour = tuple[float, ...] | None


@dataclass(frozen=True)
class _Surface:
    triangles: NDArray[np.float64]
    colour: Colour


def read_mesh_file(path: Path) -> bytes:
    """Read a file that should be a mesh."""
    content = read_file(path)
    if path.suffix.lower().removeprefix(".") not in MESH_FORMATS:
        raise InputError(f"a mesh ends in one of {', '.join(MESH_FORMATS)}; export it as one", file=path)
    if content.startswith(b"version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, not the mesh; run git lfs pull", file=path)
    return content


def convert_mesh(path: Path, *, coloured: bool) -> list[Piece]:
    """Convert a mesh, in metres and in its own axes. It is one piece, or with `coloured` one for each colour."""
    content = read_mesh_file(path)
    kind = path.suffix.lower().removeprefix(".")
    faces = int.from_bytes(content[_STL_HEADER : _STL_HEADER + 4], "little")
    if kind == "stl" and 1 < faces <= _MAX_STL_FACES and len(content) == _STL_HEADER + 4 + faces * _STL_FACE.itemsize:
        triangles = np.frombuffer(content, _STL_FACE, offset=_STL_HEADER + 4)["corners"].astype(float)
        if not np.isfinite(triangles).all():
            raise InputError("it has corners that are not numbers; export it again", file=path)
        usable = triangles if coloured else _with_volume(triangles)
        return [Piece(content, ".stl", None) if usable is triangles else _encode(usable, None)]
    purpose = f"{kind} coloured={coloured}"
    if pieces := cached_pieces(content, purpose, path.parent):
        return pieces
    trimesh = import_extra("trimesh", "urdf")
    if kind == "dae":
        import_extra("collada", "urdf")
    companions = Companions(path.parent)
    try:
        surfaces = _read_surfaces(trimesh, content, kind, companions)
    except Exception as error:  # Each of trimesh's readers has its own ways to fail.
        raise InputError(f"not readable as {kind.upper()} ({error}); export it again", file=path) from error
    if not surfaces:
        raise InputError("it holds no triangles; export it again", file=path)
    groups: dict[Colour, list[NDArray[np.float64]]] = {}
    for surface in surfaces:
        colour = surface.colour if coloured else None
        crowded = colour not in groups and len(groups) == _MAX_COLOURS
        groups.setdefault(None if crowded else colour, []).append(surface.triangles)
    joined = {colour: np.concatenate(group) for colour, group in groups.items()}
    pieces = [_encode(each if coloured else _with_volume(each), colour) for colour, each in joined.items()]
    store_pieces(content, purpose, path.parent, companions.asked, pieces)
    return pieces


class Companions:
    """Serves trimesh the files that a mesh names (materials, textures, buffers), and notes them for the cache."""

    def __init__(self, folder: Path) -> None:
        self.asked: list[str] = []
        self.missing: list[str] = []
        self.folder = folder

    def get(self, name: str) -> bytes:
        written = name.strip().replace("\\", "/")
        path = in_any_case(self.folder / written) or self.folder / written
        self.asked.append(os.path.relpath(path, self.folder))
        try:
            return read_file(path)
        except InputError as error:
            self.missing.append(written)
            raise FileNotFoundError(str(error)) from error

    __getitem__ = get


def trimesh_parts(
    content: bytes, kind: str, companions: Companions
) -> Iterator[tuple[tuple[str, ...], Any, NDArray[np.float64]]]:
    """Each mesh in a file, as trimesh reads it: its names, the Trimesh and its 4 × 4 transform."""
    trimesh = import_extra("trimesh", "urdf")
    # trimesh logs a traceback for a missing texture, although the mesh only loses its colour.
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    scene = trimesh.load_scene(io.BytesIO(content), file_type=kind, resolver=companions, process=False)
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            yield (str(node), str(name)), mesh, transform


def _read_surfaces(trimesh: Any, content: bytes, kind: str, companions: Companions) -> list[_Surface]:
    surfaces = []
    for _, mesh, transform in trimesh_parts(content, kind, companions):
        # As in RViz and Gazebo, COLLADA's unit counts and its up axis does not.
        metres = trimesh.units.unit_conversion(mesh.units, "meters") if kind == "dae" and mesh.units else 1.0
        linear, offset = _rounded(transform[:3, :3]), _rounded(transform[:3, 3])
        triangles = ((matrix_product(mesh.vertices, linear.T) + offset) * metres)[mesh.faces]
        if not np.isfinite(triangles).all():
            raise ValueError("it has corners that are not numbers")
        mirrored = dot(np.cross(linear[0], linear[1]), linear[2]) < 0
        surfaces.append(_Surface(triangles[:, ::-1] if mirrored else triangles, mean_colour(mesh.visual)))
    # trimesh's order of nodes differs from one process to the next.
    return sorted(surfaces, key=lambda surface: (surface.colour or (), surface.triangles.tobytes()))


def _rounded(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keep 32 bits. trimesh composes transforms with BLAS, so their last bits depend on the processor."""
    _, exponent = math.frexp(max(np.abs(numbers).max(), 1e-4))
    step = math.ldexp(1, exponent - 32)
    # Adding zero turns -0 into 0.
    rounded: NDArray[np.float64] = np.round(numbers / step) * step + 0.0
    return rounded


def mean_colour(visual: Any) -> Colour:
    """The mesh's own colour, which for a texture or coloured vertices is their mean."""
    if visual.kind in ("vertex", "face"):
        rgba = np.mean(visual.vertex_colors if visual.kind == "vertex" else visual.face_colors, axis=0)
    elif (material := getattr(visual, "material", None)) is None:
        return None
    else:
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        # trimesh stands in a 2 × 2 image for the material of a mesh that has texture coordinates and nothing else.
        if image is not None and image.size != (2, 2):
            rgba = np.array([*np.asarray(image.convert("RGB")).mean(axis=(0, 1)), 255])
        elif image is not None or (rgba := getattr(material, "baseColorFactor", material.main_color)) is None:
            return None
    # Exporters disagree on whether 0 is opaque or clear, and nobody means a part to be invisible.
    return tuple(round(float(each) / 255, 3) for each in (*rgba[:3], rgba[3] or 255))


def _with_volume(triangles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Thicken a flat mesh by a thousandth of its size, so that it has a convex hull. Return any other as it is."""
    corners = triangles.reshape(-1, 3)
    centred = (corners - corners.mean(axis=0)).T
    variances, axes = symmetric_eigen([[np.sum(first * second) for second in centred] for first in centred])
    if variances[0] > 1e-12 * variances[2]:
        return triangles
    half = axes[:, 0] * np.ptp(corners, axis=0).max() / 2000
    return np.concatenate([triangles + half, triangles[:, ::-1] - half])


def _encode(triangles: NDArray[np.float64], colour: Colour) -> Piece:
    if len(np.unique(triangles[:8].reshape(-1, 3), axis=0)) < 4:
        # MuJoCo wants four vertices.
        a, b, c = triangles[0]
        triangles = np.concatenate([[[a, b, (b + c) / 2], [a, (b + c) / 2, c]], triangles[1:]])
    if len(triangles) <= _MAX_STL_FACES:
        faces = np.zeros(len(triangles), _STL_FACE)
        faces["corners"] = triangles
        return Piece(bytes(_STL_HEADER) + len(faces).to_bytes(4, "little") + faces.tobytes(), ".stl", colour)
    vertices, corners = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    text = io.BytesIO()
    np.savetxt(text, vertices, fmt="v %.7g %.7g %.7g")
    np.savetxt(text, corners.reshape(-1, 3) + 1, fmt="f %d %d %d")
    return Piece(text.getvalue(), ".obj", colour)
