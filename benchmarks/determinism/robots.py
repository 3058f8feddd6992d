"""A random robot: its URDF or MJCF, and the Manifest keys of its motors, controllers and Devices."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.determinism import bases, drivers
from benchmarks.determinism.devices import random_devices, with_errors
from benchmarks.determinism.dice import Dice
from benchmarks.determinism.mechanisms import ROOT, Link, write_mjcf, write_urdf

FINGERS = ("finger_a", "finger_b")
_MJCF_ACTUATORS = (
    '<motor name="{name}" joint="{name}_joint" gear="0.5" ctrlrange="-1 1"/>',
    '<position name="{name}" joint="{name}_joint" kp="5" kv="0.05"/>',
    '<position name="{name}" joint="{name}_joint" kp="5" timeconst="0.02"/>',
    '<velocity name="{name}" joint="{name}_joint" kv="0.05"/>',
    '<intvelocity name="{name}" joint="{name}_joint" kp="5" actrange="-1 1"/>',
)
_MJCF_SENSORS = (
    *(f'{tag} site="{{link}}_site"' for tag in ("touch", "accelerometer", "gyro", "force", "rangefinder")),
    *(f'{tag} objtype="site" objname="{{link}}_site"' for tag in ("framequat", "framelinacc")),
    *(f'{tag} body="{{link}}"' for tag in ("subtreelinvel", "subtreeangmom")),
    "clock",
    "e_kinetic",
)


def random_robot(dice: Dice, folder: Path) -> dict[str, Any]:
    """Write the model into `folder`, and return the keys of its Manifest."""
    is_urdf, is_mobile = dice.chance(0.5), dice.chance(0.6)
    links = [Link(ROOT, None, (0, 0, 0.06), "box", (0.1, 0.08, 0.02), dice.uniform(2, 5))]
    actuators: dict[str, Any] = {}
    controllers: dict[str, Any] = {}
    if is_mobile:
        base = bases.random_base(dice, dice.choice(list(bases.BUILDERS)))
        links += base.links
        actuators |= base.actuators
        controllers["base"] = base.controller

    arm = _arm(dice, dice.one_of(0, 0, 1, 2) if is_mobile else dice.randint(1, 4))
    links += arm
    own_actuators = []
    for link in arm:
        if not is_urdf and dice.chance(0.3):
            own_actuators.append(dice.choice(_MJCF_ACTUATORS).format(name=link.name))
            actuators[link.name] = drivers.endpoint(dice, {"type": "direct"}, actuator=link.name)
        else:
            actuators[link.name] = drivers.endpoint(dice, drivers.any_joint_driver(dice), joint=f"{link.name}_joint")
    if arm and dice.chance(0.6):
        controllers["arm"] = _joint_group(dice, dice.some_of([link.name for link in arm]))
    if arm and dice.chance(0.3):
        links += _fingers(arm[-1].name)
        driver = drivers.servo(dice, dice.one_of("position", "position", "velocity"))
        actuators["fingers"] = drivers.endpoint(dice, driver, joint=f"{FINGERS[0]}_joint")
        controllers["hand"] = {"type": "gripper_command", "actuator": "fingers", "stall_timeout": 0.05}
    for controller in controllers.values():
        controller |= dice.maybe(rate=drivers.rate(dice), transport=drivers.transport(dice))

    names = [link.name for link in links]
    sensors = {}
    if is_urdf:
        keys = {"model": write_urdf(dice, links, folder), "base": "free" if is_mobile else "fixed"}
    else:
        for number in range(dice.randint(0, 2)):
            element = dice.choice(_MJCF_SENSORS).format(link=dice.choice(names))
            sensors[f"sensor{number}"] = f'<{element} name="sensor{number}"/>'
        sections = f"<actuator>{''.join(own_actuators)}</actuator><sensor>{''.join(sensors.values())}</sensor>"
        keys = {"model": write_mjcf(dice, links, folder, is_free=is_mobile, sections=sections)}
    devices = {drivers.ENCODER: with_errors(dice, {"type": "encoder"})} | random_devices(dice, names, list(sensors))
    return keys | {
        "actuators": actuators,
        "controllers": controllers,
        "devices": devices,
        "domains": _holders(dice, names),
        "links": dice.maybe(**{ROOT: {"mass": dice.uniform(2, 6)}}),
        "joints": dice.maybe(**{f"{link.name}_joint": {"initial_position": dice.uniform(0, 0.02)} for link in arm}),
    }


def _arm(dice: Dice, count: int) -> list[Link]:
    links: list[Link] = []
    for number in range(count):
        link = Link(
            name=f"arm{number}",
            parent=links[-1].name if links else ROOT,
            position=(dice.uniform(0, 0.08), 0, dice.uniform(0.07, 0.1)),
            shape=dice.one_of("box", "box", "sphere", "cylinder", "mesh"),
            size=[dice.uniform(0.015, 0.03) for _ in range(3)],
            mass=dice.uniform(0.3, 1),
            joint=dice.one_of("revolute", "revolute", "continuous", "prismatic"),
            axis=dice.one_of((0, 1, 0), (0, 0, 1), (0.6, 0, 0.8)),
            yaw=dice.uniform(-1, 1),
        )
        links.append(link)
    return links


def _fingers(parent: str) -> list[Link]:
    first, second = FINGERS
    size = (0.03, 0.005, 0.02)
    return [
        Link(first, parent, (0.08, 0.035, 0), "box", size, 0.2, "prismatic", (0, -1, 0)),
        Link(second, parent, (0.08, -0.035, 0), "box", size, 0.2, "prismatic", (0, 1, 0), mimics=first),
    ]


def _joint_group(dice: Dice, actuators: Sequence[str]) -> dict[str, Any]:
    constraints = dice.maybe(0.5, trajectory=0.3, goal=0.2, goal_time=0.05, stopped_velocity_tolerance=1)
    gains = {f"{name}_joint": {"p": dice.uniform(1, 5), "d": 0.01} for name in actuators}
    group = {"type": "joint_group", "actuators": actuators, "constraints": constraints, "gains": gains}
    return group | dice.maybe(timeout=dice.uniform(0.02, 0.1))


def _holders(dice: Dice, links: Sequence[str]) -> dict[str, Any]:
    """The Domains that pick things up."""
    domains: dict[str, Any] = {}
    if dice.chance(0.25):
        domains["cup"] = {"type": "suction", "body": dice.choice(links), "reach": dice.uniform(0.01, 1)}
    if FINGERS[0] in links:
        domains["grasp"] = {"type": "gripper", "body": FINGERS[0], "fingers": FINGERS}
    for domain in domains.values():
        domain |= dice.maybe(rate=drivers.rate(dice), max_force=dice.uniform(0.5, 20))
    return domains
