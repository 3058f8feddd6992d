"""The part of the trial that is about drive bases: does each move as its twist says?"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fibril_simulation.checks.trial_run import TrialRun, position_of, yaw_between
from fibril_simulation.components.api.traits import BaseMotion
from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.manifest.drafting.findings import TrialFinding

_SPEED, _TURN_RATE = 0.15, 0.5
_MAX_SECONDS = 2.0
_WINDOW_LOOKS = 7
_GOOD_LOOKS = 4
# As shares of the command: an error that is worth mending, and one that is worth a warning.
_GOOD, _BAD = 0.04, 0.2
# Metres that a base may rise and fall on a level floor.
_HOP = 5e-4
_MOVES = {"vx": ("drives forward", "m/s"), "vy": ("moves sideways", "m/s"), "wz": ("turns", "rad/s")}


@dataclass(frozen=True)
class _Base:
    """A drive base that stands loose in the world."""

    id: str
    motion: BaseMotion
    root: int
    wheels: frozenset[int]
    """The bodies that its endpoints drive."""

    def twist(self, axis: str) -> dict[str, float]:
        """A gentle command along one axis. A base that cannot turn on the spot drives a curve."""
        speed = min(_SPEED, self.motion.max_linear_velocity)
        rate = min(_TURN_RATE, self.motion.max_angular_velocity)
        if axis != "wz":
            return {axis: speed}
        radius = self.motion.turning_radius
        return {"vx": speed, "wz": min(rate, 0.6 * speed / radius)} if radius else {"wz": rate}


def driving(run: TrialRun) -> Iterator[TrialFinding]:
    """Drive every base along each axis that it has. One that runs into something is not judged any further."""
    bases = _bases(run.plan)
    for axis in _MOVES:
        able = [base for base in bases if axis != "vy" or base.motion.moves_sideways]
        if not able:
            continue
        window: deque[Frame] = deque(maxlen=_WINDOW_LOOKS)
        ratios: dict[str, float] = {}
        good_looks = 0
        for _ in run.run(_MAX_SECONDS, {f"{base.id}/command": base.twist(axis) for base in able}):
            window.append(run.frame)
            bases = [base for base in bases if not _has_collided(run, base)]
            able = [base for base in able if base in bases]
            if len(window) == _WINDOW_LOOKS:
                ratios = {each.id: _velocity(run, window, each, axis) / each.twist(axis)[axis] for each in able}
                good_looks = good_looks + 1 if all(abs(ratio - 1) < _GOOD for ratio in ratios.values()) else 0
                if good_looks == _GOOD_LOOKS:
                    break
        for base in able:
            if abs(ratios.get(base.id, 1) - 1) > _GOOD:
                yield _strays(run, base, axis, ratios[base.id])
            elif axis == "vx" and np.ptp([position_of(frame, base.root)[2] for frame in window]) > _HOP:
                yield TrialFinding("strays", f"{base.id!r} hops as it drives", base.id, is_minor=True)
    stops = {f"{base.id}/command": {"vx": 0} for base in _bases(run.plan)}
    for _ in run.run(0.2 if stops else 0, stops):
        pass


def _bases(plan: Plan) -> list[_Base]:
    model, bases = plan.model, []
    bodies = {
        each.context.id: model.jnt_bodyid[each.joint] if each.joint >= 0 else each.body for each in plan.endpoints()
    }
    for spec in plan.component_specs.controllers:
        driven = [int(body) for id, body in bodies.items() if plan.driven.get(id) == spec.id and body > 0]
        motion = spec.settings.base_motion()
        if motion is None or not driven:
            continue
        root = int(model.body_rootid[driven[0]])
        # A robot that is fixed to a stand turns its wheels in the air.
        if model.body_weldid[root]:
            bases.append(_Base(spec.id, motion, root, frozenset(driven)))
    return bases


def _has_collided(run: TrialRun, base: _Base) -> bool:
    roots = run.model.body_rootid
    sideways = [each.bodies for each in run.touches() if not each.is_level]
    return any((roots[first] == base.root) != (roots[second] == base.root) for first, second in sideways)


def _velocity(run: TrialRun, window: deque[Frame], base: _Base, axis: str) -> float:
    """The base's mean velocity along one of its own axes, over the Frames of the window."""
    first, last = window[0], window[-1]
    seconds = last.time - first.time
    if axis == "wz":
        return yaw_between(first, last, base.root) / seconds
    w, x, y, z = window[len(window) // 2].block("xquat")[4 * base.root :][:4].tolist()
    angle = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)) + (math.pi / 2 if axis == "vy" else 0)
    along_x, along_y, _ = (position_of(last, base.root) - position_of(first, base.root)).tolist()
    return float(along_x * math.cos(angle) + along_y * math.sin(angle)) / seconds


def _strays(run: TrialRun, base: _Base, axis: str, ratio: float) -> TrialFinding:
    model, (verb, unit), command = run.model, _MOVES[axis], base.twist(axis)[axis]
    dragging = [
        body
        for touch in run.touches()
        for body in touch.bodies
        if model.body_weldid[body] == base.root
        and body not in base.wheels
        and (model.geom_condim[(model.geom_bodyid == body) & (model.geom_contype != 0)] > 1).any()
    ]
    remedy = "check its wheels' size, places, friction and effort limits"
    if dragging:
        remedy = f"{run.name(dragging[0])} drags on the floor; give it `friction: 0` under `links`"
    elif axis == "vy" and abs(ratio) < _BAD:
        remedy = "if its wheels have no rollers in the model, give their servos a `roller_angle`"
    return TrialFinding(
        "strays",
        f"{base.id!r} {verb} at {round(ratio * command, 3):.2g} {unit} when it is told {command:.2g}; {remedy}",
        base.id,
        contacts=tuple((run.name(body), "") for body in dict.fromkeys(dragging)),
        turn_ratio=ratio if axis == "wz" else None,
        is_minor=abs(ratio - 1) < _BAD,
    )
