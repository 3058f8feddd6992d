"""Arrays on their way to the page, as Base64 inside JSON. That is quicker than JSON's numbers, and keeps NaN."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fibril_simulation.model.parking import is_absent


def packed(array: ArrayLike, dtype: str = "<f4") -> str:
    return base64.b64encode(np.asarray(array, dtype).tobytes()).decode()


def packed_poses(positions: NDArray[Any], quaternions: NDArray[Any]) -> str:
    """Seven numbers for each body: x, y, z and a quaternion (wxyz). An absent body's are NaN."""
    poses = np.column_stack((positions.reshape(-1, 3), quaternions.reshape(-1, 4)))
    poses[is_absent(poses)] = np.nan
    return packed(poses)
