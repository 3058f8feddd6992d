"""The least-squares problem: every sample as a row, its error under given values, and the slopes of those errors."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.studies.calibration.parameters import Parameter
from fibril_simulation.studies.calibration.prediction import PredictionRun, Predictor
from fibril_simulation.studies.calibration.stretches import sees_ground

Mask = NDArray[np.bool_]
RunTrials = Callable[[Iterable[PredictionRun]], Iterator[tuple[PredictionRun, Array | None]]]
"""Runs trials in any order, and yields each with its prediction."""

# The steps of finite differences, as shares of a value. Contacts make a drive's errors rough, so it needs a longer one.
_STEP = 1e-3
_DRIVE_STEP = 1e-2
_DELAY_STEP = 0.02
_START_STEP = 1e-4
START_SCALES = (1.0, 10.0)
"""A change of a starting position, and of a starting velocity, that would be large."""


@dataclass(frozen=True)
class Unknowns:
    """All unknowns. A NaN among the parameters' `values` leaves its keys as the Manifest has them."""

    values: Array
    starts: tuple[Array, ...]
    """For each recording, the state in which each stretch starts. See `Stretches.first_guess`."""

    def with_value(self, index: int, value: float) -> Unknowns:
        values = self.values.copy()
        values[index] = value
        return replace(self, values=values)


@dataclass(frozen=True)
class Slopes:
    """How each row's error changes with each parameter, and with each number of its own stretch's starting state.

    A parameter is counted in widths of its bounds, and a starting state in `START_SCALES`.
    """

    parameters: Array
    starts: Array


class Problem:
    """The rows are all samples of all series of all recordings, end to end.

    For each row, `series` is an index into `names`, `stretch` an index into `stretches`, and `progress` says how much
    of its stretch has passed.
    """

    def __init__(self, predictor: Predictor, parameters: Sequence[Parameter], run_trials: RunTrials) -> None:
        self.parameters, self.predictor, self._run_trials = parameters, predictor, run_trials
        self.is_drive = any(each.is_drive for each in predictor.stretches)
        self.names: list[tuple[int, str]] = []
        """The recording and the selector of each series."""
        self.stretches: list[tuple[int, int]] = []
        """The recording of each stretch, and its number there."""
        columns = []
        for index, (recording, cut) in enumerate(zip(predictor.recordings, predictor.stretches, strict=True)):
            for selector, series in recording.series.items():
                own = np.searchsorted(cut.edges[1:-1], series.times, "right")
                elapsed = series.times - cut.edges[own]
                number = np.full(len(own), len(self.names))
                progress = elapsed / np.diff(cut.edges)[own]
                columns.append((series.times, series.values, number, own + len(self.stretches), elapsed, progress))
                self.names.append((index, selector))
            self.stretches += [(index, number) for number in range(len(cut.edges) - 1)]
        rows = [np.concatenate(each) for each in zip(*columns, strict=True)]
        self.times, self.measured, self.series, self.stretch, self.elapsed, self.progress = rows
        self.recording = np.array([index for index, _ in self.names])[self.series]
        self.sees_ground = np.array([sees_ground(selector) for _, selector in self.names])[self.series]
        """Which rows show how the base moves over the ground."""
        self._runs: dict[PredictionRun, Array | None] = {}

    def initial_point(self) -> Unknowns:
        values = np.array([each.allowed(each.initial) for each in self.parameters], float)
        return Unknowns(values, tuple(each.first_guess for each in self.predictor.stretches))

    def errors(self, point: Unknowns, rows: Mask) -> Array | None:
        """Predicted less measured. None if the physics diverges."""
        return self.errors_at([point], rows)[0]

    def errors_at(self, points: Sequence[Unknowns], rows: Mask) -> list[Array | None]:
        """The same for several points, whose runs all go to the workers at once."""
        masks = {index: rows[self.recording == index] for index in np.unique(self.recording[rows]).tolist()}
        ends = {index: float(self.times[rows & (self.recording == index)].max()) for index in masks}
        trials = [[self._trial(point, index, end) for index, end in ends.items()] for point in points]
        self._run([trial for own in trials for trial in own])
        results: list[Array | None] = []
        for own in trials:
            runs = [(self._runs[trial], masks[trial.recording]) for trial in own]
            parts = [run[mask] for run, mask in runs if run is not None]
            results.append(np.concatenate(parts) - self.measured[rows] if len(parts) == len(runs) else None)
        return results

    def slopes(self, point: Unknowns, free: Mask, rows: Mask, *, central: bool = False) -> Slopes:
        """By finite differences. The columns of parameters that are not `free` are zero.

        `central` takes twice the runs. It is more exact, and a jump on one side, as of a contact, does not mislead it.
        """
        # For each column, two or three points along it, and their places in the column's own unit.
        lines: dict[int, tuple[list[Unknowns], Array]] = {}
        for index in np.flatnonzero(free).tolist():
            values = self._neighbours(self.parameters[index], float(point.values[index]), central)
            places = np.array(values) / self.parameters[index].width
            lines[index] = ([point.with_value(index, each) for each in values], places)
        # Stretches hardly affect each other, so one run moves the same number in all of them.
        count = len(self.parameters)
        start_columns = max(point.starts[index].shape[1] for index in np.unique(self.recording[rows]))
        places = np.array((-_START_STEP, 0, _START_STEP) if central else (0, _START_STEP))
        for column in range(start_columns):
            lines[count + column] = ([_with_starts_moved(point, column, step) for step in places.tolist()], places)
        errors = iter(self.errors_at([each for points, _ in lines.values() for each in points], rows))
        slopes = np.zeros((rows.sum(), count + start_columns))
        for column, (_, places) in lines.items():
            along = [(place, next(errors)) for place in places.tolist()]
            known = [(place, each) for place, each in along if each is not None]
            sides = [(second - first) / (end - start) for (start, first), (end, second) in itertools.pairwise(known)]
            if sides:
                slopes[:, column] = _mean_unless_jump(sides[0], sides[-1])
        return Slopes(slopes[:, :count], slopes[:, count:])

    def evidence(self, slopes: Slopes, rows: Mask) -> Slopes:
        """Those slopes that may count as knowledge of a parameter.

        A wheel's size also changes the load on its motor, and so its encoder. But any error in the model's mass or
        friction does the same, so only the motion over the ground counts for it.
        """
        sizes = np.array([each.is_wheel_size for each in self.parameters], bool)
        return replace(slopes, parameters=slopes.parameters * ~np.outer(~self.sees_ground[rows], sizes))

    def _neighbours(self, parameter: Parameter, value: float, central: bool) -> list[float]:
        """The values to take differences between, in rising order. Beside a bound, all lie on one side."""
        if parameter.tick:
            step = max(parameter.tick, _DELAY_STEP * parameter.width, self.predictor.driver_period)
        elif self.is_drive:
            step = _DRIVE_STEP * max(abs(value), parameter.width / 20)
        else:
            step = _STEP * max(abs(value), parameter.width / 100)
        wanted = 2 if central else 1
        values = [value]
        for steps in (1, -1, 2, -2):
            other = parameter.allowed(value + steps * step)
            is_apart = min(abs(other - each) for each in values) >= min(step, parameter.width) / 2
            if is_apart and len(values) <= wanted:
                values.append(other)
        return sorted(values)

    def _trial(self, point: Unknowns, recording: int, end: float) -> PredictionRun:
        settings = [
            (key, value)
            for parameter, value in zip(self.parameters, point.values.tolist(), strict=True)
            for key in parameter.keys
            if not np.isnan(value)
        ]
        return PredictionRun(recording, tuple(settings), tuple(point.starts[recording].ravel().tolist()), end)

    def _run(self, trials: Sequence[PredictionRun]) -> None:
        """Run those that are not among the latest runs, which are kept: a step asks again for those of the last."""
        needed = dict.fromkeys(trials)
        kept = 2 * (len(self.parameters) + 8) * len(self.predictor.recordings)
        older = [trial for trial in self._runs if trial not in needed]
        for trial in older[:-kept]:
            del self._runs[trial]
        self._runs.update(self._run_trials([trial for trial in needed if trial not in self._runs]))


def _with_starts_moved(point: Unknowns, column: int, step: float) -> Unknowns:
    starts = tuple(each.copy() for each in point.starts)
    for each in starts:
        each[:, column : column + 1] += step * START_SCALES[column % 2]
    return replace(point, starts=starts)


def _mean_unless_jump(first: Array, second: Array) -> Array:
    """The mean of the slopes on two sides, but at most twice the smaller one, and 0 where their signs differ."""
    limit = np.where(first * second > 0, 2 * np.minimum(np.abs(first), np.abs(second)), 0)
    mean: Array = np.clip((first + second) / 2, -limit, limit)
    return mean
