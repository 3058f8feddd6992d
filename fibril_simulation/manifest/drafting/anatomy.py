"""Recognise wheels and casters by their shape and place. A robot's x is forward and its z is up."""

from __future__ import annotations

import re
from dataclasses import dataclass

import mujoco
import numpy as np

from fibril_simulation.model.ground import lowest_point

_HINGE, _SLIDE, _FREE = (int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("HINGE", "SLIDE", "FREE"))
_EQ_JOINT = int(mujoco.mjtEq.mjEQ_JOINT)
_IDLER = re.compile("cast[eo]r|swivel|roller|passive", re.IGNORECASE)
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Wheel:
    """Metres, in the world at the start. `steering` is the joint that turns it about the vertical, if any."""

    joint: str
    x: float
    y: float
    radius: float
    backward: bool
    steering: str | None


class Anatomy:
    """A compiled robot in its first pose."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        mujoco.mj_forward(model, data)
        self.model, self.data = model, data
        scalar = [each for each in range(model.njnt) if int(model.jnt_type[each]) in (_HINGE, _SLIDE)]
        self.joints = [name for each in scalar if (name := model.joint(each).name)]
        """The named hinges and slides."""
        self.followers = {model.joint(each).name for each in model.eq_obj1id[model.eq_type == _EQ_JOINT]}
        self._solids = np.flatnonzero((model.geom_contype != 0) & (model.body_weldid[model.geom_bodyid] != 0))
        self._bottoms = np.array([lowest_point(model, data, each, _UP) for each in self._solids])
        self.ground = self._bottoms.min(initial=np.inf)
        self.wheels = {name: wheel for name in self.joints if (wheel := self._wheel(name))}

    def body_of(self, joint: str) -> int:
        return int(self.model.joint(joint).bodyid[0])

    def is_free(self, body: int) -> bool:
        """Whether the body is part of a robot on a free base."""
        first = self.model.body_jntadr[self.model.body_rootid[body]]
        return bool(first >= 0 and int(self.model.jnt_type[first]) == _FREE)

    def is_idler(self, joint: str) -> bool:
        """Whether its name, or its link's, marks it as a caster's or a roller's."""
        return bool(_IDLER.search(f"{joint} {self.model.body(self.body_of(joint)).name}"))

    def spins(self, joint: str) -> bool:
        """Whether it is a wheel or a rotor, and so is commanded by speed."""
        body, found = self.body_of(joint), self.model.joint(joint)
        endless = int(found.type[0]) == _HINGE and not found.limited[0] and self._is_last(body)
        return joint in self.wheels or (endless and (self.is_free(body) or "wheel" in joint.lower()))

    def stands_on(self, joint: str) -> bool:
        """Whether the robot's weight goes through the joint, as through a leg's."""
        body = self.body_of(joint)
        feet = self.model.geom_bodyid[self._solids[self._bottoms < self.ground + 0.01]]
        return self.is_free(body) and any(body in self._ancestry(foot) for foot in feet)

    def skids(self, wheel: Wheel) -> list[str]:
        """The links that are fixed to the wheel's base and drag on the floor."""
        model = self.model
        base = model.body_rootid[self.body_of(wheel.joint)]
        names = []
        for geom, bottom in zip(self._solids, self._bottoms, strict=True):
            body = model.body(model.geom_bodyid[geom])
            drags = bottom < self.ground + 0.15 * wheel.radius or _IDLER.search(body.name)
            if drags and body.weldid[0] == base and body.name and model.geom_condim[geom] > 1:
                names.append(body.name)
        return list(dict.fromkeys(names))

    def is_enclosed(self, link: str) -> bool:
        """Whether most level rays from the link's origin end on the robot itself, as from inside a housing."""
        model, body = self.model, self.data.body(link)
        hit, blocked = np.zeros(1, np.int32), 0
        for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False):
            ray = body.xmat.reshape(3, 3) @ [np.cos(angle), np.sin(angle), 0]
            if mujoco.mj_ray(model, self.data, body.xpos, ray, None, True, body.id, hit) >= 0:
                blocked += model.body_rootid[model.geom_bodyid[hit[0]]] == model.body_rootid[body.id]
        return blocked > 8

    def _wheel(self, name: str) -> Wheel | None:
        model, joint, body = self.model, self.data.joint(name), self.body_of(name)
        own = model.body_weldid[model.geom_bodyid[self._solids]] == body
        lower, upper = model.jnt_range[joint.id]
        endless = not model.jnt_limited[joint.id] or upper - lower > 1000
        if not (int(model.jnt_type[joint.id]) == _HINGE and endless and own.any() and self.is_free(body)):
            return None
        radius = float(joint.xanchor[2] - self._bottoms[own].min())
        on_floor = self._bottoms[own].min() < self.ground + 0.5 * radius
        if abs(joint.xaxis[1]) < 0.98 or not on_floor or not self._is_last(body) or self.is_idler(name):
            return None
        above = [each for each in range(model.njnt) if model.jnt_bodyid[each] in self._ancestry(body)]
        upright = [
            each for each in above if int(model.jnt_type[each]) == _HINGE and abs(self.data.xaxis[each, 2]) > 0.9
        ]
        y = float(self.data.geom_xpos[self._solids[own], 1].mean())
        steering = model.joint(upright[-1]).name if upright else None
        return Wheel(name, float(joint.xanchor[0]), y, radius, bool(joint.xaxis[1] < 0), steering)

    def _is_last(self, body: int) -> bool:
        model = self.model
        return not np.any((model.body_weldid[model.body_parentid] == body) & (model.body_jntnum > 0))

    def _ancestry(self, body: int) -> list[int]:
        line = [int(body)]
        while line[-1]:
            line.append(int(self.model.body_parentid[line[-1]]))
        return line
