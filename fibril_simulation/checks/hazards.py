"""What will go wrong in a run that compiles."""

from __future__ import annotations

from collections.abc import Iterator

import mujoco
import numpy as np

from fibril_simulation.checks.stiffness import stiff_gains
from fibril_simulation.engine.plan import Plan
from fibril_simulation.layout import ticks_of

# Metres. A body at rest sinks this far into a soft contact, and keyframes are often saved so.
_SETTLING = 0.002
_MAX_OVERLAPS = 20


def find_hazards(plan: Plan) -> list[str]:
    """The Plan's own warnings, then those that take a closer look at its first state."""
    model, data = plan.model, mujoco.MjData(plan.model)
    mujoco.mj_copyData(data, model, plan.scene.data)
    mujoco.mj_forward(model, data)
    found = (*_overlaps(plan, data), *_inertias(plan, data), *_no_floor(plan), *_delays(plan), *stiff_gains(plan, data))
    return list(dict.fromkeys((*plan.warnings, *found)))


def _overlaps(plan: Plan, data: mujoco.MjData) -> Iterator[str]:
    depths: dict[tuple[str, ...], float] = {}
    for contact in data.contact:
        if contact.dist < -_SETTLING and min(contact.geom) >= 0:
            bodies = plan.model.geom_bodyid[contact.geom]
            names = tuple(
                plan.layout.bodies[body] if body else plan.layout.geoms[geom]
                for body, geom in sorted(zip(bodies, contact.geom, strict=True))
            )
            depths[names] = max(depths.get(names, 0), -contact.dist)
    for (first, second), depth in sorted(depths.items(), key=lambda item: -item[1])[:_MAX_OVERLAPS]:
        yield (
            f"{first} and {second} start inside each other, overlapping by {depth * 1000:.0f} mm, and will be thrown "
            "apart; change the pose or the keyframe, or exclude their contact"
        )
    if len(depths) > _MAX_OVERLAPS:
        yield f"{len(depths) - _MAX_OVERLAPS} more pairs of bodies start inside each other"


def _inertias(plan: Plan, data: mujoco.MjData) -> Iterator[str]:
    """Loading has dealt with moments that fit no body at all. These fit no body of this size."""
    model = plan.model
    for body in np.flatnonzero((model.body_mass > 0) & (model.body_geomnum > 0) & (model.body_weldid > 0)):
        # A body's mass often stands for all that is fixed to it.
        geoms = model.body_weldid[model.geom_bodyid] == model.body_weldid[body]
        reach = np.max(np.linalg.norm(data.geom_xpos[geoms] - data.xipos[body], axis=1) + model.geom_rbound[geoms])
        moment, most = model.body_inertia[body].max(), model.body_mass[body] * reach**2
        if moment > 4 * most:
            yield (
                f"{plan.layout.bodies[body]} has an impossible inertia: {moment:.3g} kg m^2, where "
                f"{model.body_mass[body]:.3g} kg within {reach:.3g} m can have {most:.3g} at most; check its units"
            )


def _no_floor(plan: Plan) -> Iterator[str]:
    model = plan.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    ground = (solid & (model.body_weldid[model.geom_bodyid] == 0)).any() or model.npair or model.neq
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    if free.size and model.opt.gravity.any() and not ground:
        name = plan.layout.bodies[free[0]]
        yield f"there is no floor, so {name} will fall for ever; give a world, or use the model's scene file"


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
