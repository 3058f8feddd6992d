"""Random drive bases: the wheels or tracks, their endpoints, and the controller that drives them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from benchmarks.determinism import drivers
from benchmarks.determinism.dice import Dice
from benchmarks.determinism.mechanisms import ROOT, Link


@dataclass
class Base:
    """A base while it is put together. Its wheels' axles are level with the root link."""

    dice: Dice
    radius: float
    length: float
    width: float
    links: list[Link] = field(default_factory=list)
    actuators: dict[str, Any] = field(default_factory=dict)
    controller: dict[str, Any] = field(default_factory=dict)

    def add_wheel(self, name: str, x: float, y: float, *, yaw: float = 0, parent: str = ROOT, **keys: Any) -> str:
        shape = self.dice.one_of("cylinder", "sphere")
        self.links.append(Link(name, parent, (x, y, 0), shape, (self.radius,), 0.4, "continuous", yaw=yaw))
        driver = drivers.servo(self.dice, "velocity") | keys
        self.actuators[name] = drivers.endpoint(self.dice, driver, joint=f"{name}_joint")
        return name

    def add_steering(self, name: str, x: float, y: float) -> str:
        self.links.append(Link(name, ROOT, (x, y, 0), "sphere", (0.005,), 0.3, "continuous", (0, 0, 1)))
        driver = drivers.servo(self.dice, "position")
        self.actuators[name] = drivers.endpoint(self.dice, driver, joint=f"{name}_joint")
        return name

    def add_caster(self, name: str, x: float, y: float) -> None:
        self.links.append(Link(name, ROOT, (x, y, 0), "sphere", (self.radius,), 0.1))

    def add_track(self, name: str, y: float) -> str:
        self.links.append(Link(name, ROOT, (0, y, 0), "box", (self.length / 2, 0.02, self.radius), 0.5))
        self.actuators[name] = drivers.endpoint(self.dice, drivers.track(self.dice), body=name)
        return name


def random_base(dice: Dice, kind: str) -> Base:
    base = Base(dice, dice.uniform(0.04, 0.06), dice.uniform(0.3, 0.4), dice.uniform(0.3, 0.4))
    base.controller = {"type": "skid_steer" if kind == "tracks" else kind} | BUILDERS[kind](base)
    if kind != "wheel_pair":
        base.controller |= {"wheel_radius": base.radius} if kind != "tracks" else {}
        base.controller |= dice.maybe(0.6, encoder=drivers.ENCODER, timeout=dice.one_of(0, dice.uniform(0.02, 0.2)))
        base.controller |= dice.maybe(
            0.2,
            max_linear_velocity=0.5,
            max_angular_velocity=1,
            max_linear_acceleration=dice.uniform(1, 5),
            max_angular_acceleration=dice.uniform(2, 10),
        )
        if "encoder" in base.controller:
            base.controller |= dice.maybe(odometry_rate=drivers.rate(dice))
    return base


def _two_wheels(base: Base) -> tuple[str, str]:
    base.add_caster("caster", -base.length / 2, 0)
    return base.add_wheel("left", 0.05, base.width / 2), base.add_wheel("right", 0.05, -base.width / 2)


def _corners(base: Base) -> dict[str, tuple[float, float]]:
    x, y = base.length / 2, base.width / 2
    return {"front_left": (x, y), "front_right": (x, -y), "rear_left": (-x, y), "rear_right": (-x, -y)}


def _diff_drive(base: Base) -> dict[str, Any]:
    left, right = _two_wheels(base)
    return {"left": [left], "right": [right], "wheel_separation": base.width} | base.dice.maybe(0.1, reversed=[left])


def _wheel_pair(base: Base) -> dict[str, Any]:
    left, right = _two_wheels(base)
    return {"left": left, "right": right, "max_speed": 10} | base.dice.maybe(coupled=True)


def _skid_steer(base: Base) -> dict[str, Any]:
    wheels = [base.add_wheel(name, *place, skids=True) for name, place in _corners(base).items()]
    return {"left": wheels[::2], "right": wheels[1::2], "track_separation": base.width, "turn_slip": 2}


def _tracks(base: Base) -> dict[str, Any]:
    left, right = base.add_track("left", base.width / 2), base.add_track("right", -base.width / 2)
    return {"left": [left], "right": [right], "track_separation": base.width}


def _omni(base: Base) -> dict[str, Any]:
    wheels = []
    for number in range(3):
        angle = number * math.tau / 3
        position = [base.width * 0.7 * math.cos(angle), base.width * 0.7 * math.sin(angle)]
        name = base.add_wheel(f"wheel{number}", *position, yaw=angle + math.pi / 2, roller_angle=0)
        wheels.append({"actuator": name, "position": position})
    return {"wheels": wheels}


def _mecanum(base: Base) -> dict[str, Any]:
    wheels = {
        name: base.add_wheel(name, x, y, roller_angle=-math.copysign(math.pi / 4, x * y))
        for name, (x, y) in _corners(base).items()
    }
    return wheels | {"wheel_separation": base.width, "wheelbase": base.length}


def _swerve(base: Base) -> dict[str, Any]:
    modules = []
    for name, place in list(_corners(base).items())[: base.dice.randint(3, 4)]:
        steer = base.add_steering(f"{name}_steer", *place)
        modules.append({"drive": base.add_wheel(name, 0, 0, parent=steer), "steer": steer, "position": place})
    return {"modules": modules} | base.dice.maybe(continuous_steering=False, max_steering_velocity=5)


def _ackermann(base: Base) -> dict[str, Any]:
    corners = list(_corners(base).items())
    steer = [base.add_steering(f"{name}_steer", *place) for name, place in corners[:2]]
    return {
        "steer": steer,
        "steered_drive": [base.add_wheel(f"{each}_wheel", 0, 0, parent=each) for each in steer],
        "drive": [base.add_wheel(name, *place) for name, place in corners[2:]],
        "wheel_separation": base.width,
        "wheelbase": base.length,
    }


def _tricycle(base: Base) -> dict[str, Any]:
    for name, place in list(_corners(base).items())[2:]:
        base.add_caster(name, *place)
    steer = base.add_steering("steer", base.length / 2, 0)
    return {"steer": steer, "drive": base.add_wheel("wheel", 0, 0, parent=steer), "wheelbase": base.length}


BUILDERS = {
    "diff_drive": _diff_drive,
    "wheel_pair": _wheel_pair,
    "skid_steer": _skid_steer,
    "tracks": _tracks,
    "omni": _omni,
    "mecanum": _mecanum,
    "swerve": _swerve,
    "ackermann": _ackermann,
    "tricycle": _tricycle,
}
