"""The floor and the default light of a scene, and the height at which robots stand on the floor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.model.placed_model import PlacedModel
from fibril_simulation.portable_math import dot, matrix_times_vector, vector_times_matrix

_GEOM = mujoco.mjtGeom
DEFAULT_FLOOR = "default_floor"
"""The name of the material of a floor that was added to a scene."""

_CLEARANCE = 0.001
_PLANE_SETTINGS = (
    *("size", "material", "rgba", "group", "contype", "conaffinity", "condim", "priority", "friction"),
    *("solref", "solimp", "margin", "gap", "surfacevel", "adhesion"),
)


def ground_planes(placed: PlacedModel) -> list[mujoco.MjsGeom]:
    """The model's planes that are fixed and face up. Call this before the model is attached."""
    planes = [geom for geom in placed.spec.geoms if geom.type == _GEOM.mjGEOM_PLANE]
    fixed = [geom for geom in planes if not placed.alone.body_weldid[placed.alone.geom_bodyid[geom.id]]]
    return [geom for geom in fixed if placed.start.geom_xmat[geom.id, 8] > 0.999]


def plane_pose(placed: PlacedModel, plane: mujoco.MjsGeom) -> NDArray[np.float64]:
    """The position and wxyz quaternion of one of the model's planes, as seven numbers."""
    pose = np.append(placed.start.geom_xpos[plane.id], np.zeros(4))
    mujoco.mju_mat2Quat(pose[3:], placed.start.geom_xmat[plane.id])
    return pose


def stand(robots: Sequence[PlacedModel], floor: float | None, warnings: list[str]) -> float:
    """Put the free URDFs on the floor, and return its height.

    If `floor` is None, the height is 0, or lower where a fixed robot reaches below 0.
    """
    if floor is None:
        fixed = [placed for placed in robots if placed.origin.is_urdf and not placed.origin.rests]
        lowest = min((placed.position[2] + _lowest_point(placed) for placed in fixed), default=0.0)
        floor = float(lowest - _CLEARANCE) if lowest < -_CLEARANCE else 0.0
        if floor:
            warnings.append(f"a fixed robot reaches below z = 0, so the floor lies at {floor:.3f} m; give it a pose")
    for placed in robots:
        if not placed.origin.rests:
            continue
        name = placed.prefix or placed.origin.placement.model.main
        resting = floor - _lowest_point(placed)
        if math.isinf(resting):
            warnings.append(f"{name} has no <collision>, so it falls through the floor; add some, or set base: fixed")
        elif not placed.has_height:
            placed.position[2] = max(resting, 0) if placed.origin.keeps_height else resting
        elif placed.position[2] < resting - _CLEARANCE:
            warnings.append(f"{name} starts inside the floor; it would rest on it at z = {resting:.4f} m")
    return floor


def add_floor(spec: mujoco.MjSpec, height: float) -> None:
    """Add an endless floor with squares of half a metre, and a plain sky."""
    kinds, patterns = mujoco.mjtTexture, mujoco.mjtBuiltin
    spec.add_texture(
        name=DEFAULT_FLOOR, type=kinds.mjTEXTURE_2D, builtin=patterns.mjBUILTIN_CHECKER, width=64, height=64,
        rgb1=[0.42, 0.45, 0.48], rgb2=[0.35, 0.38, 0.41],
    )  # fmt: skip
    spec.add_texture(
        name="default_sky", type=kinds.mjTEXTURE_SKYBOX, builtin=patterns.mjBUILTIN_GRADIENT, width=32, height=192,
        rgb1=[0.55, 0.68, 0.85], rgb2=[0.9, 0.92, 0.95],
    )  # fmt: skip
    material = spec.add_material(name=DEFAULT_FLOOR, texuniform=True, texrepeat=[2, 2], specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = DEFAULT_FLOOR
    name = "floor" if spec.geom("floor") is None else DEFAULT_FLOOR
    spec.worldbody.add_geom(
        name=name, type=_GEOM.mjGEOM_PLANE, size=[0, 0, 0.5], pos=[0, 0, height], material=DEFAULT_FLOOR
    )


def add_light(spec: mujoco.MjSpec) -> None:
    """Add daylight from nearly overhead."""
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, pos=[0, 0, 3], dir=[-0.3, 0.2, -1], ambient=[0.15] * 3
    )


def copy_plane(spec: mujoco.MjSpec, plane: mujoco.MjsGeom, pose: NDArray[np.float64]) -> mujoco.MjsGeom:
    """Copy a robot's plane into the world at `pose`, so that the robot's own pose does not move it."""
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
    """The height of the geom's lowest point, measured along the unit vector `up`."""
    kind, size = int(model.geom_type[geom]), model.geom_size[geom]
    local = vector_times_matrix(up, data.geom_xmat[geom].reshape(3, 3))
    if kind == int(_GEOM.mjGEOM_MESH):
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        depth = -float(matrix_times_vector(vertices, local).min())
    elif kind == int(_GEOM.mjGEOM_BOX):
        depth = dot(np.abs(local), size)
    elif kind == int(_GEOM.mjGEOM_CYLINDER):
        depth = size[0] * math.hypot(local[0], local[1]) + size[1] * abs(local[2])
    elif kind == int(_GEOM.mjGEOM_ELLIPSOID):
        depth = math.hypot(*(local * size))
    else:
        depth = size[0] + (size[1] * abs(local[2]) if kind == int(_GEOM.mjGEOM_CAPSULE) else 0)
    return float(dot(up, data.geom_xpos[geom]) - depth)


def _lowest_point(placed: PlacedModel) -> float:
    """The height of the lowest moving collision shape above the model's origin, with its rotation applied."""
    model, up = placed.alone, placed.rotation()[2]
    moving = np.flatnonzero((model.geom_contype != 0) & (model.body_weldid[model.geom_bodyid] != 0))
    return min((lowest_point(model, placed.start, geom, up) for geom in moving), default=math.inf)
