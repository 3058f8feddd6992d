"""Statistics of a sensor's samples: white noise and drift by the Allan variance, and the quantisation step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fibril_simulation.components.api.episode_state import Array

# A drift counts if it is this many standard errors above 0, and if it bends the end of the Allan curve this much.
_DRIFT_SIGNIFICANCE = 4
_DRIFT_BEND = 2.5
_MIN_LEVELS = 4
_LEVELS_FOR_NO_STEP = 50
_ON_THE_GRID = 0.95
# A step finer than this share of the values is only that of a 32-bit float.
_FLOAT32_STEP = 1.2e-7


@dataclass(frozen=True)
class AllanNoise:
    """White noise and drift, as the Allan variance shows them."""

    stddev: float
    """Of the white noise in one sample."""
    drift: float | None
    """The standard deviation by which the bias walks in a second. None if the samples show no walk."""


def allan_noise(spans: Sequence[Array], period: float) -> AllanNoise:
    """Fit white noise and a random walk to the overlapping Allan variance. Each span is samples × elements, at rest.

    Over clusters of m samples, white noise gives stddev² / m, and a walk drift² · period · (2m² + 1) / 6m.
    """
    longest = max(map(len, spans))
    sizes = 2 ** np.arange(max(int(np.log2(longest / 3)), 0) + 1)
    variances, freedom = np.array([_allan_variance(spans, int(size)) for size in sizes]).T
    if not variances[0]:
        return AllanNoise(0, None)
    shapes = np.column_stack((1 / sizes, period * (2 * sizes**2 + 1) / (6 * sizes)))
    white = float(np.average((variances * sizes)[:3], weights=freedom[:3]))
    if len(sizes) < 4 or variances[-1] * sizes[-1] < _DRIFT_BEND * variances[-4] * sizes[-4]:
        return AllanNoise(np.sqrt(white), None)
    # The first pass weighs the points as if there were no walk, which tells whether there is one.
    squares = np.array([variances[0], 0])
    for attempt in range(4):
        weights = np.sqrt(freedom / 2) / np.maximum(shapes @ squares, 1e-6 * variances)
        scales = np.linalg.norm(shapes * weights[:, None], axis=0)
        inverse = np.linalg.pinv(shapes * weights[:, None] / scales) / scales[:, None]
        squares = np.maximum(inverse @ (variances * weights), 0)
        if not attempt and squares[1] < _DRIFT_SIGNIFICANCE * np.linalg.norm(inverse[1]):
            return AllanNoise(np.sqrt(white), None)
    return AllanNoise(float(np.sqrt(squares[0])), float(np.sqrt(squares[1])))


def _allan_variance(spans: Sequence[Array], size: int) -> tuple[float, float]:
    """Over clusters of `size` samples, pooled over spans and elements. Also its degrees of freedom, roughly."""
    total, count, freedom = 0.0, 0, 0.0
    for span in spans:
        if len(span) >= 2 * size:
            sums = np.vstack((np.zeros(span.shape[1]), (span - span[0]).cumsum(axis=0)))
            steps = (sums[2 * size :] - 2 * sums[size:-size] + sums[: -2 * size]) / size
            total += float((steps**2).sum()) / 2
            count += steps.size
            freedom += (len(span) / size - 1) * span.shape[1]
    return total / count, freedom


def resolution_of(columns: Sequence[Array]) -> float | None:
    """The step of the grid on which each column's values lie: 0 if there is none, and None if they cannot show it."""
    columns = [each[np.isfinite(each)] for each in columns]
    columns = [each for each in columns if len(each) > 1]
    if not columns:
        return None
    gaps = np.concatenate([np.diff(np.unique(each)) for each in columns])
    # Steady motion that is sampled evenly also gives equal steps.
    is_steady = all(np.ptp(np.diff(each)) <= 1e-6 * np.abs(np.diff(each)).max() for each in columns)
    if len(gaps) < _MIN_LEVELS or is_steady:
        return None
    finest = _FLOAT32_STEP * max(float(np.abs(each).max()) for each in columns)
    # The smallest gaps are a few steps at most. Several are tried, since one may come from a wrong sample.
    smallest = np.unique(gaps[gaps > 5 * finest])[:3]
    for step in sorted((gap / parts for gap in smallest.tolist() for parts in (1, 2, 3)), reverse=True):
        if step > 5 * finest and (found := _grid_step(gaps, step, finest)):
            return found
    return 0 if len(gaps) >= _LEVELS_FOR_NO_STEP else None


def _grid_step(gaps: Array, step: float, rounding: float) -> float | None:
    """The exact step, if the gaps are whole multiples of about `step`. Short gaps refine it for the longer ones."""
    for most_steps in (4.5, 30.5, 200.5):
        near = gaps[gaps < most_steps * step]
        counts = np.round(near / step)
        fits = (np.abs(near - counts * step) < 0.03 * step + rounding) & (counts > 0)
        if not fits.any() or fits.mean() < _ON_THE_GRID:
            return None
        step = float(near[fits].sum() / counts[fits].sum())
    return step if len(near) >= _MIN_LEVELS else None
