"""The Manifest that a model implies: the whole draft for `fibril_sim init`, and as much as a bare model needs."""

from __future__ import annotations

from typing import Any, Literal

import mujoco

from fibril_simulation.manifest.drafting import mjcf_components, placing
from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.base_wheels import find_base_wheels
from fibril_simulation.manifest.drafting.bases import ENCODER, add_base
from fibril_simulation.manifest.drafting.clearance import exclude_blocking_contacts
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.manifest.drafting.drive_plugin import DrivePlugin
from fibril_simulation.manifest.drafting.joint_modes import Limbs, choose_modes, running_gear
from fibril_simulation.manifest.drafting.legs import find_legs
from fibril_simulation.manifest.drafting.ros2_control import add_ros2_control_profile
from fibril_simulation.manifest.drafting.sensors import add_sensors
from fibril_simulation.manifest.drafting.servos import add_servos
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.kinematics import free_joint_of, joint_of
from fibril_simulation.model.placement import Placement, is_binary
from fibril_simulation.model.scene import Scene
from fibril_simulation.model.urdf.tree import link_tree
from fibril_simulation.model.xml_tree import Node, parse_xml

BaseKind = Literal["free", "fixed"]

_URDF_TIMESTEP = 0.001
_SENSOR_RATE = 100


def infer_document(files: ModelFiles) -> dict[str, Any]:
    """The Manifest of a bare model. A URDF is drafted. An MJCF runs as written, on a floor if its robot needs one."""
    if urdf_of(files) is not None:
        return {key: value for key, value in draft_manifest(files).document.items() if key != "profiles"}
    draft = Draft()
    model = Scene([Placement(files)]).compile()
    joints = [joint_of(model, actuator) for actuator in range(model.nactuator)]
    is_loose = any(joint >= 0 and free_joint_of(model, model.jnt_bodyid[joint]) >= 0 for joint in joints)
    if is_loose and not is_binary(files):
        placing.give_floor(draft, Anatomy(model, mujoco.MjData(model)))
    mjcf_components.add_direct_endpoints(draft, model)
    mjcf_components.add_sensors(draft, model)
    return draft.document


def draft_manifest(files: ModelFiles, base: BaseKind | None = None, *, has_world: bool = False) -> Draft:
    """Draft every key but those that name files."""
    robot = urdf_of(files)
    draft = _draft_mjcf(files, base) if robot is None else _draft_urdf(files, robot, base, has_world)
    add_ros2_control_profile(draft, files, robot)
    return draft


def urdf_of(files: ModelFiles) -> Node | None:
    """The `<robot>` of a model, or None if it is no URDF."""
    if is_binary(files):
        return None
    root = parse_xml(files.files[files.main], files.main)
    return root if root.tag == "robot" else None


def _draft_urdf(files: ModelFiles, robot: Node, base: BaseKind | None, has_world: bool) -> Draft:
    draft, plugin = Draft(), DrivePlugin(robot)
    if base:
        draft.put(("base",), base)
    anatomy = Anatomy(*_start(draft, files, base, is_urdf=True))
    is_undecided = base is None and link_tree(robot).name != "world" and free_joint_of(anatomy.model, 1) >= 0
    limbs = _limbs(anatomy, is_known_free=not is_undecided)
    if is_undecided and placing.is_bolted_down(anatomy, limbs, robot, plugin):
        draft.put(("base",), "fixed", "it has no wheels and no legs; `free` stands it loose on the floor")
        anatomy, limbs = Anatomy(*_start(draft, files, "fixed", is_urdf=True)), Limbs((), ())
    if draft.get("base") == "fixed" and link_tree(robot).name != "world":
        placing.lift_fixed_robot(draft, anatomy)
    if robot.first("mujoco/option[@timestep]") is None:
        anatomy.model.opt.timestep = _URDF_TIMESTEP
        draft.put(("physics", "timestep"), _URDF_TIMESTEP)

    # The default floor makes room for a fixed arm that reaches below 0. A world's floor does not.
    meets_floor = has_world and not anatomy.free_root and not draft.get("pose")
    if meets_floor:
        anatomy.model.geom("floor").pos[2] = 0
        anatomy.update()
    placing.set_joints(draft, anatomy, limbs, may_overlap=meets_floor)
    _add_encoder(draft, anatomy)
    modes = choose_modes(draft, anatomy, limbs, robot, plugin)
    ids = add_servos(draft, anatomy, limbs, modes)
    add_base(draft, anatomy, limbs.wheels, robot, plugin, ids, modes)
    exclude_blocking_contacts(draft, anatomy, running_gear(anatomy, limbs), modes)
    add_sensors(draft, anatomy, robot, plugin.node)
    return draft


def _draft_mjcf(files: ModelFiles, base: BaseKind | None) -> Draft:
    draft, no_tags = Draft(), Node("robot")
    if base:
        draft.put(("base",), base)
    anatomy = Anatomy(*_start(draft, files, base, is_urdf=False))
    model = anatomy.model
    limbs = _limbs(anatomy, is_known_free=True)
    placing.set_joints(draft, anatomy, limbs, may_overlap=True)
    if not is_binary(files):
        placing.give_floor(draft, anatomy)

    _add_encoder(draft, anatomy)
    plugin = DrivePlugin(no_tags)
    if model.nactuator:
        ids, modes = mjcf_components.add_endpoints(draft, anatomy, limbs)
    else:
        modes = choose_modes(draft, anatomy, limbs, no_tags, plugin)
        ids = add_servos(draft, anatomy, limbs, modes)
    add_base(draft, anatomy, limbs.wheels, no_tags, plugin, ids, modes)
    mjcf_components.add_sensors(draft, model, _sensor_rate(model))
    if not is_binary(files):
        mjcf_components.add_cameras(draft, model)
    return draft


def _start(
    draft: Draft, files: ModelFiles, base: BaseKind | None, *, is_urdf: bool
) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """Compile the model, and put it in its keyframe, which the draft then names."""
    scene = Scene([Placement(files, base=base)])
    model = scene.compile()
    data = scene.initial_data(model)
    keyframe = placing.choose_keyframe(model, is_urdf=is_urdf)
    if keyframe is not None:
        mujoco.mj_resetDataKeyframe(model, data, model.key(keyframe).id)
        draft.put(("keyframe",), keyframe, "the initial values in <ros2_control>" if is_urdf else "")
    return model, data


def _limbs(anatomy: Anatomy, *, is_known_free: bool) -> Limbs:
    if not anatomy.free_root:
        return Limbs((), ())
    wheels = find_base_wheels(anatomy)
    return Limbs(wheels, find_legs(anatomy, wheels, is_known_free=is_known_free))


def _add_encoder(draft: Draft, anatomy: Anatomy) -> None:
    if anatomy.joints:
        draft.add("devices", ENCODER, {"type": "encoder", "rate": _sensor_rate(anatomy.model)})


def _sensor_rate(model: mujoco.MjModel) -> float | None:
    """The usual rate, or None for every tick where the physics is slower than that."""
    return _SENSOR_RATE if model.opt.timestep <= 1 / _SENSOR_RATE else None
