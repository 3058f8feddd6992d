"""The warnings that are given before each run: those of `check` that matter most and take little time."""

from __future__ import annotations

from fibril_simulation.checks.hazards import initial_state
from fibril_simulation.checks.stiffness import stiff_gains
from fibril_simulation.engine.plan import Plan


def warnings_before_run(plan: Plan) -> list[str]:
    """The Plan's own warnings, and the gains that will chatter at this timestep."""
    return [*plan.warnings, *stiff_gains(plan, initial_state(plan), quick=True)]
