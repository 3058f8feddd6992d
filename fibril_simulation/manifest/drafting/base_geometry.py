"""Choose the type of a drive base from its wheels, and measure what that type needs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.base_wheels import BaseWheel
from fibril_simulation.manifest.drafting.draft import Keys, rounded, without_none
from fibril_simulation.manifest.drafting.drive_plugin import DrivePlugin
from fibril_simulation.model.speed_limits import speed_limit

_MAX_STEERING_ANGLE = 1.5
# In rad/s, for a module whose wheels must roll as it turns.
_STEERING_VELOCITY = 3.0


@dataclass(frozen=True)
class Base:
    """A controller's settings, and what it needs of the drivers of its wheels."""

    settings: Keys
    wheels: Sequence[BaseWheel]
    """The driven ones."""
    drivers: Mapping[str, Keys] = field(default_factory=dict)
    """More keys for the driver of an endpoint, by its ID."""


class Chassis:
    """A robot's wheels, with the endpoints that drive and steer them. `ids` and `modes` are by joint."""

    def __init__(
        self,
        anatomy: Anatomy,
        wheels: Sequence[BaseWheel],
        plugin: DrivePlugin,
        ids: Mapping[int, str],
        modes: Mapping[int, str],
    ) -> None:
        self._anatomy, self._plugin, self._ids, self._modes = anatomy, plugin, ids, modes
        self._wheels = sorted(wheels, key=lambda wheel: -wheel.y)
        self._driven = [wheel for wheel in self._wheels if self._drive(wheel)]
        self._steered = [wheel for wheel in self._wheels if self._steer(wheel)]
        self._fixed = [wheel for wheel in self._wheels if wheel.steering is None and not wheel.is_caster]
        self._fixed += [wheel for wheel in self._driven if wheel.steering is None and wheel.is_caster]

    def base(self, *, is_mecanum: bool) -> Base | None:
        """The base that fits the wheels, if any does."""
        if not self._driven:
            return None
        if not all(wheel.is_straight for wheel in self._driven + self._steered):
            return None if self._steered else self._omni()
        if not self._steered:
            return (self._mecanum() if is_mecanum else None) or self._two_sides()
        if not self._fixed or _length(self._steered) > self._radius():
            return self._swerve()
        if len(self._steered) == 1 and self._driven == self._steered:
            return self._tricycle()
        return self._car()

    def _two_sides(self) -> Base | None:
        wheels = self._driven
        middle = (wheels[0].y + wheels[-1].y) / 2
        left, right = [each for each in wheels if each.y > middle], [each for each in wheels if each.y <= middle]
        if _width(wheels) < wheels[0].radius / 2 or set(self._drives(left)) & set(self._drives(right)):
            return None
        measured = fmean(wheel.y for wheel in left) - fmean(wheel.y for wheel in right)
        separation = rounded(self._plugin.wheel_separation() or measured, 4)
        settings = {"left": self._drives(left), "right": self._drives(right), "wheel_radius": self._radius()}
        length = _length(wheels)
        if length <= wheels[0].radius:
            return self._base("diff_drive", {**settings, "wheel_separation": separation})
        # Under Coulomb friction, four wheels that are this far apart turn so many times slower.
        settings |= {"track_separation": separation, "turn_slip": rounded(1 + (length / separation) ** 2)}
        return self._base("skid_steer", settings, {id: {"skids": True} for id in self._drives(wheels)})

    def _mecanum(self) -> Base | None:
        wheels = self._driven
        x, y = fmean(wheel.x for wheel in wheels), fmean(wheel.y for wheel in wheels)
        corners = {f"{'front' if w.x > x else 'rear'}_{'left' if w.y > y else 'right'}": w for w in wheels}
        if len(wheels) != 4 or len(corners) != 4:
            return None
        settings: Keys = {corner: self._drive(wheel) for corner, wheel in sorted(corners.items())}
        settings["wheel_radius"] = self._radius()
        settings["wheel_separation"] = rounded(self._plugin.wheel_separation() or _width(wheels), 4)
        settings["wheelbase"] = rounded(_length(wheels), 4)
        drivers = {
            settings[corner]: {"roller_angle": -0.7854 if corner in ("front_left", "rear_right") else 0.7854}
            for corner, wheel in corners.items()
            if not wheel.rollers
        }
        return self._base("mecanum", settings, drivers)

    def _omni(self) -> Base | None:
        wheels = self._driven
        if len(wheels) < 3 or all(abs(math.sin(each.heading - wheels[0].heading)) < 0.2 for each in wheels):
            return None
        entries = [
            {"actuator": self._drive(each), "position": _place(each.x, each.y), "direction": _short(each.heading)}
            for each in wheels
        ]
        drivers = {self._drive(wheel): {"roller_angle": 0} for wheel in wheels if not wheel.rollers}
        return Base({"type": "omni", "wheels": entries, "wheel_radius": self._radius()}, wheels, drivers)

    def _swerve(self) -> Base | None:
        if len({self._steer(wheel) for wheel in self._steered}) < 2 or not all(map(self._drive, self._steered)):
            return None
        modules = []
        for wheel in self._driven:
            x, y = self._pivot(wheel)
            module: Keys = {"drive": self._drive(wheel), "steer": self._steer(wheel) or None, "position": _place(x, y)}
            if abs(wheel.y - y) > 0.02 * wheel.radius:
                module["offset"] = _short(wheel.y - y)
            modules.append(without_none(module))
        settings: Keys = {"modules": modules, "wheel_radius": self._radius()}
        limit = self._steering_limit()
        settings["continuous_steering"] = math.isinf(limit)
        if limit < math.pi / 2:
            settings["max_steering_angle"] = _rounded_down(limit)
        if any("offset" in module for module in modules):
            speeds = [speed_limit(self._anatomy.model, wheel.steering or 0) for wheel in self._steered]
            settings["max_steering_velocity"] = rounded(min(_STEERING_VELOCITY, *speeds))
        return self._base("swerve", settings)

    def _tricycle(self) -> Base:
        (wheel,) = self._steered
        settings = {
            "drive": self._drive(wheel),
            "steer": self._steer(wheel),
            "wheel_radius": self._radius(),
            "wheelbase": rounded(self._wheelbase(), 4),
            "max_steering_angle": _rounded_down(min(self._steering_limit(), math.pi / 2)),
        }
        return self._base("tricycle", settings)

    def _car(self) -> Base | None:
        drive, steered_drive = self._drives(self._fixed), self._drives(self._steered)
        steer = list(dict.fromkeys(map(self._steer, self._steered)))
        wheelbase = self._wheelbase()
        if max(len(drive), len(steered_drive), len(steer)) > 2 or abs(wheelbase) < self._radius():
            return None
        pivots = self._pivot(self._steered[0])[1] - self._pivot(self._steered[-1])[1]
        separation = _width(self._fixed) or pivots or self._radius()
        # The inner wheel turns further than one in the middle of the axle would, and reaches its limit first.
        limit = min(self._steering_limit(), _MAX_STEERING_ANGLE)
        tightest = abs(wheelbase) / math.tan(limit) + (pivots / 2 if len(steer) == 2 else 0)
        settings = {
            "drive": drive or None,
            "steer": steer,
            "steered_drive": steered_drive or None,
            "wheel_radius": self._radius(),
            "wheel_separation": rounded(separation, 4),
            "steering_separation": rounded(pivots, 4) if pivots and abs(pivots - separation) > 1e-3 else None,
            "wheelbase": rounded(wheelbase, 4),
            "max_steering_angle": _rounded_down(math.atan(abs(wheelbase) / tightest)),
        }
        return self._base("ackermann", settings)

    def _base(self, type: str, settings: Keys, drivers: Mapping[str, Keys] | None = None) -> Base:
        """Add the endpoints whose positive direction is backward or clockwise."""
        anatomy = self._anatomy
        turned = [
            self._drive(wheel)
            for wheel in self._driven
            if math.cos(wheel.heading) * anatomy.motor_of(wheel.joint)[1] < 0
        ]
        for wheel in self._steered:
            joint = wheel.steering or 0
            if anatomy.data.xaxis[joint, 2] * anatomy.motor_of(joint)[1] < 0:
                turned.append(self._steer(wheel))
        return Base(
            {"type": type, **settings, "reversed": list(dict.fromkeys(turned)) or None}, self._driven, drivers or {}
        )

    def _endpoint(self, joint: int | None, mode: str) -> str:
        """The ID of the endpoint that moves a joint in this mode, or an empty string."""
        if joint is None:
            return ""
        motor = self._anatomy.motor_of(joint)[0]
        return self._ids[motor] if self._modes.get(motor) == mode else ""

    def _drive(self, wheel: BaseWheel) -> str:
        return self._endpoint(wheel.joint, "velocity")

    def _steer(self, wheel: BaseWheel) -> str:
        return self._endpoint(wheel.steering, "position")

    def _drives(self, wheels: Sequence[BaseWheel]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._drive, wheels))))

    def _pivot(self, wheel: BaseWheel) -> tuple[float, float]:
        """Where the wheel's steering axis is, or the wheel itself if it has none."""
        if wheel.steering is None:
            return wheel.x, wheel.y
        x, y, _ = self._anatomy.data.xanchor[wheel.steering].tolist()
        return x, y

    def _radius(self) -> float:
        return rounded(self._plugin.wheel_radius() or fmean(wheel.radius for wheel in self._driven), 4)

    def _wheelbase(self) -> float:
        return fmean(wheel.x for wheel in self._steered) - fmean(wheel.x for wheel in self._fixed)

    def _steering_limit(self) -> float:
        """The angle that every steering joint can reach both ways."""
        ranges = [self._anatomy.range(wheel.steering or 0) for wheel in self._steered]
        reach = min(min(-lower, upper) for lower, upper in ranges)
        return max(0.01, min(reach if reach < 50 else math.inf, self._plugin.steering_limit() or math.inf))


def _length(wheels: Sequence[BaseWheel]) -> float:
    return max(wheel.x for wheel in wheels) - min(wheel.x for wheel in wheels)


def _width(wheels: Sequence[BaseWheel]) -> float:
    return max(wheel.y for wheel in wheels) - min(wheel.y for wheel in wheels)


def _short(value: float) -> float:
    return rounded(round(value, 4), 5)


def _place(x: float, y: float) -> list[float]:
    return [_short(x), _short(y)]


def _rounded_down(angle: float) -> float:
    return math.floor(angle * 1000 + 1e-6) / 1000
