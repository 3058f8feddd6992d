"""Keep a robot's own collision shapes from blocking its joints.

MuJoCo collides with the convex hull of a mesh. A hull fills in wheel arches and forks, so parts that clear each other
on the real robot can collide here.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable

import mujoco
import numpy as np

from fibril_simulation.manifest.drafting.anatomy import Anatomy
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.model.kinematics import free_joint_of, is_hinge

# Radians and metres: every joint must be able to move this far, one way or the other.
_HINGE_STEP, _SLIDE_STEP = 0.15, 0.005
_SWEEP_POSES = 9
# Metres. Shapes that only touch are not in each other's way.
_TOLERANCE = 2e-4
_MAX_UNTANGLING_MOVES = 8

Pair = tuple[int, int]


def exclude_blocking_contacts(draft: Draft, anatomy: Anatomy, gear: Collection[int], driven: Iterable[int]) -> None:
    """Let the running gear move through its whole range, and every driven joint move at least one way."""
    model = anatomy.model
    pairs: set[Pair] = set()
    for joint in gear:
        lower, upper = anatomy.range(joint)
        for position in np.linspace(max(lower, -math.pi), min(upper, math.pi), _SWEEP_POSES).tolist():
            pairs |= _overlaps_at(anatomy, joint, position).keys()
    for joint in driven:
        lower, upper = anatomy.range(joint)
        step = _HINGE_STEP if is_hinge(model, joint) else _SLIDE_STEP
        goals = [anatomy.position(joint) + step, anatomy.position(joint) - step]
        ways = [_overlaps_at(anatomy, joint, goal) for goal in goals if lower <= goal <= upper]
        pairs |= min(ways, key=len, default={}).keys()
    for first, second in sorted(pairs):
        if first:
            draft.exclude_contact(model.body(first).name, model.body(second).name)


def untangle(anatomy: Anatomy, joints: Collection[int]) -> None:
    """Move joints, one at a time, until no body starts inside another, or a fixed robot inside the floor."""
    for _ in range(_MAX_UNTANGLING_MOVES):
        depth = sum(_overlaps(anatomy).values())
        if depth < 10 * _TOLERANCE:
            return
        # The smallest move wins among those that leave the same overlap.
        moves = []
        for joint in joints:
            lower, upper = anatomy.range(joint)
            steps = (0.3, 0.6, 1.0) if is_hinge(anatomy.model, joint) else (0.005, 0.02)
            for step in (*steps, *(-each for each in steps)):
                goal = min(max(round(anatomy.position(joint) + step, 3), lower), upper)
                moves.append((sum(_overlaps_at(anatomy, joint, goal).values()), abs(step), joint, goal))
        remaining, _, joint, goal = min(moves, default=(depth, 0, 0, 0))
        if remaining >= 0.9 * depth:
            return
        anatomy.move({joint: goal})


def _overlaps_at(anatomy: Anatomy, joint: int, position: float) -> dict[Pair, float]:
    start = anatomy.data.qpos.copy()
    anatomy.move({joint: position})
    overlaps = _overlaps(anatomy)
    anatomy.data.qpos[:] = start
    anatomy.update()
    return overlaps


def _overlaps(anatomy: Anatomy) -> dict[Pair, float]:
    """How deep each pair of bodies lies in each other. A free robot's contacts with the world do not count."""
    model, data = anatomy.model, anatomy.data
    mujoco.mj_collision(model, data)
    depths: dict[Pair, float] = {}
    for geoms, distance in zip(data.contact.geom.tolist(), data.contact.dist.tolist(), strict=True):
        first, second = sorted(model.geom_bodyid[geoms].tolist())
        stands = not first and free_joint_of(model, second) >= 0
        if distance < -_TOLERANCE and not stands and min(geoms) >= 0:
            depths[first, second] = max(depths.get((first, second), 0), -distance)
    return depths
