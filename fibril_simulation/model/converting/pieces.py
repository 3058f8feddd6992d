"""The shapes that a mesh is split into, so that MuJoCo can collide with it."""

from __future__ import annotations

from dataclasses import dataclass

from fibril_simulation.portable_math import Array


@dataclass(frozen=True)
class ConvexPiece:
    """The hull of `corners` (n × 3). For a prism, `facing` is the normal of the face that it lies behind; else 0."""

    corners: Array
    facing: Array


@dataclass(frozen=True)
class Terrain:
    """A regular grid of points (rows × columns × 3) that rises in x and y."""

    grid: Array
