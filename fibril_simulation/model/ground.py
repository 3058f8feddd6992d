"""The one floor and the lights of a scene, and how high its robots stand."""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.model.part import Part

_GEOM = mujoco.mjtGeom
_CLEARANCE = 0.001
_PLANE_SETTINGS = (
    *("size", "material", "rgba", "group", "contype", "conaffinity", "condim", "priority", "friction"),
    *("solref", "solimp", "margin", "gap", "surfacevel", "adhesion"),
)


def ground_planes(part: Part) -> list[mujoco.MjsGeom]:
    """The part's planes that are fixed and face up. Call it before the part is attached."""
    planes = [geom for geom in part.spec.geoms if geom.type == _GEOM.mjGEOM_PLANE]
    fixed = [geom for geom in planes if not part.alone.body_weldid[part.alone.geom_bodyid[geom.id]]]
    return [geom for geom in fixed if part.start.geom_xmat[geom.id, 8] > 0.999]


def stand(parts: Sequence[Part], floor: float | None, warnings: list[str]) -> float:
    """Rest free URDFs on the floor. Returns its height: if None, 0 or as low as the fixed robots need."""
    if floor is None:
        fixed = [part for part in parts if part.source.is_urdf and not part.source.rests]
        lowest = min((part.position[2] + _lowest_point(part) for part in fixed), default=0.0)
        floor = float(lowest - _CLEARANCE) if lowest < -_CLEARANCE else 0.0
        if floor:
            warnings.append(f"a fixed robot reaches below z = 0, so the floor lies at {floor:.3f} m; give it a pose")
    for part in parts:
        if not part.source.rests:
            continue
        name, resting = part.prefix or part.source.placement.model.main, floor - _lowest_point(part)
        if math.isinf(resting):
            warnings.append(f"{name} has no <collision>, so it falls through the floor; add some, or set base: fixed")
        elif not part.has_height:
            part.position[2] = resting
        elif part.position[2] < resting - _CLEARANCE:
            warnings.append(f"{name} starts inside the floor; it would rest on it at z = {resting:.4f} m")
    return floor


def add_floor(spec: mujoco.MjSpec, height: float) -> None:
    """An endless floor with squares of half a metre, under a plain sky."""
    kinds, patterns = mujoco.mjtTexture, mujoco.mjtBuiltin
    spec.add_texture(
        name="default_floor", type=kinds.mjTEXTURE_2D, builtin=patterns.mjBUILTIN_CHECKER, width=64, height=64,
        rgb1=[0.42, 0.45, 0.48], rgb2=[0.35, 0.38, 0.41],
    )  # fmt: skip
    spec.add_texture(
        name="default_sky", type=kinds.mjTEXTURE_SKYBOX, builtin=patterns.mjBUILTIN_GRADIENT, width=32, height=192,
        rgb1=[0.55, 0.68, 0.85], rgb2=[0.9, 0.92, 0.95],
    )  # fmt: skip
    material = spec.add_material(name="default_floor", texuniform=True, texrepeat=[2, 2], specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "default_floor"
    spec.worldbody.add_geom(
        name="floor", type=_GEOM.mjGEOM_PLANE, size=[0, 0, 0.5], pos=[0, 0, height], material="default_floor"
    )


def add_light(spec: mujoco.MjSpec) -> None:
    """Daylight from nearly overhead."""
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, pos=[0, 0, 3], dir=[-0.3, 0.2, -1], ambient=[0.15] * 3
    )


def copy_plane(spec: mujoco.MjSpec, plane: mujoco.MjsGeom, pose: NDArray[np.float64]) -> mujoco.MjsGeom:
    """Put a robot's plane into the world, at a position and quaternion that the robot's own pose does not move."""
    copy = spec.worldbody.add_geom(type=plane.type, pos=pose[:3], quat=pose[3:])
    for setting in _PLANE_SETTINGS:
        setattr(copy, setting, getattr(plane, setting))
    return copy


def drop_plane(spec: mujoco.MjSpec, plane: mujoco.MjsGeom, floor: str) -> None:
    """Remove a robot's plane. The contact pairs and sensors that named it now name the scene's floor."""
    for pair in spec.pairs:
        for end in ("geomname1", "geomname2"):
            if getattr(pair, end) == plane.name:
                setattr(pair, end, floor)
    for sensor in spec.sensors:
        for end in ("obj", "ref"):
            if (
                getattr(sensor, f"{end}type") == mujoco.mjtObj.mjOBJ_GEOM
                and getattr(sensor, f"{end}name") == plane.name
            ):
                setattr(sensor, f"{end}name", floor)
    spec.delete(plane)


def lowest_point(model: mujoco.MjModel, data: mujoco.MjData, geom: int, up: NDArray[np.float64]) -> float:
    """How far along the unit vector `up` the geom begins."""
    kind, size = int(model.geom_type[geom]), model.geom_size[geom]
    local = up @ data.geom_xmat[geom].reshape(3, 3)
    if kind == int(_GEOM.mjGEOM_MESH):
        mesh = model.geom_dataid[geom]
        depth = -np.min(model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]] @ local)
    elif kind == int(_GEOM.mjGEOM_BOX):
        depth = np.abs(local) @ size
    elif kind == int(_GEOM.mjGEOM_CYLINDER):
        depth = size[0] * math.hypot(local[0], local[1]) + size[1] * abs(local[2])
    elif kind == int(_GEOM.mjGEOM_ELLIPSOID):
        depth = np.linalg.norm(local * size)
    else:
        depth = size[0] + (size[1] * abs(local[2]) if kind == int(_GEOM.mjGEOM_CAPSULE) else 0)
    return float(up @ data.geom_xpos[geom] - depth)


def _lowest_point(part: Part) -> float:
    """The height above the part's origin, once turned, of the lowest point of its moving collision shapes."""
    model, up = part.alone, part.rotation()[2]
    moving = np.flatnonzero((model.geom_contype != 0) & (model.body_weldid[model.geom_bodyid] != 0))
    return min((lowest_point(model, part.start, geom, up) for geom in moving), default=math.inf)
