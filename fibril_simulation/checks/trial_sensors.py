"""The part of the trial that is about sensors: does each see out of the robot?"""

from __future__ import annotations

import math
from collections.abc import Iterator

import mujoco
import numpy as np

from fibril_simulation.checks.hazards import initial_state
from fibril_simulation.components.devices.support.rays import scan_directions
from fibril_simulation.engine.plan import Plan
from fibril_simulation.manifest.drafting.findings import TrialFinding
from fibril_simulation.model.sight import blocked_share, camera_cover
from fibril_simulation.portable_math import Array

_MAX_PROBE_RAYS = 100


def blind_sensors(plan: Plan) -> Iterator[TrialFinding]:
    """The lidars, range sensors and cameras that see little but the robot itself, in its first pose."""
    model, data = plan.model, initial_state(plan)
    for spec in plan.component_specs.devices:
        settings, source = spec.settings, plan.layout.devices[spec.id]
        sight = settings.sight()
        if sight is None:
            continue
        place = _place(model, data, source.properties["site"])
        if sight.kind == "rays":
            directions = scan_directions(source) if settings.traits.scans else np.eye(1, 3)
            some = np.ascontiguousarray(directions[:: math.ceil(len(directions) / _MAX_PROBE_RAYS)])
            if blocked_share(model, data, *place, some) > 0.5:
                problem = f"{spec.id!r} does not see out: most of its rays end on the robot itself"
                yield TrialFinding(
                    "blind", f"{problem}; give it `exclude_self: true`", spec.id, remedy={"exclude_self": True}
                )
        else:
            depth = camera_cover(model, data, *place, sight.clip_near)
            if depth is not None:
                near = round(depth + 0.005, 3)
                problem = f"{spec.id!r} does not see out: a part of the robot covers it"
                yield TrialFinding(
                    "blind", f"{problem}; give it `clip_near: {near}`", spec.id, remedy={"clip_near": near}
                )


def _place(model: mujoco.MjModel, data: mujoco.MjData, name: str) -> tuple[int, Array, Array]:
    """The body, position and quaternion of a site."""
    site, quaternion = model.site(name), np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, data.site_xmat[site.id])
    return int(site.bodyid[0]), data.site_xpos[site.id], quaternion
