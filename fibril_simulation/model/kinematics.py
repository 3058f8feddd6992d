"""Questions about the structure of a compiled model: its trees, coupled joints and actuators."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

_JOINT = mujoco.mjtJoint
_ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


@dataclass(frozen=True)
class Coupling:
    """A joint equality, such as a URDF's mimic. The follower's position is a polynomial of the leader's."""

    follower: int
    leader: int
    coefficients: tuple[float, ...]

    @property
    def ratio(self) -> float:
        return self.coefficients[1]


def is_hinge(model: mujoco.MjModel, joint: int) -> bool:
    return int(model.jnt_type[joint]) == int(_JOINT.mjJNT_HINGE)


def is_scalar(model: mujoco.MjModel, joint: int) -> bool:
    """Whether the joint is a hinge or a slide."""
    return is_hinge(model, joint) or int(model.jnt_type[joint]) == int(_JOINT.mjJNT_SLIDE)


def free_joint_of(model: mujoco.MjModel, body: int) -> int:
    """The free joint at the root of the body's tree, or -1."""
    first = int(model.body_jntadr[model.body_rootid[body]])
    return first if first >= 0 and int(model.jnt_type[first]) == int(_JOINT.mjJNT_FREE) else -1


def solid_geoms(model: mujoco.MjModel) -> NDArray[np.intp]:
    """The geoms of moving bodies that can collide, by their masks or in an explicit pair."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    return np.flatnonzero(collides & (model.body_weldid[model.geom_bodyid] != 0))


def couplings(model: mujoco.MjModel) -> list[Coupling]:
    """Every active equality between two joints."""
    between_joints = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0) & (model.eq_active0 != 0)
    return [
        Coupling(int(model.eq_obj1id[each]), int(model.eq_obj2id[each]), tuple(model.eq_data[each, :5].tolist()))
        for each in np.flatnonzero(between_joints)
    ]


def move_coupled_joints(model: mujoco.MjModel, data: mujoco.MjData, moved: Iterable[int]) -> None:
    """Give the joints that are coupled to the `moved` ones the positions that their couplings demand."""
    pending = list(moved)
    placed, everything = set(pending), couplings(model)
    while pending:
        joint = pending.pop()
        travel = float(data.qpos[model.jnt_qposadr[joint]] - model.qpos0[model.jnt_qposadr[joint]])
        for coupling in everything:
            offset, ratio, *higher = coupling.coefficients
            if coupling.leader == joint:
                other, other_travel = coupling.follower, 0.0
                for coefficient in reversed(coupling.coefficients):
                    other_travel = other_travel * travel + coefficient
            elif coupling.follower == joint and ratio and not any(higher):
                other, other_travel = coupling.leader, (travel - offset) / ratio
            else:
                continue
            if other not in placed:
                data.qpos[model.jnt_qposadr[other]] = model.qpos0[model.jnt_qposadr[other]] + other_travel
                placed.add(other)
                pending.append(other)


def joint_of(model: mujoco.MjModel, actuator: int) -> int:
    """The hinge or slide that an MJCF actuator drives, or -1."""
    target = int(model.actuator_trnid[actuator, 0])
    return target if int(model.actuator_trntype[actuator]) in _ON_JOINT and is_scalar(model, target) else -1


def actuator_mode(model: mujoco.MjModel, actuator: int) -> str:
    """What the first control of an MJCF actuator means: "position", "velocity" or "effort"."""
    if int(model.actuator_gaintype[actuator]) == int(mujoco.mjtGain.mjGAIN_PID):
        return "position"
    if int(model.actuator_biastype[actuator]) != int(mujoco.mjtBias.mjBIAS_AFFINE):
        return "effort"
    integrates = int(model.actuator_dyntype[actuator]) == int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
    return "position" if model.actuator_biasprm[actuator, 1] and not integrates else "velocity"


def position_actuators(model: mujoco.MjModel, joint: int) -> list[int]:
    """The MJCF actuators that hold the joint at a position."""
    on_joint = [each for each in range(model.nactuator) if joint_of(model, each) == joint]
    return [each for each in on_joint if actuator_mode(model, each) == "position"]


def control_for(model: mujoco.MjModel, actuator: int, position: float) -> float:
    """The control at which a position actuator gives no force, with its joint at `position`."""
    length = float(model.actuator_gear[model.actuator_outadr[actuator], 0]) * position
    gain, (constant, stiffness) = model.actuator_gainprm[actuator, 0], model.actuator_biasprm[actuator, :2]
    if int(model.actuator_gaintype[actuator]) == int(mujoco.mjtGain.mjGAIN_PID) or not gain:
        return length
    return float(-(constant + stiffness * length) / gain)
