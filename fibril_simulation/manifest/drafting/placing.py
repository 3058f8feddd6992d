"""Decide how a drafted robot starts: fixed or free, in which pose, and on what floor."""

from __future__ import annotations

import re

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.clearance import untangle
from fibril_simulation.manifest.drafting.draft import Draft, rounded
from fibril_simulation.manifest.drafting.drive_plugin import DrivePlugin
from fibril_simulation.manifest.drafting.joint_modes import Limbs, spins
from fibril_simulation.manifest.drafting.legs import find_stance
from fibril_simulation.model.kinematics import control_for, free_joint_of, position_actuators
from fibril_simulation.model.urdf.gazebo import GazeboProperties
from fibril_simulation.model.urdf.joints import INITIAL_KEYFRAME
from fibril_simulation.model.xml_tree import Node

_STANDING_KEYFRAME = re.compile("home|stand|neutral|init|default", re.IGNORECASE)
_CRAWLER_NAME = re.compile("wheel|track|flipper|crawler", re.IGNORECASE)
# Metres between the floor and a moving link of a robot that is lifted out of it.
_HEADROOM = 0.05


def choose_keyframe(model: mujoco.MjModel, *, is_urdf: bool) -> str | None:
    """The keyframe to start in: a URDF's initial values, or the one of an MJCF that sounds most like a start."""
    names = [model.key(index).name for index in range(model.nkey) if model.key(index).name]
    if is_urdf:
        return INITIAL_KEYFRAME if INITIAL_KEYFRAME in names else None
    return min(names, key=lambda name: (name != "home", not _STANDING_KEYFRAME.search(name)), default=None)


def is_bolted_down(anatomy: Anatomy, limbs: Limbs, robot: Node, plugin: DrivePlugin) -> bool:
    """Whether a URDF with no `world` link is an arm or a hand: it has joints, and nothing to move about on."""
    if GazeboProperties(robot).flag("", "static"):
        return True
    if not anatomy.joints or limbs.wheels or limbs.legs or plugin.exists:
        return False
    return not any(
        spins(anatomy, limbs, joint) or _CRAWLER_NAME.search(anatomy.name(joint)) for joint in anatomy.joints
    )


def set_joints(draft: Draft, anatomy: Anatomy, limbs: Limbs, *, may_overlap: bool) -> None:
    """Start in the keyframe, if there is one. Otherwise start within the limits, standing, and free of overlaps."""
    model = anatomy.model
    given = {joint: anatomy.position(joint) for joint in anatomy.joints}
    leaders = [joint for joint in anatomy.joints if joint not in anatomy.couplings]
    if not draft.get("keyframe"):
        inside = {joint: float(np.clip(given[joint], *anatomy.range(joint))) for joint in leaders}
        anatomy.move({joint: position for joint, position in inside.items() if position != given[joint]})
        if limbs.legs:
            find_stance(anatomy, limbs.legs, [joint for joint in leaders if joint in limbs.leg_joints])
        if may_overlap:
            untangle(anatomy, [joint for joint in leaders if joint not in limbs.leg_joints])

    has_controls = bool(anatomy.data.ctrl.any())
    for joint in anatomy.joints:
        position = anatomy.position(joint)
        is_moved = joint in leaders and position != given[joint]
        # With its control left at 0, a position actuator would pull the joint out of its pose.
        is_pulled = not has_controls and any(
            control_for(model, each, position) for each in position_actuators(model, joint)
        )
        if is_moved or is_pulled:
            lower, upper = anatomy.range(joint)
            short = min(max(rounded(position, 6), lower), upper)
            draft.set_property("joints", anatomy.name(joint), "initial_position", short)


def lift_fixed_robot(draft: Draft, anatomy: Anatomy) -> None:
    """Give a fixed robot a pose in which nothing of it is below the floor."""
    model = anatomy.model
    shapes = np.flatnonzero((model.geom_bodyid > 0) & (model.geom_contype != 0)).tolist()
    moving = anatomy.bottom(anatomy.solids)
    lowest = min(anatomy.bottom(shapes), moving - _HEADROOM if moving < 0 else 0)
    if lowest < -0.01:
        draft.put(("pose",), {"position": [0, 0, rounded(-lowest)]}, "above the floor")


def has_floor(model: mujoco.MjModel) -> bool:
    """Whether an MJCF has ground of its own: a plane, a height field, or any fixed shape under a free robot."""
    fixed = (model.body_weldid[model.geom_bodyid] == 0) & (model.body_mocapid[model.geom_bodyid] < 0)
    fixed &= (model.geom_contype | model.geom_conaffinity) != 0
    kinds = set(model.geom_type[model.body_weldid[model.geom_bodyid] == 0].tolist())
    if kinds & {int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)}:
        return True
    return bool(fixed.any()) and any(free_joint_of(model, body) >= 0 for body in range(model.nbody))


def give_floor(draft: Draft, anatomy: Anatomy) -> None:
    """Give an MJCF a floor if it has none. A free robot then stands on it, and a fixed one is lifted out of it."""
    if has_floor(anatomy.model) or not anatomy.model.opt.gravity.any():
        return
    draft.put(("floor",), True, "the model has none")
    if not anatomy.free_root and anatomy.bottom(anatomy.solids) < 0:
        lift_fixed_robot(draft, anatomy)
