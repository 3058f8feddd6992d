"""What a Plan would run, as plain data."""

from __future__ import annotations

from typing import Any

from fibril_simulation.checks.hazards import find_hazards
from fibril_simulation.components.api.component import Component
from fibril_simulation.engine.plan import Plan
from fibril_simulation.model.physics import chosen_option
from fibril_simulation.ros_messages.topics import TopicMap


def summarize(plan: Plan) -> dict[str, Any]:
    """`mass` is that of all bodies, in kilograms. Rates are in hertz and delays in seconds."""
    model, component_specs = plan.model, plan.component_specs
    wire = TopicMap(plan)
    channels = [
        *(("subscribes", each.channel) for each in wire.subscriptions),
        *(("publishes", each) for each in wire.publications),
    ]

    def rate(settings: Component) -> float:
        return min(settings.rate or settings.default_rate or 1 / plan.timestep, 1 / plan.timestep)

    return {
        "mass": float(model.body_mass.sum()),
        "timestep": plan.timestep,
        "integrator": chosen_option(model, "integrator"),
        "solver": chosen_option(model, "solver"),
        "actuators": [
            {
                "id": each.id,
                "target": f"{each.prefix}{each.endpoint.joint or each.endpoint.actuator or each.endpoint.body}",
                "driver": each.settings.type,
                "mode": each.settings.command_mode(endpoint),
                "delay": each.endpoint.transport.delay,
                "input": f"{plan.driven.get(each.id, each.id)}/command",
            }
            for each, endpoint in zip(component_specs.actuators, plan.endpoints(), strict=True)
        ],
        "devices": [
            {"id": each.id, "type": each.settings.type, "rate": rate(each.settings), "delay": each.settings.delay}
            for each in component_specs.devices
        ],
        **{
            section: [{"id": each.id, "type": each.settings.type, "rate": rate(each.settings)} for each in members]
            for section, members in (("controllers", component_specs.controllers), ("domains", component_specs.domains))
        },
        "topics": [
            {
                "topic": each.topic,
                "direction": direction,
                "type": each.type,
                "rate": each.rate,
                "frame": each.facts.get("frame_id", ""),
            }
            for direction, each in channels
        ],
        "warnings": find_hazards(plan),
    }
