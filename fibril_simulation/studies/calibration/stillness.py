"""Finds the times at which a robot stood still, from its encoders, its gyros and its commands."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.studies.calibration.bag_log import BagLog
from fibril_simulation.studies.calibration.noise import resolution_of
from fibril_simulation.studies.calibration.problem import Mask
from fibril_simulation.studies.calibration.recording import Window

_SLICE_SECONDS = 0.5
_MIN_SAMPLES = 4
# In radians or metres, and in rad/s. What moves less than this is still, even for a sensor with no noise.
_NO_TRAVEL = 1e-4
_NO_TURNING = 0.01
_MAX_GYRO_BIAS = 0.1


def still_spans(log: BagLog, window: Window) -> list[tuple[float, float]]:
    """The start and end of each span, in seconds from the start of the bag. It is judged in slices of half a second."""
    last = max(float(each.times.max()) for each in log.streams.values())
    edges = np.arange(window.start, min(window.end, last) + 0.05 * _SLICE_SECONDS, _SLICE_SECONDS)
    if len(edges) < 2:
        return []
    positions, turn_rates = list(_witnesses(log, joints=True)), list(_witnesses(log, joints=False))
    verdicts = [
        _joint_is_still(_sliced(times, values, edges), resolution_of([values]) or 0) for times, values in positions
    ]
    if not positions and any(log.plan.inputs[each.id].type == "twist" for each in log.commands.inputs):
        verdicts.append(_no_drive_command(log, edges))
    verdicts += [
        _gyro_is_still(_sliced(times, values, edges), resolution_of([values]) or 0) for times, values in turn_rates
    ]
    if not verdicts:
        return []
    still = np.all(verdicts, axis=0)
    # A robot rocks for a moment after it stops, and may have begun to move just before it is seen to.
    padded = np.concatenate(([True], still, [True]))
    still = np.concatenate(([False], padded[:-2] & still & padded[2:], [False]))
    changes = edges[np.flatnonzero(still[1:] != still[:-1])].tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _witnesses(log: BagLog, *, joints: bool) -> Iterator[tuple[Array, Array]]:
    """The times and values of each joint's position, or else of each gyro's axis."""
    layout = log.plan.layout
    for stream in log.streams.values():
        if stream.source in layout.devices and traits_of(layout, stream.source).measures_joints == joints:
            for name, values in stream.readings.items():
                known = np.isfinite(values)
                if name.startswith("position[" if joints else "angular_velocity[") and known.any():
                    order = np.argsort(stream.times[known], kind="stable")
                    yield stream.times[known][order], values[known][order]


def _sliced(times: Array, values: Array, edges: Array) -> list[Array]:
    """The values in each slice. For a slow sensor, a slice borrows those before it."""
    bounds = np.searchsorted(times, edges).tolist()
    slices = []
    for first, last in itertools.pairwise(bounds):
        slices.append(values[max(min(first, last - _MIN_SAMPLES), 0) : max(last, _MIN_SAMPLES)])
    return slices


def _joint_is_still(slices: list[Array], resolution: float) -> Mask:
    # Smooth motion hardly shows in second differences, so those of the quietest slices are noise.
    roughness = [np.diff(each, 2).std() / np.sqrt(6) if len(each) > 2 else np.inf for each in slices]
    noise = 1.5 * float(np.percentile(roughness, 10, method="lower"))
    floor = max(2.5 * resolution, _NO_TRAVEL)
    still = []
    for each in slices:
        half = max(len(each) // 2, 1)
        travel = abs(each[:half].mean() - each[-half:].mean())
        still.append(np.ptp(each) <= max(10 * noise, floor) and travel <= max(8 * noise / np.sqrt(half), floor))
    return np.array(still)


def _gyro_is_still(slices: list[Array], resolution: float) -> Mask:
    spreads, means = np.array([(each.std(), each.mean()) for each in slices]).T
    quiet = max(4 * float(np.percentile(spreads, 10, method="lower")), resolution, _NO_TURNING)
    still: Mask = (spreads <= quiet) & (np.abs(means) <= _MAX_GYRO_BIAS + quiet)
    return still


def _no_drive_command(log: BagLog, edges: Array) -> Mask:
    """The slices in which no twist but zero was in force."""
    twists = [
        (time, any(each.value.values()))
        for time, each in zip(log.commands.times, log.commands.inputs, strict=True)
        if log.plan.inputs[each.id].type == "twist"
    ]
    times, moving = np.array(twists).T
    bounds = np.searchsorted(times, edges).tolist()
    return np.array([not moving[max(first - 1, 0) : last].any() for first, last in itertools.pairwise(bounds)])
