"""Clears the floor for a drive. The real robot did not drive in the Manifest's world, and must not hit its walls."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.model.contact_properties import colliding_geoms
from fibril_simulation.model.ground import lowest_point

# Metres. A robot that starts higher above the plane stands on something else.
_ON_THE_FLOOR = 0.03
_FLOOR_ONLY = 1 << 30


def find_obstacles(plan: Plan, named: Collection[str]) -> list[int] | None:
    """The geoms that a robot might drive into, where its real surroundings are not known.

    Nothing counts if one of the keys and signals in `named` is about such a geom. None if the floor is no plane.
    """
    model = plan.model
    driven = [each.joint for each in plan.endpoints() if each.joint >= 0]
    bodies = [*model.jnt_bodyid[driven].tolist()]
    bodies += [
        model.body(each.prefix + each.endpoint.body).id for each in plan.component_specs.actuators if each.endpoint.body
    ]
    is_plane = model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)
    if not is_plane.any():
        return None
    others = np.flatnonzero(~np.isin(model.body_rootid[model.geom_bodyid], model.body_rootid[bodies]) & ~is_plane)
    stems = {f"geom:{model.geom(each).name}" for each in others}
    stems |= {f"body:{model.body(model.geom_bodyid[each]).name}" for each in others}
    if any(each.rpartition(".")[0] in stems for each in named):
        return []
    data = copy.copy(plan.scene.data)
    mujoco.mj_kinematics(model, data)
    floor = data.geom_xpos[is_plane, 2].max()
    own = np.setdiff1d(np.flatnonzero(~is_plane), others)
    lowest = min(
        lowest_point(model, data, geom, np.array((0, 0, 1.0))) for geom in colliding_geoms(model, own.tolist())
    )
    return others.tolist() if lowest - floor < _ON_THE_FLOOR else None


def without_obstacles(plan: Plan, geoms: Sequence[int]) -> Plan:
    """The same Plan, in which those geoms touch nothing but a floor that is a plane."""
    if not geoms:
        return plan
    model = copy.copy(plan.model)
    is_plane = model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)
    collides = (model.geom_contype | model.geom_conaffinity)[geoms] != 0
    moves = model.body_weldid[model.geom_bodyid[geoms]] != 0
    model.geom_contype[geoms] = np.where(collides & moves, _FLOOR_ONLY, 0)
    model.geom_conaffinity[geoms] = 0
    model.geom_conaffinity[is_plane] |= _FLOOR_ONLY
    for mask, of_geoms in ((model.body_contype, model.geom_contype), (model.body_conaffinity, model.geom_conaffinity)):
        mask[:] = 0
        np.bitwise_or.at(mask, model.geom_bodyid, of_geoms)
    return replace(plan, scene=replace(plan.scene, model=model))
