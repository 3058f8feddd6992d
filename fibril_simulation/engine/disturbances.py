"""The inputs that act on the plant directly: `body:NAME/push`, `body:NAME/teleport` and `joint:NAME/teleport`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from pydantic import model_validator

from fibril_simulation.components.api.context import is_scalar_joint
from fibril_simulation.components.api.episode_state import EpisodeState, InputPort
from fibril_simulation.manifest.settings import Number, Pose, Settings, Vector
from fibril_simulation.record import Record


class Push(Settings):
    """In the world frame, at the centre of mass. It holds until the next push."""

    force: Vector = (0, 0, 0)
    torque: Vector = (0, 0, 0)


class Teleport(Settings):
    """In the world frame. A position or an orientation that is left out stays as it is."""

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


class JointTeleport(Settings):
    position: Number
    velocity: Number = 0

    @classmethod
    def parse(cls, data: Any) -> Self:
        """A bare number is the position."""
        return super().parse(data if isinstance(data, Mapping) else {"position": data})


def open_disturbances(episode_state: EpisodeState) -> None:
    model = episode_state.model
    for body in range(1, model.nbody):
        if not (name := model.body(body).name):
            continue
        if model.body_weldid[body] and model.body_mocapid[body] < 0:
            episode_state.add_input(
                InputPort(f"body:{name}/push", "push", Push.parse, partial(_push, episode_state, body), Record())
            )
        if _free_joint(model, body) >= 0 or model.body_mocapid[body] >= 0:
            episode_state.add_input(
                InputPort(f"body:{name}/teleport", "teleport", Teleport.parse, partial(_move, episode_state, body))
            )
    for joint in range(model.njnt):
        if (name := model.joint(joint).name) and is_scalar_joint(model, joint):
            commit = partial(_move_joint, episode_state, joint)
            episode_state.add_input(InputPort(f"joint:{name}/teleport", "joint_teleport", JointTeleport.parse, commit))


def _free_joint(model: mujoco.MjModel, body: int) -> int:
    joint = int(model.body_jntadr[body])
    return joint if joint >= 0 and int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_FREE) else -1


def _push(episode_state: EpisodeState, body: int, push: Push) -> None:
    episode_state.data.xfrc_applied[body] = (*push.force, *push.torque)


def _move(episode_state: EpisodeState, body: int, to: Teleport) -> None:
    model, data = episode_state.model, episode_state.data
    if (joint := _free_joint(model, body)) >= 0:
        position, quaternion = np.split(data.joint(joint).qpos, [3])
    else:
        position, quaternion = data.mocap_pos[model.body_mocapid[body]], data.mocap_quat[model.body_mocapid[body]]
    if to.position is not None:
        position[:] = to.position
    if orientation := to.quaternion or (to.rpy and Pose(rpy=to.rpy).quaternion):
        quaternion[:] = np.divide(orientation, math.hypot(*orientation))
    if joint >= 0:
        # A free joint's angular velocity is in the body's own frame.
        velocity = data.joint(joint).qvel
        velocity[:3] = to.linear_velocity
        mujoco.mju_rotVecQuat(velocity[3:], np.array(to.angular_velocity, float), quaternion * (1, -1, -1, -1))
    episode_state.state_changed = True


def _move_joint(episode_state: EpisodeState, joint: int, to: JointTeleport) -> None:
    state = episode_state.data.joint(joint)
    state.qpos[0], state.qvel[0] = to.position, to.velocity
    episode_state.state_changed = True
