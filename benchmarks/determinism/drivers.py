"""Random transports and motor drivers."""

from __future__ import annotations

from typing import Any

from benchmarks.determinism.dice import Dice

ENCODER = "joint_states"
"""The ID of the Device that measures all of a robot's joints."""


def transport(dice: Dice) -> dict[str, Any]:
    return dice.maybe(delay=dice.uniform(0, 0.03), jitter=dice.uniform(0, 0.02), loss=dice.uniform(0, 0.5))


def endpoint(dice: Dice, driver: dict[str, Any], **target: str) -> dict[str, Any]:
    return {**target, "driver": driver | dice.maybe(timeout=dice.uniform(0.01, 0.1)), "transport": transport(dice)}


def rate(dice: Dice) -> float:
    """Hertz. Most rates are not a whole number of ticks."""
    return dice.one_of(100, dice.uniform(10, 190), dice.uniform(10, 60))


def servo(dice: Dice, mode: str) -> dict[str, Any]:
    driver = {"type": "servo", "mode": mode}
    driver |= dice.maybe(0.7, max_effort=dice.uniform(0.1, 3))
    driver |= dice.maybe(
        0.15,
        rate=dice.uniform(100, 190),
        max_slew=dice.uniform(10, 200),
        max_velocity=dice.uniform(1, 10),
        on_timeout=dice.one_of("hold", "limp"),
        encoder=ENCODER,
    )
    if mode == "velocity":
        driver |= dice.maybe(0.5, kp=dice.uniform(0.05, 0.2), max_acceleration=dice.uniform(10, 100))
    elif mode != "effort" and dice.chance(0.7):
        driver |= {"kp": dice.uniform(1, 10), "kd": dice.uniform(0, 0.1)}
    if mode in ("position", "velocity"):
        driver |= dice.maybe(0.2, ki=dice.uniform(0, 5), kf=0.01, bias=0.02, anti_windup=False)
    return driver


def any_joint_driver(dice: Dice) -> dict[str, Any]:
    kind = dice.one_of("position", "position", "velocity", "effort", "impedance", "dc_motor", "valve", "direct")
    if kind == "dc_motor":
        motor = {"type": kind, "voltage": 12, "resistance": dice.uniform(2, 6), "torque_constant": 0.05}
        return motor | dice.maybe(mode="current", gear_ratio=3, current_limit=1, rate=rate(dice))
    if kind == "valve":
        return {"type": kind} | dice.maybe(0.5, open=0.5, closed=-0.2, switching_time=dice.uniform(0, 0.05))
    if kind == "direct":
        return {"type": kind} | dice.maybe(rate=rate(dice))
    return servo(dice, kind)


def track(dice: Dice) -> dict[str, Any]:
    limits = dice.maybe(max_velocity=dice.uniform(0.2, 1), max_acceleration=dice.uniform(1, 10))
    return {"type": "track", "axis": [0, 1, 0], **limits}
