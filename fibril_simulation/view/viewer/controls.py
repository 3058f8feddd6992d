"""The controls that the page offers for a live run. Each sends one of the run's inputs."""

from __future__ import annotations

import math
import typing
from collections.abc import Iterator
from typing import Any

import mujoco

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.controllers.support.mobile_base import MobileBase
from fibril_simulation.engine.faults import AMOUNTS, NO_FAULT, ActuatorFault, ControllerFault, DeviceFault, Fault
from fibril_simulation.engine.plan import Plan

_FAULTS: dict[str, type[Fault]] = {"device": DeviceFault, "actuator": ActuatorFault, "controller": ControllerFault}
_LINEAR_SPEED = 1.0
_ANGULAR_SPEED = 2.0
"""In m/s and rad/s: full speed for a base that sets no limit."""


def describe_controls(plan: Plan) -> dict[str, Any]:
    model = plan.model
    pushable = [body for body, name in enumerate(plan.layout.bodies) if f"body:{name}/push" in plan.inputs]
    return {
        "bases": list(_bases(plan)),
        "sliders": list(_sliders(plan)),
        "switches": [port.id for port in plan.inputs.values() if port.type == "switch"],
        "pushable": [{"body": body, "mass": float(model.body_subtreemass[body])} for body in pushable],
        "faults": [_faults_of(port.id) for port in plan.inputs.values() if port.type == "fault"],
        "objects": [{"body": each.body, "height": float(model.body_pos[each.body][2])} for each in plan.scene.objects],
    }


def _bases(plan: Plan) -> Iterator[dict[str, Any]]:
    settings = {f"{each.id}/command": each.settings for each in plan.component_specs.controllers}
    for port in plan.inputs.values():
        if port.type != "twist":
            continue
        described = {"input": port.id, "linear": _LINEAR_SPEED, "angular": _ANGULAR_SPEED, "sideways": False}
        base = settings.get(port.id)
        if isinstance(base, MobileBase):
            described["linear"] = base.max_linear_velocity or _LINEAR_SPEED
            described["angular"] = base.max_angular_velocity or _ANGULAR_SPEED
            described["sideways"] = base.moves_sideways()
        yield described


def _sliders(plan: Plan) -> Iterator[dict[str, Any]]:
    """A slider for each endpoint that takes commands of its own or in a group, and for each joint with no motor."""
    model, layout = plan.model, plan.layout
    endpoints = dict(zip(layout.endpoints, plan.endpoints(), strict=True))
    for name, endpoint in endpoints.items():
        port = plan.inputs.get(f"{plan.driven.get(name, name)}/command")
        if port is None or port.type not in ("number", "joints"):
            continue
        mode = port.properties["modes"][name] if port.type == "joints" else port.properties.get("mode", "effort")
        joint_name = model.joint(endpoint.joint).name if endpoint.joint >= 0 else ""
        yield {
            "label": name,
            "input": port.id,
            "key": (joint_name or name) if port.type == "joints" else None,
            "mode": mode,
            "range": _command_range(model, endpoint, mode),
            "signal": f"actuator:{name}.command",
            "unit": layout.by_selector[f"actuator:{name}.command"].unit,
        }
    driven = {each.joint for each in endpoints.values()}
    walkers = {each.body for each in plan.scene.objects if each.path}
    for joint in range(model.njnt):
        name = model.joint(joint).name
        is_passive = joint not in driven and model.jnt_bodyid[joint] not in walkers
        if is_passive and f"joint:{name}/teleport" in plan.inputs:
            yield {
                "label": name,
                "input": f"joint:{name}/teleport",
                "key": None,
                "mode": "teleport",
                "range": _joint_range(model, joint),
                "signal": f"joint:{name}.position",
                "unit": layout.by_selector[f"joint:{name}.position"].unit,
            }


def _command_range(model: mujoco.MjModel, endpoint: Endpoint[Any], mode: str) -> list[float]:
    if mode == "switch":
        return [0, 1]
    if mode == "position" and endpoint.joint >= 0:
        return _joint_range(model, endpoint.joint)
    if endpoint.actuator >= 0 and model.actuator_ctrllimited[endpoint.control]:
        return list(map(float, model.actuator_ctrlrange[endpoint.control]))
    limit = getattr(endpoint.driver, f"max_{mode}", None)
    if not limit or not math.isfinite(limit):
        limit = 10 if mode == "velocity" and _is_hinge(model, endpoint.joint) else 1
    return [-limit, limit]


def _joint_range(model: mujoco.MjModel, joint: int) -> list[float]:
    if model.jnt_limited[joint]:
        return list(map(float, model.jnt_range[joint]))
    return [-math.pi, math.pi] if _is_hinge(model, joint) else [-1, 1]


def _is_hinge(model: mujoco.MjModel, joint: int) -> bool:
    return joint >= 0 and int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_HINGE)


def _faults_of(input_id: str) -> dict[str, Any]:
    """The types of fault that an input takes, each with the key and an example of its amount, if it has one."""
    types = typing.get_args(_FAULTS[input_id.partition(":")[0]].model_fields["type"].annotation)
    return {"input": input_id, "types": {each: AMOUNTS.get(each) for each in types if each != NO_FAULT}}
