"""A drive base, from a Gazebo plugin where there is one and from the wheels' places where there is not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from fibril_simulation.manifest.drafting import tags
from fibril_simulation.manifest.drafting.anatomy import Anatomy, Wheel
from fibril_simulation.manifest.drafting.draft import Draft, rounded
from fibril_simulation.model.xml_tree import Node

# A step in speed would make a small robot rear and its wheels slip. These are Nav2's defaults.
_ACCELERATIONS = {"linear": 2.5, "angular": 3.2}


def drive_plugin(robot: Node) -> Node:
    """The plugin that names left and right wheels, or else an empty one."""
    plugins = robot.select("gazebo/plugin")
    return next((each for each in plugins if _side(each, "left") and _side(each, "right")), Node("plugin"))


def plugin_wheels(plugin: Node) -> list[str]:
    return [*_side(plugin, "left"), *_side(plugin, "right")]


def add_base(draft: Draft, anatomy: Anatomy, plugin: Node, ids: Mapping[str, str], modes: Mapping[str, str]) -> None:
    """`ids` and `modes` are those of the endpoints, by joint."""
    declared = [name for name in plugin_wheels(plugin) if modes.get(name) == "velocity"]
    wheels = [wheel for name, wheel in anatomy.wheels.items() if modes.get(name) == "velocity"]
    wheels = [wheel for wheel in wheels if not declared or wheel.joint in declared]
    if any(wheel.steering for wheel in anatomy.wheels.values() if wheel.steering in modes):
        settings = _steered(anatomy, wheels, ids, modes)
    else:
        settings = _two_sides(wheels, plugin, ids)
    if settings is None:
        if wheels or plugin_wheels(plugin):
            draft.omissions.append("no drive base fits these wheels, so each takes commands of its own")
        return
    driven = [wheel for wheel in wheels if settings["type"] != "ackermann" or not wheel.steering]
    settings["reversed"] = [
        *settings.get("reversed", ()),
        *(ids[each.joint] for each in driven if each.backward),
    ] or None
    settings["encoder"] = "joint_states"
    for kind, default in _ACCELERATIONS.items():
        settings[f"max_{kind}_velocity"] = tags.positive(plugin, f"max_{kind}_velocity")
        settings[f"max_{kind}_acceleration"] = tags.positive(plugin, f"max_{kind}_acceleration") or default
    source = "as the Gazebo plugin has it" if declared else "measured from the wheels"
    base = draft.add("controllers", "base", settings, source)
    command = tags.remapped(plugin, "cmd_vel") or tags.text(plugin, "command_topic", "commandTopic", "topic")
    odometry = tags.remapped(plugin, "odom") or tags.text(plugin, "odometry_topic", "odometryTopic", "odom_topic")
    note = "a Twist; add `stamped: true` for a TwistStamped"
    draft.publish(f"{base}/command", (command or "cmd_vel").lstrip("/"), note=note)
    draft.publish(f"{base}/odom", (odometry or "odom").lstrip("/"))
    if settings["type"] == "skid_steer":
        draft.put(("physics", "cone"), "elliptic")
        for wheel in wheels:
            draft.put(("actuators", ids[wheel.joint], "driver", "skids"), True)
    for link in anatomy.skids(wheels[0]):
        draft.put(("links", link), {"friction": 0}, "slides, as a caster would roll")


def _two_sides(wheels: Sequence[Wheel], plugin: Node, ids: Mapping[str, str]) -> dict[str, Any] | None:
    places = [wheel.y for wheel in wheels]
    if not wheels or max(places) - min(places) < wheels[0].radius / 2:
        return None
    left = [wheel for wheel in wheels if wheel.y > fmean(places)]
    right = [wheel for wheel in wheels if wheel not in left]
    separation = fmean(wheel.y for wheel in left) - fmean(wheel.y for wheel in right)
    diameter = tags.positive(plugin, "wheel_diameter", "wheelDiameter")
    radius = diameter / 2 if diameter else tags.positive(plugin, "wheel_radius")
    separation = rounded(tags.positive(plugin, "wheel_separation", "wheelSeparation") or separation, 4)
    length = max(wheel.x for wheel in wheels) - min(wheel.x for wheel in wheels)
    # Under Coulomb friction, four wheels that are this far apart turn so many times slower.
    skid = {"track_separation": separation, "turn_slip": rounded(1 + (length / separation) ** 2)}
    skids = len(wheels) > 2 and length > wheels[0].radius
    return {
        "type": "skid_steer" if skids else "diff_drive",
        "left": [ids[wheel.joint] for wheel in left],
        "right": [ids[wheel.joint] for wheel in right],
        "wheel_radius": rounded(radius or fmean(wheel.radius for wheel in wheels), 4),
        **(skid if skids else {"wheel_separation": separation}),
    }


def _steered(
    anatomy: Anatomy, wheels: Sequence[Wheel], ids: Mapping[str, str], modes: Mapping[str, str]
) -> dict[str, Any] | None:
    """A swerve base if every driven wheel steers, and a car if a rear axle is driven and a front one steers."""
    steers = {each.steering: each for each in anatomy.wheels.values() if modes.get(each.steering or "") == "position"}
    if not wheels or not steers:
        return None
    radius = rounded(fmean(wheel.radius for wheel in wheels), 4)
    clockwise = [ids[name] for name in steers if name and anatomy.data.joint(name).xaxis[2] < 0]
    if all(wheel.steering in steers for wheel in wheels) and len(wheels) == len(anatomy.wheels) > 1:
        modules = [
            {
                "drive": ids[each.joint],
                "steer": ids[each.steering or ""],
                "position": [rounded(each.x, 4), rounded(each.y, 4)],
            }
            for each in wheels
        ]
        endless = not any(anatomy.model.joint(name).limited[0] for name in steers)
        return {
            "type": "swerve",
            "modules": modules,
            "wheel_radius": radius,
            "continuous_steering": endless,
            "reversed": clockwise,
        }
    rear, front = (
        sorted(axle, key=lambda each: -each.y) for axle in ([w for w in wheels if not w.steering], steers.values())
    )
    if not (0 < len(rear) <= 2 and len(front) <= 2 and front[0].x > rear[0].x):
        return None
    return {
        "type": "ackermann",
        "drive": [ids[each.joint] for each in rear],
        "steer": [ids[each.steering or ""] for each in front],
        "wheel_radius": radius,
        "wheel_separation": rounded(max(axle[0].y - axle[-1].y for axle in (rear, front)) or radius, 4),
        "wheelbase": rounded(front[0].x - rear[0].x, 4),
        "reversed": clockwise,
    }


def _side(plugin: Node, side: str) -> list[str]:
    return tags.texts(plugin, f"{side}_joint", f"{side}Joint", f"{side}FrontJoint", f"{side}RearJoint")
