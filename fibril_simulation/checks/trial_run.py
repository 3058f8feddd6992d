"""TrialRun: a short run of a Plan that is looked at a few times each simulated second."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.engine.instance import SimulationInstance
from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.layout import ticks_of
from fibril_simulation.portable_math import Array

_LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class Touch:
    """A contact that carries force."""

    bodies: tuple[int, int]
    is_level: bool
    """Whether the surface is near to horizontal, as a floor is."""


class TrialRun:
    """The run has no cameras, so that it needs no OpenGL. `frame` is the newest Frame."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.model = plan, plan.model
        specs = plan.component_specs
        devices = tuple(each for each in specs.devices if not each.settings.traits.renders)
        self._instance = SimulationInstance(replace(plan, component_specs=replace(specs, devices=devices)))
        self.first = self.frame = self._instance.first_frame

    def close(self) -> None:
        self._instance.close()

    def run(self, seconds: float, commands: Mapping[str, Any] | None = None) -> Iterator[float]:
        """Run on, and yield the seconds so far at each look. The commands are repeated, to keep watchdogs quiet."""
        inputs = [ExternalInput(id, value) for id, value in (commands or {}).items()]
        ticks = max(2, ticks_of(_LOOK_SECONDS, self.plan.timestep))
        period = ticks * self.plan.timestep
        for look in range(1, math.ceil(seconds / period) + 1):
            self._instance.advance(ticks - 1, inputs)
            self.frame = self._instance.step()
            yield look * period

    def touches(self) -> list[Touch]:
        contacts: Any = self.frame.contacts
        pressed = contacts[(contacts["wrench"][:, 0] > 0) & (contacts["bodies"].min(axis=1, initial=0) >= 0)]
        return [
            Touch((first, second), abs(upright) > 0.7)
            for (first, second), upright in zip(
                pressed["bodies"].tolist(), pressed["frame"][:, 2].tolist(), strict=True
            )
        ]

    def name(self, body: int) -> str:
        return self.plan.layout.bodies[body]


def position_of(frame: Frame, body: int) -> Array:
    return frame.block("xpos")[3 * body : 3 * body + 3]


def rotation_between(before: Frame, after: Frame, body: int) -> Array:
    """The rotation that a body has made between two Frames, as a matrix in the world's axes."""
    start, end = (frame.block("xquat")[4 * body : 4 * body + 4] for frame in (before, after))
    turn, matrix = np.zeros(4), np.zeros(9)
    mujoco.mju_mulQuat(turn, end, start * (1, -1, -1, -1))
    mujoco.mju_quat2Mat(matrix, turn)
    return matrix.reshape(3, 3)


def tilt_between(before: Frame, after: Frame, body: int) -> float:
    """The angle in radians by which a body has tipped between two Frames."""
    return math.acos(min(max(rotation_between(before, after, body)[2, 2], -1), 1))


def yaw_between(before: Frame, after: Frame, body: int) -> float:
    matrix = rotation_between(before, after, body)
    return math.atan2(matrix[1, 0], matrix[0, 0])
