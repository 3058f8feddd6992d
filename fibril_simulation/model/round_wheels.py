"""Replace the collision shapes of wheels with smooth ones. A mesh has corners, so a wheel that is one hops."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.contact_properties import colliding_geoms
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.model.wheels import MAX_CAMBER, measure_wheel
from fibril_simulation.portable_math import vector_times_matrix

_KEPT = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap", "group")


def round_wheels(spec: mujoco.MjSpec, model: mujoco.MjModel, links: Sequence[str]) -> None:
    """Give each wheel one ellipsoid of its own radius and width, which touches the floor at one point.

    `model` is the spec as it was last compiled.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hinges = [joint for joint in range(model.njnt) if is_hinge(model, joint) and abs(data.xaxis[joint, 2]) < MAX_CAMBER]
    axles = {model.body(model.jnt_bodyid[joint]).name: joint for joint in hinges}
    shapes = {geom.id: geom for geom in spec.geoms}
    for name in dict.fromkeys(links):
        if name not in axles:
            raise InputError(no_such("link on a level hinge", name, axles), key="round_wheels")
        body = model.body(name).id
        geoms = colliding_geoms(model, np.flatnonzero(model.body_weldid[model.geom_bodyid] == body).tolist())
        wheel = measure_wheel(model, data, axles[name], geoms)
        size = [wheel.radius, wheel.radius, wheel.half_width]
        if min(size) <= 0:
            raise InputError(f"{name!r} has no collision shape around its axle; remove it", key="round_wheels")
        rotation, quaternion = data.xmat[body].reshape(3, 3), np.zeros(4)
        mujoco.mju_quatZ2Vec(quaternion, model.jnt_axis[axles[name]])
        tyre = spec.body(name).add_geom(
            name=f"{name}/tyre",
            type=mujoco.mjtGeom.mjGEOM_ELLIPSOID,
            size=size,
            pos=vector_times_matrix(wheel.centre - data.xpos[body], rotation),
            quat=quaternion,
            density=0,
            rgba=[0, 0, 0, 0],
        )
        for setting in _KEPT:
            setattr(tyre, setting, getattr(shapes[geoms[0]], setting))
        for geom in geoms:
            shapes[geom].contype = shapes[geom].conaffinity = 0
