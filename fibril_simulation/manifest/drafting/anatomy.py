"""Anatomy: a compiled robot in its first pose, and the measurements that drafting takes from it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import mujoco
import numpy as np

from fibril_simulation.model.ground import lowest_point
from fibril_simulation.model.kinematics import couplings, free_joint_of, is_scalar, move_coupled_joints, solid_geoms
from fibril_simulation.portable_math import Array

FORWARD, LEFT, UP = np.eye(3)
# Radians. The floor is tilted by this much each way to find the ends of a flat sole or tread.
_TILT = 0.05


class Anatomy:
    """Joints, bodies and geoms are given by their index. A free robot is moved to the origin, facing along +x."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model, self.data = model, data
        self.joints = [each for each in range(model.njnt) if is_scalar(model, each) and model.joint(each).name]
        """The hinges and slides that have a name."""
        self.by_name = {self.name(joint): joint for joint in self.joints}
        self.couplings = {each.follower: each for each in couplings(model)}
        self.solids: list[int] = solid_geoms(model).tolist()
        roots = [self.root_of(joint) for joint in self.joints]
        free = [root for root in roots if free_joint_of(model, root) >= 0]
        self.free_root = max(free, key=free.count, default=0)
        """The root body of the free tree that has the most joints, or 0 if there is none."""
        if self.free_root:
            self._move_to_origin()
        self.update()

    def update(self) -> None:
        """Compute the positions of the bodies from `data.qpos`."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def position(self, joint: int) -> float:
        return float(self.data.qpos[self.model.jnt_qposadr[joint]])

    def move(self, positions: Mapping[int, float]) -> None:
        """Set joints, and those that are coupled to them."""
        for joint, position in positions.items():
            self.data.qpos[self.model.jnt_qposadr[joint]] = position
        move_coupled_joints(self.model, self.data, positions)
        self.update()

    def range(self, joint: int) -> tuple[float, float]:
        if not self.model.jnt_limited[joint]:
            return -np.inf, np.inf
        lower, upper = self.model.jnt_range[joint].tolist()
        return lower, upper

    def name(self, joint: int) -> str:
        return str(self.model.joint(joint).name)

    def names(self, joint: int) -> str:
        """The names of a joint and of its link, to search for a word in."""
        return f"{self.name(joint)} {self.model.body(self.body_of(joint)).name}"

    def body_of(self, joint: int) -> int:
        return int(self.model.jnt_bodyid[joint])

    def root_of(self, joint: int) -> int:
        return int(self.model.body_rootid[self.body_of(joint)])

    def motor_of(self, joint: int) -> tuple[int, float]:
        """The joint that this one mimics, or else itself, and how far this one moves for each unit of that."""
        ratio = 1.0
        for _ in self.couplings:
            if joint not in self.couplings:
                break
            ratio *= self.couplings[joint].ratio
            joint = self.couplings[joint].leader
        return joint, ratio

    def chain(self, joint: int) -> list[int]:
        """The hinges and slides from the root down to this one."""
        dofs = [int(self.model.jnt_dofadr[joint])]
        while self.model.dof_parentid[dofs[0]] >= 0:
            dofs.insert(0, int(self.model.dof_parentid[dofs[0]]))
        return [each for each in self.model.dof_jntid[dofs].tolist() if is_scalar(self.model, each)]

    def beyond(self, joint: int) -> list[int]:
        """The joints that this one carries."""
        return [each for each in self.joints if each > joint and joint in self.chain(each)]

    def geoms_of(self, bodies: Iterable[int]) -> list[int]:
        """The collision geoms of moving bodies, with those of all that is fixed to them."""
        wanted = set(bodies)
        return [geom for geom in self.solids if self.model.body_weldid[self.model.geom_bodyid[geom]] in wanted]

    def geoms_of_tree(self, root: int) -> list[int]:
        return [geom for geom in self.solids if self.model.body_rootid[self.model.geom_bodyid[geom]] == root]

    def bottom(self, geoms: Sequence[int], up: Array = UP) -> float:
        """Where the geoms begin along the unit vector `up`. With no geoms, this is infinite."""
        return min((lowest_point(self.model, self.data, geom, up) for geom in geoms), default=np.inf)

    def span(self, geoms: Sequence[int], direction: Array) -> tuple[float, float]:
        """The middle of the geoms along a unit vector, and half their length."""
        start, end = self.bottom(geoms, direction), -self.bottom(geoms, -direction)
        return (start + end) / 2, (end - start) / 2

    def footprint(self, geoms: Sequence[int], direction: Array) -> tuple[float, float]:
        """As `span`, for only the part of the geoms that would touch a level floor."""
        level, slope = math.cos(_TILT), math.sin(_TILT)
        near, far = (self.bottom(geoms, UP * level + direction * each) for each in (slope, -slope))
        return (near - far) / (2 * slope), (2 * self.bottom(geoms) * level - near - far) / (2 * slope)

    def ground(self) -> float:
        """The height of the free robot's lowest point."""
        return self.bottom(self.geoms_of_tree(self.free_root))

    def _move_to_origin(self) -> None:
        start = self.model.jnt_qposadr[free_joint_of(self.model, self.free_root)]
        pose = self.data.qpos[start : start + 7]
        pose[:2] = 0
        heading_undone = np.array([pose[3], 0, 0, -pose[6]])
        mujoco.mju_normalize4(heading_undone)
        mujoco.mju_mulQuat(pose[3:], heading_undone, pose[3:].copy())
