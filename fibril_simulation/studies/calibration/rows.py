"""Which samples steer a fit, which only judge it, and which cannot be predicted at all."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.studies.calibration.problem import Mask, Problem
from fibril_simulation.studies.calibration.stretches import Stretches

# At most these shares of a recording, and of a stretch, are left out at its start.
_MAX_RECORDING_SHARE = 0.1
_MAX_STRETCH_SHARE = 0.25


def split_rows(plan: Plan, problem: Problem, fitted_shares: Sequence[float], hold_out_every: int) -> tuple[Mask, Mask]:
    """The rows to fit, and those that only judge the fit. The last two arguments are as in a `FitTask`."""
    sensing, longest = _longest_delays(plan, problem)
    usable, fitted = np.zeros((2, len(problem.times)), bool)
    for index, share in enumerate(fitted_shares):
        recording, stretches = problem.predictor.recordings[index], problem.predictor.stretches[index]
        own = problem.recording == index
        times, elapsed = problem.times[own], problem.elapsed[own]
        # What was on its way when a recording began is not known, so its first moments are left out.
        known_from = min(longest - recording.lead, _MAX_RECORDING_SHARE * recording.duration)
        predictable = (times >= known_from) & (elapsed >= 0)
        if stretches.joints:
            # Just after a teleport, a Device still delivers what it measured before it.
            after = (elapsed < sensing + plan.timestep) & (problem.progress[own] < _MAX_STRETCH_SHARE)
            if not recording.lead:
                after &= times >= stretches.edges[1]
            teleports = stretches.edges[1:-1]
            before = np.searchsorted(teleports, times + plan.timestep) > np.searchsorted(teleports, times, "right")
            predictable &= ~(after | before)
        usable[own] = predictable
        fitted[own] = predictable & (times < _fitted_end(stretches, share))
    if hold_out_every:
        fitted &= problem.stretch % hold_out_every != hold_out_every // 2
    if not fitted.any():
        raise InputError("no measurement is left to fit to; record for longer, or hold out less")
    return fitted, usable & ~fitted


def _longest_delays(plan: Plan, problem: Problem) -> tuple[float, float]:
    """The longest that any Device's delay may be during the fit, and the same for a delay of any kind."""
    specs = plan.component_specs
    device_keys = {f"{each.key}.delay" for each in specs.devices}
    fitted = [each for each in problem.parameters if each.tick]
    sensing = [each.settings.delay + each.settings.jitter for each in specs.devices]
    sensing += [each.high for each in fitted if device_keys.intersection(each.keys)]
    others = [each.endpoint.transport.delay for each in specs.actuators]
    others += [each.settings.transport.delay for each in specs.controllers]
    others += [each.high for each in fitted]
    return max(sensing, default=0), max([plan.timestep, *sensing, *others])


def _fitted_end(stretches: Stretches, share: float) -> float:
    """The time at which the fitted part ends. In a recording that is cut, that is the edge of a stretch."""
    if share in (0, 1):
        return np.inf if share else -np.inf
    seconds = share * float(stretches.edges[-1])
    if len(stretches.edges) == 2:
        return seconds
    return float(stretches.edges[np.abs(stretches.edges - seconds).argmin()])
