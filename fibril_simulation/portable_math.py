"""Linear algebra and trigonometry that give the same bits on every processor.

NumPy hands `@`, `dot`, `einsum` and `linalg` to BLAS, and `sin`, `exp`, `power` and the like to SIMD code. Both choose
their kernels by the processor, and the kernels round differently. Anything that reaches a run must use this module
instead, or `math`, or MuJoCo's `mju_` functions. Elementwise + - * /, `sqrt`, `sum`, `min` and `max` are safe.

The order of the operations here is part of the trace format: stored runs replay by it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

_SPLITTER = 2.0**27 + 1
_JACOBI_SWEEPS = 30
_NEGLIGIBLE = 1e-14
_VECTORS_AT_ONCE = 2048


def elementwise(function: Callable[[float], float], values: ArrayLike) -> Array:
    """Apply a function of `math` to each element, as in `elementwise(math.sin, angles)`."""
    array = np.asarray(values, float)
    return np.fromiter(map(function, array.ravel().tolist()), float, array.size).reshape(array.shape)


def dot(first: Sequence[float] | Array, second: Sequence[float] | Array) -> float:
    """The dot product of two short vectors."""
    total = 0.0
    for left, right in zip(first, second, strict=True):
        total += left * right
    return float(total)


def norm(vector: Array) -> float:
    """The length of a short vector."""
    total = 0.0
    for number in vector.tolist():
        total += number * number
    return math.sqrt(total)


def vector_times_matrix(vector: Sequence[float] | Array, matrix: Array) -> Array:
    """`vector @ matrix`. With a rotation matrix, this takes a world vector into the rotated frame."""
    numbers = [float(each) for each in vector]
    return np.array([dot(numbers, column) for column in matrix.T.tolist()])


def matrix_times_vector(matrix: ArrayLike, vector: Sequence[float] | Array) -> Array:
    """`matrix @ vector`, for a matrix of n × 3."""
    rows = np.asarray(matrix, float)
    x, y, z = map(float, vector)
    if len(rows) > 16:
        products: Array = _multiply_add(rows[:, 2], z, _multiply_add(rows[:, 0], x, rows[:, 1] * y))
        return products
    return np.array([_multiply_add(c, z, _multiply_add(a, x, b * y)) for a, b, c in rows.tolist()])


def matrix_product(first: ArrayLike, second: ArrayLike) -> Array:
    """`first @ second`, for two matrices whose shared dimension is small."""
    left, right = np.asarray(first, float), np.asarray(second, float)
    product = np.zeros((len(left), right.shape[1]))
    for column, row in zip(left.T, right, strict=True):
        product += column[:, None] * row
    return product


class FixedVectors:
    """Many vectors (n × 3) that are rotated again and again, such as a lidar's rays."""

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors
        # Blocks keep the intermediate arrays in the processor's cache.
        self._blocks = [
            _columns(vectors[start : start + _VECTORS_AT_ONCE]) for start in range(0, len(vectors), _VECTORS_AT_ONCE)
        ]

    def rotated(self, rotation: Array) -> Array:
        """`vectors @ rotation.T`, as a new array."""
        if len(self._vectors) == 1:
            return matrix_times_vector(rotation, self._vectors[0])[None]
        rotated = np.empty(self._vectors.shape)
        factors = rotation.T[:, :, None]
        for number, (first, others) in enumerate(self._blocks):
            total = factors[0] * first
            for axis, column in others:
                total = _multiply_add(factors[axis], column, total)
            rotated[number * _VECTORS_AT_ONCE :][:_VECTORS_AT_ONCE] = total.T
        return rotated


def symmetric_eigen(matrix: ArrayLike) -> tuple[Array, Array]:
    """The eigenvalues of a small symmetric matrix in rising order, and its eigenvectors as columns (Jacobi's method).

    For a 3 × 3 matrix the eigenvectors form a rotation matrix.
    """
    values = np.array(matrix, float)
    vectors = np.eye(len(values))
    pairs = list(itertools.combinations(range(len(values)), 2))
    for _ in range(_JACOBI_SWEEPS):
        if not any(values[pair] for pair in pairs):
            break
        for first, second in pairs:
            _rotate_away(values, vectors, first, second)
    order = np.argsort(values.diagonal(), kind="stable")
    vectors = vectors[:, order]
    if len(values) == 3 and dot(np.cross(vectors[:, 0], vectors[:, 1]), vectors[:, 2]) < 0:
        vectors[:, 2] *= -1
    return values.diagonal()[order], vectors


def pseudo_inverse(matrix: ArrayLike) -> Array:
    """The least-squares inverse of a small, well-conditioned matrix with at least as many rows as columns."""
    transposed = np.asarray(matrix, float).T
    squares, vectors = symmetric_eigen(matrix_product(transposed, matrix))
    kept = squares > _NEGLIGIBLE * squares[-1]
    inverse_square = matrix_product(vectors[:, kept] / squares[kept], vectors[:, kept].T)
    return matrix_product(inverse_square, transposed)


def _columns(vectors: Array) -> tuple[Array, list[tuple[int, Array]]]:
    """The first column, and those of the others that are not all zero, each with its axis."""
    return vectors[:, 0].copy(), [(axis, vectors[:, axis].copy()) for axis in (1, 2) if vectors[:, axis].any()]


def _multiply_add(first: Any, second: Any, addend: Any) -> Any:
    """`first * second + addend` with the rounding errors carried along, as a fused multiply-add instruction gives it.

    The product's error is found by Dekker's method, and the sum's by Knuth's. It takes floats or arrays.
    """
    scaled = first * _SPLITTER
    first_high = scaled - (scaled - first)
    first_low = first - first_high
    scaled = second * _SPLITTER
    second_high = scaled - (scaled - second)
    second_low = second - second_high
    product = first * second
    product_error = first_high * second_high - product + first_high * second_low + first_low * second_high
    product_error += first_low * second_low

    total = product + addend
    added = total - product
    sum_error = (product - (total - added)) + (addend - added)
    return total + (sum_error + product_error)


def _rotate_away(values: Array, vectors: Array, first: int, second: int) -> None:
    """Make one off-diagonal element of `values` zero by a plane rotation, and apply the rotation to `vectors`."""
    element = float(values[first, second])
    if element:
        ratio = float(values[second, second] - values[first, first]) / (2 * element)
        tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
        cosine = 1 / math.sqrt(tangent * tangent + 1)
        sine = tangent * cosine
        for rows in (values, values.T, vectors.T):
            rows[first], rows[second] = (
                cosine * rows[first] - sine * rows[second],
                sine * rows[first] + cosine * rows[second],
            )
    values[first, second] = values[second, first] = 0
