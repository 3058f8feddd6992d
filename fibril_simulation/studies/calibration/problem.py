"""The least-squares problem: its unknowns, its residuals, and their derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import import_extra
from fibril_simulation.studies.calibration.prediction import Predictor, Trial
from fibril_simulation.studies.workers import Workers

Mask = NDArray[np.bool_]

# In standard deviations of the noise. A residual beyond this counts by its size, not by its square.
_ROBUST_SCALE = 3.0
_DIVERGED = 1e6
_MAX_EVALUATIONS = 60


@dataclass(frozen=True)
class Unknowns:
    """The parameters, then each recording's starting state. `owner` is that recording, or -1 for a parameter."""

    initial: Array
    low: Array
    high: Array
    scale: Array
    """A change that matters."""
    tick: Array
    """For a delay, the timestep, to which a run rounds it. Otherwise 0."""
    owner: NDArray[np.int_]


class Problem:
    """Rows are all samples of all series of all recordings, end to end. `series` and `recording` tell whose each is."""

    def __init__(
        self, predictor: Predictor, unknowns: Unknowns, workers: Workers, on_run: Callable[[], object]
    ) -> None:
        self.unknowns, self._workers, self._on_run = unknowns, workers, on_run
        every = [
            (index, name, each) for index, one in enumerate(predictor.recordings) for name, each in one.series.items()
        ]
        self.names = [(index, name) for index, name, _ in every]
        self.times = np.concatenate([each.times for _, _, each in every])
        self.measured = np.concatenate([each.values for _, _, each in every])
        self.series = np.repeat(np.arange(len(every)), [len(each.times) for _, _, each in every])
        self.recording = np.array([index for index, _ in self.names])[self.series]
        self._runs: dict[Trial, Array | None] = {}

    def errors(self, point: Array, rows: Mask) -> Array:
        """Predicted less measured. A delay between two ticks is the blend of both, which makes it continuous."""
        nearest = self.rounded(point)
        shares = np.divide(point - nearest, self.unknowns.tick, out=np.zeros(len(point)), where=self.unknowns.tick > 0)
        between = np.flatnonzero(np.abs(shares) > 1e-9)
        others = [_moved(nearest, index, np.sign(shares[index]) * self.unknowns.tick[index]) for index in between]
        centre, *sides = self._predict([nearest, *others], rows)
        blend = sum(abs(shares[index]) * (side - centre) for index, side in zip(between, sides, strict=True))
        errors: Array = centre + blend - self.measured[rows]
        return errors

    def slopes(self, point: Array, free: Mask, rows: Mask, *, central: bool = False) -> Array:
        """Rows × free unknowns, by finite differences, all runs of which go to the workers at once."""
        unknowns, nearest = self.unknowns, self.rounded(point)
        points, widths = [], []
        for index in np.flatnonzero(free):
            if tick := unknowns.tick[index]:
                below = np.floor(point[index] / tick + 1e-9) * tick
                ends = (max(nearest[index] - tick, 0), nearest[index] + tick) if central else (below, below + tick)
            else:
                step = (1e-3 if central else 1e-4) * max(
                    abs(point[index]) * (unknowns.owner[index] < 0), unknowns.scale[index] / 100
                )
                above = min(point[index] + step, unknowns.high[index])
                ends = (
                    max(point[index] - step, unknowns.low[index])
                    if central or above < point[index] + step
                    else point[index],
                    above,
                )
            points += [_moved(nearest, index, end - nearest[index]) for end in ends]
            widths.append(ends[1] - ends[0])
        runs = np.array(self._predict(points, rows))
        slopes: Array = (runs[1::2] - runs[::2]).T / widths
        slopes[:, (np.abs(runs) >= _DIVERGED).reshape(len(widths), -1).all(axis=1)] = 0
        return slopes

    def solve(self, point: Array, free: Mask, rows: Mask, noise: Array) -> Array:
        """`noise` is that of each series."""
        unknowns, weights = self.unknowns, 1 / noise[self.series[rows]]
        if not free.any() or not rows.any():
            return point

        def whole(values: Array) -> Array:
            full = point.copy()
            full[free] = values
            return full

        result = import_extra("scipy.optimize", "studies").least_squares(
            lambda values: self.errors(whole(values), rows) * weights,
            point[free].clip(unknowns.low[free], unknowns.high[free]),
            lambda values: self.slopes(whole(values), free, rows) * weights[:, None],
            (unknowns.low[free], unknowns.high[free]),
            x_scale=unknowns.scale[free],
            loss="soft_l1",
            f_scale=_ROBUST_SCALE,
            ftol=1e-5,
            xtol=1e-7,
            gtol=None,
            max_nfev=_MAX_EVALUATIONS,
        )
        return whole(result.x)

    def rounded(self, point: Array) -> Array:
        tick = self.unknowns.tick
        return np.where(tick > 0, np.round(point / np.where(tick > 0, tick, 1)) * tick, point).astype(float)

    def _predict(self, points: Sequence[Array], rows: Mask) -> list[Array]:
        owner, wanted = self.unknowns.owner, np.unique(self.recording[rows]).tolist()
        trials = [
            [Trial(each, _key(point[owner < 0]), _key(point[owner == each])) for each in wanted] for point in points
        ]
        needed = dict.fromkeys(trial for own in trials for trial in own)
        # An iteration asks again for the runs of the one before, and for no older.
        self._runs = dict(list(self._runs.items())[-4 * len(needed) - 16 :])
        for trial, future in self._workers.each([each for each in needed if each not in self._runs]):
            self._runs[trial] = future.result()
            self._on_run()

        def of(trial: Trial) -> Any:
            own, run = rows[self.recording == trial.recording], self._runs[trial]
            return np.full(own.sum(), _DIVERGED) if run is None else run[own]

        return [np.concatenate([of(trial) for trial in own]) for own in trials]

    def diverges(self, point: Array) -> bool:
        return bool((self.errors(point, np.full(len(self.times), True)) + self.measured >= _DIVERGED / 2).any())


def _moved(point: Array, index: Any, step: float) -> Array:
    moved = point.copy()
    moved[index] += step
    return moved


def _key(values: Array) -> tuple[float, ...]:
    return tuple(float(f"{each:.13g}") for each in values.tolist())
