"""A geom as triangles, with normals and texture coordinates, in the geom's own frame."""

from __future__ import annotations

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

_ENDLESS = 100.0
"""Metres: the half size at which an infinite plane is drawn."""
_SEGMENTS = 32
_QUARTER_CIRCLE = np.linspace(0, np.pi / 2, 6)


class Mesh(NamedTuple):
    """`vertices` and `normals` are n × 3, and `uv` is n × 2. Each face lists three vertices counter-clockwise."""

    vertices: NDArray[Any]
    normals: NDArray[Any]
    uv: NDArray[Any]
    faces: NDArray[Any]


def geom_mesh(model: mujoco.MjModel, geom: int) -> Mesh | None:
    """None for a geom with no surface to draw."""
    kind = mujoco.mjtGeom(int(model.geom_type[geom])).name.removeprefix("mjGEOM_")
    size, asset = model.geom_size[geom], int(model.geom_dataid[geom])
    if kind == "PLANE":
        mesh = _grid(np.zeros((2, 2)), size[0] or _ENDLESS, size[1] or _ENDLESS)
    elif kind == "HFIELD":
        field = model.hfield(asset)
        mesh = _grid(field.data * field.size[2], *field.size[:2])
    elif kind == "BOX":
        mesh = _box(size)
    elif kind == "CYLINDER":
        mesh = _cylinder(size[0], size[1])
    elif kind in ("SPHERE", "CAPSULE"):
        mesh = _capsule(size[0], size[1] if kind == "CAPSULE" else 0)
    elif kind == "ELLIPSOID":
        sphere = _capsule(1, 0)
        mesh = sphere._replace(vertices=sphere.vertices * size, normals=_unit(sphere.normals / size))
    elif asset >= 0:
        mesh = _asset(model, asset)
        if model.mesh_texcoordadr[asset] >= 0:
            return mesh
    else:
        return None
    return _with_repeated_texture(model, geom, mesh, is_flat=kind in ("PLANE", "HFIELD"))


def _with_repeated_texture(model: mujoco.MjModel, geom: int, mesh: Mesh, is_flat: bool) -> Mesh:
    """Apply the material's `texrepeat`, which counts per object or, with `texuniform`, per two metres."""
    material = model.geom_matid[geom]
    if material < 0:
        return mesh
    uv = mesh.uv
    is_endless = is_flat and not model.geom_size[geom][:2].all()
    if is_endless or (is_flat and model.mat_texuniform[material]):
        uv = mesh.vertices[:, :2] * (0.5, -0.5)
    return mesh._replace(uv=uv * model.mat_texrepeat[material])


def _asset(model: mujoco.MjModel, asset: int) -> Mesh:
    """MuJoCo indexes positions, normals and texture coordinates apart. Here each combination becomes one vertex."""
    faces = slice(model.mesh_faceadr[asset], model.mesh_faceadr[asset] + model.mesh_facenum[asset])
    has_uv = model.mesh_texcoordadr[asset] >= 0
    positions = model.mesh_face[faces].ravel() + model.mesh_vertadr[asset]
    normals = model.mesh_normal[model.mesh_facenormal[faces].ravel() + model.mesh_normaladr[asset]]
    vertices = model.mesh_vert[positions]
    if has_uv:
        uv = model.mesh_texcoord[model.mesh_facetexcoord[faces].ravel() + model.mesh_texcoordadr[asset]]
    else:
        uv = vertices[:, :2] / np.ptp(vertices[:, :2], axis=0).clip(1e-9) * (1, -1) + 0.5
    # A normal that was averaged over a sharp edge would make flat faces look bent.
    corners = vertices.reshape(-1, 3, 3)
    flat = _unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).repeat(3, axis=0)
    is_smooth = (normals * flat).sum(axis=1, keepdims=True) > 0.9
    normals = np.where(is_smooth, normals, flat.round(2))
    table = np.ascontiguousarray(np.column_stack((vertices, normals, uv)), np.float32)
    _, first, indices = np.unique(table.view("V32").ravel(), return_index=True, return_inverse=True)
    return Mesh(vertices[first], normals[first], uv[first], indices.reshape(-1, 3))


def _grid(heights: NDArray[Any], half_x: float, half_y: float) -> Mesh:
    rows, columns = heights.shape
    xs, ys = np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows)
    x, y = np.meshgrid(xs, ys)
    slope_y, slope_x = np.gradient(heights, ys, xs)
    vertices = np.column_stack((x.ravel(), y.ravel(), heights.ravel()))
    normals = _unit(np.column_stack((-slope_x.ravel(), -slope_y.ravel(), np.ones(heights.size))))
    return Mesh(vertices, normals, vertices[:, :2] / (2 * half_x, -2 * half_y) + 0.5, _quads(rows, columns))


def _box(size: NDArray[Any]) -> Mesh:
    square = np.array(((-1, -1), (1, -1), (-1, 1), (1, 1)))
    x, y, z = np.eye(3)
    sides = ((x, z), (-x, z), (y, z), (-y, z), (z, y), (-z, y))
    vertices = np.concatenate([normal + square @ (np.cross(up, normal), up) for normal, up in sides])
    normals = np.repeat([normal for normal, _ in sides], 4, axis=0)
    faces = np.concatenate([_quads(2, 2) + 4 * side for side in range(6)])
    return Mesh(vertices * size, normals, np.tile(square * (0.5, -0.5) + 0.5, (6, 1)), faces)


def _cylinder(radius: float, half_length: float) -> Mesh:
    radii = np.array((0, 1, 1, 1, 1, 0)) * radius
    heights = np.array((-1, -1, -1, 1, 1, 1)) * half_length
    return _revolved(radii, heights, np.array((-1, -1, 0, 0, 1, 1)) * np.pi / 2)


def _capsule(radius: float, half_length: float) -> Mesh:
    latitudes = np.concatenate((_QUARTER_CIRCLE - np.pi / 2, _QUARTER_CIRCLE))
    centres = np.repeat((-half_length, half_length), len(_QUARTER_CIRCLE))
    return _revolved(radius * np.cos(latitudes), centres + radius * np.sin(latitudes), latitudes)


def _revolved(radii: NDArray[Any], heights: NDArray[Any], latitudes: NDArray[Any]) -> Mesh:
    """Turn an outline, given from the bottom up, about z. `latitudes` are the angles of its normals above the plane."""
    turn = np.linspace(0, 1, _SEGMENTS + 1)
    ring = np.column_stack((np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)))

    def rings(across: NDArray[Any], up: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack((np.kron(across[:, None], ring), up.repeat(len(ring))))

    down = (heights[-1] - heights) / (heights[-1] - heights[0])
    uv = np.column_stack((np.tile(turn, len(radii)), down.repeat(len(ring))))
    return Mesh(rings(radii, heights), rings(np.cos(latitudes), np.sin(latitudes)), uv, _quads(len(radii), len(ring)))


def _quads(rows: int, columns: int) -> NDArray[Any]:
    """Two triangles for each cell of a grid of vertices."""
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces: NDArray[Any] = corner + np.array((0, 1, columns + 1, 0, columns + 1, columns))
    return faces.reshape(-1, 3)


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))
