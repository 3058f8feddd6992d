"""`type: ackermann`: a car, with steered front wheels and driven rear ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.manifest.settings import Positive

Axle = Annotated[tuple[str, ...], Field(min_length=1, max_length=2)]


class Ackermann(MobileBase):
    """A car. Its twist is that of the middle of the rear axle. It cannot turn on the spot, and ignores `vy`."""

    drive: Axle
    """The rear wheels, left then right, or the one endpoint that drives both."""
    steer: Axle
    """The steering joints, left then right, or the one in the middle."""
    wheel_radius: Positive
    wheel_separation: Positive
    wheelbase: Positive
    max_steering_angle: Annotated[float, Field(gt=0, le=1.5)] = 0.6
    """Radians, for an imaginary wheel in the middle of the front axle."""

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return _Car(self, context)


class _Car(Kinematics):
    def __init__(self, settings: Ackermann, context: ControllerContext) -> None:
        self.ports = [
            *drive_in_mode(context, settings.drive, "drive", "velocity"),
            *drive_in_mode(context, settings.steer, "steer", "position"),
        ]
        self._radius = settings.wheel_radius
        self._wheelbase = settings.wheelbase
        # How far to the left of the middle each wheel is.
        half = settings.wheel_separation / 2
        self._drive_offsets = (half, -half) if len(settings.drive) == 2 else (0,)
        self._steer_offsets = (half, -half) if len(settings.steer) == 2 else (0,)
        rear = zip(self.ports, self._drive_offsets, strict=False)
        front = zip(self.ports[len(settings.drive) :], self._steer_offsets, strict=True)
        self.wheel_positions = {port.id: (0, y) for port, y in rear if port.joint}
        if not self.wheel_positions:
            # One motor drives the rear axle through a tendon, so only the steering shows where the car's wheels are.
            self.wheel_positions = {port.id: (settings.wheelbase, y) for port, y in front}
        self._max_curvature = math.tan(settings.max_steering_angle) / settings.wheelbase
        self._curvature = 0.0

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        # At rest the wheels keep their angle.
        if abs(twist[0]) > 1e-6:
            self._curvature = max(-self._max_curvature, min(twist[2] / twist[0], self._max_curvature))
        curvature = self._curvature
        speeds = [twist[0] * (1 - curvature * y) / self._radius for y in self._drive_offsets]
        return speeds + [math.atan2(curvature * self._wheelbase, 1 - curvature * y) for y in self._steer_offsets]

    def motion(self, travel: Array, positions: Array) -> Planar:
        count = len(self._drive_offsets)
        forward = self._radius * fmean(travel[:count].tolist())
        slopes = map(math.tan, positions[count:].tolist())
        curvature = fmean(
            slope / (self._wheelbase + slope * y) for slope, y in zip(slopes, self._steer_offsets, strict=True)
        )
        return forward, 0.0, forward * curvature
