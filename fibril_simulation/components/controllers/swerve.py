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

# In 1/s: how fast wheels beside their steering axis roll to remove an error of the steering angle.
_STEERING_HELP = 10


class SwerveModule(Settings):
    """One steered wheel, with the names of its two endpoints."""

    drive: str
    steer: str | None = None
    """At an angle of 0, a positive speed drives forward. Twin wheels share one, and a fixed wheel has none."""
    position: tuple[Number, Number]
    """Metres, of the steering axis in the base's frame."""
    offset: Number = 0
    """Metres from the steering axis to the wheel, to its left."""


class Swerve(MobileBase):
    """A swerve drive.

    A module steers by a quarter turn at most, and reverses its wheel if that is shorter. The wheel slows down until the
    module has reached its angle.
    """

    modules: Annotated[tuple[SwerveModule, ...], Field(min_length=2)]
    wheel_radius: Positive
    continuous_steering: bool = True
    """False keeps each module within a quarter turn of straight ahead."""
    max_steering_angle: Positive | None = None
    """Radians, for modules that steer less than a quarter turn."""
    max_steering_velocity: Positive | None = None
    """In rad/s. With this limit, a wheel that has an `offset` rolls around its steering axis instead of scrubbing."""

    def moves_sideways(self) -> bool:
        return all(module.steer for module in self.modules) and (self.max_steering_angle or math.pi) > 1.5

    def turning_radius(self) -> float:
        limit = min(self.max_steering_angle or math.pi / 2, math.pi / 2)
        places = [module.position for module in self.modules if module.steer]
        if all(math.atan2(abs(x), abs(y)) <= limit for x, y in places):
            return 0
        return max(abs(x) / math.tan(limit) + abs(y) for x, y in places)

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return _Modules(self, context)


class _Modules(Kinematics):
    def __init__(self, settings: Swerve, context: ControllerContext) -> None:
        modules = settings.modules
        names = list(dict.fromkeys(module.steer for module in modules if module.steer))
        drives = drive_in_mode(context, [module.drive for module in modules], "modules", "velocity")
        steers = drive_in_mode(context, names, "modules", "position")
        self.ports = [*drives, *steers]
        self._settings = settings
        self._count = len(drives)
        self._steering_of = [names.index(module.steer) if module.steer else None for module in modules]
        self._pivots = [modules[self._steering_of.index(index)].position for index in range(len(steers))]
        self._goals = [port.initial for port in steers]
        self._angles = list(self._goals)
        """The steering commands, which follow the goals as fast as they may."""
        self._rate = context.rate
        self.wheel_positions = {port.id: pivot for port, pivot in zip(steers, self._pivots, strict=True)}
        # Each wheel's forward speed, and then each wheel's sideways speed, for a unit of vx, of vy and of wz.
        places = [module.position for module in modules]
        rows = [(1, 0, -y) for _, y in places] + [(0, 1, x) for x, _ in places]
        self._inverse = pseudo_inverse(rows).tolist()
        self._has_offsets = any(module.offset for module in modules)

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        settings = self._settings
        rates = [self._steer(index, *_velocity_at(pivot, twist)) for index, pivot in enumerate(self._pivots)]
        angles = self._angles if positions is None else positions[self._count :].tolist()
        speeds = []
        for module, steering in zip(settings.modules, self._steering_of, strict=True):
            forward, left = _velocity_at(module.position, twist)
            angle, rate = (0.0, 0.0) if steering is None else (angles[steering], rates[steering])
            speed = forward * math.cos(angle) + left * math.sin(angle)
            if module.offset:
                if steering is not None and settings.max_steering_velocity:
                    # The wheels help a steering motor that lags behind.
                    rate += _STEERING_HELP * (self._angles[steering] - angle)
                speed -= module.offset * (twist[2] + rate)
            speeds.append(speed / settings.wheel_radius)
        return speeds + self._angles

    def _steer(self, index: int, forward: float, left: float) -> float:
        """Turn one steering command toward a velocity. Return its rate, or 0 if it jumps there."""
        settings = self._settings
        if math.hypot(forward, left) > 1e-6:
            start = self._goals[index] if settings.continuous_steering else 0
            limit = settings.max_steering_angle or math.inf
            goal = start + math.remainder(math.atan2(left, forward) - start, math.pi)
            self._goals[index] = max(-limit, min(goal, limit))
        fastest = settings.max_steering_velocity
        if fastest is None:
            self._angles[index] = self._goals[index]
            return 0.0
        rate = max(-fastest, min((self._goals[index] - self._angles[index]) * self._rate, fastest))
        self._angles[index] += rate / self._rate
        return rate

    def motion(self, travel: Array, positions: Array) -> Planar:
        rolled = (travel[: self._count] * self._settings.wheel_radius).tolist()
        angles = self._by_module(positions)
        motion = self._fit(rolled, angles)
        if self._has_offsets:
            # A wheel beside its steering axis also rolls when its module turns, with the base or by steering.
            wheels = zip(rolled, self._settings.modules, self._by_module(travel), strict=True)
            corrected = [distance + module.offset * (motion[2] + steered) for distance, module, steered in wheels]
            return self._fit(corrected, angles)
        return motion

    def _by_module(self, values: Array) -> list[float]:
        """The value of each module's steering joint, and 0 for a fixed wheel."""
        steering = values[self._count :].tolist()
        return [0.0 if index is None else steering[index] for index in self._steering_of]

    def _fit(self, distances: list[float], angles: list[float]) -> Planar:
        wheels = list(zip(distances, angles, strict=True))
        moved = [distance * math.cos(angle) for distance, angle in wheels]
        moved += [distance * math.sin(angle) for distance, angle in wheels]
        forward, left, turn = [dot(row, moved) for row in self._inverse]
        return forward, left, turn


def _velocity_at(point: tuple[float, float], twist: Planar) -> tuple[float, float]:
    """The forward and leftward velocity of a point of the base."""
    return twist[0] - twist[2] * point[1], twist[1] + twist[2] * point[0]
