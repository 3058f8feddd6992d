"""Vector arithmetic that gives the same bits on every processor.

NumPy's `@` and `dot` call BLAS, whose rounding depends on the processor. A run must not depend on it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def dot(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The dot product along the last axis, which has length 3. For a matrix and a vector, this is their product."""
    products = np.multiply(first, second, dtype=np.float64)
    return np.asarray(products[..., 0] + products[..., 1] + products[..., 2])
