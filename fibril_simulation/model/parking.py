"""Where an absent object waits: so far away that no ray, camera or viewer finds it.

Its place is part of the state, so any Frame tells which objects are present.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_COORDINATE = 50_000.0
"""Metres from the origin within which objects may be put."""

_PARKED_X = -100_000.0
_SPACING = 100.0


def parking_place(index: int) -> tuple[float, float, float]:
    """A place of its own for each object, above the floor and clear of the others."""
    return _PARKED_X, _SPACING * index, _SPACING


def is_absent(positions: NDArray[Any]) -> NDArray[np.bool_]:
    """For body positions (… × 3), whether each belongs to an absent object."""
    return np.asarray(positions[..., 0] < 0.9 * _PARKED_X)
