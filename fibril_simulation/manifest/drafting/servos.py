"""Servo gains that suit each joint's inertia and load, and that are stable at the timestep in every pose.

A loop that runs once a tick is stable while 2·kd·dt + kp·dt² stays below four times the joint's inertia. A bare link
is often far too light for a useful gain, while a real joint has its motor's rotor behind a gear. So each joint gets
that rotor as an armature of kd·dt, which satisfies the bound twice over, whatever the links weigh.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.draft import Draft, Keys, rounded
from fibril_simulation.manifest.drafting.joint_modes import Limbs
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.model.speed_limits import speed_limit
from fibril_simulation.portable_math import Array, norm

_POSES = 16
# For a hinge and for a slide: how far it may give under its own load, in radians or metres.
_HINGE_SAG, _SLIDE_SAG = 3e-3, 2e-4
# A finger carries no load of its own. To grip, it gives its effort limit, up to this much, at this error.
_HINGE_GRIP, _SLIDE_GRIP = (2.0, 0.2), (100.0, 0.01)
# A standing robot is an inverted pendulum. Its legs together are this many times stiffer than it takes to balance it.
_BALANCE_MARGIN = 20


class ServoDesigner:
    """Chooses the driver of each joint of one robot."""

    def __init__(self, draft: Draft, anatomy: Anatomy, limbs: Limbs) -> None:
        self._draft, self._anatomy, self._limbs, self._model = draft, anatomy, limbs, anatomy.model
        self._timestep = float(anatomy.model.opt.timestep)
        self._bandwidth = min(200, 0.2 / self._timestep)
        self._inertias, self._loads = _largest_inertias_and_loads(anatomy)
        self._dampings: dict[int, float] = {}

    def load(self, joint: int) -> float:
        """The largest effort that gravity puts on the joint."""
        return float(self._loads[self._model.jnt_dofadr[joint]])

    def driver(self, joint: int, mode: str, max_effort: float | None = None) -> Keys:
        """The settings of a servo. This also gives the joint its armature. Call it for parents before children."""
        model = self._model
        gains = {}
        if mode in ("position", "impedance"):
            gains = self._position_gains(joint, max_effort)
        elif mode == "velocity":
            gains = self._velocity_gains(joint)
        armature = gains.get("kp" if mode == "velocity" else "kd", 0) * self._timestep
        if model.dof_armature[model.jnt_dofadr[joint]] < armature:
            self._draft.set_property("joints", self._anatomy.name(joint), "armature", rounded(armature, 2))
        settings = {"type": "servo", "mode": mode, **{key: rounded(value) for key, value in gains.items()}}
        if max_effort is not None:
            settings["max_effort"] = rounded(max_effort, 6)
        if math.isfinite(speed_limit(model, joint)):
            settings["max_velocity"] = rounded(speed_limit(model, joint), 6)
        return settings

    def _position_gains(self, joint: int, max_effort: float | None) -> dict[str, float]:
        model = self._model
        dof = int(model.jnt_dofadr[joint])
        inertia, load = float(self._inertias[dof]), self.load(joint)
        limit = max_effort or (model.jnt_actfrcrange[joint, 1] if model.jnt_actfrclimited[joint] else math.inf)
        sag, (grip, squeeze) = (_HINGE_SAG, _HINGE_GRIP) if is_hinge(model, joint) else (_SLIDE_SAG, _SLIDE_GRIP)
        stiffness = max((load + model.dof_frictionloss[dof]) / sag, self._standing_stiffness(joint))
        if math.isfinite(limit):
            stiffness = max(stiffness, min(limit, grip) / squeeze)

        # The joint nears its goal at `approach` times the distance left, and must be able to brake from that speed.
        approach = self._bandwidth / 5
        speed = speed_limit(model, joint)
        deceleration = (limit - load) / (1.5 * inertia)
        approach = min(approach, max(2 * deceleration / (speed if math.isfinite(speed) else math.pi), approach / 4))
        damping = max(self._bandwidth * inertia, model.dof_damping[dof], stiffness / approach)
        if is_hinge(model, joint):
            # A wrist with an empty hand has almost no inertia, and must still hold what it is given.
            damping = max(damping, self._dampings.get(int(model.dof_parentid[dof]), 0) / 20)
            self._dampings[dof] = damping
        return {"kp": damping * approach, "kd": damping}

    def _velocity_gains(self, joint: int) -> dict[str, float]:
        model, wheels = self._model, self._limbs.wheels
        dof = model.jnt_dofadr[joint]
        inertia = self._inertias[dof]
        for wheel in wheels:
            if self._anatomy.motor_of(wheel.joint)[0] == joint:
                inertia += self._mass(joint) * wheel.radius**2 / len(wheels)
        resistance = self.load(joint) + model.dof_frictionloss[dof]
        gain = max(self._bandwidth / 2 * inertia, 2 * model.dof_damping[dof], resistance)
        return {"kp": gain, "ki": gain * self._bandwidth / 10}

    def _standing_stiffness(self, joint: int) -> float:
        """What a joint of a leg needs to carry its share of the robot and keep it upright."""
        anatomy, limbs = self._anatomy, self._limbs
        if joint not in limbs.leg_joints:
            return 0
        weight = self._mass(joint) * norm(self._model.opt.gravity) / len(limbs.legs)
        if not is_hinge(self._model, joint):
            return weight / (10 * _SLIDE_SAG)
        height = anatomy.data.subtree_com[anatomy.free_root, 2] - anatomy.ground()
        return float(_BALANCE_MARGIN * weight * height)

    def _mass(self, joint: int) -> float:
        return float(self._model.body_subtreemass[self._anatomy.root_of(joint)])


def add_servos(draft: Draft, anatomy: Anatomy, limbs: Limbs, modes: Mapping[int, str]) -> dict[int, str]:
    """Add an endpoint with a servo for each joint in `modes`. Return their IDs by joint."""
    designer = ServoDesigner(draft, anatomy, limbs)
    ids = {}
    for joint, mode in sorted(modes.items()):
        name = anatomy.name(joint)
        ids[joint] = draft.add("actuators", name, {"joint": name, "driver": designer.driver(joint, mode)})
    return ids


def _largest_inertias_and_loads(anatomy: Anatomy) -> tuple[Array, Array]:
    """The inertia of each degree of freedom and gravity's pull on it, over the first pose and some random ones."""
    model, joints = anatomy.model, anatomy.joints
    data = mujoco.MjData(model)
    data.qpos[:] = anatomy.data.qpos
    ranges = np.array([anatomy.range(joint) for joint in joints]).reshape(-1, 2).clip(-np.pi, np.pi)
    inertias, loads, pull = np.zeros((3, model.nv))
    random, matrix = np.random.default_rng(0), np.zeros((model.nv, model.nv))
    for _ in range(_POSES):
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_rne(model, data, 0, pull)
        mujoco.mj_fullM(model, data, matrix)
        inertias, loads = np.maximum(inertias, matrix.diagonal()), np.maximum(loads, np.abs(pull))
        data.qpos[model.jnt_qposadr[joints]] = random.uniform(*ranges.T)
    # A joint also moves those that mimic it.
    for coupling in anatomy.couplings.values():
        follower, leader = model.jnt_dofadr[[coupling.follower, coupling.leader]]
        inertias[leader] += inertias[follower] * coupling.ratio**2
        loads[leader] += loads[follower] * abs(coupling.ratio)
    return inertias, loads
