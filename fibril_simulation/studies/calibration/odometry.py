"""Checks a base controller's fitted lengths against the robot's own odometry.

The fit finds the lengths that turn the commands into the wheel speeds that were measured. A motor that turns slower
than it is told looks exactly like a larger wheel there. Odometry shows the radius that the robot really reckons with.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.studies.calibration.problem import Mask, Problem
from fibril_simulation.studies.calibration.uncertainty import DEVIATIONS_FOR_95, Estimate

# If only the forward speed is off, and not the rate of turn, the others are off by the same factor as the radius.
_LENGTHS = ("wheel_radius", "wheel_separation", "track_separation", "turn_slip")
# An error that is this many times the 95th percentile is wild.
_WILD = 3
# Odometry's errors are seldom plain noise, so its mean gets twice the usual margin, and at least this share.
_DEVIATIONS = 2 * DEVIATIONS_FOR_95
_MIN_MARGIN = 0.005


def odometry_speeds(plan: Plan, keys: Collection[str]) -> dict[str, str]:
    """By controller key, the selector of the forward speed of each base whose `wheel_radius` is among the keys."""
    return {
        each.key: f"output:{each.id}/odom.twist[vx]"
        for each in plan.component_specs.controllers
        if f"{each.key}.wheel_radius" in keys and f"{each.id}/odom" in plan.layout.outputs
    }


def with_odometry_doubt(
    plan: Plan, problem: Problem, estimates: Mapping[int, Estimate], errors: Array, rows: Mask
) -> dict[int, Estimate]:
    """The estimates, in which the interval of each length also holds the value that the odometry shows."""
    checked = dict(estimates)
    fitted_keys = [key for each in estimates.values() if each.fitted for key in each.keys]
    for controller, selector in odometry_speeds(plan, fitted_keys).items():
        numbers = [number for number, (_, name) in enumerate(problem.names) if name == selector]
        own = np.isin(problem.series[rows], numbers)
        gain, margin = _gain(problem.measured[rows][own], errors[own])
        if abs(gain - 1) <= margin:
            continue
        lengths = {f"{controller}.{name}" for name in _LENGTHS}
        for index, found in estimates.items():
            if found.fitted and lengths.intersection(found.keys):
                checked[index] = _widened(found, gain, margin)
    return checked


def _gain(measured: Array, errors: Array) -> tuple[float, float]:
    """The measurements as a multiple of their prediction, and how far off that multiple may be."""
    predicted = measured + errors
    power = float(predicted @ predicted)
    if not power:
        return 1, np.inf
    limit = _WILD * np.percentile(np.abs(errors), 95)
    tame = errors.clip(-limit, limit)
    gain = 1 - float(tame @ predicted) / power
    deviation = float(np.std(tame + (gain - 1) * predicted) / np.sqrt(power))
    return gain, max(_DEVIATIONS * deviation, _MIN_MARGIN)


def _widened(found: Estimate, gain: float, margin: float) -> Estimate:
    value, (low, high) = found.value or 0, found.interval
    interval = (min(low, value * (gain - margin)), max(high, value * (gain + margin)))
    side = "slower" if gain < 1 else "faster"
    cause = f"a robot that drives {abs(gain - 1):.0%} {side} than it is told"
    note = f"may make up for {cause}"
    if found.keys[0].endswith(".wheel_radius"):
        note = f"makes up for {cause}: the robot's own odometry reckons with {value * gain:.3g}"
    return replace(found, interval=interval).with_note(note)
