"""Levenberg-Marquardt steps that need few runs.

Each stretch's starting state is eliminated from the linear problem, so a step costs the same number of runs for one
stretch as for a thousand. A delay moves by whole ticks. SciPy solves each bounded linear problem.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import RunError, import_extra
from fibril_simulation.studies.calibration.problem import START_SCALES, Mask, Problem, Slopes, Unknowns
from fibril_simulation.studies.calibration.weighting import (
    Weighting,
    noise_weighting,
    rough_weighting,
    systematic_signals,
)

_MAX_STEPS = 30
# A drive's errors are nearly linear in its parameters. Further steps would only follow the chatter of its contacts.
_MAX_DRIVE_STEPS = 6
_MAX_FAILURES = 5
_REWEIGHTINGS = 4
# To cross its whole range, an unknown has to lower χ² by the square of this. One with no effect then stays put.
_RELUCTANCE = 1.0
# The share of the cost that a step must gain for another to follow: in a rough fit, and where errors are no noise.
_ROUGH_GAIN = 0.05
_SYSTEMATIC_GAIN = 0.005


@dataclass(frozen=True)
class Solution:
    """`slopes` were taken at `point`, or near it."""

    point: Unknowns
    errors: Array
    slopes: Slopes


@dataclass(frozen=True)
class Reduced:
    """One stretch of a weighted linear problem, with its starting state eliminated."""

    rows: NDArray[np.intp]
    """Indices into the rows that were given."""
    slopes: Array
    errors: Array
    start_step: Array
    """The best step of the starting state is minus this matrix times (the parameters' step, 1)."""


def errors_at_start(problem: Problem, point: Unknowns, rows: Mask) -> Array:
    """Raises RunError if the physics diverges, since no step can be taken from there."""
    errors = problem.errors(point, rows)
    if errors is None:
        raise RunError("the physics diverges at the initial values; give ones that `fibril_sim check` does not warn of")
    return errors


def solve(
    problem: Problem, point: Unknowns, free: Mask, rows: Mask, *, rough: bool = False, known: Slopes | None = None
) -> Solution:
    """Fit the `free` parameters, and the starting states, to `rows`. A `rough` fit only gets near.

    With `known` slopes, no new ones are taken, so a step costs one run.
    """
    errors = errors_at_start(problem, point, rows)
    damping = 0.0
    for _ in range(_MAX_DRIVE_STEPS if problem.is_drive else _MAX_STEPS):
        slopes = known or problem.slopes(point, free, rows, central=problem.is_drive and not rough)
        weighting = rough_weighting(problem, rows) if rough else noise_weighting(problem, errors, rows)
        cost = weighting.cost(errors)
        is_inexact = problem.is_drive and not rough and bool(systematic_signals(problem, errors, rows))
        enough = 1.0
        if rough or is_inexact:
            enough = max((_ROUGH_GAIN if rough else _SYSTEMATIC_GAIN) * weighting.tame_cost(errors), 1)
        for _ in range(_MAX_FAILURES):
            candidate, promised = _step(problem, Solution(point, errors, slopes), free, rows, weighting, damping)
            if promised < (enough if rough else enough / 100):
                return Solution(point, errors, slopes)
            candidate_errors = problem.errors(candidate, rows)
            gain = cost - weighting.cost(candidate_errors)
            if candidate_errors is not None and gain > 0:
                point, errors, damping = candidate, candidate_errors, damping / 10
                break
            if promised < enough or known:
                return Solution(point, errors, slopes)
            damping = max(20 * damping, 0.01)
        if gain < enough and (promised < 4 * enough or damping > 1 or is_inexact):
            break
    return Solution(point, errors, slopes)


def reduce(
    problem: Problem, slopes: Slopes, errors: Array, factors: Array, rows: Mask, damping: float = 0
) -> dict[int, Reduced]:
    """The linear problem of each stretch, given that its starting state takes its best value."""
    stretch = problem.stretch[rows]
    order = np.argsort(stretch, kind="stable")
    numbers, firsts = np.unique(stretch[order], return_index=True)
    reduced = {}
    for number, own in zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True):
        right = np.column_stack((slopes.parameters[own], errors[own])) * factors[own, None]
        starts = slopes.starts[own] * factors[own, None]
        normal = starts.T @ starts
        normal += np.diag(damping * normal.diagonal() + _RELUCTANCE**2)
        start_step = np.linalg.solve(normal, starts.T @ right)
        right -= starts @ start_step
        reduced[number] = Reduced(own, right[:, :-1], right[:, -1], start_step)
    return reduced


def _step(
    problem: Problem, at: Solution, free: Mask, rows: Mask, weighting: Weighting, damping: float
) -> tuple[Unknowns, float]:
    """The best point if the errors were linear, and by how much it would lower the cost."""
    stretch, expected = problem.stretch[rows], at.errors
    widths = np.array([each.width for each in problem.parameters])
    for _ in range(_REWEIGHTINGS):
        reduced = reduce(problem, at.slopes, at.errors, weighting.factors(expected), rows, damping)
        values = _best_values(problem, at.point.values, list(reduced.values()), free, damping)
        step = np.nan_to_num(values - at.point.values) / widths
        start_steps = np.zeros((len(problem.stretches), at.slopes.starts.shape[1]))
        for number, each in reduced.items():
            start_steps[number] = -each.start_step @ np.append(step, 1)
        expected = at.errors + at.slopes.parameters @ step + (at.slopes.starts * start_steps[stretch]).sum(axis=1)
    starts = tuple(each.copy() for each in at.point.starts)
    for number in reduced:
        recording, own = problem.stretches[number]
        count = starts[recording].shape[1]
        starts[recording][own] += start_steps[number, :count] * np.resize(START_SCALES, count)
    return Unknowns(values, starts), weighting.cost(at.errors) - weighting.cost(expected)


def _best_values(problem: Problem, values: Array, reduced: list[Reduced], free: Mask, damping: float) -> Array:
    """Solve with continuous delays, round those to ticks, and solve again for the rest."""
    parameters = problem.parameters
    stacked = np.vstack([np.column_stack((each.slopes, each.errors)) for each in reduced])
    triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    slopes, errors = triangle[:, :-1], triangle[:, -1]
    restraint = np.sqrt(damping * (slopes**2).sum(axis=0) + _RELUCTANCE**2)
    low, high, tick = (np.array([getattr(each, name) for each in parameters]) for name in ("low", "high", "tick"))
    widths, best = high - low, values.copy()
    for moving in (free, free & (tick == 0)):
        if not moving.any():
            continue
        fixed_step = np.where(moving, 0, np.nan_to_num(best - values) / widths)
        matrix = np.vstack((slopes[:, moving], np.diag(restraint[moving])))
        target = np.concatenate((-errors - slopes @ fixed_step, np.zeros(moving.sum())))
        bounds = ((low - values) / widths)[moving], ((high - values) / widths)[moving]
        step = import_extra("scipy.optimize", "studies").lsq_linear(matrix, target, bounds, method="bvls").x
        for index, change in zip(np.flatnonzero(moving), step, strict=True):
            best[index] = parameters[index].allowed(values[index] + change * widths[index])
    return best
