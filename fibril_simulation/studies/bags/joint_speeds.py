"""Whether a joint's reported velocities agree with its own positions. Real drivers often use other units for them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.model.wheels import find_wheels
from fibril_simulation.studies.bags.streams import Stream

_TOLERANCE = 0.25
_WINDOW_SECONDS = 0.2
_MIN_WINDOWS = 3
_MIN_TRAVEL = 1e-3
_DEGREES = 180 / math.pi
_VELOCITY_UNITS = {"degrees a second": _DEGREES, "rpm": 60 / math.tau, "turns a second": 1 / math.tau}


@dataclass(frozen=True)
class Disagreement:
    """How a joint's reported velocity differs from the change of its position."""

    ratio: float
    """The reported velocity over the rate at which the position changes."""
    wrong_field: str
    """The one that is probably not in radians: `velocity` or `position`."""
    explanation: str


def unwrapped(positions: Array) -> Array:
    """An angle that a driver wraps into one turn, made continuous. Any other series is returned as it is."""
    jumps = np.abs(np.diff(positions))
    if len(jumps) and np.ptp(positions) <= math.tau * 1.001 and jumps.max() > 0.75 * math.tau:
        return np.unwrap(positions)
    return positions


def find_disagreement(
    plan: Plan, joint: str, position: tuple[Array, Array], velocity: tuple[Array, Array]
) -> Disagreement | None:
    """Each series is sorted times and finite values. None if they agree, or if the joint moves too little to tell."""
    ratio = _ratio(position[0], unwrapped(position[1]), *velocity)
    if ratio is None or abs(ratio - 1) <= _TOLERANCE:
        return None
    if math.isinf(ratio):
        return Disagreement(ratio, "position", "the positions never change, although the velocities are not zero")
    if ratio == 0:
        return Disagreement(ratio, "velocity", "the velocities are zero, although the positions change")
    fact = f"the velocities are {ratio:.3g} times the rate at which the positions change"
    radii = [each.radius for each in find_wheels(plan.model).values() if plan.model.joint(each.joint).name == joint]
    if any(math.isclose(abs(ratio), radius, rel_tol=_TOLERANCE) for radius in radii):
        return Disagreement(ratio, "velocity", f"{fact}, which is the wheel's radius: they are in m/s, not rad/s")
    if math.isclose(abs(ratio), 1 / _DEGREES, rel_tol=0.05):
        return Disagreement(ratio, "position", f"{fact}: the positions seem to be in degrees")
    for unit, factor in _VELOCITY_UNITS.items():
        if math.isclose(abs(ratio), factor, rel_tol=0.05):
            return Disagreement(ratio, "velocity", f"{fact}: they seem to be in {unit}, not rad/s")
    if abs(ratio + 1) <= _TOLERANCE:
        return Disagreement(ratio, "velocity", f"{fact}: they have the wrong sign")
    if abs(ratio) < 0.005:
        return Disagreement(ratio, "position", f"{fact}: the positions seem to be encoder counts")
    return Disagreement(ratio, "velocity", f"{fact}: they may be in m/s, or those of the motor's shaft")


def stream_disagreements(plan: Plan, stream: Stream) -> dict[str, Disagreement]:
    """For each joint of a topic whose velocities and positions disagree."""
    found = {}
    order = np.argsort(stream.times, kind="stable")
    for name, positions in stream.readings.items():
        joint = name.removeprefix("position[").removesuffix("]")
        velocities = stream.readings.get(f"velocity[{joint}]")
        if name.startswith("position[") and velocities is not None:
            rows = order[np.isfinite(positions + velocities)[order]]
            times = stream.times[rows]
            if wrong := find_disagreement(plan, joint, (times, positions[rows]), (times, velocities[rows])):
                found[joint] = wrong
    return found


def _ratio(times: Array, positions: Array, velocity_times: Array, velocities: Array) -> float | None:
    """The median ratio of integrated velocity to travel, over the short windows in which the joint moves most."""
    if min(len(times), len(velocity_times)) < 10:
        return None
    if not np.ptp(positions):
        steady = np.percentile(np.abs(velocities), 90) > max(0.1, 10 * np.median(np.abs(np.diff(velocities))))
        return math.inf if steady else None
    period = float(np.median(np.diff(times)))
    stride = max(round(_WINDOW_SECONDS / period), 2) if period > 0 else 2
    edges, travel = times[::stride], np.diff(positions[::stride])
    if len(travel) < _MIN_WINDOWS:
        return None
    areas = np.diff(velocity_times) * (velocities[1:] + velocities[:-1]) / 2
    integrated = np.diff(np.interp(edges, velocity_times, np.concatenate(([0], areas.cumsum()))))
    noise = float(np.median(np.abs(np.diff(positions, 2))))
    threshold = max(0.3 * np.percentile(np.abs(travel), 98), 5 * noise, _MIN_TRAVEL)
    covered = (edges[:-1] >= velocity_times[0]) & (edges[1:] <= velocity_times[-1])
    moving = (np.abs(travel) > threshold) & covered & (np.diff(edges) < 3 * stride * period)
    if moving.sum() < _MIN_WINDOWS:
        return None
    ratios = integrated[moving] / travel[moving]
    ratio = float(np.median(ratios))
    scatter = float(np.median(np.abs(ratios - ratio)))
    return ratio if scatter <= _TOLERANCE * abs(ratio - 1) else None
