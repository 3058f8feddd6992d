"""The mass of each robot of a Plan, apart from that of the scenery."""

from __future__ import annotations

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.manifest.drafting.inferring import urdf_of


def robot_masses(plan: Plan) -> dict[str, float]:
    """Kilograms, by the robot's name under `robots`, or by its model's name for the robot at the top.

    A URDF is all robot. An MJCF may hold scenery too, so its robot is the bodies that an endpoint or a Device is on.
    """
    model, manifest = plan.model, plan.manifest
    names = list(plan.layout.bodies)
    attached = _attached_bodies(plan)
    masses = {}
    for robot in manifest.parts:
        if not robot.settings.model:
            continue
        files = manifest.models[robot.settings.model]
        urdf = urdf_of(files)
        if urdf is None:
            bodies = attached.get(robot.prefix, [])
        else:
            links = {robot.prefix + link.get("name", "").strip() for link in urdf.select("link")}
            bodies = [index for index, name in enumerate(names) if name in links]
        own = np.isin(model.body_rootid, model.body_rootid[bodies])
        if bodies:
            masses[robot.prefix.rstrip("/") or files.main] = float(model.body_mass[1:][own[1:]].sum())
    return masses


def _attached_bodies(plan: Plan) -> dict[str, list[int]]:
    """The bodies that each robot's endpoints act on, or else those that carry its Devices, by its prefix."""
    model = plan.model
    driven: dict[str, list[int]] = {}
    for spec, endpoint in zip(plan.component_specs.actuators, plan.endpoints(), strict=True):
        body = int(model.jnt_bodyid[endpoint.joint]) if endpoint.joint >= 0 else endpoint.body
        if body > 0:
            driven.setdefault(spec.prefix, []).append(body)
    carrying: dict[str, list[int]] = {}
    for device in plan.component_specs.devices:
        site = plan.layout.devices[device.id].properties.get("site")
        if site and model.site(site).bodyid[0]:
            carrying.setdefault(device.prefix, []).append(int(model.site(site).bodyid[0]))
    return carrying | driven
