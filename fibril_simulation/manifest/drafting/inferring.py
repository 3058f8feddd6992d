"""The Manifest that a model implies: all of it for `fibril_sim init`, and as much as a bare model needs."""

from __future__ import annotations

from typing import Any, Literal

import mujoco

from fibril_simulation.manifest.drafting import tags
from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.bases import add_base, drive_plugin, plugin_wheels
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.manifest.drafting.sensors import add_sensors
from fibril_simulation.manifest.drafting.servos import add_servos
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.placement import is_binary
from fibril_simulation.model.scene import Placement, Scene
from fibril_simulation.model.urdf.joints import INITIAL_KEYFRAME
from fibril_simulation.model.xml_tree import Node, parse_xml

_URDF_TIMESTEP = 0.001


def infer_document(files: ModelFiles) -> dict[str, Any]:
    """For a bare model. An MJCF runs just as it was written; a URDF, which has no actuators, as `init` drafts it."""
    if _urdf(files) is not None:
        return {key: value for key, value in draft_manifest(files).document.items() if key != "profiles"}
    draft = Draft()
    _add_own_components(draft, Scene([Placement(files)]).compile())
    return draft.document


def draft_manifest(files: ModelFiles, base: Literal["free", "fixed"] | None = None) -> Draft:
    """Every key but those that name files."""
    draft, robot = Draft(), _urdf(files)
    scene = Scene([Placement(files, base=base)])
    model = scene.compile()
    data = scene.initial_data(model)
    keyframes = [name for index in range(model.nkey) if (name := model.key(index).name)]
    wanted = [INITIAL_KEYFRAME] if robot is not None else ["home", *keyframes]
    if keyframe := next((name for name in wanted if name in keyframes), None):
        mujoco.mj_resetDataKeyframe(model, data, model.key(keyframe).id)
        draft.put(("keyframe",), keyframe, "" if robot is None else "the initial values in <ros2_control>")
    if robot is not None and robot.first("mujoco/option[@timestep]") is None:
        model.opt.timestep = _URDF_TIMESTEP
        draft.put(("physics",), {"timestep": _URDF_TIMESTEP})
    anatomy = Anatomy(model, data)
    rate = 100 if model.opt.timestep <= 0.01 else None
    if anatomy.joints:
        draft.add("devices", "joint_states", {"type": "encoder", "rate": rate})
    _add_own_components(draft, model, rate)
    if robot is not None or not model.nactuator:
        _add_joint_drives(draft, anatomy, Node("robot") if robot is None else robot)
    if robot is not None:
        add_sensors(draft, anatomy, robot)
    carried = any(anatomy.spins(name) or anatomy.stands_on(name) for name in anatomy.joints)
    if robot is not None and base is None and anatomy.joints and anatomy.is_free(1) and not carried:
        draft.omissions.append("the robot stands loose on the floor; to bolt it down, add `base: fixed`")
    return draft


def _urdf(files: ModelFiles) -> Node | None:
    root = None if is_binary(files) else parse_xml(files.files[files.main], files.main)
    return root if root is not None and root.tag == "robot" else None


def _add_own_components(draft: Draft, model: mujoco.MjModel, rate: float | None = None) -> None:
    """An endpoint for each of an MJCF's actuators, and a Device for each of its sensors."""
    for index in range(model.nactuator):
        if name := model.actuator(index).name:
            draft.add("actuators", name, {"actuator": name})
        else:
            draft.omissions.append(f"actuator {index} is left out: give it a name")
    for index in range(model.nsensor):
        if name := model.sensor(index).name:
            draft.add("devices", name, {"type": "sensor", "sensor": name, "rate": rate})
        else:
            draft.omissions.append(f"sensor {index} is left out: give it a name")


def _add_joint_drives(draft: Draft, anatomy: Anatomy, robot: Node) -> None:
    plugin = drive_plugin(robot)
    powered = plugin_wheels(plugin)
    modes = tags.commanded_joints(robot)
    if not modes:
        idle = [name for name in anatomy.joints if anatomy.is_idler(name) or (powered and name in anatomy.wheels)]
        steered = [name for name, wheel in anatomy.wheels.items() if wheel.steering and wheel.steering not in idle]
        # A car's steered wheels roll freely.
        idle += steered if len(steered) < len(anatomy.wheels) else []
        modes = {name: "velocity" if anatomy.spins(name) else "position" for name in anatomy.joints if name not in idle}
    modes |= dict.fromkeys(powered, "velocity")
    draft.omissions += [f"{name!r} is left out: it is no moving joint" for name in modes if name not in anatomy.joints]
    modes = {name: mode for name, mode in modes.items() if name in anatomy.joints and name not in anatomy.followers}
    ids = add_servos(draft, anatomy, modes, tags.speed_limits(robot))
    add_base(draft, anatomy, plugin, ids, modes)
    if ids and "controllers" not in draft.document:
        topics = {"joints/command": {"topic": "robot_joint_commands"}, "joint_states": {"topic": "robot_joint_states"}}
        profile = {"controllers": {"joints": {"type": "joint_group"}}, "ros": {"topics": topics}}
        draft.put(("profiles", "ros2_control"), profile, "all joints at once, as topic-based hardware sends them")
