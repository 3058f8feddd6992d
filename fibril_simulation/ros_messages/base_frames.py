"""The frame that a base's odometry is published for.

A controller computes odometry for its kinematic centre, such as the middle of the axle. ROS wants that of a link,
which may lie anywhere on the robot.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.poses import IDENTITY, composed, planar_pose, yaw_of
from fibril_simulation.ros_messages.transforms import TfTree


@dataclass(frozen=True, eq=False)
class BaseFrame:
    """`offset` is the x, y and yaw of the frame `name`, as seen from the kinematic centre."""

    name: str
    offset: tuple[float, float, float]
    tf_child: str
    """The child of odometry's edge on `/tf`. It is the root link if `name` has a parent from robot_state_publisher."""
    tf_child_pose: Array | None
    """The pose of `tf_child` in the frame `name`; None if the two are one."""

    def odometry(self, data: NDArray[Any]) -> NDArray[Any]:
        """This frame's x, y, yaw, vx, vy and wz, from the kinematic centre's. Both start at the origin."""
        if not any(self.offset):
            return data
        x, y, yaw, vx, vy, wz = data.tolist()
        ahead, left, turn = self.offset
        swung_x, swung_y = _rotated(ahead, left, yaw)
        position = _rotated(x + swung_x - ahead, y + swung_y - left, -turn)
        velocity = _rotated(vx - wz * left, vy + wz * ahead, -turn)
        return np.array((*position, yaw, *velocity, wz))

    def tf_pose(self, data: NDArray[Any]) -> Array:
        """The pose of `tf_child` in the odometry frame, from the kinematic centre's odometry."""
        pose = planar_pose(*self.odometry(data)[:3].tolist())
        return pose if self.tf_child_pose is None else composed(pose, self.tf_child_pose)


def add_base_frame(plan: Plan, tree: TfTree, source: Source, prefix: str, given: str | None, on_tf: bool) -> BaseFrame:
    """Choose odometry's child frame, and hang the root link below it. `given` is the Manifest's `child_frame_id`."""
    controller = source.id.rpartition("/")[0]
    endpoints = {each.context.id: each for each in plan.endpoints() if plan.driven.get(each.context.id) == controller}
    bodies = [body for body in (_body_of(plan, each) for each in endpoints.values()) if body >= 0]
    root = int(plan.model.body_rootid[bodies[0]]) if bodies else 0
    footprint, base_link = f"{prefix}base_footprint", f"{prefix}base_link"
    names = tree.link_names
    names[root] = names[root] or base_link
    # Where a filter of the user's moves the robot, a frame that we invent could give a link a second parent.
    name = given or (footprint if on_tf and footprint not in names else names[root])

    if name in names and plan.model.body_weldid[names.index(name)] != plan.model.body_weldid[root]:
        if not plan.component_specs.is_released_run:
            problem = f"{name} is not fixed to {names[root]}; name a link that is, or a new frame"
            raise InputError(problem, key="child_frame_id")
        name = names[root]

    if name in names:
        link = names.index(name)
        in_root, root_pose = tree.link_pose(root, link), tree.link_pose(link, root)
    else:
        height = float(tree.data.xpos[root, 2]) if name.endswith("footprint") else 0
        in_root, root_pose = IDENTITY, planar_pose(0, 0, 0, height)
    centre = _kinematic_centre(plan, tree, source, endpoints, root)
    x, y, yaw = (round(float(each), 9) for each in (*(in_root[:2] - centre), yaw_of(in_root)))

    tree.leave_to_the_stack(name)
    if on_tf and base_link not in (*names, name):
        tree.attach(names[root], base_link, IDENTITY)
    if tree.parent_of(name) is not None:
        return BaseFrame(name, (x, y, yaw), names[root], root_pose)
    tree.attach(name, names[root], root_pose)
    return BaseFrame(name, (x, y, yaw), name, None)


def _kinematic_centre(
    plan: Plan, tree: TfTree, source: Source, endpoints: dict[str, Endpoint[Any]], root: int
) -> Array:
    """Its x and y in the root link: how far the model's wheels are from where the controller takes them to be."""
    data, shifts = tree.data, []
    for id, assumed in source.properties.get("wheel_positions", {}).items():
        endpoint = endpoints[id]
        if endpoint.joint >= 0:
            place = data.xanchor[endpoint.joint]
        elif endpoint.body >= 0:
            place = data.geom_xpos[plan.model.geom_bodyid == endpoint.body].mean(axis=0)
        else:
            continue
        in_root = (place - data.xpos[root]) @ data.xmat[root].reshape(3, 3)
        shifts.append(in_root[:2] - assumed)
    centre: Array = np.mean(shifts, axis=0) if shifts else np.zeros(2)
    return centre


def _body_of(plan: Plan, endpoint: Endpoint[Any]) -> int:
    return int(plan.model.jnt_bodyid[endpoint.joint]) if endpoint.joint >= 0 else endpoint.body


def _rotated(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y
