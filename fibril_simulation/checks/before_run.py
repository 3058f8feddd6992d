"""The warnings that are given before each run: those of `check` that matter most and take little time."""

from __future__ import annotations

import mujoco

from fibril_simulation.checks.stiffness import stiff_gains
from fibril_simulation.engine.plan import Plan


def warnings_before_run(plan: Plan) -> list[str]:
    """The Plan's own warnings, and the gains that will chatter at this timestep."""
    data = mujoco.MjData(plan.model)
    mujoco.mj_copyData(data, plan.model, plan.scene.data)
    mujoco.mj_forward(plan.model, data)
    return [*plan.warnings, *stiff_gains(plan, data, quick=True)]
