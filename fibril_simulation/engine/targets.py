"""What each actuator endpoint acts on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mujoco

from fibril_simulation.components.api.context import PlantContext, is_scalar_joint
from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.component_specs import Actuator
from fibril_simulation.errors import InputError

_ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def joint_of(model: mujoco.MjModel, actuator: int) -> int:
    """The hinge or slide that an MJCF actuator drives, or -1."""
    target = int(model.actuator_trnid[actuator, 0])
    return target if int(model.actuator_trntype[actuator]) in _ON_JOINT and is_scalar_joint(model, target) else -1


def resolve_endpoints(actuators: Sequence[Actuator], episode_state: EpisodeState) -> list[Endpoint[Any]]:
    endpoints: list[Endpoint[Any]] = []
    for actuator in actuators:
        with actuator.building():
            endpoint = _resolve(actuator, actuator.context(PlantContext, episode_state))
            if rival := next((other for other in endpoints if _compete(endpoint, other)), None):
                raise InputError(f"{rival.context.id} drives the same thing; keep only one of the two")
        endpoints.append(endpoint)
    return endpoints


def _resolve(actuator: Actuator, context: PlantContext) -> Endpoint[Any]:
    settings, driver, model = actuator.endpoint, actuator.settings, context.model
    kind = next(each for each in ("joint", "actuator", "body") if getattr(settings, each) is not None)
    if kind not in driver.targets:
        remedy = f"name its {' or '.join(driver.targets)} instead, or choose another driver"
        raise InputError(f"the {driver.type} driver cannot act on a {kind}; {remedy}", key=kind)
    if settings.actuator is not None:
        index = context.find("actuator", settings.actuator, "actuator")
        if settings.control >= (count := int(model.actuator_ctrlnum[index])):
            raise InputError(f"{settings.actuator} has {count} control(s), numbered from 0", key="control")
        control = int(model.actuator_ctrladr[index]) + settings.control
        return Endpoint(context, driver, joint_of(model, index), index, control, -1)
    if settings.control:
        raise InputError("this goes with `actuator`; remove it", key="control")
    if settings.joint is not None:
        return Endpoint(context, driver, context.scalar_joint(settings.joint, "joint"), -1, -1, -1)
    return Endpoint(context, driver, -1, -1, -1, context.find("body", settings.body or "", "body"))


def _compete(one: Endpoint[Any], other: Endpoint[Any]) -> bool:
    if one.actuator >= 0 and other.actuator >= 0:
        return one.control == other.control
    return 0 <= one.joint == other.joint or 0 <= one.body == other.body
