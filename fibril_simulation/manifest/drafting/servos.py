"""Servos whose gains suit each joint's inertia and load, and hold at the timestep in every pose.

A loop that runs once a tick is stable while 2·kd·dt + kp·dt² stays below four times the joint's inertia. A bare link
is often far too light for a useful gain, and a real joint has its motor's rotor behind a gear. So each servo gets
that rotor as an armature of kd·dt, which satisfies the bound twice over whatever the links weigh.
"""

from __future__ import annotations

from collections.abc import Mapping

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.draft import Draft, rounded

_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
_POSES = 16
# How far a joint may give under its own load: radians, and metres.
_SAG = {_HINGE: 3e-3, int(mujoco.mjtJoint.mjJNT_SLIDE): 2e-4}
_LEG_SAG = 0.03


def add_servos(draft: Draft, anatomy: Anatomy, modes: Mapping[str, str], speeds: Mapping[str, float]) -> dict[str, str]:
    """Add an endpoint for each joint in `modes`. Returns their IDs by joint."""
    model = anatomy.model
    timestep = float(model.opt.timestep)
    inertias, loads = _greatest_inertia_and_load(anatomy)
    pace = min(200, 0.2 / timestep)
    ids, brakes = {}, np.zeros(model.nv + 1)
    for name in filter(modes.__contains__, anatomy.joints):
        mode = modes[name]
        joint, body = model.joint(name), anatomy.body_of(name)
        dof, robot_mass = joint.dofadr[0], model.body_subtreemass[model.body_rootid[body]]
        inertia, damping = inertias[dof], model.dof_damping[dof]
        gains = {}
        if mode == "position":
            stiffness = (loads[dof] + model.dof_frictionloss[dof]) / _SAG[int(joint.type[0])]
            if anatomy.stands_on(name):
                lever = anatomy.data.xanchor[joint.id, 2] - anatomy.ground
                stiffness = max(stiffness, robot_mass * np.linalg.norm(model.opt.gravity) * lever / 4 / _LEG_SAG)
            # The joint nears its goal at `closing` times the distance left, and has to be able to brake for that.
            closing = pace / 5
            if model.jnt_actfrclimited[joint.id]:
                braking = (model.jnt_actfrcrange[joint.id, 1] - loads[dof]) / (1.5 * inertia)
                closing = min(closing, max(2 * braking / speeds.get(name, np.pi), closing / 4))
            brake = max(pace * inertia, damping, stiffness / closing)
            if int(joint.type[0]) == _HINGE:
                # A wrist with nothing in its hand has almost no inertia, and still has to hold what it is given.
                brake = brakes[dof] = max(brake, brakes[model.dof_parentid[dof]] / 20)
            gains = {"kp": brake * closing, "kd": brake}
        elif mode == "velocity":
            if name in anatomy.wheels:
                inertia += robot_mass * anatomy.wheels[name].radius ** 2 / len(anatomy.wheels)
            brake = max(pace / 2 * inertia, 2 * damping, loads[dof] + model.dof_frictionloss[dof])
            gains = {"kp": brake, "ki": brake * pace / 10}
        if gains and name in speeds:
            gains["max_velocity"] = speeds[name]
        if gains and model.dof_armature[dof] < brake * timestep:
            draft.put(("joints", name), {"armature": rounded(brake * timestep, 2)})
        driver = {"type": "servo", "mode": mode, **{key: rounded(value) for key, value in gains.items()}}
        ids[name] = draft.add("actuators", name, {"joint": name, "driver": driver})
    return ids


def _greatest_inertia_and_load(anatomy: Anatomy) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each degree of freedom, over the first pose and some others: its inertia, and gravity's pull on it."""
    model, data = anatomy.model, mujoco.MjData(anatomy.model)
    data.qpos[:] = anatomy.data.qpos
    joints = [model.joint(name).id for name in anatomy.joints]
    ranges = np.where(model.jnt_limited[joints, None], model.jnt_range[joints].clip(-np.pi, np.pi), (-np.pi, np.pi))
    inertias, loads, pull = np.zeros(model.nv), np.zeros(model.nv), np.zeros(model.nv)
    random, matrix = np.random.default_rng(0), np.zeros((model.nv, model.nv))
    for _ in range(_POSES):
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_rne(model, data, 0, pull)
        mujoco.mj_fullM(model, data, matrix)
        inertias, loads = np.maximum(inertias, matrix.diagonal()), np.maximum(loads, np.abs(pull))
        data.qpos[model.jnt_qposadr[joints]] = random.uniform(*ranges.T)
    # A joint also moves those that mimic it.
    for each in np.flatnonzero((model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0)):
        follower, leader = model.jnt_dofadr[[model.eq_obj1id[each], model.eq_obj2id[each]]]
        inertias[leader] += inertias[follower] * model.eq_data[each, 1] ** 2
        loads[leader] += loads[follower] * abs(model.eq_data[each, 1])
    return inertias, loads
