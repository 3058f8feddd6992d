"""What each actuator endpoint acts on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.component_specs import ActuatorSpec
from fibril_simulation.errors import InputError
from fibril_simulation.model.kinematics import joint_of


def resolve_endpoints(actuators: Sequence[ActuatorSpec], state: EpisodeState) -> list[Endpoint[Any]]:
    """Find each endpoint's target in the model. Two endpoints may not have the same one."""
    endpoints: list[Endpoint[Any]] = []
    for actuator in actuators:
        with actuator.building():
            endpoint = _resolve(actuator, actuator.context(PlantContext, state))
            for other in endpoints:
                if _same_target(endpoint, other):
                    raise InputError(f"{other.context.id} drives the same thing; keep only one of the two")
        endpoints.append(endpoint)
    return endpoints


def _resolve(actuator: ActuatorSpec, context: PlantContext) -> Endpoint[Any]:
    settings, driver, model = actuator.endpoint, actuator.settings, context.model
    kind = next(each for each in ("joint", "actuator", "body") if getattr(settings, each) is not None)
    if kind not in driver.targets:
        remedy = f"name its {' or '.join(driver.targets)} instead, or choose another driver"
        raise InputError(f"the {driver.type} driver cannot act on a {kind}; {remedy}", key=kind)
    if settings.actuator is not None:
        index = context.find("actuator", settings.actuator, "actuator")
        count = int(model.actuator_ctrlnum[index])
        if settings.control >= count:
            raise InputError(f"{settings.actuator} has {count} control(s), numbered from 0", key="control")
        control = int(model.actuator_ctrladr[index]) + settings.control
        return Endpoint(context, driver, joint=joint_of(model, index), actuator=index, control=control, body=-1)
    if settings.control:
        raise InputError("this goes with `actuator`; remove it", key="control")
    if settings.joint is not None:
        joint = context.scalar_joint(settings.joint, "joint")
        return Endpoint(context, driver, joint=joint, actuator=-1, control=-1, body=-1)
    body = context.find("body", settings.body or "", "body")
    return Endpoint(context, driver, joint=-1, actuator=-1, control=-1, body=body)


def _same_target(one: Endpoint[Any], other: Endpoint[Any]) -> bool:
    if one.actuator >= 0 and other.actuator >= 0:
        return one.control == other.control
    same_joint = one.joint >= 0 and one.joint == other.joint
    same_body = one.body >= 0 and one.body == other.body
    return same_joint or same_body
