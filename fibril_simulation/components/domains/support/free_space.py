"""Finds where on a floor a body can stand without overlapping anything."""

from __future__ import annotations

import math
from collections.abc import Iterator

import mujoco

from fibril_simulation.components.api.episode_state import Array

_SEARCH_STEP = 0.01
"""Metres between one ring of candidate places and the next."""
_SEARCH_RINGS = 100
_DIRECTIONS = 16
_ALLOWED_DEPTH = 1e-4
"""Metres. The solver parts so small an overlap with no visible motion."""


def places_around(x: float, y: float, *, along_y: bool = False) -> Iterator[tuple[float, float]]:
    """(x, y) and then places around it, in metres, nearest first."""
    yield x, y
    angles = [math.tau * index / _DIRECTIONS for index in range(_DIRECTIONS)]
    directions = [(0.0, 1.0), (0.0, -1.0)] if along_y else [(math.cos(each), math.sin(each)) for each in angles]
    for ring in range(1, _SEARCH_RINGS + 1):
        for dx, dy in directions:
            # Rounded, so that the last bit of the C library's sine cannot reach the run.
            yield x + round(ring * _SEARCH_STEP * dx, 6), y + round(ring * _SEARCH_STEP * dy, 6)


class OverlapTest:
    """Tries poses in an `MjData` of its own, so that the run's state is not touched."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._data = mujoco.MjData(model)

    def overlaps(self, qpos: Array, root: int) -> bool:
        """Whether, at `qpos`, the body `root` or one of its children is inside anything but the floor."""
        model, data = self._model, self._data
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        contacts = data.contact
        roots = model.body_rootid[model.geom_bodyid[contacts.geom]]
        is_own = (roots == root).sum(axis=1) == 1
        is_floor = (roots == 0).any(axis=1) & (abs(contacts.frame[:, 2]) > 0.9)
        return bool((is_own & ~is_floor & (contacts.dist < -_ALLOWED_DEPTH)).any())
