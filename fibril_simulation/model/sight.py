"""Whether a sensor can see out of the robot that carries it."""

from __future__ import annotations

import itertools

import mujoco
import numpy as np

from fibril_simulation.portable_math import Array, dot

# Metres. A hit that is further away is on an arm or a mast, which a real sensor would see too.
_HOUSING_SIZE = 1.0
# Metres. Only what is this near to a camera is its own housing or glass.
_CAMERA_HOUSING = 0.15
_DRAWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_MAX_SURFACES = 8


def blocked_share(
    model: mujoco.MjModel, data: mujoco.MjData, body: int, origin: Array, quaternion: Array, directions: Array
) -> float:
    """The share of rays that end on the body's own robot. `directions` (n × 3) are in the frame of `quaternion`."""
    hit, ray, blocked = np.zeros(1, np.int32), np.zeros(3), 0
    for direction in directions:
        mujoco.mju_rotVecQuat(ray, direction, quaternion)
        distance = mujoco.mj_ray(model, data, origin, ray, None, True, body, hit)
        if 0 <= distance < _HOUSING_SIZE and _is_own(model, body, hit[0]):
            blocked += 1
    return blocked / len(directions)


def camera_cover(
    model: mujoco.MjModel, data: mujoco.MjData, body: int, origin: Array, quaternion: Array, near: float
) -> float | None:
    """How far a part of the robot reaches that hides the whole middle of a camera's view, or None if none does.

    The camera looks along the +x of `quaternion`, and draws nothing that is nearer than `near`.
    """
    ray, depths = np.zeros(3), []
    for left, up in itertools.product((-0.2, 0, 0.2), repeat=2):
        mujoco.mju_rotVecQuat(ray, np.array([1, left, up]), quaternion)
        depths.append(_last_front_face(model, data, body, origin, ray, near))
    return max(depths) if all(depths) else None


def _last_front_face(
    model: mujoco.MjModel, data: mujoco.MjData, body: int, origin: Array, ray: Array, near: float
) -> float:
    """The depth of the last surface of the housing that faces the camera, or 0. A back face is not drawn."""
    hit, normal = np.zeros(1, np.int32), np.zeros(3)
    depth, found = near, 0.0
    for _ in range(_MAX_SURFACES):
        distance = mujoco.mj_ray(model, data, origin + depth * ray, ray, _DRAWN_GROUPS, True, -1, hit, normal)
        depth += distance + 1e-6
        if distance < 0 or depth > _CAMERA_HOUSING or not _is_own(model, body, hit[0]):
            break
        if dot(normal, ray) < 0:
            found = depth
    return found


def _is_own(model: mujoco.MjModel, body: int, geom: int) -> bool:
    return bool(body and model.body_rootid[model.geom_bodyid[geom]] == model.body_rootid[body])
