"""The wheels of a compiled model: measuring them, and setting their physical `radius` and `track_width`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model.contact_properties import colliding_geoms
from fibril_simulation.model.ground import lowest_point
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.portable_math import Array, dot, norm, vector_times_matrix

WHEEL_PROPERTIES = ("radius", "track_width")

MAX_CAMBER = 0.3
"""The largest vertical part of the unit vector along a wheel's axle."""
MAX_OUT_OF_ROUND = 0.15
"""As a share of the wheel's radius."""

# The share of a wheel's radius by which it may be off the axle of the wheel opposite.
_SAME_AXLE = 0.5


@dataclass(frozen=True)
class Wheel:
    """A round body on a level hinge. The vectors are in the world frame, in the model's default pose."""

    body: int
    joint: int
    centre: Array
    axis: Array
    up: Array
    """At right angles to the axis."""
    radius: float
    half_width: float


def measure_wheel(model: mujoco.MjModel, data: mujoco.MjData, joint: int, geoms: Sequence[int]) -> Wheel:
    """The wheel that these geoms make on a level hinge, whether or not they are round. Its radius is taken downward."""
    axis, anchor = data.xaxis[joint].copy(), data.xanchor[joint]
    up = np.array((0, 0, 1.0)) - axis[2] * axis
    up /= norm(up)
    radius, ahead, behind = (_reach(model, data, joint, geoms, each) for each in (-up, axis, -axis))
    centre = anchor + axis * (ahead - behind) / 2
    return Wheel(int(model.jnt_bodyid[joint]), joint, centre, axis, up, radius, (ahead + behind) / 2)


def find_wheels(model: mujoco.MjModel) -> dict[int, Wheel]:
    """Every wheel by its body. A wheel's rollers are parts of it, not wheels of their own."""
    data = _default_pose(model)
    wheels: dict[int, Wheel] = {}
    parts: set[int] = set()
    for body in range(1, model.nbody):
        if body not in parts and (wheel := _as_wheel(model, data, body)):
            wheels[body] = wheel
            parts.update(_subtree(model, body))
    return wheels


def get_wheel_property(model: mujoco.MjModel, body: int, name: str, key: str) -> float:
    """In metres."""
    wheels = find_wheels(model)
    wheel = _require_wheel(wheels, body, key)
    if name == "radius":
        return round(wheel.radius, 12)
    return round(abs(dot(_opposite(model, wheels, wheel, key).centre - wheel.centre, wheel.axis)), 12)


def set_track_width(model: mujoco.MjModel, body: int, width: float, key: str) -> None:
    """Move a wheel and the one opposite along their axle, each by the same distance."""
    wheels, data = find_wheels(model), _default_pose(model)
    wheel = _require_wheel(wheels, body, key)
    other = _opposite(model, wheels, wheel, key)
    apart = dot(other.centre - wheel.centre, wheel.axis)
    shift = wheel.axis * (math.copysign(width, apart) - apart) / 2
    _move(model, data, other.body, shift)
    _move(model, data, wheel.body, -shift)


def set_radii(model: mujoco.MjModel, radii: Mapping[str, tuple[int, float]]) -> None:
    """Scale wheels to new radii, given as `{key: (body, radius)}`. Mass and inertia stay as they are.

    The axle rises by as much as the radius grows, so the robot stands on its wheels and casters as it did before.
    """
    wheels, data = find_wheels(model), _default_pose(model)
    geom_factors = np.ones(model.ngeom)
    for key, (body, radius) in radii.items():
        wheel = _require_wheel(wheels, body, key)
        factor = radius / wheel.radius
        for part in _subtree(model, body):
            _scale_body(model, part, factor, is_wheel=part == body)
            geom_factors[model.geom_bodyid == part] = factor
        growth = (factor - 1) * (wheel.centre - data.xpos[body])
        _move(model, data, body, wheel.up * (radius - wheel.radius) - growth)
    for field in (model.geom_pos, model.geom_size, model.geom_aabb):
        field *= geom_factors[:, None]
    model.geom_rbound *= geom_factors
    _scale_meshes(model, geom_factors, next(iter(radii)))


def _default_pose(model: mujoco.MjModel) -> mujoco.MjData:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data


def _subtree(model: mujoco.MjModel, body: int) -> list[int]:
    """A body and all below it. MuJoCo numbers them in one run."""
    end = body + 1
    while end < model.nbody and model.body_parentid[end] >= body:
        end += 1
    return list(range(body, end))


def _as_wheel(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> Wheel | None:
    joint = int(model.body_jntadr[body] + model.body_jntnum[body] - 1)
    if not model.body_jntnum[body] or not is_hinge(model, joint):
        return None
    geoms = colliding_geoms(model, np.flatnonzero(np.isin(model.geom_bodyid, _subtree(model, body))).tolist())
    if not geoms or abs(data.xaxis[joint, 2]) > MAX_CAMBER:
        return None
    wheel = measure_wheel(model, data, joint, geoms)
    forward = np.cross(wheel.axis, wheel.up)
    around = (wheel.up, forward, -forward, (wheel.up + forward) / math.sqrt(2))
    out_of_round = max(abs(_reach(model, data, joint, geoms, each) - wheel.radius) for each in around)
    if wheel.radius <= 0 or out_of_round > MAX_OUT_OF_ROUND * wheel.radius:
        return None
    return wheel


def _reach(model: mujoco.MjModel, data: mujoco.MjData, joint: int, geoms: Sequence[int], direction: Array) -> float:
    """How far the geoms go from a joint's anchor, along a unit vector. With no geoms, it is 0."""
    anchor = dot(data.xanchor[joint], direction)
    return max((-lowest_point(model, data, geom, -direction) - anchor for geom in geoms), default=0)


def _require_wheel(wheels: Mapping[int, Wheel], body: int, key: str) -> Wheel:
    if body not in wheels:
        raise InputError("this body is no wheel; name one with a level hinge and round collision geometry", key=key)
    return wheels[body]


def _opposite(model: mujoco.MjModel, wheels: Mapping[int, Wheel], wheel: Wheel, key: str) -> Wheel:
    """The farthest wheel of the same robot on the same axle."""
    on_axle = []
    for other in wheels.values():
        offset = other.centre - wheel.centre
        along = dot(offset, wheel.axis)
        same_robot = model.body_rootid[other.body] == model.body_rootid[wheel.body]
        if other is not wheel and same_robot and norm(offset - along * wheel.axis) < _SAME_AXLE * wheel.radius:
            on_axle.append((abs(along), other.body))
    if not on_axle:
        raise InputError("no other wheel shares this wheel's axle, so it has no track width", key=key)
    return wheels[max(on_axle)[1]]


def _move(model: mujoco.MjModel, data: mujoco.MjData, body: int, shift: Array) -> None:
    """Move a body by a vector in the world frame."""
    model.body_pos[body] += vector_times_matrix(shift, data.xmat[model.body_parentid[body]].reshape(3, 3))


def _scale_body(model: mujoco.MjModel, body: int, factor: float, *, is_wheel: bool) -> None:
    """Scale all that places things within a body, except its geoms."""
    if not is_wheel:
        model.body_pos[body] *= factor
    model.body_ipos[body] *= factor
    model.jnt_pos[model.jnt_bodyid == body] *= factor
    model.bvh_aabb[model.body_bvhadr[body] :][: model.body_bvhnum[body]] *= factor


def _scale_meshes(model: mujoco.MjModel, geom_factors: Array, key: str) -> None:
    is_mesh = model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH)
    for mesh in np.unique(model.geom_dataid[is_mesh & (geom_factors != 1)]).tolist():
        users = np.flatnonzero(is_mesh & (model.geom_dataid == mesh)).tolist()
        colliding = colliding_geoms(model, users)
        factors = geom_factors[colliding or users]
        if np.ptp(factors) > 1e-4:
            if not colliding:
                continue
            problem = f"the mesh {model.mesh(mesh).name!r} is also the shape of another body"
            raise InputError(f"{problem}; give that one the same radius, or give this wheel a cylinder", key=key)
        model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]] *= factors[0]
        model.bvh_aabb[model.mesh_bvhadr[mesh] :][: model.mesh_bvhnum[mesh]] *= factors[0]
