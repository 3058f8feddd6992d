"""Collision prisms for a concave surface.

Neighbouring triangles that lie in one plane form a facet. Each facet is cut into convex polygons, and each polygon is
extruded into the solid behind it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from fibril_simulation.model.converting.pieces import ConvexPiece
from fibril_simulation.model.converting.surfaces import area_vectors
from fibril_simulation.model.converting.vectors import cross, dot, length
from fibril_simulation.portable_math import Array

Indices = NDArray[np.intp]

# Depths as multiples of the tolerance, which is 1 cm for a room. Falling objects pass through a floor of 2 cm.
_DEPTH, _FLOOR_DEPTH, _MIN_DEPTH = 2.0, 5.0, 0.2
_REDUNDANT = 0.9
_MAX_MERGES_TRIED = 36


def prisms(vertices: Array, faces: Indices, tolerance: float) -> Iterator[ConvexPiece]:
    """The prisms of one connected part. No prism stands out of it by much more than `tolerance`."""
    part = _ConcavePart(vertices, faces, tolerance)
    made = _MadePrisms(len(faces), tolerance * _REDUNDANT)
    for facet in part.facets():
        if made.cover(part.triangles[facet]):
            continue
        for patch in _Facet(part, facet).convex_patches(facet):
            if len(patch) < len(facet) and made.cover(part.triangles[patch]):
                continue
            corners = part.prism(patch, part.normals[facet[0]])
            if corners is not None:
                made.add(corners)
                yield ConvexPiece(corners, part.normals[facet[0]])


class _MadePrisms:
    """The prisms so far. Bevels and other fine details lie next to a larger prism, and need none of their own."""

    def __init__(self, capacity: int, margin: float) -> None:
        self._margin = margin
        self._planes: list[Array] = []
        self._low, self._high = np.empty((2, 3, capacity))

    def add(self, corners: Array) -> None:
        index = len(self._planes)
        self._low[:, index], self._high[:, index] = corners.min(axis=0), corners.max(axis=0)
        self._planes.append(ConvexHull(corners).equations)

    def cover(self, triangles: Array) -> bool:
        """Whether the triangles form a narrow strip, and one prism comes within the margin of all of it."""
        count, points = len(self._planes), triangles.reshape(-1, 3)
        if length(area_vectors(triangles)).sum() > 2 * self._margin * length(np.ptp(points, axis=0)):
            return False
        low, high = points.min(axis=0)[:, None] + self._margin, points.max(axis=0)[:, None] - self._margin
        is_around = ((self._low[:, :count] <= low) & (self._high[:, :count] >= high)).all(axis=0)
        candidates = (self._planes[index] for index in np.flatnonzero(is_around))
        return any((dot(points[:, None], planes[:, :3]) + planes[:, 3]).max() < self._margin for planes in candidates)


class _ConcavePart:
    """A connected surface. `neighbours[f, e]` is the face across edge `e` of face `f`, or -1."""

    def __init__(self, vertices: Array, faces: Indices, tolerance: float) -> None:
        self.vertices, self.faces, self.tolerance = vertices, faces, tolerance
        self.triangles = vertices[faces]
        vectors = area_vectors(self.triangles)
        self.areas = length(vectors)
        self.normals = vectors / self.areas[:, None]
        self.centres = self.triangles.mean(axis=1)
        self.neighbours = _neighbours(faces)
        self._low, self._high = self.triangles.min(axis=1).T.copy(), self.triangles.max(axis=1).T.copy()

    def facets(self) -> Iterator[Indices]:
        """Groups of adjacent faces. Each is nearly in the plane of its first face, which is its largest."""
        is_taken = [False] * len(self.faces)
        neighbours, normals, triangles = self.neighbours.tolist(), self.normals.tolist(), self.triangles.tolist()
        for seed in np.argsort(-self.areas, kind="stable").tolist():
            if is_taken[seed]:
                continue
            is_taken[seed] = True
            (a, b, c), (x, y, z) = normals[seed], triangles[seed][0]
            level, facet = a * x + b * y + c * z, [seed]
            for face in facet:
                for other in neighbours[face]:
                    if other < 0 or is_taken[other]:
                        continue
                    nx, ny, nz = normals[other]
                    distance = max(abs(a * x + b * y + c * z - level) for x, y, z in triangles[other])
                    if a * nx + b * ny + c * nz > 0.5 and distance < self.tolerance / 2:
                        is_taken[other] = True
                        facet.append(other)
            yield np.array(facet)

    def prism(self, patch: Indices, normal: Array) -> Array | None:
        """The corners of the prism behind some faces, or None if it has no volume."""
        front = self.vertices[np.unique(self.faces[patch])]
        largest = patch[self.areas[patch].argmax()]
        depth = self.tolerance * (_FLOOR_DEPTH if normal[2] > 0.7 else _DEPTH)
        depth = max(self._thickness(self.centres[largest], normal, depth), self.tolerance * _MIN_DEPTH)
        corners = _hull_corners(np.concatenate([front, front - depth * normal]))
        # At a sharp edge, such as the foot of a ramp, the prism would stick out through the next face.
        others = np.unique(self.neighbours[patch])
        others = others[others >= 0]
        for other in others[dot(self.normals[others], normal) < -0.05]:
            point, outward = self.centres[other], self.normals[other]
            heights = dot(front - point, outward)
            if corners is not None and heights.max() < 1e-4 and heights.min() < -1e-3:
                corners = _clipped(corners, point, outward)
        return corners

    def _thickness(self, point: Array, normal: Array, limit: float) -> float:
        """How far the solid reaches behind a point of its surface, up to `limit`."""
        is_near = np.ones(len(self.faces), bool)
        for axis in range(3):
            is_near &= (self._low[axis] <= point[axis] + limit) & (self._high[axis] >= point[axis] - limit)
        near = np.flatnonzero(is_near)
        near = near[dot(self.normals[near], normal) < -0.1]
        if not len(near):
            return limit
        triangles, normals = self.triangles[near], self.normals[near]
        distances = dot(point - triangles[:, 0], normals) / dot(normals, normal)
        hits = point - distances[:, None] * normal
        sides = cross(np.roll(triangles, -1, axis=1) - triangles, hits[:, None] - triangles)
        is_hit = (dot(sides, normals[:, None]) > -1e-12).all(axis=1) & (distances > 1e-5)
        return float(distances[is_hit].min(initial=limit))


class _Facet:
    """A flat group of faces, seen in its own plane."""

    def __init__(self, part: _ConcavePart, faces: Indices) -> None:
        self._part = part
        if len(faces) == 1:
            return
        normal = part.normals[faces[0]]
        first = cross(normal, np.eye(3)[np.abs(normal).argmin()])
        first /= length(first)
        self._axes = np.array([first, cross(normal, first)])
        face, edge = np.nonzero(~np.isin(part.neighbours[faces], faces))
        # The edges of the outline and of the holes.
        self._starts = self._flat(part.triangles[faces[face], edge])
        self._ends = self._flat(part.triangles[faces[face], (edge + 1) % 3])

    def convex_patches(self, faces: Indices) -> list[Indices]:
        """Split faces into groups whose convex hulls stay inside the facet. The hulls may overlap."""
        if len(faces) == 1 or self._stays_inside(faces):
            return [faces]
        centres = self._flat(self._part.centres[faces])
        ordered = faces[np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")]
        patches = self.convex_patches(ordered[: len(faces) // 2])
        others = self.convex_patches(ordered[len(faces) // 2 :])
        if not 1 < len(patches) * len(others) <= _MAX_MERGES_TRIED:
            return patches + others
        unmerged = []
        for other in others:
            for index, patch in enumerate(patches):
                merged = np.concatenate([patch, other])
                if self._stays_inside(merged):
                    patches[index] = merged
                    break
            else:
                unmerged.append(other)
        return patches + unmerged

    def _flat(self, points: Array) -> Array:
        return dot(points[:, None], self._axes)

    def _stays_inside(self, faces: Indices) -> bool:
        """Whether no edge of the facet's outline runs through the hull of these faces, shrunk by the tolerance."""
        try:
            hull = ConvexHull(self._flat(self._part.triangles[faces].reshape(-1, 3)))
        except QhullError:
            return False
        x, y, offset = hull.equations.T
        # Each edge's two ends, as distances outside of each side of the hull.
        start, end = (
            points[:, :1] * x + points[:, 1:] * y + offset + self._part.tolerance / 2
            for points in (self._starts, self._ends)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = start / (start - end)
        enters = np.where((start > 0) & (end <= 0), crossing, 0).max(axis=1)
        leaves = np.where((start <= 0) & (end > 0), crossing, 1).min(axis=1)
        is_outside = ((start > 0) & (end > 0)).any(axis=1)
        return bool((is_outside | (enters >= leaves)).all())


def _neighbours(faces: Indices) -> Indices:
    """The face across each edge. It is -1 unless exactly two faces share the edge."""
    ends = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    keys = ends[:, 0] * (faces.max() + 1) + ends[:, 1]
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[firsts[counts == 2]], order[firsts[counts == 2] + 1]
    neighbours = np.full(len(keys), -1)
    neighbours[one], neighbours[other] = other // 3, one // 3
    return neighbours.reshape(-1, 3)


def _hull_corners(points: Array) -> Array | None:
    """The points that are corners of their hull, or None if it is too thin for MuJoCo."""
    try:
        hull = ConvexHull(points)
    except (QhullError, ValueError):
        return None
    return points[hull.vertices] if hull.volume > max(5e-5 * hull.area, 1e-11) else None


def _clipped(corners: Array, point: Array, outward: Array) -> Array | None:
    """Cut off what lies outside a plane."""
    heights = dot(corners - point, outward)
    is_out, is_in = heights > 1e-4, heights < -1e-4
    if not is_out.any():
        return corners
    share = heights[is_in, None] / (heights[is_in, None] - heights[is_out])
    crossings = corners[is_in, None] + share[:, :, None] * (corners[is_out] - corners[is_in, None])
    return _hull_corners(np.concatenate([corners[~is_out], crossings.reshape(-1, 3)]))
