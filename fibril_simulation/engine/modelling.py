"""The compiled model of a Manifest: robots placed, components' edits made, options and properties set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.editor import ModelEditor
from fibril_simulation.components.drivers.support.motors import silencing
from fibril_simulation.engine.component_specs import ComponentSpecs
from fibril_simulation.engine.targets import joint_of
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.manifest import Manifest, PlacedRobot
from fibril_simulation.manifest.parameters import is_model_property
from fibril_simulation.model.physics import set_physics
from fibril_simulation.model.properties import set_properties
from fibril_simulation.model.scene import Placement, Scene


@dataclass(frozen=True)
class CompiledScene:
    """`data` is the initial state. Both are only ever copied."""

    model: mujoco.MjModel
    data: mujoco.MjData
    warnings: tuple[str, ...]


def compile_scene(manifest: Manifest, component_specs: ComponentSpecs) -> CompiledScene:
    settings = manifest.settings
    properties, places = _properties(manifest)
    with places.blaming():
        placements = [_placement(part, manifest) for part in manifest.parts if part.settings.model]
        scene = Scene(placements, manifest.models[settings.world] if settings.world else None)
        if scene.spec is not None:
            for member in component_specs:
                with member.building():
                    member.settings.edit(ModelEditor(scene.spec, member.id, member.prefix))
        model = scene.compile(properties)
        set_physics(model, settings.physics)
        set_properties(model, properties)
        # Left on, MuJoCo would answer divergence by silently starting again.
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        _silence_taken_joints(model, component_specs)
        return CompiledScene(model, scene.initial_data(model), scene.warnings)


def _properties(manifest: Manifest) -> tuple[dict[str, Any], SourceLocations]:
    """What `links`, `joints` and the parameter set say of the model, and where each was written."""
    properties, written = {}, {}
    for part in manifest.parts:
        for section, kind in (("links", "body"), ("joints", "joint")):
            for name, values in getattr(part.settings, section).items():
                for word, value in values.items():
                    key = f"{kind}:{part.prefix}{name}.{word}"
                    properties[key] = value
                    if place := manifest.places.find(f"{part.key}{section}.{name}.{word}"):
                        written[key] = place
    properties |= {key: value for key, value in manifest.parameters.values.items() if is_model_property(key)}
    return properties, SourceLocations(written) | manifest.places


def _placement(part: PlacedRobot, manifest: Manifest) -> Placement:
    robot = part.settings
    position, quaternion = _pose(part)
    return Placement(manifest.models[robot.model or ""], part.prefix, robot.base, position, quaternion, robot.keyframe)


def _pose(part: PlacedRobot) -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
    """In the world. A position of x and y alone leaves the height to the floor."""
    pose = part.settings.pose
    if part.parent is None:
        return pose.position, pose.quaternion
    origin, turn = _pose(part.parent)
    own, base = tuple(pose.position or ()), origin or ()
    shift, quaternion = np.zeros(3), np.zeros(4)
    mujoco.mju_rotVecQuat(shift, np.array((*own, 0, 0, 0)[:3], float), np.array(turn))
    mujoco.mju_mulQuat(quaternion, np.array(turn), np.array(pose.quaternion))
    position = (shift + np.array((*base, 0, 0, 0)[:3]))[: max(len(own), len(base))]
    return tuple(position.tolist()) or None, tuple(quaternion.tolist())


def _silence_taken_joints(model: mujoco.MjModel, component_specs: ComponentSpecs) -> None:
    taken = {each.prefix + each.endpoint.joint for each in component_specs.actuators if each.endpoint.joint}
    for actuator in range(model.nactuator):
        if (joint := joint_of(model, actuator)) >= 0 and model.joint(joint).name in taken:
            for array, index, value in silencing(model, actuator):
                array[index] = value
