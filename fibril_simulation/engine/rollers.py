"""Mecanum and omni wheels whose rollers are not in the model.

A roller grips along its own axis and rolls freely across it. So each contact on such a wheel's tread is turned until
its first tangent lies along that axis, and loses its friction along the second. The robot still moves by contact
forces alone, so it slips on ice, and a wall stops it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.timing import Task

Vector = Sequence[float]

_ROLLING_RESISTANCE = 1e-3
# A contact is on the wheel's side, and not on its tread, if its normal has more than this along the axle.
_SIDE = 0.7


class Rollers(Task):
    """Gives the contacts of roller wheels their direction of grip. It runs in every tick, before the drivers."""

    name = "the wheels' rollers"
    due = 0

    def __init__(self, state: EpisodeState) -> None:
        self._model = model = state.model
        self._data = state.data
        self._wheels = {
            geom: (joint, math.cos(angle), math.sin(angle))
            for joint, angle in state.rollers.items()
            for geom in np.flatnonzero(model.body_weldid[model.geom_bodyid] == model.jnt_bodyid[joint]).tolist()
        }

    def run(self, tick: int) -> None:
        model, data = self._model, self._data
        contacts, changed = data.contact, False
        frames, positions, frictions, belts = contacts.frame, contacts.pos, contacts.friction, contacts.surfacevel
        for index, (first, second) in enumerate(contacts.geom.tolist()):
            geom = second if second in self._wheels else first
            if geom not in self._wheels:
                continue
            joint, cosine, sine = self._wheels[geom]
            axle, frame = data.xaxis[joint].tolist(), frames[index].tolist()
            normal = frame[:3]
            lean = _dot(axle, normal)
            if abs(lean) > _SIDE:
                continue
            # The normal points at the second geom, and the angle is measured about the one that points at the wheel.
            forward = _scaled(_cross(axle, normal), 1 / math.sqrt(1 - lean * lean))
            grip = _mixed(forward, cosine, _cross(normal, forward), sine if geom == second else -sine)
            free = _cross(normal, grip)
            frames[index, 3:] = *grip, *free
            frictions[index, 1] = min(_ROLLING_RESISTANCE, frictions[index, 1])
            if model.flg_surfacevel:
                belt = _mixed(frame[3:6], belts[index, 0], frame[6:], belts[index, 1])
                belts[index, :2] = _dot(belt, grip), _dot(belt, free)
            # A cylinder touches at both rims, which would resist turning. A roller touches in the middle.
            point = positions[index].tolist()
            off_middle = _dot(_mixed(point, 1, data.geom_xpos[geom].tolist(), -1), axle)
            positions[index] = _mixed(point, 1, axle, -off_middle)
            changed = True
        if changed:
            mujoco.mj_makeConstraint(model, data)
            mujoco.mj_island(model, data)
            mujoco.mj_projectConstraint(model, data)
            mujoco.mj_referenceConstraint(model, data)


def _dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def _cross(first: Vector, second: Vector) -> Vector:
    (a, b, c), (x, y, z) = first, second
    return b * z - c * y, c * x - a * z, a * y - b * x


def _scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def _mixed(first: Vector, first_factor: float, second: Vector, second_factor: float) -> Vector:
    """The sum of two vectors, each times its factor."""
    return [a * first_factor + b * second_factor for a, b in zip(first, second, strict=True)]
