"""What the page needs to draw a model: its triangles, its textures and its bodies."""

from __future__ import annotations

import io
from collections import defaultdict
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import import_extra
from fibril_simulation.model.parking import parking_place
from fibril_simulation.view.overlays import newtons_per_metre
from fibril_simulation.view.viewer.arrays import packed_poses
from fibril_simulation.view.viewer.meshes import geom_mesh

_SHOWN_GROUPS = 3
"""As in MuJoCo's own viewer. The higher groups hold collision shapes."""
_MAX_TEXTURE_PIXELS = 1024
_DEFAULT_RGBA = [0.5, 0.5, 0.5, 1]
_TEXTURE_ROLES = [int(mujoco.mjtTextureRole.mjTEXROLE_RGB), int(mujoco.mjtTextureRole.mjTEXROLE_RGBA)]
_CELL_METRES = 4.0
_DIRECTIONS = [(-2.0 + turn * np.pi / 3, elevation) for elevation in (0.5, 0.9) for turn in (0, -1, 1, -2, 2, 3)]
"""Where the camera may start, as azimuth and elevation in radians. The best comes first."""


class _Batch(NamedTuple):
    """What the geoms share that are drawn in one call."""

    body: int
    """The root of the bodies that are fixed to each other; 0 for all that never moves."""
    rgba: tuple[float, ...]
    texture: int
    """-1 for none."""
    cell: tuple[float, ...]
    """The square of the floor plan that a static geom is in, so that the page can skip what is out of sight."""


class SceneGeometry:
    """A model's visible geoms, merged into few batches to save the browser's work.

    `geometry` holds all vertices and then all faces. A vertex is nine float32: its position and normal in the frame of
    its batch's body, its texture coordinates, and the number of its own body. A face is three uint32.
    """

    def __init__(self, plan: Plan) -> None:
        self._images = import_extra("PIL.Image", "view")
        self._model = model = plan.model
        data = mujoco.MjData(model)
        mujoco.mj_copyData(data, model, plan.scene.data)
        mujoco.mj_kinematics(model, data)

        vertices, faces = [np.zeros((0, 9), np.float32)], [np.zeros((0, 3), np.uint32)]
        vertex_count = index_count = 0
        batches = []
        for batch, parts in _merged_geoms(model, data).items():
            first_index = index_count
            for own_vertices, own_faces in parts:
                vertices.append(own_vertices)
                faces.append((own_faces + vertex_count).astype(np.uint32))
                vertex_count += len(own_vertices)
                index_count += own_faces.size
            points = np.concatenate([each[:, :3] for each, _ in parts]).astype(float)
            low, high = points.min(axis=0), points.max(axis=0)
            extent = {"centre": ((low + high) / 2).tolist(), "radius": float(np.linalg.norm(high - low) / 2)}
            look = {"body": batch.body, "rgba": batch.rgba, "texture": batch.texture}
            batches.append({"first": first_index, "count": index_count - first_index, **look, **extent})

        self.geometry = np.concatenate(vertices).tobytes() + np.concatenate(faces).tobytes()
        self.textures = {each["texture"] for each in batches} - {-1}
        positions = data.xpos.copy()
        for each in plan.scene.objects:
            if each.is_spawnable:
                positions[model.body_rootid == each.body] = parking_place(0)
        self.description = {
            "batches": batches,
            "vertexCount": vertex_count,
            "bodies": _bodies(plan),
            "poses": packed_poses(positions, data.xquat),
            "floor": _floor_height(model, data),
            "newtonsPerMetre": newtons_per_metre(model),
            "view": _first_view(plan, data, batches),
        }

    def texture_file(self, texture: int) -> bytes:
        """A texture as a JPEG file. Of a cube texture it is the first side."""
        model = self._model
        width, height, channels = model.tex_width[texture], model.tex_height[texture], model.tex_nchannel[texture]
        if int(model.tex_type[texture]) != int(mujoco.mjtTexture.mjTEXTURE_2D):
            height = min(width, height)
        pixels = model.tex_data[model.tex_adr[texture] :][: width * height * channels].reshape(height, width, channels)
        image = self._images.fromarray(pixels[..., :3] if channels >= 3 else pixels[..., 0])
        image.thumbnail((_MAX_TEXTURE_PIXELS, _MAX_TEXTURE_PIXELS))
        file = io.BytesIO()
        image.save(file, "JPEG", quality=92, subsampling=0)
        return file.getvalue()


def _merged_geoms(model: mujoco.MjModel, data: mujoco.MjData) -> dict[_Batch, list[tuple[NDArray[Any], NDArray[Any]]]]:
    """The vertices and faces of each visible geom, by its batch."""
    batches = defaultdict(list)
    for geom in np.flatnonzero(model.geom_group < _SHOWN_GROUPS).tolist():
        rgba, texture = _look(model, geom)
        mesh = geom_mesh(model, geom) if rgba[3] else None
        if mesh is None or not len(mesh.faces):
            continue
        own_body = int(model.geom_bodyid[geom])
        body = _moving_body(model, own_body)
        to_body = data.xmat[body].reshape(3, 3)
        rotation = data.geom_xmat[geom].reshape(3, 3).T @ to_body
        positions = mesh.vertices @ rotation + (data.geom_xpos[geom] - data.xpos[body]) @ to_body
        table = np.column_stack((positions, mesh.normals @ rotation, mesh.uv, np.full(len(positions), own_body)))
        cell = () if body else tuple(data.geom_xpos[geom][:2] // _CELL_METRES)
        batches[_Batch(body, rgba, texture, cell)].append((table.astype(np.float32), mesh.faces))
    return batches


def _moving_body(model: mujoco.MjModel, body: int) -> int:
    """The jointed or mocap body that `body` is fixed to; 0 for the world."""
    if model.body_weldid[body]:
        return int(model.body_weldid[body])
    root = int(model.body_rootid[body])
    return root if model.body_mocapid[root] >= 0 else 0


def _look(model: mujoco.MjModel, geom: int) -> tuple[tuple[float, ...], int]:
    """A geom's RGBA, and its texture or -1."""
    rgba, material = model.geom_rgba[geom], model.geom_matid[geom]
    texture = -1
    if material >= 0:
        texture = int(model.mat_texid[material, _TEXTURE_ROLES].max())
        if rgba.tolist() == _DEFAULT_RGBA:
            rgba = model.mat_rgba[material]
    return tuple(rgba.clip(0, 1).tolist()), texture


def _bodies(plan: Plan) -> list[dict[str, Any]]:
    """Each body's name, the body that it moves with, and what a click on it offers to plot."""
    model, layout = plan.model, plan.layout
    related = defaultdict(list)
    for name, endpoint in zip(layout.endpoints, plan.endpoints(), strict=True):
        body = model.jnt_bodyid[endpoint.joint] if endpoint.joint >= 0 else endpoint.body
        if body >= 0:
            related[_moving_body(model, body)].append(f"actuator:{name}")
    for joint in range(model.njnt):
        name = model.joint(joint).name or f"#{joint}"
        related[int(model.jnt_bodyid[joint])] += [f"joint:{name}.position", f"joint:{name}.velocity"]
    for device in layout.devices.values():
        site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, str(device.properties.get("site", "")))
        if site >= 0 and device.properties.get("site"):
            related[_moving_body(model, model.site_bodyid[site])].append(f"device:{device.id}")
    bodies = []
    for body, name in enumerate(layout.bodies):
        moving = _moving_body(model, body)
        signals = [f"body:{name}.position", f"body:{name}.quaternion", *(related[moving] if moving else ())]
        bodies.append({"name": name, "movesWith": moving, "root": int(model.body_rootid[body]), "signals": signals})
    return bodies


def _floor_height(model: mujoco.MjModel, data: mujoco.MjData) -> float | None:
    """The height of the first level plane, on which shadows are drawn."""
    for geom in np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)):
        if data.geom_xmat[geom][8] > 0.9999:
            return float(data.geom_xpos[geom][2])
    return None


def _first_view(plan: Plan, data: mujoco.MjData, batches: list[dict[str, Any]]) -> dict[str, Any]:
    """Where the camera starts: following a lone mobile robot, or else with all that moves in sight."""
    model = plan.model
    first = int(np.argmax(model.body_weldid > 0))
    is_mobile = model.body_dofnum[first] == 6 and sum(port.type == "twist" for port in plan.inputs.values()) == 1
    spawnable = {each.body for each in plan.scene.objects if each.is_spawnable}
    corners = []
    for batch in batches:
        body = batch["body"]
        root = model.body_rootid[body]
        if body and root not in spawnable and (not is_mobile or root == model.body_rootid[first]):
            centre = data.xpos[body] + data.xmat[body].reshape(3, 3) @ batch["centre"]
            corners += [centre - batch["radius"], centre + batch["radius"]]
    target, distance = model.stat.center, 1.5 * model.stat.extent
    if corners:
        low, high = np.min(corners, axis=0), np.max(corners, axis=0)
        target, distance = (low + high) / 2, max(float((high - low).max()), 0.05) * (5 if is_mobile else 1.9)
    azimuth, elevation = _clear_direction(model, data, target, distance) if corners else _DIRECTIONS[0]
    view = {"target": target.tolist(), "distance": float(distance), "azimuth": azimuth, "elevation": elevation}
    return view | {"follow": first if is_mobile else 0}


def _clear_direction(
    model: mujoco.MjModel, data: mujoco.MjData, target: NDArray[Any], distance: float
) -> tuple[float, float]:
    """The first direction from which nothing static hides the target."""
    groups, hit = (np.arange(mujoco.mjNGROUP) < _SHOWN_GROUPS).astype(np.uint8), np.zeros(1, np.int32)
    for azimuth, elevation in _DIRECTIONS:
        ray = np.array((np.cos(azimuth), np.sin(azimuth), np.tan(elevation))) * np.cos(elevation)
        reach = mujoco.mj_ray(model, data, target + ray * distance, -ray, groups, True, -1, hit)
        is_hidden = 0 <= reach < 0.9 * distance and not model.body_weldid[model.geom_bodyid[hit[0]]]
        if not is_hidden:
            return azimuth, elevation
    return _DIRECTIONS[0]
