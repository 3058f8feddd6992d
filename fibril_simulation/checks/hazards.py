"""The warnings of `check` that need no run: what is wrong with a Plan's model, its first state or its settings."""

from __future__ import annotations

from collections.abc import Iterator

import mujoco
import numpy as np

from fibril_simulation.checks.stiffness import stiff_gains
from fibril_simulation.engine.plan import Plan
from fibril_simulation.layout import ticks_of

# Metres. A body at rest sinks this far into a soft contact, and keyframes are often saved in that state.
_SETTLING_DEPTH = 0.002
_MAX_OVERLAPS = 20


def initial_state(plan: Plan) -> mujoco.MjData:
    """A copy of the Plan's initial state, with poses, contacts and forces computed."""
    data = mujoco.MjData(plan.model)
    mujoco.mj_copyData(data, plan.model, plan.scene.data)
    mujoco.mj_forward(plan.model, data)
    return data


def falls_for_ever(plan: Plan) -> bool:
    """Whether there is gravity, and nothing that could stop a free body."""
    model = plan.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    tied = np.isin(model.eq_type, (int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)))
    has_ground = (solid & (model.body_weldid[model.geom_bodyid] == 0)).any() or model.npair or tied.any()
    return bool(model.opt.gravity.any() and not has_ground)


def find_hazards(plan: Plan) -> list[str]:
    """The Plan's own warnings, and then those from a look at its first state."""
    data = initial_state(plan)
    found = (*_overlaps(plan, data), *_inertias(plan, data), *_no_floor(plan), *_delays(plan), *stiff_gains(plan, data))
    return list(dict.fromkeys((*plan.warnings, *found)))


def _overlaps(plan: Plan, data: mujoco.MjData) -> Iterator[str]:
    depths: dict[tuple[str, ...], float] = {}
    for contact in data.contact:
        if contact.dist < -_SETTLING_DEPTH and min(contact.geom) >= 0:
            bodies = plan.model.geom_bodyid[contact.geom]
            names = tuple(
                plan.layout.bodies[body] if body else plan.layout.geoms[geom]
                for body, geom in sorted(zip(bodies, contact.geom, strict=True))
            )
            depths[names] = max(depths.get(names, 0), -contact.dist)
    for (first, second), depth in sorted(depths.items(), key=lambda item: -item[1])[:_MAX_OVERLAPS]:
        yield (
            f"{first} and {second} start inside each other, overlapping by {depth * 1000:.0f} mm, and will be thrown "
            "apart; change the pose or the keyframe, or add them to exclude_contacts"
        )
    if len(depths) > _MAX_OVERLAPS:
        yield f"{len(depths) - _MAX_OVERLAPS} more pairs of bodies start inside each other"


def _inertias(plan: Plan, data: mujoco.MjData) -> Iterator[str]:
    """Find moments of inertia that are too large for a body of this mass and size."""
    model = plan.model
    for body in np.flatnonzero((model.body_mass > 0) & (model.body_geomnum > 0) & (model.body_weldid > 0)):
        # A body's mass often stands for all that is fixed to it.
        geoms = model.body_weldid[model.geom_bodyid] == model.body_weldid[body]
        reach = np.max(np.linalg.norm(data.geom_xpos[geoms] - data.xipos[body], axis=1) + model.geom_rbound[geoms])
        moment, largest = model.body_inertia[body].max(), model.body_mass[body] * reach**2
        if moment > 4 * largest:
            yield (
                f"{plan.layout.bodies[body]} has an impossible inertia: {moment:.3g} kg m^2, where "
                f"{model.body_mass[body]:.3g} kg within {reach:.3g} m can have {largest:.3g} at most; check its units"
            )


def _no_floor(plan: Plan) -> Iterator[str]:
    model = plan.model
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    if free.size and falls_for_ever(plan):
        name = plan.layout.bodies[free[0]]
        yield f"there is no floor, so {name} will fall for ever; add `floor: true`, or give a world"


def _delays(plan: Plan) -> Iterator[str]:
    delays = {f"{each.key}.transport.delay": each.endpoint.transport.delay for each in plan.component_specs.actuators}
    delays |= {f"{each.key}.delay": each.settings.delay for each in plan.component_specs.devices}
    for key, delay in delays.items():
        ticks = ticks_of(delay, plan.timestep)
        if abs(delay / plan.timestep - ticks) > 1e-6:
            problem = (
                f"a delay of {delay:g} s is no whole number of ticks of {plan.timestep:g} s, and acts as "
                f"{plan.layout.time_of(ticks):g} s; write that, or choose a timestep that divides it"
            )
            yield plan.manifest.places.worded(key, problem)
