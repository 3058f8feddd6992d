"""What a Plan would run, as plain data."""

from __future__ import annotations

from typing import Any

from fibril_simulation.checks.masses import robot_masses
from fibril_simulation.checks.trial import judge_plan
from fibril_simulation.components.api.component import Component
from fibril_simulation.engine.component_specs import ComponentSpec
from fibril_simulation.engine.plan import Plan
from fibril_simulation.model.physics import chosen_option
from fibril_simulation.ros_messages.topics import TopicMap


def summarize(plan: Plan) -> dict[str, Any]:
    """What `check` prints, in kilograms, hertz and seconds. `mass` is that of all bodies."""
    model, component_specs = plan.model, plan.component_specs
    topics = TopicMap(plan)
    masses, verdict = robot_masses(plan), judge_plan(plan)
    total = float(model.body_mass.sum())
    channels = [
        *(("subscribes", each.channel) for each in topics.subscriptions),
        *(("publishes", each) for each in topics.publications),
        *(("serves", each) for each in topics.actions),
    ]

    def row(spec: ComponentSpec[Component]) -> dict[str, Any]:
        settings, fastest = spec.settings, 1 / plan.timestep
        rate = min(settings.rate or settings.default_rate or fastest, fastest)
        return {"id": spec.id, "type": settings.type, "rate": rate}

    return {
        "mass": total,
        "robots": [{"id": id, "mass": mass} for id, mass in masses.items()],
        "scenery_mass": max(0.0, round(total - sum(masses.values()), 9)),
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
        "devices": [{**row(each), "delay": each.settings.delay} for each in component_specs.devices],
        "controllers": [row(each) for each in component_specs.controllers],
        "domains": [row(each) for each in component_specs.domains],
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
        "warnings": [*topics.warnings, *verdict.hazards, *verdict.problems],
    }
