"""`type: tricycle`: one wheel that both steers and drives, and an axle that rolls along."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.ackermann import Wheelbase
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.manifest.settings import Positive

# Radians. A wheel that steers this far turns the base on the spot, for all practical purposes.
_SQUARE = 1.45


class Tricycle(MobileBase):
    """A tricycle or a forklift. Its twist is that of the middle of the fixed axle. It ignores `vy`."""

    drive: str
    steer: str
    wheel_radius: Positive
    wheelbase: Wheelbase
    """Metres from the fixed axle forward to the steered wheel. It is negative if that wheel is at the back."""
    max_steering_angle: Annotated[float, Field(gt=0, le=1.571)] = math.pi / 2
    """Radians. At a right angle it turns on the spot."""

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return _SteeredWheel(self, context)

    def turning_radius(self) -> float:
        return 0 if self.max_steering_angle > _SQUARE else abs(self.wheelbase) / math.tan(self.max_steering_angle)


class _SteeredWheel(Kinematics):
    def __init__(self, settings: Tricycle, context: ControllerContext) -> None:
        (drive,) = drive_in_mode(context, [settings.drive], "drive", "velocity")
        (steer,) = drive_in_mode(context, [settings.steer], "steer", "position")
        self.ports = [drive, steer]
        self.wheel_positions = {drive.id: (settings.wheelbase, 0)}
        self._settings = settings
        self._angle = 0.0

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        settings = self._settings
        forward, left = twist[0], twist[2] * settings.wheelbase
        # At rest the wheel keeps its angle.
        if math.hypot(forward, left) > 1e-6:
            wanted = math.atan(left / forward) if forward else math.copysign(math.pi / 2, left)
            self._angle = max(-settings.max_steering_angle, min(wanted, settings.max_steering_angle))
        # The wheel rolls only as far as it points the right way, so it starts as the steering arrives.
        angle = self._angle if positions is None else float(positions[1])
        return (forward * math.cos(angle) + left * math.sin(angle)) / settings.wheel_radius, self._angle

    def motion(self, travel: Array, positions: Array) -> Planar:
        rolled, angle = float(travel[0]) * self._settings.wheel_radius, float(positions[1])
        return rolled * math.cos(angle), 0.0, rolled * math.sin(angle) / self._settings.wheelbase
