"""A model in the state of one Frame: where its bodies are, how they move, and what space they take up."""

from __future__ import annotations

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.frame import Frame

_GEOM = mujoco.mjtGeom


class PosedModel:
    """It has an `MjData` of its own, so any thread may make one. A body's extent includes the bodies below it."""

    def __init__(self, model: mujoco.MjModel, frame: Frame) -> None:
        self.tick = frame.tick
        self.positions = frame.block("xpos").reshape(-1, 3)
        self.orientations = frame.block("xquat").reshape(-1, 4)
        self._model = model
        self._data = data = mujoco.MjData(model)
        data.qpos, data.qvel = frame.qpos, frame.qvel
        mocap = np.flatnonzero(model.body_mocapid >= 0)
        data.mocap_pos[model.body_mocapid[mocap]] = self.positions[mocap]
        data.mocap_quat[model.body_mocapid[mocap]] = self.orientations[mocap]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)

    def velocity(self, body: int) -> tuple[Array, Array]:
        """The angular and the linear velocity of a body's origin, in the world frame."""
        velocity = np.zeros(6)
        mujoco.mj_objectVelocity(self._model, self._data, mujoco.mjtObj.mjOBJ_XBODY, body, velocity, False)
        return velocity[:3], velocity[3:]

    def own_bounds(self, body: int) -> tuple[Array, Array]:
        """The lower and the upper corner of the box around a body, in its own frame. With no geom, both are zero."""
        is_below = np.arange(self._model.nbody) == body
        for each in range(body + 1, self._model.nbody):
            is_below[each] = is_below[self._model.body_parentid[each]]
        origin, axes = self._data.xpos[body], self._data.xmat[body].reshape(3, 3)
        boxes = [self._geom_box(geom, origin, axes) for geom in np.flatnonzero(is_below[self._model.geom_bodyid])]
        if not boxes:
            return np.zeros(3), np.zeros(3)
        return np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))

    def overlaps_box(self, lower: Array, upper: Array) -> Callable[[int], bool]:
        """A test of whether a body reaches into a box. Each geom counts as the world-aligned box around it."""
        boxes = np.array([self._geom_box(geom, np.zeros(3), np.eye(3)) for geom in range(self._model.ngeom)])
        boxes = boxes.reshape(-1, 2, 3)
        geoms = ((boxes[:, 0] <= upper) & (boxes[:, 1] >= lower)).all(axis=1)
        origins = ((self.positions <= upper) & (self.positions >= lower)).all(axis=1)
        return self._body_test(geoms, origins)

    def overlaps_sphere(self, centre: Array, radius: float) -> Callable[[int], bool]:
        """A test of whether a body reaches into a sphere.

        Each geom counts as what its bounding box and its bounding sphere share, which is exact for a box or a sphere.
        """
        model, data = self._model, self._data
        in_geom = np.einsum("ni,nij->nj", centre - data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))
        outside_box = np.maximum(np.abs(in_geom - model.geom_aabb[:, :3]) - model.geom_aabb[:, 3:], 0)
        # A plane has no bounding sphere, which MuJoCo writes as a radius of 0.
        bounding_radius = np.where(model.geom_rbound > 0, model.geom_rbound, np.inf)
        distances = np.maximum(np.linalg.norm(outside_box, axis=1), np.linalg.norm(in_geom, axis=1) - bounding_radius)
        return self._body_test(distances <= radius, np.linalg.norm(self.positions - centre, axis=1) <= radius)

    def _body_test(self, geoms: NDArray[np.bool_], origins: NDArray[np.bool_]) -> Callable[[int], bool]:
        """From which geoms and body origins pass a test, which bodies do. Only a body with no geom is its origin."""
        model = self._model
        has_geoms = model.body_geomnum > 0
        passes = np.zeros(model.nbody, bool)
        passes[model.geom_bodyid[geoms]] = True
        for body in range(model.nbody - 1, 0, -1):
            passes[model.body_parentid[body]] |= passes[body]
            has_geoms[model.body_parentid[body]] |= has_geoms[body]
        return lambda body: bool(passes[body] if has_geoms[body] else origins[body])

    def _geom_box(self, geom: int, origin: Array, axes: Array) -> Array:
        """2 × 3: the lower and upper corner of the tightest box around a geom, in the frame at `origin`."""
        model = self._model
        position = (self._data.geom_xpos[geom] - origin) @ axes
        rotation = axes.T @ self._data.geom_xmat[geom].reshape(3, 3)
        kind, size = int(model.geom_type[geom]), model.geom_size[geom]
        if kind == int(_GEOM.mjGEOM_MESH):
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]] @ rotation.T + position
            return np.array((vertices.min(axis=0), vertices.max(axis=0)))
        if kind == int(_GEOM.mjGEOM_SPHERE):
            reach = np.full(3, size[0])
        elif kind == int(_GEOM.mjGEOM_CAPSULE):
            reach = size[0] + np.abs(rotation[:, 2]) * size[1]
        elif kind == int(_GEOM.mjGEOM_CYLINDER):
            reach = size[0] * np.linalg.norm(rotation[:, :2], axis=1) + np.abs(rotation[:, 2]) * size[1]
        elif kind == int(_GEOM.mjGEOM_ELLIPSOID):
            reach = np.linalg.norm(rotation * size, axis=1)
        else:
            position = position + rotation @ model.geom_aabb[geom, :3]
            reach = np.abs(rotation) @ model.geom_aabb[geom, 3:]
        return np.array((position - reach, position + reach))
