"""Poses as ROS writes them: a position, then a quaternion in the order x, y, z, w."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.layout import Source

XYZW = np.array((1, 2, 3, 0))
"""Indices that put MuJoCo's wxyz into ROS's order."""

IDENTITY = np.array((0, 0, 0, 0, 0, 0, 1.0))


def measured_pose(source: Source, data: NDArray[Any]) -> Array:
    """From the fields `position` and `orientation` of a Device's value."""
    return np.concatenate((data[source.spans["position"]], data[source.spans["orientation"]][XYZW]))


def planar_pose(x: float, y: float, yaw: float, height: float = 0) -> Array:
    return np.array((x, y, height, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))


def yaw_of(pose: Array) -> float:
    x, y, z, w = pose[3:].tolist()
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def relative_pose(parent_position: Array, parent_wxyz: Array, position: Array, wxyz: Array) -> Array:
    """A pose in a parent's frame, from both their poses in the world as MuJoCo gives them."""
    pose = np.empty(7)
    inverse = parent_wxyz * (1, -1, -1, -1)
    mujoco.mju_rotVecQuat(pose[:3], position - parent_position, inverse)
    mujoco.mju_mulQuat(pose[3:], inverse, wxyz)
    pose[3:] = pose[3:][XYZW]
    return pose


def composed(first: Array, second: Array) -> Array:
    """The pose of C in A, from that of B in A and that of C in B."""
    wxyz = [6, 3, 4, 5]
    pose = np.empty(7)
    mujoco.mju_mulPose(pose[:3], pose[3:], first[:3], first[wxyz], second[:3], second[wxyz])
    pose[3:] = pose[3:][XYZW]
    return pose
