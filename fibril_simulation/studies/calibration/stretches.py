"""A recording cut into stretches that each start from the measured state, so that drift does not swamp the fit.

One run goes through all stretches, which keeps ramps, integrators and commands in flight as they were. A joint is
teleported at the start of each. A wheel's angle and a base's place on the floor do not change what happens next, so
there the prediction is moved onto the measurements instead.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.model.wheels import Wheel, find_wheels
from fibril_simulation.studies.calibration.recording import Recording, Series

SHORT_SECONDS = 10.0
"""A recording of joints alone is one stretch by default, up to this length."""

_DRIVE_STRETCH_SECONDS = 2.0
_JOINT_STRETCH_SECONDS = 4.0
# A simulated base starts at rest. It has this long to catch up with a real one that was moving already.
_CATCH_UP_SECONDS = 1.0
_GUESS_SECONDS = 0.03

_JOINT_SIGNALS = (
    re.compile(r"joint:(?P<joint>.+)\.(?P<field>position|velocity)"),
    re.compile(r"device:[^.]+\.(?P<field>position|velocity)\[(?P<joint>.+)\]"),
)
_PLACE = re.compile(r"(?P<stem>.+\.(position|pose))\[(?P<axis>x|y|z|yaw)\]")
# These are the same wherever a base is on the floor, and whichever way it faces.
_SAME_EVERYWHERE = re.compile(
    r"(joint|actuator):.*|(device|output):[^.]+\.(effort|angular_velocity|linear_velocity|linear_acceleration|twist)\[.*"
)


@dataclass(frozen=True)
class Stretches:
    """How one recording is cut. `edges` are the times at which stretches start, and then the end."""

    edges: Array
    joints: tuple[str, ...]
    """The joints that are teleported."""
    first_guess: Array
    """Stretches × twice the joints: the position and then the velocity of each."""
    is_drive: bool = False
    shifted: tuple[str, ...] = ()
    """The series whose prediction is shifted onto the measurements in each stretch."""
    paths: tuple[tuple[str, str], ...] = ()
    """Pairs of x and y series whose prediction is turned and shifted onto the measurements in each stretch."""

    def align(self, predicted: dict[str, Array], measured: Mapping[str, Series]) -> None:
        """Move the predictions of `shifted` and `paths` onto the measurements, in place. A NaN was not predicted."""
        for selector in self.shifted:
            for rows in self._rows(measured[selector].times, predicted[selector]):
                predicted[selector][rows] += _robust_mean(measured[selector].values[rows] - predicted[selector][rows])
        for x, y in self.paths:
            for rows in self._rows(measured[x].times, predicted[x]):
                ours = predicted[x][rows] + 1j * predicted[y][rows]
                path = _laid_on(ours, measured[x].values[rows] + 1j * measured[y].values[rows])
                predicted[x][rows], predicted[y][rows] = path.real, path.imag

    def _rows(self, times: Array, predicted: Array) -> list[slice]:
        known = np.count_nonzero(~np.isnan(predicted))
        bounds = np.minimum([0, *np.searchsorted(times, self.edges[:-1]), len(times)], known).tolist()
        return [slice(first, last) for first, last in itertools.pairwise(bounds) if last > first]


def joint_signal(selector: str) -> tuple[str, str] | None:
    """The joint (or belt) and the field, "position" or "velocity", that a selector measures."""
    if _PLACE.fullmatch(selector) and not selector.startswith("joint:"):
        return None
    for pattern in _JOINT_SIGNALS:
        if match := pattern.fullmatch(selector):
            return match["joint"], match["field"]
    return None


def sees_ground(selector: str) -> bool:
    """Whether a signal can show how a base moves over the ground. Encoders and odometry only show its wheels."""
    is_effort = ".effort[" in selector
    return selector.startswith(("device:", "body:", "sensor:")) and not joint_signal(selector) and not is_effort


def rolling_wheels(plan: Plan) -> dict[str, Wheel]:
    """The wheels of free robots, by their joint's name. A wheel that is commanded by its angle does not count."""
    model, wheels = plan.model, {}
    for wheel in find_wheels(model).values():
        name = model.joint(wheel.joint).name
        if is_free(model, wheel.body) and not model.jnt_limited[wheel.joint] and not position_inputs(plan, name):
            wheels[name] = wheel
    return wheels


def is_free(model: mujoco.MjModel, body: int) -> bool:
    """Whether a body is part of something that floats freely."""
    roots = model.body_rootid[model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]]
    return bool(model.body_rootid[body] in roots)


def position_inputs(plan: Plan, joint: str) -> list[tuple[str, bool]]:
    """The inputs that command a joint's position. The flag says that the value is a mapping by joint."""
    found = []
    for port in plan.inputs.values():
        if port.properties.get("joint") == joint and port.properties["mode"] == "position":
            found.append((port.id, False))
        elif port.properties.get("modes", {}).get(joint) == "position":
            found.append((port.id, True))
    return found


def cut(plan: Plan, recording: Recording, length: float | None, fitted_seconds: float) -> Stretches:
    """`length` is that of a stretch: None to choose it, or 0 for one stretch. A cut falls at `fitted_seconds`."""
    series, wheels = recording.series, rolling_wheels(plan)
    measured = {selector: found for selector in series if (found := joint_signal(selector))}
    paths = _paths(series)
    places = [selector for selector in series if _PLACE.fullmatch(selector) and selector not in measured]
    is_drive = length != 0 and (bool(wheels) or any(port.type == "twist" for port in plan.inputs.values()))
    if is_drive and length is None:
        movable = {*measured, *itertools.chain(*paths), *(each for each in places if not each.endswith(("[x]", "[y]")))}
        is_drive = all(selector in movable or _SAME_EVERYWHERE.fullmatch(selector) for selector in series)
        length = _DRIVE_STRETCH_SECONDS if is_drive else 0
    elif length is None:
        length = _JOINT_STRETCH_SECONDS if recording.duration > SHORT_SECONDS else 0
    joints = [joint for joint, _ in measured.values() if f"joint:{joint}/teleport" in plan.inputs]
    joints = [joint for joint in dict.fromkeys(joints) if not (is_drive and joint in wheels)]
    rolling = {selector: field for selector, (joint, field) in measured.items() if joint not in joints}
    first = 0.0
    if is_drive and _starts_moving(recording, rolling):
        first = min(max(_CATCH_UP_SECONDS - recording.lead, 0), fitted_seconds / 4)
    edges = _edges(first, fitted_seconds, recording.duration, length, plan.timestep)
    guesses = [[_guess(plan, series, measured, joint, edge) for joint in joints] for edge in edges[:-1]]
    first_guess = np.array(guesses, float).reshape(len(edges) - 1, 2 * len(joints))
    if not is_drive:
        return Stretches(edges, tuple(joints), first_guess)
    shifted = [selector for selector, field in rolling.items() if field == "position"]
    shifted += [selector for selector in places if selector not in itertools.chain(*paths)]
    return Stretches(edges, tuple(joints), first_guess, True, tuple(shifted), paths)


def _paths(series: Mapping[str, Series]) -> tuple[tuple[str, str], ...]:
    pairs = [(selector, f"{selector[:-3]}[y]") for selector in series if selector.endswith("[x]")]
    return tuple(
        (x, y)
        for x, y in pairs
        if _PLACE.fullmatch(x) and y in series and np.array_equal(series[x].times, series[y].times)
    )


def _starts_moving(recording: Recording, rolling: Mapping[str, str]) -> bool:
    """Whether the base may have been under way before the run's first command."""
    if recording.starts_as_model and recording.start <= recording.lead + 1e-6:
        return False
    for selector, field in rolling.items():
        values = recording.series[selector].values
        speeds = np.abs(np.diff(values) if field == "position" else values)
        if speeds[:3].min() > 0.05 * np.percentile(speeds, 90):
            return True
    return not rolling


def _edges(first: float, fitted: float, duration: float, length: float, timestep: float) -> Array:
    if not length:
        return np.array([0, duration])
    edges = [duration]
    for start, end in ((first, fitted), (fitted, duration)):
        if end - start > timestep:
            starts = np.linspace(start, end, max(round((end - start) / length), 1), endpoint=False)
            edges += (np.round(starts / timestep) * timestep).tolist()
    return np.unique(edges)


def _guess(
    plan: Plan, series: Mapping[str, Series], measured: Mapping[str, tuple[str, str]], joint: str, time: float
) -> tuple[float, float]:
    """A joint's position and velocity, from a line through its first samples after `time`."""
    lines = {}
    for selector, (name, field) in measured.items():
        if name == joint:
            times, values = series[selector].times, series[selector].values
            first = min(int(np.searchsorted(times, time)), len(times) - 3)
            last = max(first + 3, int(np.searchsorted(times, times[first] + _GUESS_SECONDS)))
            powers = np.vander(times[first:last] - times[first], 2)
            lines[field] = np.linalg.lstsq(powers, values[first:last], rcond=None)[0]
    position = lines["position"][1] if "position" in lines else plan.scene.data.joint(joint).qpos[0]
    velocity = lines["velocity"][1] if "velocity" in lines else lines["position"][0]
    return float(position), float(velocity)


def _robust_mean(errors: Array) -> float:
    """A mean that a few wild samples do not move."""
    middle = np.median(errors)
    limit = 6 * np.median(np.abs(errors - middle))
    return float(np.clip(errors, middle - limit, middle + limit).mean())


def _laid_on(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    """A path of complex points, turned and shifted to lie closest to another."""
    ours = ours - ours.mean()
    turned: NDArray[Any] = ours * np.exp(1j * np.angle(np.vdot(ours, theirs - theirs.mean())))
    errors = theirs - turned
    turned += complex(_robust_mean(errors.real), _robust_mean(errors.imag))
    return turned
