"""Ways out of a false minimum, which the solver's small steps cannot leave."""

from __future__ import annotations

import math
from collections.abc import Mapping

from fibril_simulation.studies.calibration.problem import Mask, Problem, Unknowns
from fibril_simulation.studies.calibration.solver import Solution, solve
from fibril_simulation.studies.calibration.uncertainty import Estimate
from fibril_simulation.studies.calibration.weighting import noise_weighting, rough_weighting, systematic_signals

# The shares of each stretch that are fitted in turn, to get out of a false minimum.
_HORIZONS = (0.05, 0.15, 0.4, 1)
# The mean rough cost of a row, above which a fit may be in a false minimum.
_POOR_FIT = 0.1
# Where a parameter with no effect is tried next, as shares of its range.
_PROBES = (0.02, 0.15, 0.5, 0.98)
# A change of χ² that chance gives less than once in twenty times.
SIGNIFICANT = 4.0


def search(problem: Problem, initial: Unknowns, free: Mask, rows: Mask) -> Solution:
    """Get near from `initial`, in two ways if the first ends badly, and then fit exactly."""
    near = solve(problem, initial, free, rows, rough=True)
    weighting = rough_weighting(problem, rows)
    is_poor = weighting.cost(near.errors) > _POOR_FIT * rows.sum() and systematic_signals(problem, near.errors, rows)
    if is_poor and not problem.is_drive:
        # A swing that is a whole turn out of step is a false minimum. The first moments of a stretch have none.
        point = initial
        for horizon in _HORIZONS:
            early = rows & (problem.progress <= horizon)
            if early.any():
                other = solve(problem, point, free, early, rough=True)
                point = other.point
        near = min(near, other, key=lambda each: weighting.cost(each.errors))
    return solve(problem, near.point, free, rows)


def search_within_bounds(problem: Problem, solution: Solution, index: int, free: Mask, rows: Mask) -> Solution:
    """A limit that is never reached has no effect where it is, but may have one elsewhere within its bounds."""
    parameter, weighting = problem.parameters[index], noise_weighting(problem, solution.errors, rows)
    values = (parameter.allowed(parameter.low + share * parameter.width) for share in _PROBES)
    points = [solution.point.with_value(index, value) for value in values]
    cost, costs = weighting.cost(solution.errors), [weighting.cost(each) for each in problem.errors_at(points, rows)]
    acting = [number for number, each in enumerate(costs) if SIGNIFICANT < abs(each - cost) < math.inf]
    if not acting:
        return solution
    other = search(problem, points[min(acting, key=costs.__getitem__)], free, rows)
    return other if weighting.cost(other.errors) < cost - SIGNIFICANT else solution


def better_beyond_intervals(
    problem: Problem, solution: Solution, estimates: Mapping[int, Estimate], rows: Mask
) -> Unknowns | None:
    """A point just outside an interval that fits better. There is one if the fit stopped at a limit's kink."""
    points = []
    for index, found in estimates.items():
        parameter, reach = problem.parameters[index], found.interval[1] - found.interval[0]
        if found.identifiable and not parameter.tick:
            values = (parameter.allowed(solution.point.values[index] + side * reach) for side in (-1, 1))
            points += [solution.point.with_value(index, value) for value in values]
    weighting = noise_weighting(problem, solution.errors, rows)
    costs = [weighting.cost(each) for each in problem.errors_at(points, rows)]
    if min(costs, default=math.inf) < weighting.cost(solution.errors) - 1:
        return points[costs.index(min(costs))]
    return None
