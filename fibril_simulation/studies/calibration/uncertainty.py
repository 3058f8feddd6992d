"""How well the measurements fix each parameter: its 95% interval, and whether it is determined at all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.studies.calibration.parameters import Parameter
from fibril_simulation.studies.calibration.problem import Mask, Problem, Slopes
from fibril_simulation.studies.calibration.solver import Solution, reduce
from fibril_simulation.studies.calibration.weighting import noise_weighting, systematic_signals

DEVIATIONS_FOR_95 = 1.96
NO_EFFECT = "has no effect on these measurements"
AT_A_BOUND = "is at a bound, and may lie beyond it"
HARDLY_CONSTRAINED = "is hardly constrained by these measurements"

# Limits on the ratio of a parameter's spread to what that would be if it were fitted alone. Past the first, only fine
# details tell it from the others, and a model that is not exact has those wrong. Past the second, what tells them
# apart is the error of finite differences.
_ENTANGLED = 30
_ENTANGLED_IN_AN_EXACT_MODEL = 2000
_PARTNER_CORRELATION = 0.8
_MIN_STRETCHES = 5
_PARTS = 5
_MIN_SHARE_OF_A_PART = 0.01
# With no measurements at all, a parameter is known to ten widths of its bounds.
_PRIOR = 0.1**2


@dataclass(frozen=True)
class Estimate:
    """`interval` is at 95%. `note` says what is wrong with it, if anything is."""

    value: float | None
    """None if it keeps the Manifest's value, and that is not one number."""
    interval: tuple[float, float]
    identifiable: bool
    note: str = ""
    confounded_with: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    fitted: bool = True
    """False if it keeps the Manifest's value."""

    def with_note(self, note: str) -> Estimate:
        """With one more note."""
        return replace(self, note=f"{self.note}; {note}" if self.note else note)


def estimate(problem: Problem, solution: Solution, free: Mask, rows: Mask) -> dict[int, Estimate]:
    """The estimates of the `free` parameters, by their index."""
    parameters = [each for each, is_free in zip(problem.parameters, free, strict=True) if is_free]
    if not parameters:
        return {}
    is_systematic = bool(systematic_signals(problem, solution.errors, rows))
    weighted = _Weighted(problem, solution.slopes, solution.errors, free, rows)
    limit = _ENTANGLED
    if weighted.entanglement().max() > limit and not (is_systematic or problem.is_drive):
        limit = _ENTANGLED_IN_AN_EXACT_MODEL
        weighted = _Weighted(
            problem, problem.slopes(solution.point, free, rows, central=True), solution.errors, free, rows
        )
    halves = _half_intervals(weighted, parameters, is_systematic)
    if any(max(each.latency_doubt) > 0 for each in problem.predictor.recordings):
        halves = np.hypot(halves, _rounding_of_delays(weighted, parameters))
    effects, entangled, correlations = weighted.effects(), weighted.entanglement() > limit, weighted.correlations()
    found = {}
    for column, (index, parameter) in enumerate(zip(np.flatnonzero(free).tolist(), parameters, strict=True)):
        value, half = float(solution.point.values[index]), float(halves[column])
        bounds = (parameter.low, parameter.high)
        interval = (max(parameter.low, value - half), min(parameter.high, value + half))
        alike = np.flatnonzero(correlations[column] > _PARTNER_CORRELATION)
        partners = tuple(parameters[other].name for other in alike if other != column)
        too_wide = half > min(max(abs(value) / 2, parameter.width / 50, parameter.tick), 0.4 * parameter.width)
        if effects[column] < DEVIATIONS_FOR_95:
            found[index] = Estimate(value, bounds, False, NO_EFFECT, (), parameter.keys)
        elif entangled[column] or too_wide:
            note = f"cannot be told apart from {', '.join(partners)}" if partners else HARDLY_CONSTRAINED
            interval = bounds if entangled[column] else interval
            found[index] = Estimate(value, interval, False, note, partners, parameter.keys)
        else:
            note = AT_A_BOUND if _is_at_bound(parameter, value) else ""
            found[index] = Estimate(value, interval, True, note, (), parameter.keys)
    return found


def kept_as_in_manifest(parameter: Parameter, found: Estimate) -> Estimate:
    """The estimate of an undetermined parameter, once it is back at the Manifest's value."""
    if found.note == AT_A_BOUND:
        found = replace(found, note="takes no believable value", interval=(parameter.low, parameter.high))
    values = set(parameter.nominal.values())
    value = values.pop() if len(values) == 1 else None
    return replace(
        found, value=value, identifiable=False, note=f"{found.note}, and keeps the Manifest's value", fitted=False
    )


def _is_at_bound(parameter: Parameter, value: float) -> bool:
    """A bound of 0 does not count, since nothing lies beyond it."""
    margin = 1e-4 * parameter.width
    return min(value - parameter.low, parameter.high - value) < margin and abs(value) > margin


class _Weighted:
    """The linear problem at the solution, in units of the noise and of the parameters' widths."""

    def __init__(self, problem: Problem, slopes: Slopes, errors: Array, free: Mask, rows: Mask) -> None:
        factors = noise_weighting(problem, errors, rows).factors(errors)
        reduced = list(reduce(problem, problem.evidence(slopes, rows), errors, factors, rows).values())
        order = np.concatenate([each.rows for each in reduced])
        self.slopes = np.vstack([each.slopes[:, free] for each in reduced])
        self.errors = np.concatenate([each.errors for each in reduced])
        self.stretch = problem.stretch[rows][order]
        fields = np.unique([selector.partition("[")[0] for _, selector in problem.names], return_inverse=True)[1]
        self.field = fields[problem.series[rows][order]]

    def effects(self) -> Array:
        """By how many standard deviations each parameter's whole range changes the prediction."""
        effects: Array = np.linalg.norm(self.slopes, axis=0)
        return effects

    def entanglement(self) -> Array:
        ratios: Array = self.effects() * np.sqrt(_covariance(self.slopes).diagonal())
        return ratios

    def correlations(self) -> Array:
        covariance = _covariance(self.slopes)
        deviations = np.sqrt(covariance.diagonal())
        correlations: Array = np.abs(covariance) / np.outer(deviations, deviations)
        return correlations


def _half_intervals(weighted: _Weighted, parameters: Sequence[Parameter], is_systematic: bool) -> Array:
    """Half of each interval, in the parameter's own unit."""
    widths, ticks = np.array([(each.width, each.tick) for each in parameters]).T
    halves = _half_widths(weighted.slopes, weighted, is_systematic) * widths
    # A delay that is known to the tick is one of a few values, and adds no doubt to the others.
    pinned = halves < ticks / 2
    if pinned.any() and not is_systematic:
        halves = _half_widths(weighted.slopes * ~pinned, weighted, is_systematic) * widths
    rounded: Array = np.where(pinned, 0, halves) + ticks / 2
    return rounded


def _rounding_of_delays(weighted: _Weighted, parameters: Sequence[Parameter]) -> Array:
    """How far half a tick of the delays moves each other parameter. A latency puts the best delay between two ticks."""
    widths, ticks = np.array([(each.width, each.tick) for each in parameters]).T
    covariance = _covariance(weighted.slopes)
    shifts: Array = np.abs(covariance / covariance.diagonal()) @ (ticks / 2 / widths) * widths
    shifts[ticks != 0] = 0
    return shifts


def _half_widths(slopes: Array, weighted: _Weighted, is_systematic: bool) -> Array:
    """The largest of: what the noise allows, how the stretches scatter, and how signals and parts disagree."""
    halves: Array = DEVIATIONS_FOR_95 * np.sqrt(_covariance(slopes).diagonal())
    _, stretch = np.unique(weighted.stretch, return_inverse=True)
    count = stretch.max() + 1
    if count >= _MIN_STRETCHES:
        shifts, _ = _leaving_out(slopes, weighted.errors, stretch)
        jackknife = np.sqrt((count - 1) * shifts.var(axis=0))
        halves = np.maximum(halves, DEVIATIONS_FOR_95 * jackknife)
    if is_systematic:
        shifts, spreads = _leaving_out(slopes, weighted.errors, weighted.field)
        # Without a signal on which a parameter rests, the others have nothing to say of it.
        have_a_say = _MIN_SHARE_OF_A_PART * spreads**2 <= _covariance(slopes).diagonal()
        halves = np.maximum(halves, np.where(have_a_say, _unless_noise(shifts, spreads), 0).max(axis=0))
        halves = np.maximum(halves, _disagreement(slopes, weighted.errors, stretch * _PARTS // count))
    return halves


def _disagreement(slopes: Array, errors: Array, parts: NDArray[np.intp]) -> Array:
    """For each parameter, how far one part of the rows would move it, if that part's noise does not explain it."""
    farthest = np.zeros(slopes.shape[1])
    for part in np.unique(parts):
        own = slopes[parts == part]
        information = (own**2).sum(axis=0) + _PRIOR
        shifts = _unless_noise(errors[parts == part] @ own / information, 1 / np.sqrt(information))
        has_a_say = information >= _MIN_SHARE_OF_A_PART * (slopes**2).sum(axis=0)
        farthest = np.maximum(farthest, np.where(has_a_say, shifts, 0))
    return farthest


def _unless_noise(shifts: Array, deviations: Array) -> Array:
    """The size of each shift, or 0 where noise explains it. It counts in full: nothing says which side is right."""
    return np.where(np.abs(shifts) > DEVIATIONS_FOR_95 * deviations, np.abs(shifts), 0)


def _leaving_out(slopes: Array, errors: Array, groups: NDArray[np.intp]) -> tuple[Array, Array]:
    """Groups × parameters: how far the solution moves without each group of rows, and its deviation then."""
    normal = slopes.T @ slopes + _PRIOR * np.eye(slopes.shape[1])
    gradient = slopes.T @ errors
    shifts, deviations = [], []
    for group in np.unique(groups):
        own, own_errors = slopes[groups == group], errors[groups == group]
        covariance = np.linalg.pinv(normal - own.T @ own, hermitian=True)
        # At a bound or a rounded delay the gradient is not zero. Each group is given its share of that.
        share = own.T @ own @ np.linalg.solve(normal, gradient)
        shifts.append(covariance @ (own.T @ own_errors - share))
        deviations.append(np.sqrt(np.abs(covariance.diagonal())))
    return np.array(shifts), np.array(deviations)


def _covariance(slopes: Array) -> Array:
    prior = np.sqrt(_PRIOR) * np.eye(slopes.shape[1])
    _, strengths, directions = np.linalg.svd(np.vstack((slopes, prior)), full_matrices=False)
    covariance: Array = directions.T / strengths**2 @ directions
    return covariance
