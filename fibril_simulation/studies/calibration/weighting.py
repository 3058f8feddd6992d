"""How much each row counts in the fit: by its series' noise, by how alike its errors are, and less if it is wild."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.studies.calibration.problem import Mask, Problem

# In standard deviations of the noise. An error beyond this counts by its size, not by its square.
_ROBUST_SCALE = 3.0
# No series is trusted to better than this share of the motion's size, even if it was simulated with no noise.
_NOISE_FLOOR = 1e-4
_ROUGH_NOISE = 0.1
# A few wild samples must not count as motion.
_TAME_PERCENTILES = (0.5, 99.5)
_SYSTEMATIC_WORTH = 1 / 3
_BATCH = 10
_MIN_BATCHES = 20
_SYSTEMATIC_SIZE = 1e-3


@dataclass(frozen=True)
class Weighting:
    """For each row: the noise of its series, and the share of an independent sample that it is worth."""

    noise: Array
    worth: Array

    def cost(self, errors: Array | None) -> float:
        """The soft-L1 loss. For small errors it is χ². A run that diverged costs infinity."""
        if errors is None:
            return np.inf
        return float(2 * _ROBUST_SCALE**2 * (self.worth * (self._softening(errors) - 1)).sum())

    def tame_cost(self, errors: Array) -> float:
        """The cost without what the wildest samples add, which may be most of it."""
        limit = self.noise * np.percentile(np.abs(errors) / self.noise, _TAME_PERCENTILES[1])
        return self.cost(errors.clip(-limit, limit))

    def factors(self, errors: Array) -> Array:
        """What to multiply each row by, so that plain least squares near these errors minimises `cost`."""
        factors: Array = np.sqrt(self.worth / self._softening(errors)) / self.noise
        return factors

    def _softening(self, errors: Array) -> Array:
        softening: Array = np.sqrt(1 + (errors / self.noise / _ROBUST_SCALE) ** 2)
        return softening


def rough_weighting(problem: Problem, rows: Mask) -> Weighting:
    """By the size of each series' motion. It serves until a fit has shown the noise."""
    return Weighting(_ROUGH_NOISE * _motion(problem)[problem.series[rows]], np.ones(rows.sum()))


def noise_weighting(problem: Problem, errors: Array, rows: Mask) -> Weighting:
    """By the errors that remain. Errors that are like their neighbours are worth fewer independent ones."""
    noise, worth = _noise_and_worth(problem, errors, rows)
    series = problem.series[rows]
    return Weighting(noise[series], worth[series])


def systematic_signals(problem: Problem, errors: Array, rows: Mask) -> list[str]:
    """The signals whose errors do not look like noise."""
    noise, worth = _noise_and_worth(problem, errors, rows)
    wrong = (worth < _SYSTEMATIC_WORTH) & (noise > _SYSTEMATIC_SIZE * _motion(problem))
    return list(dict.fromkeys(problem.names[index][1] for index in np.flatnonzero(wrong)))


def _motion(problem: Problem) -> Array:
    """Each series' standard deviation within a stretch. It is raised for a nearly still one, which must not rule."""
    _, groups = np.unique(problem.series * len(problem.stretches) + problem.stretch, return_inverse=True)
    series = np.split(problem.measured, np.flatnonzero(np.diff(problem.series)) + 1)
    tame = np.concatenate([each.clip(*np.percentile(each, _TAME_PERCENTILES)) for each in series])
    means = np.bincount(groups, tame) / np.bincount(groups)
    spreads = np.sqrt(np.bincount(problem.series, (tame - means[groups]) ** 2) / np.bincount(problem.series))
    raised: Array = np.maximum(spreads, max(0.05 * spreads.max(), 1e-6))
    return raised


def _noise_and_worth(problem: Problem, errors: Array, rows: Mask) -> tuple[Array, Array]:
    """Each series' standard deviation, and what one of its samples is worth. Wild samples move neither."""
    noise, worth = _NOISE_FLOOR * _motion(problem), np.ones(len(problem.names))
    series = problem.series[rows]
    for index in np.unique(series):
        own = errors[series == index]
        # The higher percentile keeps a robot that mostly stands still from making all its motion look wild.
        limit = max(6 * np.percentile(np.abs(own), 75), 2 * np.percentile(np.abs(own), 95))
        noise[index] = max(np.sqrt(np.mean(own[np.abs(own) <= limit] ** 2)), noise[index])
        worth[index] = _worth(own.clip(-limit, limit))
    return noise, worth


def _worth(errors: Array) -> float:
    """The share of an independent sample that each error is: 1 for white noise, and less if they are alike."""
    power = float(errors @ errors)
    if not power:
        return 1
    likeness = float(np.clip(errors[1:] @ errors[:-1] / power, 0, 0.995))
    worth = (1 - likeness) / (1 + likeness)
    # A slow error under much noise hardly shows from one sample to the next, but it does in the sums of batches.
    count = len(errors) // _BATCH
    if count >= _MIN_BATCHES:
        sums = errors[: count * _BATCH].reshape(count, _BATCH).sum(axis=1)
        growth = float(sums @ sums) / power
        if growth > 2:
            return min(worth, 1 / growth)
    return worth
