"""The endpoints and Devices for the actuators, sensors and cameras that an MJCF has of its own."""

from __future__ import annotations

import mujoco

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.cameras import CAMERA_DELAY, defer_camera
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.manifest.drafting.joint_modes import Limbs, running_gear, spins
from fibril_simulation.manifest.drafting.servos import ServoDesigner
from fibril_simulation.model.kinematics import actuator_mode, joint_of


def add_direct_endpoints(draft: Draft, model: mujoco.MjModel) -> dict[int, str]:
    """Add an endpoint for each actuator, which takes its `ctrl`. Return their IDs by actuator."""
    ids = {}
    for index in range(model.nactuator):
        name = model.actuator(index).name
        if name:
            ids[index] = draft.add("actuators", name, {"actuator": name})
        else:
            draft.notes.append(f"actuator {index} is left out: give it a name")
    return ids


def add_endpoints(draft: Draft, anatomy: Anatomy, limbs: Limbs) -> tuple[dict[int, str], dict[int, str]]:
    """Add an endpoint for each actuator. Return their IDs and their modes, by joint.

    A plain motor gives no force until it is commanded, so a robot of motors would collapse. They get servos.
    """
    model = anatomy.model
    designer = ServoDesigner(draft, anatomy, limbs)
    endpoints = add_direct_endpoints(draft, model)
    joints = {index: joint_of(model, index) for index in endpoints}
    on_joints = list(joints.values())
    joints = {index: joint for index, joint in joints.items() if joint in anatomy.joints}
    motors = {
        joint: index for index, joint in joints.items() if _is_motor(model, index) and on_joints.count(joint) == 1
    }
    loaded = {anatomy.root_of(joint) for joint in motors if designer.load(joint) > 1e-6}
    if limbs.wheels or limbs.legs:
        loaded.add(anatomy.free_root)

    ids = {joint: endpoints[index] for index, joint in joints.items()}
    modes = {joint: actuator_mode(model, index) for index, joint in joints.items()}
    held = [joint for joint in sorted(motors) if anatomy.root_of(joint) in loaded]
    for joint in held:
        modes[joint] = "velocity" if spins(anatomy, limbs, joint) else "position"
        driver = designer.driver(joint, modes[joint], _max_effort(model, motors[joint]))
        draft.put(("actuators", ids[joint], "driver"), driver)
    for index, joint in joints.items():
        is_geared = model.actuator_gear[model.actuator_outadr[index], 0] != 1 and not _is_motor(model, index)
        if is_geared and joint in running_gear(anatomy, limbs) and modes[joint] in ("position", "velocity"):
            driver = designer.driver(joint, modes[joint], _max_effort(model, index))
            comment = "its actuator has a gear, and a base commands the joint itself"
            draft.put(("actuators", ids[joint]), {"joint": anatomy.name(joint), "driver": driver}, comment)
    if held:
        draft.notes.append("the motors have servos, to hold the robot up; to command a motor itself, remove its driver")
    return ids, modes


def add_sensors(draft: Draft, model: mujoco.MjModel, rate: float | None = None) -> None:
    for index in range(model.nsensor):
        name = model.sensor(index).name
        if name:
            draft.add("devices", name, {"type": "sensor", "sensor": name, "rate": rate})
        else:
            draft.notes.append(f"sensor {index} is left out: give it a name")


def add_cameras(draft: Draft, model: mujoco.MjModel) -> None:
    """Add the cameras that are fixed to their bodies. The others follow something, and are there to watch the scene."""
    for index in range(model.ncam):
        name = model.camera(index).name
        if name and int(model.cam_mode[index]) == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
            settings = {"type": "camera", "site": name, "delay": CAMERA_DELAY}
            width, height = model.cam_resolution[index].tolist()
            if min(width, height) > 1:
                settings |= {"width": width, "height": height}
            defer_camera(draft, draft.add("devices", name, settings))


def _is_motor(model: mujoco.MjModel, actuator: int) -> bool:
    """Whether the actuator's force is its control times a constant."""
    kinds = model.actuator_gaintype[actuator], model.actuator_biastype[actuator], model.actuator_dyntype[actuator]
    plain = mujoco.mjtGain.mjGAIN_FIXED, mujoco.mjtBias.mjBIAS_NONE, mujoco.mjtDyn.mjDYN_NONE
    return list(map(int, kinds)) == list(map(int, plain)) and bool(model.actuator_gainprm[actuator, 0])


def _max_effort(model: mujoco.MjModel, actuator: int) -> float | None:
    """The largest effort that an actuator can put on its joint."""
    control, forces = model.actuator_ctrladr[actuator], []
    if model.actuator_ctrllimited[control] and _is_motor(model, actuator):
        forces.append(abs(model.actuator_ctrlrange[control] * model.actuator_gainprm[actuator, 0]).max())
    if model.actuator_forcelimited[actuator]:
        forces.append(abs(model.actuator_forcerange[actuator]).max())
    return float(min(forces) * abs(model.actuator_gear[model.actuator_outadr[actuator], 0])) if forces else None
