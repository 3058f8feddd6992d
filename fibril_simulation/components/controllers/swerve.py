"""`type: swerve`: wheels that are each steered and driven."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.manifest.settings import Number, Positive, Settings
from fibril_simulation.portable_math import dot, pseudo_inverse


class SwerveModule(Settings):
    """One steered wheel, with the names of its two endpoints."""

    drive: str
    steer: str
    """At an angle of 0, a positive speed drives forward."""
    position: tuple[Number, Number]
    """Metres, in the base's frame."""


class Swerve(MobileBase):
    """A swerve drive.

    A module steers by a quarter turn at most, and reverses its wheel if that is shorter. The wheel slows down until the
    module has reached its angle.
    """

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
        self.ports = [*drives, *steers]
        self._settings = settings
        self._count = len(drives)
        self._angles = [port.initial for port in steers]
        # Each wheel's forward speed, and then each wheel's sideways speed, for a unit of vx, of vy and of wz.
        places = [module.position for module in settings.modules]
        self.wheel_positions = {port.id: place for port, place in zip(steers, places, strict=True)}
        rows = [(1, 0, -y) for _, y in places] + [(0, 1, x) for x, _ in places]
        self._inverse = pseudo_inverse(rows).tolist()

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        settings = self._settings
        speeds = []
        for index, module in enumerate(settings.modules):
            forward = twist[0] - twist[2] * module.position[1]
            left = twist[1] + twist[2] * module.position[0]
            if math.hypot(forward, left) > 1e-6:
                start = self._angles[index] if settings.continuous_steering else 0
                self._angles[index] = start + math.remainder(math.atan2(left, forward) - start, math.pi)
            angle = self._angles[index] if positions is None else float(positions[self._count + index])
            speeds.append((forward * math.cos(angle) + left * math.sin(angle)) / settings.wheel_radius)
        return speeds + self._angles

    def motion(self, travel: Array, positions: Array) -> Planar:
        rolled = (travel[: self._count] * self._settings.wheel_radius).tolist()
        wheels = list(zip(rolled, positions[self._count :].tolist(), strict=True))
        moved = [distance * math.cos(angle) for distance, angle in wheels]
        moved += [distance * math.sin(angle) for distance, angle in wheels]
        forward, left, turn = [dot(row, moved) for row in self._inverse]
        return forward, left, turn
