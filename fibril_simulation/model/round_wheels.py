"""Replace the collision shapes of wheels with smooth ones. A mesh has corners, so a wheel that is one hops."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.contact_properties import colliding_geoms
from fibril_simulation.model.ground import lowest_point
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.model.wheels import MAX_CAMBER, Wheel, measure_wheel
from fibril_simulation.portable_math import Array, vector_times_matrix

_KEPT = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap", "group")


def round_wheels(spec: mujoco.MjSpec, model: mujoco.MjModel, links: Sequence[str]) -> None:
    """Give each wheel one ellipsoid of its own radius and width, which touches the floor at one point.

    A link on an upright hinge is a steered wheel that cannot roll. It also gets an unnamed hinge, and rolls freely.
    `model` is the spec as it was last compiled.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hinges = [joint for joint in range(model.njnt) if is_hinge(model, joint)]
    # Of a link's hinges, the most level one comes last, and counts.
    hinges.sort(key=lambda joint: -abs(data.xaxis[joint, 2]))
    axles = {model.body(model.jnt_bodyid[joint]).name: joint for joint in hinges}
    shapes = {geom.id: geom for geom in spec.geoms}
    for name in dict.fromkeys(links):
        if name not in axles:
            raise InputError(no_such("link on a hinge", name, axles), key="round_wheels")
        body = model.body(name).id
        geoms = colliding_geoms(model, np.flatnonzero(model.body_weldid[model.geom_bodyid] == body).tolist())
        rotation, quaternion = data.xmat[body].reshape(3, 3), np.zeros(4)
        can_roll = abs(data.xaxis[axles[name], 2]) < MAX_CAMBER
        if can_roll:
            wheel, axle = measure_wheel(model, data, axles[name], geoms), model.jnt_axis[axles[name]]
        else:
            wheel = _measure_rigid_wheel(model, data, axles[name], geoms)
            axle = vector_times_matrix(wheel.axis, rotation)
        size = [wheel.radius, wheel.radius, wheel.half_width]
        if min(size) <= 0:
            raise InputError(f"{name!r} has no collision shape around its axle; remove it", key="round_wheels")
        centre = vector_times_matrix(wheel.centre - data.xpos[body], rotation)
        if not can_roll:
            spec.body(name).add_joint(spec.default, type=mujoco.mjtJoint.mjJNT_HINGE, pos=centre, axis=axle)
        mujoco.mju_quatZ2Vec(quaternion, axle)
        tyre = spec.body(name).add_geom(
            name=f"{name}/tyre",
            type=mujoco.mjtGeom.mjGEOM_ELLIPSOID,
            size=size,
            pos=centre,
            quat=quaternion,
            density=0,
            rgba=[0, 0, 0, 0],
        )
        for setting in _KEPT:
            setattr(tyre, setting, getattr(shapes[geoms[0]], setting))
        for geom in geoms:
            shapes[geom].contype = shapes[geom].conaffinity = 0


def _measure_rigid_wheel(model: mujoco.MjModel, data: mujoco.MjData, joint: int, geoms: Sequence[int]) -> Wheel:
    """The wheel that these geoms make on a steering joint. Its axle lies along the robot's y."""
    body = int(model.jnt_bodyid[joint])
    axes: Array = data.xmat[model.body_rootid[body]].reshape(3, 3).T.copy()

    def start_along(direction: Array) -> float:
        return min((lowest_point(model, data, geom, direction) for geom in geoms), default=0)

    low, high = np.array([start_along(axis) for axis in axes]), -np.array([start_along(-axis) for axis in axes])
    _, half_width, radius = ((high - low) / 2).tolist()
    return Wheel(body, joint, vector_times_matrix((low + high) / 2, axes), axes[1], axes[2], radius, half_width)
