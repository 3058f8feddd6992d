"""Recognise a robot's legs, and find a pose in which it stands on them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.anatomy import FORWARD, LEFT, Anatomy
from fibril_simulation.manifest.drafting.base_wheels import BaseWheel
from fibril_simulation.portable_math import Array, matrix_product, norm

_LEG_NAME = re.compile(r"(?<![cs])hip|leg|knee|thigh|calf|shin|shank|ankle|foot|coxa|femur|tibia", re.IGNORECASE)
_HAND_NAME = re.compile("finger|thumb|grip|hand|jaw|claw|wrist|knuckle", re.IGNORECASE)
# A joint that cannot be straight keeps this share of its range away from its limits.
_MARGIN = 0.15
_ITERATIONS = 25
_MAX_STEP = 0.2
_DAMPING = 1e-3


@dataclass(frozen=True)
class Leg:
    """A chain of joints that ends in a foot."""

    joints: tuple[int, ...]
    """From the root to the foot, with any that it shares with other legs."""
    hip: int
    foot: int
    """The body."""


def find_legs(anatomy: Anatomy, wheels: Sequence[BaseWheel], *, is_known_free: bool) -> list[Leg]:
    """The chains that are named like legs, or else those that reach down to the floor below the trunk.

    A single chain is a leg only on a robot that is known to be free. Otherwise it is an arm that hangs down.
    """
    own = [joint for joint in anatomy.joints if anatomy.root_of(joint) == anatomy.free_root]
    ends = [joint for joint in own if not anatomy.beyond(joint) and anatomy.geoms_of([anatomy.body_of(joint)])]
    chains = [anatomy.chain(end) for end in ends]
    chains = [chain for chain in chains if not _HAND_NAME.search(anatomy.names(chain[-1]))]
    found = [chain for chain in chains if any(_LEG_NAME.search(anatomy.names(joint)) for joint in chain[-3:])]
    if wheels:
        # A wheel at the end of a single joint hangs on a suspension arm, whatever that is called.
        rolling = {wheel.joint: wheel for wheel in wheels}
        found = [each for each in found if each[-1] in rolling and len(set(each) - {rolling[each[-1]].steering}) > 2]
    elif not found:
        found = [chain for chain in chains if len(chain) > 1 and _reaches_down(anatomy, chain)]
    if len(found) < 2 and not is_known_free:
        return []
    legs = []
    for chain in found:
        shared = {joint for other in found if other is not chain for joint in other}
        hip = next(joint for joint in chain if joint not in shared)
        legs.append(Leg(tuple(chain), hip, anatomy.body_of(chain[-1])))
    return legs


def find_stance(anatomy: Anatomy, legs: Sequence[Leg], joints: Sequence[int]) -> None:
    """Move `joints` until all feet are on the floor around the centre of mass, unless they are there already."""
    bounds = np.array([_bounds(anatomy, joint) for joint in joints]).reshape(-1, 2)
    positions = np.array([anatomy.position(joint) for joint in joints])
    if not joints or (_is_balanced(anatomy, legs) and np.array_equal(positions, positions.clip(*bounds.T))):
        return
    stance = _Stance(anatomy, legs, joints)
    for _ in range(_ITERATIONS):
        positions = positions.clip(*bounds.T)
        anatomy.move(dict(zip(joints, positions.tolist(), strict=True)))
        limits = (bounds - positions[:, None]).clip(-_MAX_STEP, _MAX_STEP)
        positions = positions + _least_squares(*stance.errors(), limits)
    inside = np.round(positions, 3).clip(*bounds.T)
    anatomy.move(dict(zip(joints, inside.tolist(), strict=True)))


def _reaches_down(anatomy: Anatomy, chain: Sequence[int]) -> bool:
    ground = anatomy.ground()
    foot = anatomy.bottom(anatomy.geoms_of([anatomy.body_of(chain[-1])]))
    trunk = min(anatomy.bottom(anatomy.geoms_of([anatomy.free_root])), anatomy.data.xanchor[chain[0], 2])
    return bool(trunk > ground + 0.01 and foot < ground + 0.3 * (trunk - ground))


def _bounds(anatomy: Anatomy, joint: int) -> tuple[float, float]:
    lower, upper = anatomy.range(joint)
    margin = 0 if lower <= 0 <= upper else _MARGIN * (upper - lower)
    return lower + margin, upper - margin


def _sole(anatomy: Anatomy, leg: Leg) -> tuple[Array, Array]:
    """The middle of what a foot stands on, and half of its length and width."""
    geoms = anatomy.geoms_of([leg.foot])
    (x, half_length), (y, half_width) = (anatomy.footprint(geoms, axis) for axis in (FORWARD, LEFT))
    return np.array([x, y, anatomy.bottom(geoms)]), np.array([half_length, half_width])


def _is_balanced(anatomy: Anatomy, legs: Sequence[Leg]) -> bool:
    middles, halves = (np.array(each) for each in zip(*(_sole(anatomy, leg) for leg in legs), strict=True))
    low, high = (middles[:, :2] - halves).min(axis=0), (middles[:, :2] + halves).max(axis=0)
    off_centre = np.abs(anatomy.data.subtree_com[anatomy.free_root, :2] - (low + high) / 2)
    on_floor = middles[:, 2].max() < anatomy.ground() + 0.003
    return bool(on_floor and (off_centre <= 0.2 * (high - low)).all())


class _Stance:
    """What is wrong with a pose, as errors to minimise. The trunk stays where it is."""

    def __init__(self, anatomy: Anatomy, legs: Sequence[Leg], joints: Sequence[int]) -> None:
        self._anatomy, self._legs = anatomy, legs
        model, data = anatomy.model, anatomy.data
        self._dofs = model.jnt_dofadr[list(joints)]
        straight = mujoco.MjData(model)
        straight.qpos[:] = data.qpos
        straight.qpos[model.jnt_qposadr[list(joints)]] = 0
        mujoco.mj_kinematics(model, straight)
        self._level_feet = straight.xquat.copy()
        self._places = []
        length = 0.0
        for leg in legs:
            sole, hip = _sole(anatomy, leg)[0], data.xanchor[leg.hip]
            sprawls = abs(sole[1] - hip[1]) > hip[2] - sole[2]
            self._places.append((sole[0] if sprawls else hip[0], sole[1]))
            length = max(length, norm(sole - hip))
        trunk = min(anatomy.bottom(anatomy.geoms_of([anatomy.free_root])), data.xanchor[legs[0].hip, 2])
        self._highest_floor = trunk - 0.3 * length

    def errors(self) -> tuple[Array, Array]:
        """The weighted errors, and their derivatives by the joints."""
        anatomy = self._anatomy
        model, data = anatomy.model, anatomy.data
        linear, angular = np.zeros((2, 3, model.nv))
        # In each row the first number is a value, and the others are its derivatives.
        soles, rows = [], []
        for leg, place in zip(self._legs, self._places, strict=True):
            point = _sole(anatomy, leg)[0]
            mujoco.mj_jac(model, data, linear, angular, point, leg.foot)
            soles.append(np.column_stack((point, linear[:, self._dofs])))
            rows += list(0.3 * np.column_stack((point[:2] - place, linear[:2, self._dofs])))
            if len(self._legs) <= 2 and len(leg.joints) > 2:
                rows += list(np.column_stack((self._tilt(leg.foot), angular[:, self._dofs])))
        middle = sum(soles[1:], soles[0]) / len(soles)
        rows += [10 * (sole[2] - middle[2]) for sole in soles]
        mujoco.mj_jacSubtreeCom(model, data, linear, anatomy.free_root)
        centre_of_mass = np.column_stack((data.subtree_com[anatomy.free_root], linear[:, self._dofs]))
        rows += list(2 * (middle[:2] - centre_of_mass[:2]))
        if middle[2, 0] > self._highest_floor:
            rows.append(np.append(middle[2, 0] - self._highest_floor, middle[2, 1:]))
        table = np.array(rows)
        return table[:, 0], table[:, 1:]

    def _tilt(self, foot: int) -> Array:
        """The rotation of a foot from how it lies with the leg straight, in the world's frame."""
        quaternion = self._anatomy.data.xquat[foot]
        local, world = np.zeros((2, 3))
        mujoco.mju_subQuat(local, quaternion, self._level_feet[foot])
        mujoco.mju_rotVecQuat(world, local, quaternion)
        return np.array(world)


def _least_squares(errors: Array, derivatives: Array, limits: Array) -> Array:
    """The damped step within `limits` (n × 2) that reduces the errors most."""
    count = derivatives.shape[1]
    hessian = matrix_product(derivatives.T, derivatives) + _DAMPING * np.eye(count)
    gradient = matrix_product(derivatives.T, errors[:, None]).ravel()
    step = np.zeros(count)
    lower, upper = limits[:, 0] - 1e-12, limits[:, 1] + 1e-12
    mujoco.mju_boxQP(step, np.zeros((count, count + 7)), None, hessian, gradient, lower, upper)
    return step
