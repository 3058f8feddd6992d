"""The `tf` tree: links, the frames of Devices, and the frame that odometry moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.measurements import XYZW
from fibril_simulation.ros_messages.template import Template

WORLD = "world"
_IDENTITY = np.array((0, 0, 0, 0, 0, 0, 1.0))
_OPTICAL = np.array((0, 0, 0, -0.5, 0.5, -0.5, 0.5))


class Edge(NamedTuple):
    """`pose` is the child's in the parent: position, then xyzw."""

    parent: str
    child: str
    pose: NDArray[np.float64]


def tf_template(pairs: Sequence[tuple[str, str]]) -> Template:
    """A `TFMessage` with a slot for the pose of each parent and child."""
    template = Template().constant("u4", len(pairs))
    for parent, child in pairs:
        template.header(parent).string(child).slot("f8", 7)
    return template


class Tree:
    """The links of every robot: of each chain of bodies that has an endpoint or a Device. No frame has two parents."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._model = plan, plan.model
        self._data = data = mujoco.MjData(plan.model)
        mujoco.mj_copyData(data, plan.model, plan.scene.data)
        mujoco.mj_kinematics(plan.model, data)
        self._names = [plan.model.body(each).name for each in range(plan.model.nbody)]
        self._endpoint_bodies = {
            each.context.id: int(plan.model.jnt_bodyid[each.joint]) if each.joint >= 0 else each.body
            for each in plan.endpoints()
            if each.joint >= 0 or each.body >= 0
        }
        self.static: dict[str, Edge] = {}
        self._moving: list[tuple[int, int]] = []
        self._claimed: set[str] = set()
        self._template = Template()

    def base_frame(self, source: Source, prefix: str, given: str | None) -> str:
        """The frame that a base's odometry moves, which gets the root link below it."""
        owner = source.id.rpartition("/")[0]
        driven = (body for id, body in self._endpoint_bodies.items() if self._plan.driven.get(id) == owner)
        root = int(self._model.body_rootid[next(driven, 0)])
        footprint, link = f"{prefix}base_footprint", f"{prefix}base_link"
        self._names[root] = name = self._names[root] or link
        frame = given or (name if footprint in self._names else footprint)
        if frame in self._names:
            self._add(frame, name, self._relative(self._names.index(frame), root))
        else:
            self._add(frame, name, _IDENTITY + np.eye(7)[2] * self._data.xpos[root, 2] * frame.endswith("footprint"))
        self._claimed.add(frame)
        if link not in self._names:
            self._add(name, link, _IDENTITY)
        return frame

    def claim(self, frame: str) -> None:
        """Something else gives this frame its parent."""
        self._claimed.add(frame)

    def link_of(self, source: Source) -> int:
        return int(self._model.site(source.properties["site"]).bodyid[0])

    def mount(self, source: Source, frame: str, known_elsewhere: bool) -> None:
        """Put a Device's frame on its link. `known_elsewhere` leaves it to robot_state_publisher, if that is in use."""
        site, body = self._model.site(source.properties["site"]), self.link_of(source)
        if frame in self._names or (known_elsewhere and not self.publishes(body)):
            return
        parent, at = self._named(body), self._data.site(site.id)
        turn = np.zeros(4)
        mujoco.mju_mat2Quat(turn, at.xmat)
        self._add(
            self._names[parent], frame, _between(self._data.xpos[parent], self._data.xquat[parent], at.xpos, turn)
        )

    def optical(self, mount: str, frame: str) -> None:
        if frame not in self._names:
            self._add(mount, frame, _OPTICAL)

    def add_links(self) -> None:
        """Call once, after every other edge has been added."""
        model, layout = self._model, self._plan.layout
        bodies = list(self._endpoint_bodies.values())
        for source in layout.devices.values():
            joints = source.fields[0].labels if source.type == "encoder" else ()
            bodies += [model.joint(name).bodyid[0] for name in joints if f"joint:{name}.position" in layout.by_selector]
            bodies += [self.link_of(source)] if "site" in source.properties else []
        for body in np.flatnonzero(np.isin(model.body_rootid, model.body_rootid[bodies])).tolist():
            name, parent = self._names[body], self._named(int(model.body_parentid[body]))
            # Where a loose robot is in the world is for its own stack to say.
            loose = not parent and int(model.body_dofnum[model.body_rootid[body]]) == 6
            if not (body and name and self.publishes(body)) or loose or name in self._claimed or name in self.static:
                continue
            if model.body_weldid[body] == model.body_weldid[parent] and model.body_mocapid[body] < 0:
                self._add(self._names[parent], name, self._relative(parent, body))
            else:
                self._moving.append((parent, body))
        self._template = tf_template([(self._names[parent], self._names[body]) for parent, body in self._moving])

    @property
    def moves(self) -> bool:
        return bool(self._moving)

    def static_message(self, stamp: int) -> bytes:
        edges = self.static.values()
        return tf_template([edge[:2] for edge in edges]).render(stamp, *(edge.pose for edge in edges))

    def moving_message(self, stamp: int, frame: Frame) -> bytes:
        at, turn = frame.block("xpos").reshape(-1, 3), frame.block("xquat").reshape(-1, 4)
        return self._template.render(stamp, *(_between(at[a], turn[a], at[b], turn[b]) for a, b in self._moving))

    def _add(self, parent: str, child: str, pose: NDArray[np.float64]) -> None:
        if child and child != parent and child not in self._claimed:
            self.static.setdefault(child, Edge(parent, child, pose))

    def _named(self, body: int) -> int:
        while not self._names[body]:
            body = int(self._model.body_parentid[body])
        return body

    def publishes(self, body: int) -> bool:
        name = self._names[self._named(body)]
        return all(part.settings.ros.tf_tree for part in self._plan.manifest.parts if name.startswith(part.prefix))

    def _relative(self, parent: int, child: int) -> NDArray[np.float64]:
        data = self._data
        return _between(data.xpos[parent], data.xquat[parent], data.xpos[child], data.xquat[child])


def _between(
    origin: NDArray[Any], turn: NDArray[Any], position: NDArray[Any], orientation: NDArray[Any]
) -> NDArray[Any]:
    pose, back = np.empty(7), turn * (1, -1, -1, -1)
    mujoco.mju_rotVecQuat(pose[:3], position - origin, back)
    mujoco.mju_mulQuat(pose[3:], back, orientation)
    pose[3:] = pose[3:][XYZW]
    return pose
