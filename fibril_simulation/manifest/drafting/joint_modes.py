"""Decide which joints have a motor, and whether each takes a position, a velocity, an effort or an impedance."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.base_wheels import CASTER_NAME, BaseWheel, is_endless
from fibril_simulation.manifest.drafting.draft import Draft, listed
from fibril_simulation.manifest.drafting.drive_plugin import DrivePlugin
from fibril_simulation.manifest.drafting.legs import Leg
from fibril_simulation.manifest.drafting.tags import Tags
from fibril_simulation.model.xml_tree import Node

_MODES = ("position", "velocity", "effort")
_GAIN_INTERFACES = frozenset({"kp", "kd", "stiffness", "damping"})
_MIN_ARM_JOINTS = 4
_SPINNER_NAME = re.compile("wheel|rotor|prop|thrust|fan|sprocket", re.IGNORECASE)
_SUSPENSION_NAME = re.compile("suspension|rocker|bogie|shock|spring|wheel_drop", re.IGNORECASE)


@dataclass(frozen=True)
class Limbs:
    """What a robot stands on."""

    wheels: Sequence[BaseWheel]
    legs: Sequence[Leg]

    @property
    def leg_joints(self) -> set[int]:
        return {joint for leg in self.legs for joint in leg.joints} - {wheel.joint for wheel in self.wheels}


def spins(anatomy: Anatomy, limbs: Limbs, joint: int) -> bool:
    """Whether a joint turns a wheel or a rotor, and so takes a velocity. An endless wrist does not."""
    if any(anatomy.motor_of(wheel.joint)[0] == joint for wheel in limbs.wheels if wheel.can_roll):
        return True
    return is_endless(anatomy, joint) and not anatomy.beyond(joint) and bool(_SPINNER_NAME.search(anatomy.names(joint)))


def running_gear(anatomy: Anatomy, limbs: Limbs) -> set[int]:
    """The joints of the wheels, and those between the wheels and the body, except for legs."""
    joints = {joint for wheel in limbs.wheels for joint in (*anatomy.chain(wheel.joint), *wheel.rollers)}
    return joints - limbs.leg_joints


def choose_modes(draft: Draft, anatomy: Anatomy, limbs: Limbs, robot: Node, plugin: DrivePlugin) -> dict[int, str]:
    """The mode of each joint that gets a servo."""
    declared = _declared_modes(robot)
    if unknown := [name for name in (*declared, *plugin.joints) if name not in anatomy.by_name]:
        draft.notes.append(f"these are left out, since they are not moving joints: {listed(unknown)}")
    offered = {anatomy.by_name[name]: modes for name, modes in declared.items() if name in anatomy.by_name}
    in_plugin = [anatomy.by_name[name] for name in plugin.joints if name in anatomy.by_name]
    if offered:
        driven = {*offered, *in_plugin, *_undeclared_steering(anatomy, limbs)}
        driven |= _undeclared_arms(anatomy, limbs, driven)
    else:
        driven = _likely_motors(anatomy, limbs, in_plugin)
    driven = {anatomy.motor_of(joint)[0] for joint in driven}
    if _all_wheels_steer(limbs, driven):
        driven |= {anatomy.motor_of(wheel.joint)[0] for wheel in limbs.wheels if wheel.steering in driven}

    steering = {wheel.steering for wheel in limbs.wheels}
    modes = {}
    for joint in sorted(driven):
        is_plugin_wheel = joint in in_plugin and joint not in steering and is_endless(anatomy, joint)
        natural = "velocity" if is_plugin_wheel or spins(anatomy, limbs, joint) else "position"
        choices = offered.get(joint) or [natural]
        modes[joint] = natural if natural in choices or joint in in_plugin else choices[0]

    limp_legs = [joint for joint in modes if joint in limbs.leg_joints and modes[joint] == "effort"]
    if limp_legs:
        modes |= dict.fromkeys(limp_legs, "position")
        draft.notes.append("the legs take positions, so that the robot stands; for torques, set their `mode` to effort")
    explained = {*modes, *anatomy.couplings, *running_gear(anatomy, limbs)}
    if idle := [anatomy.name(joint) for joint in anatomy.joints if joint not in explained]:
        draft.notes.append(f"these joints have no motor, and move freely: {listed(idle)}")
    return modes


def _declared_modes(robot: Node) -> dict[str, list[str]]:
    """The joints that `<ros2_control>`, or else a `<transmission>`, commands. An empty list leaves the mode open."""
    declared: dict[str, list[str]] = {}
    for joint in robot.select("ros2_control/joint[command_interface]"):
        names = [each.get("name", "").lower() for each in joint.select("command_interface")]
        modes = [mode for mode in _MODES if mode in names]
        declared[joint.get("name", "").strip()] = ["impedance"] if _GAIN_INTERFACES.intersection(names) else modes
    if declared:
        return declared
    for transmission in robot.select("transmission"):
        interfaces = " ".join(Tags(transmission).texts(".//hardwareInterface")).lower()
        # ROS 1 closes its own loops over an effort interface, so that one says nothing about the mode.
        modes = [mode for mode in ("position", "velocity") if mode in interfaces]
        for element in transmission.select("*[@name]"):
            if element.tag.lower().endswith("joint") and not element.tag.startswith("simulated"):
                declared[element.attrib["name"].strip()] = modes
    return declared


def _undeclared_steering(anatomy: Anatomy, limbs: Limbs) -> list[int]:
    """The steering joints that are not a caster's. A car cannot be driven without them."""
    joints = [wheel.steering for wheel in limbs.wheels if wheel.steering is not None and not wheel.is_caster]
    return [joint for joint in joints if not is_endless(anatomy, joint) or "steer" in anatomy.names(joint).lower()]


def _undeclared_arms(anatomy: Anatomy, limbs: Limbs, driven: set[int]) -> set[int]:
    """The joints that carry a driven one, or form a whole arm. Many robots declare only their gripper or wheels."""
    gear = running_gear(anatomy, limbs)
    found: set[int] = set()
    for joint in anatomy.joints:
        chain = [each for each in anatomy.chain(joint) if each not in gear]
        is_whole_arm = len(chain) >= _MIN_ARM_JOINTS and driven.isdisjoint(chain)
        if is_whole_arm or (joint in driven and joint not in gear):
            found.update(chain)
    return {joint for joint in found if not anatomy.model.jnt_stiffness[joint] and joint not in anatomy.couplings}


def _likely_motors(anatomy: Anatomy, limbs: Limbs, in_plugin: Sequence[int]) -> set[int]:
    """For a robot that declares no motors: every joint but casters, suspension, and wheels that only roll along."""
    gear = running_gear(anatomy, limbs)
    driven = set(in_plugin)
    for joint in anatomy.joints:
        names = anatomy.names(joint)
        is_suspension = bool(limbs.wheels) and _SUSPENSION_NAME.search(names)
        is_passive = joint in gear or CASTER_NAME.search(names) or is_suspension
        if not is_passive and joint not in anatomy.couplings:
            driven.add(joint)
    if in_plugin:
        return driven | set(_undeclared_steering(anatomy, limbs))

    # A robot that has nothing but casters drives and steers with them.
    wheels = [wheel for wheel in limbs.wheels if not wheel.is_caster] or limbs.wheels
    steering = [wheel.steering for wheel in wheels if wheel.steering is not None]
    fixed = [wheel for wheel in wheels if wheel.steering is None]
    return driven | set(steering) | {wheel.joint for wheel in fixed or wheels}


def _all_wheels_steer(limbs: Limbs, driven: set[int]) -> bool:
    """Whether wheels are steered both at the front and at the back, as on a swerve base or a planetary rover."""
    steered = [wheel for wheel in limbs.wheels if wheel.steering in driven]
    places = [wheel.x for wheel in steered]
    return bool(steered) and max(places) - min(places) > steered[0].radius
