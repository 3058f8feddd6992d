"""Arithmetic on whole arrays of 3D vectors. Like `portable_math`, it avoids BLAS, whose rounding varies."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.portable_math import Array


def dot(first: NDArray[Any], second: NDArray[Any]) -> Array:
    """The dot products along the last axis. The other axes broadcast."""
    return np.asarray(first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1] + first[..., 2] * second[..., 2])


def length(vectors: NDArray[Any]) -> Array:
    """The lengths along the last axis."""
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def cross(first: Array, second: Array) -> Array:
    """The cross products along the last axis. For short arrays it is several times faster than `np.cross`."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return first[..., ahead] * second[..., behind] - first[..., behind] * second[..., ahead]
