"""Replace the collision shapes of wheels with smooth ones. A mesh has corners, so a wheel that is one hops."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.contact_properties import colliding_geoms
from fibril_simulation.model.ground import lowest_point
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.portable_math import Array, dot, norm, vector_times_matrix

_MAX_CAMBER = 0.3
_KEPT = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap", "group")


def round_wheels(spec: mujoco.MjSpec, model: mujoco.MjModel, links: Sequence[str]) -> None:
    """Give each wheel one ellipsoid of its own radius and width, which touches the floor at one point.

    `model` is the spec as it was last compiled.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hinges = [
        joint for joint in range(model.njnt) if is_hinge(model, joint) and abs(data.xaxis[joint, 2]) < _MAX_CAMBER
    ]
    axles = {model.body(model.jnt_bodyid[joint]).name: joint for joint in hinges}
    shapes = {geom.id: geom for geom in spec.geoms}
    for name in dict.fromkeys(links):
        if name not in axles:
            raise InputError(no_such("link on a level hinge", name, axles), key="round_wheels")
        body = model.body(name).id
        geoms = colliding_geoms(model, np.flatnonzero(model.body_weldid[model.geom_bodyid] == body).tolist())
        size, centre = _measure(model, data, axles[name], geoms)
        if min(size) <= 0:
            raise InputError(f"{name!r} has no collision shape around its axle; remove it", key="round_wheels")
        rotation, quaternion = data.xmat[body].reshape(3, 3), np.zeros(4)
        mujoco.mju_quatZ2Vec(quaternion, model.jnt_axis[axles[name]])
        tyre = spec.body(name).add_geom(
            name=f"{name}/tyre",
            type=mujoco.mjtGeom.mjGEOM_ELLIPSOID,
            size=size,
            pos=vector_times_matrix(centre - data.xpos[body], rotation),
            quat=quaternion,
            density=0,
            rgba=[0, 0, 0, 0],
        )
        for setting in _KEPT:
            setattr(tyre, setting, getattr(shapes[geoms[0]], setting))
        for geom in geoms:
            shapes[geom].contype = shapes[geom].conaffinity = 0


def _measure(model: mujoco.MjModel, data: mujoco.MjData, joint: int, geoms: list[int]) -> tuple[list[float], Array]:
    """The three radii of a wheel's ellipsoid, and its centre in the world."""
    axis, anchor = data.xaxis[joint], data.xanchor[joint]

    def reach(direction: Array) -> float:
        """How far the shapes go from the anchor, against a unit vector."""
        return max((dot(anchor, direction) - lowest_point(model, data, geom, direction) for geom in geoms), default=0)

    up = np.array([0, 0, 1]) - axis[2] * axis
    radius, behind, ahead = reach(up / norm(up)), reach(axis), reach(-axis)
    return [radius, radius, (ahead + behind) / 2], anchor + axis * (ahead - behind) / 2
