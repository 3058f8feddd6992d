"""A model's geoms as coloured triangles."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import import_extra

_SHOWN_GROUPS = 3
_ENDLESS = 20.0
"""Metres: the half size at which an infinite plane is drawn."""


class Shape(NamedTuple):
    """A triangle mesh of one colour, in the frame of `body`: the root of the bodies that are fixed to each other."""

    body: int
    vertices: NDArray[Any]
    faces: NDArray[Any]
    rgba: tuple[float, ...]


def shapes(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[Shape]:
    """The model's visible geoms, merged by moving body and colour to save a browser's work. `data` may be any pose."""
    trimesh = import_extra("trimesh", "view")
    groups: dict[tuple[int, tuple[float, ...]], list[Any]] = {}
    for geom in range(model.ngeom):
        rgba = _colour(model, geom)
        if model.geom_group[geom] >= _SHOWN_GROUPS or rgba[3] == 0:
            continue
        mesh = _mesh(trimesh, model, geom)
        if mesh is None:
            continue
        body = _moving_body(model, int(model.geom_bodyid[geom]))
        placed = mesh.vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        mesh.vertices = (placed - data.xpos[body]) @ data.xmat[body].reshape(3, 3)
        groups.setdefault((body, rgba), []).append(mesh)
    for (body, rgba), meshes in groups.items():
        whole = trimesh.util.concatenate(meshes)
        yield Shape(body, np.asarray(whole.vertices, np.float32), np.asarray(whole.faces), rgba)


def _moving_body(model: mujoco.MjModel, body: int) -> int:
    """The jointed or mocap body that `body` is fixed to; 0 for the world."""
    if model.body_weldid[body]:
        return int(model.body_weldid[body])
    root = int(model.body_rootid[body])
    return root if model.body_mocapid[root] >= 0 else 0


def _colour(model: mujoco.MjModel, geom: int) -> tuple[float, ...]:
    """A geom's RGBA. A texture counts as its mean colour."""
    rgba, material = model.geom_rgba[geom].astype(float), model.geom_matid[geom]
    if material >= 0 and rgba.tolist() == [0.5, 0.5, 0.5, 1]:
        rgba = model.mat_rgba[material].astype(float)
    if material >= 0 and (texture := model.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]) >= 0:
        channels, start = model.tex_nchannel[texture], model.tex_adr[texture]
        pixels = model.tex_data[start : start + model.tex_width[texture] * model.tex_height[texture] * channels]
        rgba[:3] *= pixels.reshape(-1, channels)[:, :3].mean(axis=0) / 255
    return tuple(rgba.clip(0, 1).tolist())


def _mesh(trimesh: Any, model: mujoco.MjModel, geom: int) -> Any:
    kind = mujoco.mjtGeom(int(model.geom_type[geom])).name.removeprefix("mjGEOM_")
    size, asset, create = model.geom_size[geom], model.geom_dataid[geom], trimesh.creation
    if kind == "PLANE":
        return _grid(trimesh, np.zeros((2, 2)), size[0] or _ENDLESS, size[1] or _ENDLESS)
    if kind == "HFIELD":
        field = model.hfield(asset)
        return _grid(trimesh, field.data * field.size[2], *field.size[:2])
    if kind in ("SPHERE", "ELLIPSOID"):
        return create.icosphere(2).apply_scale(size if kind == "ELLIPSOID" else size[0])
    if kind == "CAPSULE":
        return create.capsule(2 * size[1], size[0], count=(12, 12))
    if kind == "CYLINDER":
        return create.cylinder(size[0], 2 * size[1])
    if kind == "BOX":
        return create.box(2 * size)
    if asset < 0:
        return None
    vertices = model.mesh_vert[model.mesh_vertadr[asset] :][: model.mesh_vertnum[asset]]
    return trimesh.Trimesh(
        vertices, model.mesh_face[model.mesh_faceadr[asset] :][: model.mesh_facenum[asset]], process=False
    )


def _grid(trimesh: Any, heights: NDArray[Any], half_x: float, half_y: float) -> Any:
    rows, columns = heights.shape
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    corner = np.arange(heights.size).reshape(heights.shape)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array((0, 1, columns + 1, 0, columns + 1, columns))).reshape(-1, 3)
    return trimesh.Trimesh(np.column_stack((x.ravel(), y.ravel(), heights.ravel())), faces, process=False)
