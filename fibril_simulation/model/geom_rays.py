"""Cast a ray at one geom, of any type, whether it is visible or not."""

from __future__ import annotations

import mujoco

from fibril_simulation.portable_math import Array

_MESHES = (int(mujoco.mjtGeom.mjGEOM_MESH), int(mujoco.mjtGeom.mjGEOM_SDF))
_HEIGHT_FIELD = int(mujoco.mjtGeom.mjGEOM_HFIELD)


def ray_to_geom(
    model: mujoco.MjModel, data: mujoco.MjData, geom: int, start: Array, direction: Array, normal: Array | None = None
) -> float:
    """The distance to the geom's surface along a unit direction, or -1. `normal` is set to the surface's there."""
    kind = int(model.geom_type[geom])
    if kind in _MESHES:
        return float(mujoco.mj_rayMesh(model, data, geom, start, direction, normal))
    if kind == _HEIGHT_FIELD:
        return float(mujoco.mj_rayHfield(model, data, geom, start, direction, normal))
    position, rotation = data.geom_xpos[geom], data.geom_xmat[geom]
    return float(mujoco.mju_rayGeom(position, rotation, model.geom_size[geom], start, direction, kind, normal))
