"""Set where joints and free bodies start, by keys such as `joint:knee.initial_position`."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import mujoco
import numpy as np

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.ground import lowest_point
from fibril_simulation.model.kinematics import (
    control_for,
    free_joint_of,
    is_scalar,
    move_coupled_joints,
    position_actuators,
    solid_geoms,
)
from fibril_simulation.model.number_rules import NUMBER, VECTOR, NumberRule
from fibril_simulation.model.urdf.values import quaternion_of
from fibril_simulation.portable_math import Array

STARTING_PROPERTIES = {"body": ("initial_position", "initial_rpy"), "joint": ("initial_position",)}

# Metres. A robot that starts this near to a surface is taken to stand on it.
_STANDING_GAP = 0.005
_UP = np.array([0.0, 0.0, 1.0])


def is_starting_pose(key: str) -> bool:
    """Whether a property's key sets the initial state, and not the model."""
    return key.rpartition(".")[2] in STARTING_PROPERTIES.get(key.partition(":")[0], ())


def set_starting_pose(
    model: mujoco.MjModel, data: mujoco.MjData, values: Mapping[str, object], fixed_heights: Collection[int] = ()
) -> None:
    """Change the initial state in `data`.

    A free robot that stood on something still stands on it with its new joint positions and rotation, unless its
    height is given here, or its root body is among `fixed_heights`.
    """
    if not values:
        return
    joints = {key: _find(model, key) for key in values if key.startswith("joint:")}
    bodies = {key: _find(model, key) for key in values if key.startswith("body:")}
    roots = {int(model.body_rootid[body]) for body in (*model.jnt_bodyid[list(joints.values())], *bodies.values())}
    standing = {root for root in roots - set(fixed_heights) if _stands(model, data, root)}
    bottoms = {root: _bottom(model, data, root) for root in standing}

    for key, joint in joints.items():
        _set_joint(model, data, joint, NUMBER.read(values[key], key)[0], key)
    move_coupled_joints(model, data, joints.values())
    for key, body in bodies.items():
        position, quaternion = _pose_of(model, data, body, key)
        if key.endswith(".initial_rpy"):
            quaternion[:] = quaternion_of(VECTOR.read(values[key], key))
            continue
        numbers = NumberRule(2, 3).read(values[key], key)
        position[: len(numbers)] = numbers
        if len(numbers) == 3:
            bottoms.pop(body, None)
    for root, bottom in bottoms.items():
        data.qpos[model.jnt_qposadr[free_joint_of(model, root)] + 2] += bottom - _bottom(model, data, root)


def stand_on_floor(model: mujoco.MjModel, data: mujoco.MjData, root: int, height: float | None = None) -> None:
    """Raise or lower a free tree of bodies until it touches a height, which by default is the highest level plane's."""
    bottom = _bottom(model, data, root)
    planes = np.flatnonzero((model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)) & (data.geom_xmat[:, 8] > 0.999))
    if height is None:
        height = max(data.geom_xpos[planes, 2].tolist(), default=0.0)
    gap = bottom - height
    data.qpos[model.jnt_qposadr[free_joint_of(model, root)] + 2] -= gap


def _find(model: mujoco.MjModel, key: str) -> int:
    kind, _, rest = key.partition(":")
    name = rest.rpartition(".")[0]
    names = [getattr(model, kind)(each).name for each in range(model.njnt if kind == "joint" else model.nbody)]
    if not name or name not in names:
        raise InputError(no_such(kind, name, names), key=key)
    return names.index(name)


def _set_joint(model: mujoco.MjModel, data: mujoco.MjData, joint: int, position: float, key: str) -> None:
    """Move a joint, and make the MJCF position actuators on it hold it there."""
    if not is_scalar(model, joint):
        raise InputError("this is not a hinge or a slide; for a free body, set body:NAME.initial_position", key=key)
    lower, upper = model.jnt_range[joint]
    if model.jnt_limited[joint] and not lower - 1e-9 <= position <= upper + 1e-9:
        raise InputError(f"{position:g} is outside the joint's range, {lower:g} to {upper:g}", key=key)
    data.qpos[model.jnt_qposadr[joint]] = position
    for actuator in position_actuators(model, joint):
        data.ctrl[model.actuator_ctrladr[actuator]] = control_for(model, actuator, position)


def _pose_of(model: mujoco.MjModel, data: mujoco.MjData, body: int, key: str) -> tuple[Array, Array]:
    """Views of the position and the quaternion of a free or mocap body."""
    mocap = model.body_mocapid[body]
    if mocap >= 0:
        return data.mocap_pos[mocap], data.mocap_quat[mocap]
    joint = free_joint_of(model, body)
    if joint < 0 or model.jnt_bodyid[joint] != body:
        root = model.body(model.body_rootid[body]).name
        remedy = f"set that of {root!r}, which carries it" if joint >= 0 else "move a fixed robot with `pose`"
        raise InputError(f"only a free or mocap body has a starting pose; {remedy}", key=key)
    start = model.jnt_qposadr[joint]
    return data.qpos[start : start + 3], data.qpos[start + 3 : start + 7]


def _stands(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> bool:
    """Whether a free body rests on something: lowered a little it touches, and it has not sunk in already."""
    joint = free_joint_of(model, root)
    if joint < 0:
        return False
    lowered = mujoco.MjData(model)
    mujoco.mj_copyData(lowered, model, data)
    lowered.qpos[model.jnt_qposadr[joint] + 2] -= _STANDING_GAP
    mujoco.mj_fwdPosition(model, lowered)
    contacts = lowered.contact
    own = model.body_rootid[model.geom_bodyid[contacts.geom]] == root
    distances = contacts.dist[(own.sum(axis=1) == 1) & (contacts.geom.min(axis=1, initial=0) >= 0)]
    return bool(distances.size and distances.min() > -2 * _STANDING_GAP)


def _bottom(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> float:
    """The height of the lowest point of a tree of bodies."""
    mujoco.mj_kinematics(model, data)
    geoms = solid_geoms(model)
    geoms = geoms[model.body_rootid[model.geom_bodyid[geoms]] == root]
    return min((lowest_point(model, data, geom, _UP) for geom in geoms), default=0.0)
