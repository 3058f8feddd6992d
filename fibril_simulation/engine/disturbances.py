"""The inputs that act on the plant directly: `body:NAME/push`, `body:NAME/teleport` and `joint:NAME/teleport`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from pydantic import model_validator

from fibril_simulation.components.api.episode_state import EpisodeState, InputPort
from fibril_simulation.manifest.settings import Number, Pose, Settings, Vector
from fibril_simulation.model.kinematics import is_scalar
from fibril_simulation.record import Record


class Push(Settings):
    """A force and a torque on a body, in the world frame, at its centre of mass. It holds until the next push."""

    force: Vector = (0, 0, 0)
    torque: Vector = (0, 0, 0)


class Teleport(Settings):
    """A new pose and velocity for a body, in the world frame. A position or orientation that is left out is kept."""

    position: Vector | None = None
    quaternion: tuple[Number, Number, Number, Number] | None = None
    rpy: Vector | None = None
    linear_velocity: Vector = (0, 0, 0)
    angular_velocity: Vector = (0, 0, 0)

    @model_validator(mode="after")
    def _one_orientation(self) -> Self:
        if self.quaternion is not None and (self.rpy is not None or math.hypot(*self.quaternion) < 1e-6):
            raise ValueError("give either rpy, or a quaternion (wxyz) that is not zero")
        return self

    def subjects(self) -> list[str]:
        """The parts of the body's state that it sets."""
        given = {"position": self.position, "orientation": self.quaternion or self.rpy}
        return ["velocity", *(name for name, value in given.items() if value is not None)]


class JointTeleport(Settings):
    """A new position and velocity for a hinge or a slide."""

    position: Number
    velocity: Number = 0

    @classmethod
    def parse(cls, data: Any) -> Self:
        """A bare number is the position."""
        return super().parse(data if isinstance(data, Mapping) else {"position": data})


def add_disturbance_inputs(state: EpisodeState) -> None:
    """Add the inputs of each named body and joint that can be pushed or moved."""
    model = state.model
    for body in range(1, model.nbody):
        name = model.body(body).name
        if not name:
            continue
        is_mocap = model.body_mocapid[body] >= 0
        if model.body_weldid[body] and not is_mocap:
            push = partial(_push, state, body)
            state.add_input(InputPort(f"body:{name}/push", "push", Push.parse, push, release=Record()))
        if is_mocap or _free_joint(model, body) >= 0:
            move = partial(move_body, state, body)
            state.add_input(
                InputPort(f"body:{name}/teleport", "teleport", Teleport.parse, move, subjects=Teleport.subjects)
            )
    for joint in range(model.njnt):
        name = model.joint(joint).name
        if name and is_scalar(model, joint):
            move_joint = partial(_move_joint, state, joint)
            state.add_input(InputPort(f"joint:{name}/teleport", "joint_teleport", JointTeleport.parse, move_joint))


def _free_joint(model: mujoco.MjModel, body: int) -> int:
    """The body's free joint, or -1."""
    joint = int(model.body_jntadr[body])
    return joint if joint >= 0 and int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_FREE) else -1


def _push(state: EpisodeState, body: int, push: Push) -> None:
    state.data.xfrc_applied[body] = (*push.force, *push.torque)


def move_body(state: EpisodeState, body: int, to: Teleport) -> None:
    """Give a free or mocap body a new pose and velocity."""
    model, data = state.model, state.data
    joint = _free_joint(model, body)
    if joint >= 0:
        position, quaternion = np.split(data.joint(joint).qpos, [3])
    else:
        position, quaternion = data.mocap_pos[model.body_mocapid[body]], data.mocap_quat[model.body_mocapid[body]]
    if to.position is not None:
        position[:] = to.position
    orientation = to.quaternion if to.rpy is None else Pose(rpy=to.rpy).quaternion
    if orientation is not None:
        quaternion[:] = np.divide(orientation, math.hypot(*orientation))
    if joint >= 0:
        # A free joint's angular velocity is in the body's own frame.
        velocity = data.joint(joint).qvel
        velocity[:3] = to.linear_velocity
        mujoco.mju_rotVecQuat(velocity[3:], np.array(to.angular_velocity, float), quaternion * (1, -1, -1, -1))
    state.state_changed = True


def _move_joint(state: EpisodeState, joint: int, to: JointTeleport) -> None:
    view = state.data.joint(joint)
    view.qpos[0] = to.position
    view.qvel[0] = to.velocity
    state.state_changed = True
