"""Split a mesh into convex pieces, since MuJoCo collides only with those.

A connected part that is convex, within a tolerance, is one piece. Any other part becomes prisms behind its faces, so
doorways stay open and floors stay where they are. A large terrain becomes a height field.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, QhullError

from fibril_simulation.errors import InputError
from fibril_simulation.model.converting.pieces import ConvexPiece, Terrain
from fibril_simulation.model.converting.prisms import Indices, prisms
from fibril_simulation.model.converting.surfaces import area_vectors, unique_rows
from fibril_simulation.model.converting.vectors import dot, length
from fibril_simulation.portable_math import Array

MAX_PIECES = 20_000
MAX_CONCAVE_TRIANGLES = 200_000
TOLERANCE = 0.01
"""Metres by which a piece may stand out of the mesh. It is less for a mesh under half a metre."""

_LARGEST_HOLE = 0.01  # m²
_SMALLEST_ROOM = 1.0  # m
_TERRAIN_TRIANGLES, _ROUGH_TERRAIN_TRIANGLES = 1000, 10_000
_TERRAIN_SIDE = 1025


def convex_pieces(triangles: Array, *, terrain: bool) -> list[ConvexPiece | Terrain]:
    """Split triangles (n × 3 × 3). With `terrain`, the mesh is fixed and upright, so it may hold a Terrain."""
    vertices, faces = _welded(triangles)
    if not len(faces):
        raise InputError("its triangles have no area; check its scale")
    tolerance = min(TOLERANCE, float(length(np.ptp(vertices, axis=0))) / 50)
    pieces: list[ConvexPiece | Terrain] = []
    for part in _connected_parts(vertices, faces):
        part = _facing_out(vertices, part)
        if (hull := _hull_if_convex(vertices, part, tolerance)) is not None:
            pieces.append(ConvexPiece(hull, np.zeros(3)))
        elif terrain and (field := _terrain(vertices, part)) is not None:
            pieces.append(field)
        elif len(part) > MAX_CONCAVE_TRIANGLES:
            raise InputError(f"a concave part may collide with up to {MAX_CONCAVE_TRIANGLES:,} triangles; simplify it")
        else:
            for prism in prisms(vertices, part, tolerance):
                pieces.append(prism)
                _check_count(pieces)
        _check_count(pieces)
    return pieces


def _check_count(pieces: list[ConvexPiece | Terrain]) -> None:
    if len(pieces) > MAX_PIECES:
        raise InputError(f"it needs more than {MAX_PIECES:,} convex pieces to collide; simplify it, or check its scale")


def _welded(triangles: Array) -> tuple[Array, Indices]:
    """Vertices and faces, with equal corners joined, and with no repeated or empty face."""
    vertices, indices = unique_rows(triangles.reshape(-1, 3).round(5) + 0.0)
    faces = indices.reshape(-1, 3)
    faces = faces[length(area_vectors(vertices[faces])) > 1e-11]
    # Of the two sides of a double-sided floor, the upper one is kept.
    faces = faces[np.argsort(area_vectors(vertices[faces])[:, 2] < 0, kind="stable")]
    first = np.unique(np.sort(faces, axis=1), axis=0, return_index=True)[1]
    return vertices, faces[np.sort(first)]


def _connected_parts(vertices: Array, faces: Indices) -> Iterator[Indices]:
    ends = faces[:, :2].ravel(), faces[:, 1:].ravel()
    graph = coo_matrix((np.ones(len(ends[0]), bool), ends), shape=(len(vertices), len(vertices)))
    labels = connected_components(graph, directed=False)[1][faces[:, 0]]
    order = np.argsort(labels, kind="stable")
    yield from np.split(faces[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _facing_out(vertices: Array, faces: Indices) -> Indices:
    """Turn over a part that was exported inside out. A large closed part that faces inward is a room, and stays."""
    triangles = vertices[faces]
    areas = area_vectors(triangles)
    if (areas[:, 2] < 0).all():
        return faces[:, ::-1]  # a floor or a terrain, seen from below
    is_closed = length(areas.sum(axis=0)) < 1e-6 * length(areas).sum()
    volume = dot(triangles[:, 0] - triangles[0, 0], areas).sum() / 3
    # For a cube, this is its side. For a slab, it is three times its thickness.
    width = 6 * -volume / length(areas).sum()
    return faces[:, ::-1] if is_closed and 0 < width < _SMALLEST_ROOM else faces


def _hull_if_convex(vertices: Array, faces: Indices, tolerance: float) -> Array | None:
    """The corners of the part's hull, if the part lies close to the hull and covers it."""
    points = vertices[np.unique(faces)]
    try:
        hull = ConvexHull(points)
    except QhullError:
        return None
    if hull.volume < 1e-5 * hull.area:
        return None  # flat
    corners: Array = points[hull.vertices]
    if length(np.ptp(points, axis=0)) < 4 * tolerance:
        return corners
    triangles = vertices[faces]
    centres, areas, covered = triangles.mean(axis=1), area_vectors(triangles), 0.0
    planes = hull.equations[:: math.ceil(len(hull.equations) / 2000)]
    for start in range(0, len(faces), 256):
        heights = dot(centres[start : start + 256, None], planes[:, :3]) + planes[:, 3]
        if heights.max(axis=1).min() < -tolerance:
            return None
        covered += dot(areas[start : start + 256], planes[heights.argmax(axis=1), :3]).clip(0).sum()
    return corners if hull.area - covered < min(_LARGEST_HOLE, hull.area / 10) else None


def _terrain(vertices: Array, faces: Indices) -> Terrain | None:
    """A height field for an uneven part that faces up, or None. It may have sides and a base."""
    areas = area_vectors(vertices[faces])
    is_top = areas[:, 2] > 0.1 * length(areas)
    if is_top.sum() < _TERRAIN_TRIANGLES:
        return None
    points = vertices[np.unique(faces[is_top])]
    low, high = points.min(axis=0), points.max(axis=0)
    rest = vertices[np.unique(faces[~is_top])]
    is_side_or_base = ((rest - low < 1e-4) | (high - rest < 1e-4))[:, :2].any(axis=1) | (rest[:, 2] < low[2])
    shadow, footprint = areas[is_top, 2].sum(), ConvexHull(points[:, :2]).volume
    is_exact = is_side_or_base.all() and math.isclose(shadow, np.prod((high - low)[:2]), rel_tol=1e-4)
    # A terrain with too many faces for prisms may have any outline, and a few steep rocks, but no second storey.
    is_near = is_top.sum() > _ROUGH_TERRAIN_TRIANGLES and is_top.mean() > 0.9 and shadow < 1.01 * footprint
    if not (is_exact or is_near) or high[2] - low[2] < TOLERANCE:
        return None
    (xs, columns), (ys, rows) = (np.unique(points[:, axis], return_inverse=True) for axis in (0, 1))
    if len(xs) * len(ys) == len(points) and all(np.ptp(np.diff(each)) < 1e-3 for each in (xs, ys)):
        heights = np.empty((len(ys), len(xs)))
        heights[rows, columns] = points[:, 2]
        return Terrain(np.dstack([*np.meshgrid(xs, ys), heights]))
    from scipy.interpolate import LinearNDInterpolator  # slow to import, and seldom needed

    spacing = math.sqrt(np.median(areas[is_top, 2])) / 2
    counts = [min(math.ceil((high - low)[axis] / spacing) + 1, _TERRAIN_SIDE) for axis in (0, 1)]
    grid = np.meshgrid(*(np.linspace(low[axis] + 1e-6, high[axis] - 1e-6, counts[axis]) for axis in (0, 1)))
    heights = LinearNDInterpolator(points[:, :2], points[:, 2], fill_value=low[2])(*grid)
    return Terrain(np.dstack([*grid, heights]).round(5))
