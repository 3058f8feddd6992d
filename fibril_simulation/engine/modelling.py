"""Compiling a Manifest's model: place its robots, let components edit it, and set its options and properties."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.editor import ModelEditor
from fibril_simulation.components.drivers.support.motors import disabling_edits
from fibril_simulation.engine.component_specs import ComponentSpecs
from fibril_simulation.engine.objects import SceneObject, object_placements, park_spawnables, refuse_moved_spawnables
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.manifest import Manifest, PlacedRobot
from fibril_simulation.manifest.parameters import is_model_property
from fibril_simulation.model.kinematics import joint_of
from fibril_simulation.model.physics import set_physics
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.properties import set_properties
from fibril_simulation.model.scene import Scene
from fibril_simulation.model.sleeping import ignore_absent_dofs, skip_fixed_geoms
from fibril_simulation.model.starting_pose import is_starting_pose, set_starting_pose
from fibril_simulation.portable_math import Array


@dataclass(frozen=True)
class CompiledScene:
    """The compiled model, and its initial state in `data`. Each Episode works on copies of both."""

    model: mujoco.MjModel
    data: mujoco.MjData
    warnings: tuple[str, ...]
    objects: tuple[SceneObject, ...] = ()
    scenery_joints: frozenset[int] = frozenset()


def compile_scene(manifest: Manifest, component_specs: ComponentSpecs) -> CompiledScene:
    settings = manifest.settings
    properties, places = _properties(manifest)
    starting_pose = {key: properties.pop(key) for key in list(properties) if is_starting_pose(key)}
    with places.blaming():
        placements = [_placement(robot, manifest) for robot in manifest.parts if robot.settings.model]
        world = manifest.models[settings.world] if settings.world else None
        scene = Scene(placements, world, object_placements(manifest))
        if scene.spec is not None:
            for component in component_specs:
                with component.building():
                    component.settings.edit(ModelEditor(scene.spec, component.id, component.prefix))
        model = scene.compile(properties)
        set_physics(model, settings.physics)
        set_properties(model, properties)
        # With automatic resets, MuJoCo would silently start again when the physics diverges.
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        _disable_replaced_actuators(model, component_specs)
        if scene.has_converted_world or any(each.spawnable for each in settings.objects.values()):
            skip_fixed_geoms(model)
        data = scene.initial_data(model)
        objects = park_spawnables(manifest, model, data)
        ignore_absent_dofs(model, [each.body for each in objects if each.is_spawnable])
        set_starting_pose(model, data, starting_pose, _bodies_with_height(model, placements))
        refuse_moved_spawnables(objects, model, data)
        return CompiledScene(model, data, scene.warnings, objects, scene.scenery_joints(model))


def _bodies_with_height(model: mujoco.MjModel, placements: Sequence[Placement]) -> list[int]:
    """The bodies of the robots whose `pose` gives a height."""
    prefixes = tuple(each.prefix for each in placements if len(each.position or ()) == 3)
    return [body for body in range(model.nbody) if model.body(body).name.startswith(prefixes)]


def _properties(manifest: Manifest) -> tuple[dict[str, Any], SourceLocations]:
    """The model properties from `links`, `joints` and the parameter set, and where each was written."""
    properties, written = {}, {}
    for robot in manifest.parts:
        for section, kind in (("links", "body"), ("joints", "joint")):
            for name, values in getattr(robot.settings, section).items():
                for attribute, value in values.items():
                    key = f"{kind}:{robot.prefix}{name}.{attribute}"
                    properties[key] = value
                    place = manifest.places.find(f"{robot.key}{section}.{name}.{attribute}")
                    if place:
                        written[key] = place
    properties |= {key: value for key, value in manifest.parameters.values.items() if is_model_property(key)}
    return properties, SourceLocations(written) | manifest.places


def _placement(robot: PlacedRobot, manifest: Manifest) -> Placement:
    settings = robot.settings
    position, quaternion = _world_pose(robot)
    model = manifest.models[settings.model or ""]
    return Placement(
        model,
        robot.prefix,
        settings.base,
        position,
        quaternion,
        settings.keyframe,
        floor=settings.floor,
        excluded_contacts=settings.exclude_contacts,
        round_wheels=settings.round_wheels,
        rules=manifest.model_rules,
    )


def _world_pose(robot: PlacedRobot) -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
    """A robot's position and quaternion in the world. A position with only x and y leaves the height to the floor."""
    pose = robot.settings.pose
    if robot.parent is None:
        return pose.position, pose.quaternion
    parent_position, parent_quaternion = _world_pose(robot.parent)
    offset, quaternion = np.zeros(3), np.zeros(4)
    mujoco.mju_rotVecQuat(offset, _padded(pose.position), np.array(parent_quaternion))
    mujoco.mju_mulQuat(quaternion, np.array(parent_quaternion), np.array(pose.quaternion))
    coordinates_given = max(len(pose.position or ()), len(parent_position or ()))
    position = (offset + _padded(parent_position))[:coordinates_given]
    return tuple(position.tolist()) or None, tuple(quaternion.tolist())


def _padded(position: Sequence[float] | None) -> Array:
    """x, y and z, with 0 for those that are left out."""
    return np.array((*(position or ()), 0, 0, 0)[:3], float)


def _disable_replaced_actuators(model: mujoco.MjModel, component_specs: ComponentSpecs) -> None:
    """Disable the MJCF actuators of each joint that an endpoint drives directly."""
    driven = {spec.prefix + spec.endpoint.joint for spec in component_specs.actuators if spec.endpoint.joint}
    for actuator in range(model.nactuator):
        joint = joint_of(model, actuator)
        if joint >= 0 and model.joint(joint).name in driven:
            for array, index, value in disabling_edits(model, actuator):
                array[index] = value
