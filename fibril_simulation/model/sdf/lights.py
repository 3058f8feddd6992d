"""An SDF `<light>` as one of MuJoCo's."""

from __future__ import annotations

import math

from fibril_simulation.model.converting.builder import spell
from fibril_simulation.model.poses import Pose
from fibril_simulation.model.sdf.values import boolean, colour, number, numbers
from fibril_simulation.model.xml_tree import Node

# MuJoCo adds its lights to the headlight and clips the sum, so at full strength a floor would be plain white.
_STRENGTH = 0.6


def add_light(body: Node, light: Node, pose: Pose) -> None:
    """Add a light at a pose in a body. A point light becomes a spot that covers all that is below it."""
    if not boolean(light, "light_on", True):
        return
    kind = light.get("type", "point")
    strength = _STRENGTH * number(light, "intensity", 1)
    direction = numbers(light, "direction", (0, 0, -1))
    attributes = {
        "type": "directional" if kind == "directional" else "spot",
        "pos": spell(pose.position),
        "dir": spell(pose.rotate(direction)) if kind != "point" and any(direction) else "0 0 -1",
        "diffuse": spell(strength * each for each in (colour(light, "diffuse") or (1, 1, 1))[:3]),
        "specular": spell(strength * each for each in (colour(light, "specular") or (0.1, 0.1, 0.1))[:3]),
        "castshadow": "true" if kind != "point" and boolean(light, "cast_shadows") else "false",
    }
    if kind != "directional":
        half_angle = math.degrees(number(light, "spot/outer_angle", 1.5)) / 2 if kind == "spot" else 90
        constant, linear, quadratic = (
            number(light, f"attenuation/{term}", default)
            for term, default in (("constant", 1), ("linear", 0), ("quadratic", 0))
        )
        attributes["cutoff"] = spell([min(max(half_angle, 1), 89)])
        attributes["exponent"] = "1"
        attributes["attenuation"] = spell([max(constant, 1), linear, quadratic])
    body.add("light", attributes)
