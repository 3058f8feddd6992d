"""`type: ackermann`: a car, with steered front wheels and driven rear ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

from pydantic import AfterValidator, Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import Number, Positive


def _not_zero(length: float) -> float:
    if abs(length) < 1e-6:
        raise ValueError("a wheelbase cannot be 0")
    return length


Axle = Annotated[tuple[str, ...], Field(max_length=2)]
Wheelbase = Annotated[Number, AfterValidator(_not_zero)]


class Ackermann(MobileBase):
    """A car. Its twist is that of the middle of the rear axle. It cannot turn on the spot, and ignores `vy`."""

    drive: Axle = ()
    """The rear wheels, left then right, or the one endpoint that drives both."""
    steer: Annotated[Axle, Field(min_length=1)]
    """The steering joints, left then right, or the one in the middle."""
    steered_drive: Axle = ()
    """The steered wheels, if they are driven too, or instead."""
    wheel_radius: Positive
    wheel_separation: Positive
    steering_separation: Positive | None = None
    """Metres between the two steering axes. By default it is `wheel_separation`."""
    wheelbase: Wheelbase
    """Metres from the fixed axle forward to the steered one. It is negative for a car that steers at the back."""
    max_steering_angle: Annotated[float, Field(gt=0, le=1.5)] = 0.6
    """Radians, for an imaginary wheel in the middle of the front axle."""

    def kinematics(self, context: ControllerContext) -> Kinematics:
        if not self.drive and not self.steered_drive:
            raise InputError("name the driven wheels in drive, steered_drive or both", key="drive")
        return _Car(self, context)

    def turning_radius(self) -> float:
        return abs(self.wheelbase) / math.tan(self.max_steering_angle)


class _Car(Kinematics):
    def __init__(self, settings: Ackermann, context: ControllerContext) -> None:
        rear = drive_in_mode(context, settings.drive, "drive", "velocity")
        front = drive_in_mode(context, settings.steered_drive, "steered_drive", "velocity")
        steers = drive_in_mode(context, settings.steer, "steer", "position")
        self.ports = [*rear, *front, *steers]
        self._radius = settings.wheel_radius
        self._wheelbase = settings.wheelbase
        steering_separation = settings.steering_separation or settings.wheel_separation
        self._rear_offsets = _offsets(len(rear), settings.wheel_separation)
        self._front_offsets = _offsets(len(front), settings.wheel_separation)
        self._steer_offsets = _offsets(len(steers), steering_separation)
        self.wheel_positions = {port.id: (0, y) for port, y in zip(rear, self._rear_offsets, strict=True) if port.joint}
        if not self.wheel_positions:
            # No joint of the rear axle is driven, so only the steering shows where the car's wheels are.
            places = zip(steers, self._steer_offsets, strict=True)
            self.wheel_positions = {port.id: (settings.wheelbase, y) for port, y in places}
        self._max_curvature = math.tan(settings.max_steering_angle) / abs(settings.wheelbase)
        self._curvature = 0.0

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        # At rest the wheels keep their angle.
        if abs(twist[0]) > 1e-6:
            self._curvature = max(-self._max_curvature, min(twist[2] / twist[0], self._max_curvature))
        curvature = self._curvature
        speeds = [twist[0] * (1 - curvature * y) / self._radius for y in self._rear_offsets]
        speeds += [twist[0] * self._front_ratio(curvature, y) / self._radius for y in self._front_offsets]
        return speeds + [math.atan2(curvature * self._wheelbase, 1 - curvature * y) for y in self._steer_offsets]

    def motion(self, travel: Array, positions: Array) -> Planar:
        slopes = map(math.tan, positions[-len(self._steer_offsets) :].tolist())
        curvature = fmean(
            slope / (self._wheelbase + slope * y) for slope, y in zip(slopes, self._steer_offsets, strict=True)
        )
        if self._rear_offsets:
            turned = fmean(travel[: len(self._rear_offsets)].tolist())
        else:
            wheels = zip(travel.tolist(), self._front_offsets, strict=False)
            turned = fmean(angle / self._front_ratio(curvature, y) for angle, y in wheels)
        forward = self._radius * turned
        return forward, 0.0, forward * curvature

    def _front_ratio(self, curvature: float, offset: float) -> float:
        """How many times faster a steered wheel rolls than the middle of the fixed axle moves."""
        return math.hypot(1 - curvature * offset, curvature * self._wheelbase)


def _offsets(count: int, separation: float) -> tuple[float, ...]:
    """How far to the left of the middle each endpoint of an axle is."""
    return (separation / 2, -separation / 2) if count == 2 else (0,) * count
