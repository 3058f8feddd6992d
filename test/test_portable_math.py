import math
from fractions import Fraction

import numpy as np
import pytest

from fibril_simulation import portable_math


def fused(first, second, addend):
    return float(Fraction(first) * Fraction(second) + Fraction(addend))


@pytest.mark.parametrize("count", [2, 40, 2100])
@pytest.mark.parametrize("planar", [False, True])
def test_rotated_vectors_round_as_a_chain_of_fused_multiply_adds(count, planar):
    random = np.random.default_rng(count)
    vectors, rotation = random.normal(size=(count, 3)) * (1, 1, not planar), random.normal(size=(3, 3))
    expected = [[fused(z, c, fused(y, b, x * a)) for a, b, c in rotation] for x, y, z in vectors[-100:]]
    assert portable_math.FixedVectors(vectors).rotated(rotation)[-100:].tolist() == expected


@pytest.mark.parametrize("count", [3, 50])
def test_a_matrix_times_a_vector_rounds_alike_for_few_rows_and_many(count):
    random = np.random.default_rng(count)
    matrix, (x, y, z) = random.normal(size=(count, 3)), random.normal(size=3)
    expected = [fused(c, z, fused(a, x, b * y)) for a, b, c in matrix]
    assert portable_math.matrix_times_vector(matrix, (x, y, z)).tolist() == expected


def test_products_and_inverses_agree_with_numpy():
    random = np.random.default_rng(1)
    tall, square, vector = random.normal(size=(5, 3)), random.normal(size=(3, 3)), random.normal(size=3)
    assert portable_math.matrix_product(tall, square) == pytest.approx(tall @ square)
    assert portable_math.vector_times_matrix(vector, square) == pytest.approx(vector @ square)
    assert portable_math.norm(vector) == pytest.approx(np.linalg.norm(vector))
    assert portable_math.elementwise(math.sin, tall) == pytest.approx(np.sin(tall))
    for matrix in (tall, tall * (1, 1, 0)):
        assert portable_math.pseudo_inverse(matrix) == pytest.approx(np.linalg.pinv(matrix), abs=1e-12)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_eigenvectors_form_a_rotation_that_diagonalises_the_matrix(scale):
    random = np.random.default_rng(2)
    for half in [*random.normal(size=(20, 3, 3)), np.eye(3), np.ones((3, 3)), np.diag([3.0, 2, 1])]:
        matrix = half @ half.T
        values, vectors = portable_math.symmetric_eigen(matrix * scale)
        assert values / scale == pytest.approx(np.linalg.eigvalsh(matrix), abs=1e-12)
        assert vectors * values / scale @ vectors.T == pytest.approx(matrix, abs=1e-12)
        assert np.linalg.det(vectors) == pytest.approx(1)
