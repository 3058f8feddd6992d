"""Whether a sensor can see out of the robot that carries it."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.portable_math import Array

# Metres. A hit that is further away is on an arm or a mast, which a real sensor would see too.
_HOUSING_SIZE = 1.0


def is_enclosed(
    model: mujoco.MjModel, data: mujoco.MjData, body: int, origin: Array, quaternion: Array, directions: Array
) -> bool:
    """Whether most rays end on the body's own robot. `directions` (n × 3) are in the frame of `quaternion`."""
    hit, ray, blocked = np.zeros(1, np.int32), np.zeros(3), 0
    for direction in directions:
        mujoco.mju_rotVecQuat(ray, direction, quaternion)
        distance = mujoco.mj_ray(model, data, origin, ray, None, True, body, hit)
        if 0 <= distance < _HOUSING_SIZE and model.body_rootid[model.geom_bodyid[hit[0]]] == model.body_rootid[body]:
            blocked += 1
    return bool(body) and 2 * blocked > len(directions)
