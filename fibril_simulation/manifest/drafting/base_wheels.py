"""The wheels that a robot drives on, and the part that each plays. The robot's x is forward and its z is up.

`model.wheels` finds every round body on a level hinge. A base's wheel must also turn without end and reach the floor.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from fibril_simulation.manifest.drafting.anatomy import FORWARD, LEFT, UP, Anatomy
from fibril_simulation.model.kinematics import is_hinge
from fibril_simulation.model.wheels import MAX_CAMBER, MAX_OUT_OF_ROUND
from fibril_simulation.portable_math import Array, dot

CASTER_NAME = re.compile("cast[eo]r|swivel|roller|passive|idler", re.IGNORECASE)

_MIN_ROLLERS = 4


@dataclass(frozen=True)
class BaseWheel:
    """A round link that turns without end and reaches the floor. Lengths are in metres, in the robot's frame."""

    joint: int
    x: float
    y: float
    radius: float
    heading: float
    """The angle from +x in which a positive speed rolls it."""
    steering: int | None
    """The joint that turns it about the vertical."""
    is_caster: bool
    """Whether it looks passive: it trails behind its steering axis, or its name says so."""
    rollers: tuple[int, ...]
    """The joints of its rollers, if the model has them."""
    has_slanted_rollers: bool

    @property
    def can_roll(self) -> bool:
        """False for a steered wheel that has no joint to roll on. Its `joint` is then the steering joint."""
        return self.joint != self.steering

    @property
    def is_straight(self) -> bool:
        """Whether it rolls along x."""
        return abs(math.sin(self.heading)) < 0.2


def find_base_wheels(anatomy: Anatomy) -> list[BaseWheel]:
    """The wheels of the free robot. One round link alone is a wheel only if it is named so, and else a wrist."""
    ground = anatomy.ground()
    found = (_wheel(anatomy, joint, ground) for joint in anatomy.joints if anatomy.root_of(joint) == anatomy.free_root)
    wheels = [wheel for wheel in found if wheel is not None]
    rollers = {roller for wheel in wheels for roller in wheel.rollers}
    wheels = [wheel for wheel in wheels if wheel.joint not in rollers]
    if len(wheels) == 1 and "wheel" not in anatomy.names(wheels[0].joint).lower():
        return []
    rigid = (_rigid_steered_wheel(anatomy, joint, ground) for joint in anatomy.joints if wheels)
    return wheels + [wheel for wheel in rigid if wheel is not None]


def is_endless(anatomy: Anatomy, joint: int) -> bool:
    """Whether a joint is a hinge with no limits, or with limits that are only there to fill in the tag."""
    lower, upper = anatomy.range(joint)
    return is_hinge(anatomy.model, joint) and upper - lower > 100


def _wheel(anatomy: Anatomy, joint: int, ground: float) -> BaseWheel | None:
    axis, anchor = anatomy.data.xaxis[joint], anatomy.data.xanchor[joint]
    if not is_endless(anatomy, joint) or abs(axis[2]) > MAX_CAMBER:
        return None
    rollers = anatomy.beyond(joint)
    if rollers and (len(rollers) < _MIN_ROLLERS or any(map(anatomy.beyond, rollers))):
        return None
    geoms = anatomy.geoms_of(map(anatomy.body_of, [joint, *rollers]))
    if not geoms:
        return None

    heading = math.atan2(-axis[0], axis[1])
    along = np.array([math.cos(heading), math.sin(heading), 0])
    across = np.cross(UP, along)
    height, radius = anatomy.span(geoms, UP)
    middle, half_length = anatomy.span(geoms, along)
    off_centre = math.hypot(height - anchor[2], middle - dot(anchor, along))
    is_round = max(off_centre, abs(half_length - radius)) < MAX_OUT_OF_ROUND * radius
    if not is_round or height - radius > ground + 0.5 * radius:
        return None

    # A wheel's shape may include its hub motor, so its place is that of its tread. Rollers lie in rows around that.
    tread = (anatomy.span(geoms, across) if rollers else anatomy.footprint(geoms, across))[0]
    centre = along * dot(anchor, along) + across * tread
    steering = _steering(anatomy, joint)
    is_caster = bool(CASTER_NAME.search(anatomy.names(joint)))
    if steering is not None:
        trail = abs(dot(anatomy.data.xanchor[steering] - centre, along))
        trails = is_endless(anatomy, steering) and trail > 0.15 * radius
        is_caster = is_caster or trails or bool(CASTER_NAME.search(anatomy.names(steering)))
    slanted = any(_is_slanted(anatomy.data.xaxis[roller], axis) for roller in rollers)
    x, y, _ = centre.tolist()
    return BaseWheel(joint, x, y, radius, heading, steering, is_caster, tuple(rollers), slanted)


def _rigid_steered_wheel(anatomy: Anatomy, joint: int, ground: float) -> BaseWheel | None:
    """A disc that stands on the floor, on an upright hinge with limits. Models made for RViz alone have these."""
    is_upright = is_hinge(anatomy.model, joint) and abs(anatomy.data.xaxis[joint, 2]) > 0.9
    if not is_upright or is_endless(anatomy, joint) or anatomy.root_of(joint) != anatomy.free_root:
        return None
    geoms = anatomy.geoms_of([anatomy.body_of(joint)])
    if not geoms or anatomy.beyond(joint) or CASTER_NAME.search(anatomy.names(joint)):
        return None
    (x, half_length), (y, half_width), (height, radius) = (anatomy.span(geoms, each) for each in (FORWARD, LEFT, UP))
    is_disc = abs(half_length - radius) < MAX_OUT_OF_ROUND * radius and half_width < 0.95 * radius
    if not is_disc or height - radius > ground + 0.5 * radius:
        return None
    return BaseWheel(joint, x, y, radius, 0.0, joint, False, (), False)


def _steering(anatomy: Anatomy, wheel: int) -> int | None:
    above = anatomy.chain(wheel)[:-1]
    upright = [each for each in above if is_hinge(anatomy.model, each) and abs(anatomy.data.xaxis[each, 2]) > 0.9]
    return upright[-1] if upright else None


def _is_slanted(roller_axis: Array, axle: Array) -> bool:
    return abs(dot(roller_axis, axle)) > 0.3
