"""The arithmetic of the signals `norm`, `distance` and `speed`. Each takes indices, and last the array to read."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

_Vector = tuple[float, float, float]


def distance_to_point(indices: list[int], point: list[float], numbers: NDArray[Any]) -> float:
    return _length(each - goal for each, goal in zip(numbers[indices].tolist(), point, strict=True))


def distance(indices: list[int], other_indices: list[int], numbers: NDArray[Any]) -> float:
    return distance_to_point(indices, numbers[other_indices].tolist(), numbers)


def speed(velocity: int, quaternion: int, origin: int, position: int, numbers: NDArray[Any]) -> float:
    """The speed of a point that is fixed to a free body. The indices are where each quantity starts.

    A free joint's velocity is linear in the world's frame, then angular in the body's.
    """
    linear, local_spin = _vector(numbers, velocity), _vector(numbers, velocity + 3)
    w, axis = float(numbers[quaternion]), _vector(numbers, quaternion + 1)
    once = _cross(axis, local_spin)
    twice = _cross(axis, once)
    x, y, z = (local_spin[i] + 2 * (w * once[i] + twice[i]) for i in range(3))
    dx, dy, dz = (numbers[position : position + 3] - numbers[origin : origin + 3]).tolist()
    turning = _cross((x, y, z), (dx, dy, dz))
    return _length(linear[i] + turning[i] for i in range(3))


def _vector(numbers: NDArray[Any], start: int) -> _Vector:
    x, y, z = numbers[start : start + 3].tolist()
    return x, y, z


def _cross(a: _Vector, b: _Vector) -> _Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _length(vector: Iterable[float]) -> float:
    # Not math.hypot, which hides a NaN beside an infinity.
    return math.sqrt(sum(each * each for each in vector))
