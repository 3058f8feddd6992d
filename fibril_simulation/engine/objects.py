"""The Manifest's objects in a compiled scene: what is placed, and where each one starts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.objects import MAX_OBJECTS, ObjectSettings, WalkingPath
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.objects import ObjectPlacement, primitive_model
from fibril_simulation.model.parking import is_absent, parking_place
from fibril_simulation.portable_math import Array

_WALKER_MASS = 70.0


@dataclass(frozen=True)
class SceneObject:
    """One object's root body. `entry` is its key under `objects`, which the copies of a spawnable object share."""

    name: str
    entry: str
    body: int
    is_spawnable: bool
    path: WalkingPath | None

    def place(self, model: mujoco.MjModel, data: mujoco.MjData) -> Array:
        """A view of the state that holds its position: x, y and z, or for a walker the x and y from its start."""
        mocap = model.body_mocapid[self.body]
        if mocap >= 0:
            return np.asarray(data.mocap_pos[mocap])
        start = model.jnt_qposadr[model.body_jntadr[self.body]]
        return np.asarray(data.qpos[start : start + (2 if self.path else 3)])

    def park(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Move it to where absent objects wait."""
        place = self.place(model, data)
        place[:] = parking_place(self.body)[: len(place)]


def object_placements(manifest: Manifest) -> list[ObjectPlacement]:
    """A placement for each object, and for each copy of a spawnable one."""
    placements = []
    for name, entry, settings in _bodies(manifest):
        route = settings.path.points if settings.path else ()
        if route and settings.path and settings.path.loop:
            route = (*route, route[0])
        placements.append(
            ObjectPlacement(
                name,
                _model_of(settings, manifest),
                settings.pose.position or (route[0] if route else (0.0, 0.0)),
                settings.pose.quaternion,
                settings.scale,
                settings.mass or (_WALKER_MASS if route else None),
                settings.friction,
                settings.rgba,
                settings.static,
                route,
                f"objects.{entry}",
            )
        )
    if len(placements) > MAX_OBJECTS:
        raise InputError(f"a run may hold {MAX_OBJECTS} objects at most, spawnable copies included", key="objects")
    return placements


def park_spawnables(manifest: Manifest, model: mujoco.MjModel, data: mujoco.MjData) -> tuple[SceneObject, ...]:
    """Make the spawnable objects absent in an initial state. Returns all the objects."""
    objects = tuple(
        SceneObject(name, entry, model.body(name).id, settings.spawnable is not None, settings.path)
        for name, entry, settings in _bodies(manifest)
    )
    for each in objects:
        if each.is_spawnable:
            each.park(model, data)
    return objects


def refuse_moved_spawnables(objects: tuple[SceneObject, ...], model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Refuse a starting pose for an object that starts absent."""
    for each in objects:
        if each.is_spawnable and not is_absent(each.place(model, data)):
            problem = f"{each.name} starts absent, so it has no starting position; set objects.{each.entry}.pose"
            raise InputError(problem, key=f"body:{each.name}.initial_position")


def _bodies(manifest: Manifest) -> Iterator[tuple[str, str, ObjectSettings]]:
    for entry, settings in manifest.settings.objects.items():
        for name in settings.body_names(entry):
            yield name, entry, settings


def _model_of(settings: ObjectSettings, manifest: Manifest) -> ModelFiles:
    if settings.box:
        return primitive_model("box", [side / 2 for side in settings.box])
    if settings.sphere:
        return primitive_model("sphere", [settings.sphere.radius])
    if settings.cylinder:
        return primitive_model("cylinder", [settings.cylinder.radius, settings.cylinder.height / 2])
    if settings.capsule:
        radius, height = settings.capsule.radius, settings.capsule.height
        return primitive_model("capsule", [radius, height / 2 - radius])
    return manifest.models[settings.model or ""]
