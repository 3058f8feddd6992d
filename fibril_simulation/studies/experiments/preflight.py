"""Checking an experiment's values before any run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fibril_simulation.checks.before_run import warnings_before_run
from fibril_simulation.engine.plan import Plan
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.studies.experiments.grid import Grid

_MAX_NUMBERS_TRIED = 16


def check_values(
    grid: Grid, base: Plan, plan_with: Callable[[Mapping[str, Any]], Plan], places: SourceLocations
) -> list[str]:
    """Compile a Plan for the values of each swept key, and return the warnings. A wrong value raises InputError."""
    warnings = dict.fromkeys(warnings_before_run(base), "")
    for key in grid.keys:
        values = grid.values(key)
        effects: list[object] = []
        for value in _representatives(values):
            plan = plan_with({key: value})
            for warning in warnings_before_run(plan):
                warnings.setdefault(warning, f" (with {key} = {value})")
            if len(effects) < 2 and _effect(plan) not in effects:
                effects.append(_effect(plan))
        if len(effects) == 1 and len(set(map(repr, values))) > 1:
            problem = "this has no effect on a run, so all its values give the same rows; sweep another key"
            warnings[places.worded(f"parameters.{key}", problem)] = ""
    return [warning + condition for warning, condition in warnings.items()]


def _representatives(values: Iterable[Any]) -> list[Any]:
    """The values to try so that all are known to be valid.

    A setting takes either a few choices, or an interval of whole or of any numbers, perhaps without zero. So among
    many numbers of one sign and one kind, the least and the greatest answer for the rest.
    """
    others = {}
    numbers = defaultdict(set)
    for value in values:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            numbers[type(value), value % 1 == 0, value > 0, value < 0].add(value)
        else:
            others[repr(value)] = value
    chosen = list(others.values())
    for group in numbers.values():
        chosen += sorted(group) if len(group) <= _MAX_NUMBERS_TRIED else (min(group), max(group))
    return chosen


def _effect(plan: Plan) -> object:
    """All of a Plan that reaches a run: the compiled model, the initial state and the components' settings."""
    data = plan.scene.data
    state = [each.tobytes() for each in (data.qpos, data.qvel, data.act, data.ctrl, data.mocap_pos, data.mocap_quat)]
    return plan.provenance.compiled_model_hash, state, plan.component_specs
