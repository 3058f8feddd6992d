"""`type: swerve`: wheels that are each steered and driven."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.manifest.settings import Number, Positive, Settings


class SwerveModule(Settings):
    drive: str
    steer: str
    """At an angle of 0, a positive speed drives forward."""
    position: tuple[Number, Number]
    """Metres, in the base's frame."""


class Swerve(MobileBase):
    """A module turns by a quarter at most, and reverses its wheel for the rest. It slows while it is off its angle."""

    modules: Annotated[tuple[SwerveModule, ...], Field(min_length=2)]
    wheel_radius: Positive
    continuous_steering: bool = True
    """False keeps each module within a quarter turn of straight ahead."""

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return _Modules(self, context)


class _Modules(Kinematics):
    def __init__(self, settings: Swerve, context: ControllerContext) -> None:
        drives = drive_in_mode(context, [each.drive for each in settings.modules], "modules", "velocity")
        steers = drive_in_mode(context, [each.steer for each in settings.modules], "modules", "position")
        self.ports, self._settings, self._count = [*drives, *steers], settings, len(drives)
        self._angles = [port.initial for port in steers]
        places = [each.position for each in settings.modules]
        self._inverse = np.linalg.pinv([(1, 0, -y) for _, y in places] + [(0, 1, x) for x, _ in places])

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        settings, speeds = self._settings, []
        for index, module in enumerate(settings.modules):
            forward, left = twist[0] - twist[2] * module.position[1], twist[1] + twist[2] * module.position[0]
            if math.hypot(forward, left) > 1e-6:
                start = self._angles[index] if settings.continuous_steering else 0
                self._angles[index] = start + math.remainder(math.atan2(left, forward) - start, math.pi)
            angle = self._angles[index] if positions is None else float(positions[self._count + index])
            speeds.append((forward * math.cos(angle) + left * math.sin(angle)) / settings.wheel_radius)
        return speeds + self._angles

    def motion(self, travel: Array, positions: Array) -> Planar:
        rolled, angles = travel[: self._count] * self._settings.wheel_radius, positions[self._count :]
        forward, left, turn = self._inverse @ np.concatenate((rolled * np.cos(angles), rolled * np.sin(angles)))
        return float(forward), float(left), float(turn)
