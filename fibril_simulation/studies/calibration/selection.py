"""Chooses, before a fit, the parameters that a recording can tell apart."""

from __future__ import annotations

import numpy as np

from fibril_simulation.studies.calibration.problem import Mask, Problem, Slopes, Unknowns
from fibril_simulation.studies.calibration.solver import errors_at_start, reduce
from fibril_simulation.studies.calibration.uncertainty import NO_EFFECT, Estimate, kept_as_in_manifest
from fibril_simulation.studies.calibration.weighting import rough_weighting

# The share of a parameter's effect that the parameters before it must be unable to imitate.
_OWN_SHARE = 0.1
# In rough standard deviations, a root mean square over all rows.
_MIN_EFFECT = 1e-3
_PARTNER_SHARE = 0.25


def unseen_wheel_sizes(problem: Problem, rows: Mask) -> dict[int, Estimate]:
    """The wheel sizes, by index, if no row shows the motion over the ground. They are then left as they are."""
    if problem.sees_ground[rows].any():
        return {}
    note = f"{NO_EFFECT}, which have no gyro and no true pose"
    return {
        index: kept_as_in_manifest(each, Estimate(None, (each.low, each.high), False, note, (), each.keys))
        for index, each in enumerate(problem.parameters)
        if each.is_wheel_size
    }


def choose_parameters(problem: Problem, point: Unknowns, slopes: Slopes, rows: Mask) -> dict[int, Estimate]:
    """Go through the parameters in order. Returns those to leave as they are, by index, each with the reason."""
    errors = errors_at_start(problem, point, rows)
    slopes = problem.evidence(slopes, rows)
    factors = rough_weighting(problem, rows).factors(np.zeros(len(errors)))
    columns = np.vstack([each.slopes for each in reduce(problem, slopes, errors, factors, rows).values()])
    effects = np.linalg.norm(columns, axis=0)
    chosen: list[int] = []
    refused = {}
    for index, parameter in enumerate(problem.parameters):
        note, partners = NO_EFFECT, tuple[str, ...]()
        if effects[index] > _MIN_EFFECT * np.sqrt(len(errors)):
            others, own = columns[:, chosen] / effects[chosen], columns[:, index] / effects[index]
            shares = np.linalg.lstsq(others, own, rcond=None)[0]
            if np.linalg.norm(own - others @ shares) > _OWN_SHARE:
                chosen.append(index)
                continue
            large = np.flatnonzero(np.abs(shares) >= _PARTNER_SHARE * np.abs(shares).max())
            partners = tuple(problem.parameters[chosen[each]].name for each in large)
            note = f"cannot be told apart from {', '.join(partners)}"
        found = Estimate(None, (parameter.low, parameter.high), False, note, partners, parameter.keys)
        refused[index] = kept_as_in_manifest(parameter, found)
    return refused
