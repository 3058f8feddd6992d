"""How well the data fix each parameter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.studies.calibration.problem import Mask, Problem

_DEVIATIONS_FOR_95 = 1.96
# Past this ratio of a parameter's spread to what it would be alone, the rest is the error of finite differences.
_ENTANGLED = 2000
_PARTNERS = 0.8


@dataclass(frozen=True)
class Estimate:
    """`interval` is at 95%. `note` says plainly what is wrong with it, if anything is."""

    value: float
    interval: tuple[float, float]
    identifiable: bool
    note: str = ""
    confounded_with: tuple[str, ...] = ()


def noise_of(problem: Problem, errors: Array, rows: Mask) -> Array:
    """Each series' standard deviation, which a few wild samples do not move."""
    noise = np.ones(len(problem.names))
    for index in np.unique(problem.series[rows]):
        own = np.abs(errors[problem.series[rows] == index])
        tame = own[own <= 6 * np.percentile(own, 75)]
        noise[index] = max(np.sqrt(np.mean(tame**2)), 1e-6 * problem.measured[problem.series == index].std(), 1e-9)
    return noise


def persistence(problem: Problem, errors: Array, rows: Mask) -> Array:
    """How much each series' error is like the one before it: 0 for noise, and near 1 for a model that is wrong."""
    likeness = np.zeros(len(problem.names))
    for index in np.unique(problem.series[rows]):
        own = errors[problem.series[rows] == index]
        limit = 6 * np.percentile(np.abs(own), 75)
        own = own.clip(-limit, limit)
        likeness[index] = np.clip(own[1:] @ own[:-1] / (own @ own or 1), 0, 0.995)
    return likeness


def estimates(problem: Problem, keys: Sequence[str], point: Array, free: Mask, rows: Mask) -> dict[str, Estimate]:
    unknowns, errors = problem.unknowns, problem.errors(point, rows)
    alike = persistence(problem, errors, rows)
    # Errors that are alike are worth fewer independent ones.
    noise = noise_of(problem, errors, rows) * np.sqrt((1 + alike) / (1 - alike))
    slopes = problem.slopes(point, free, rows, central=True) / noise[problem.series[rows], None] * unknowns.scale[free]
    covariance = _covariance(slopes)
    halves = _DEVIATIONS_FOR_95 * np.sqrt(covariance.diagonal()) * unknowns.scale[free]
    # A delay that is known to the tick is one of a few values, and adds no doubt to the others.
    pinned = halves < unknowns.tick[free] / 2
    halves = np.where(
        pinned,
        unknowns.tick[free] / 2,
        _DEVIATIONS_FOR_95 * np.sqrt(_covariance(slopes * ~pinned).diagonal()) * unknowns.scale[free],
    )
    effects, deviations = np.linalg.norm(slopes, axis=0), np.sqrt(covariance.diagonal())
    found = {}
    for index, key in enumerate(keys):
        value, low, high, half = (
            float(point[index]),
            float(unknowns.low[index]),
            float(unknowns.high[index]),
            float(halves[index]),
        )
        interval = max(low, value - half), min(high, value + half)
        likeness = np.abs(covariance[index]) / deviations[index] / deviations
        partners = tuple(other for at, other in enumerate(keys) if at != index and likeness[at] > _PARTNERS)
        entangled = effects[index] * deviations[index] > _ENTANGLED
        if effects[index] < _DEVIATIONS_FOR_95:
            found[key] = Estimate(
                float(unknowns.initial[index]),
                (low, high),
                False,
                "has no effect on these measurements, and keeps its initial value",
            )
        elif entangled or half > min(max(abs(value) / 2, (high - low) / 50, unknowns.tick[index]), 0.4 * (high - low)):
            note = (
                f"cannot be told apart from {', '.join(partners)}"
                if partners
                else "the measurements hardly constrain it"
            )
            found[key] = Estimate(value, (low, high) if entangled else interval, False, note, partners)
        else:
            pressed = min(value - low, high - value) < 1e-4 * (high - low) and value > 1e-4 * (high - low)
            found[key] = Estimate(value, interval, True, "is at a bound, and may lie beyond it" * pressed)
    return found


def _covariance(slopes: Array) -> Array:
    """In units of each unknown's scale. With no data at all, that is what it is known to, ten times over."""
    _, strengths, directions = np.linalg.svd(np.vstack((slopes, 0.1 * np.eye(slopes.shape[1]))), full_matrices=False)
    covariance: Array = directions.T / strengths**2 @ directions
    return covariance
