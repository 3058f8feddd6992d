"""The tf tree: the links of every robot, and the frames of its Devices."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Source
from fibril_simulation.ros_messages.poses import relative_pose
from fibril_simulation.ros_messages.template import Template

WORLD = "world"

_FREE_JOINT_DOFS = 6
# From a frame with x forward and z up, to one with z forward and y down.
_OPTICAL = np.array((0, 0, 0, -0.5, 0.5, -0.5, 0.5))


def tf_template(edges: Sequence[tuple[str, str]]) -> Template:
    """A `TFMessage` with a slot for the pose of each child in its parent."""
    template = Template().constant("u4", len(edges))
    for parent, child in edges:
        template.header(parent).string(child).slot("f8", 7)
    return template


class TfTree:
    """Every edge goes through `attach`, so no frame gets two parents and no edges form a loop.

    A robot is a tree of bodies that has an endpoint or a Device. Poses are those of the model's initial state.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._model = plan, plan.model
        self.data = mujoco.MjData(plan.model)
        mujoco.mj_copyData(self.data, plan.model, plan.scene.data)
        mujoco.mj_kinematics(plan.model, self.data)
        self.link_names: list[str] = [plan.model.body(body).name for body in range(plan.model.nbody)]
        """By body. An unnamed body has no frame."""
        self._parents: dict[str, str] = {}
        self._placed_by_the_stack: set[str] = set()
        self._static: dict[str, Array] = {}
        self._moving: list[tuple[int, int]] = []
        self._moving_template = Template()

    def parent_of(self, frame: str) -> str | None:
        """Its parent so far, be it ours or robot_state_publisher's."""
        if frame in self._parents:
            return self._parents[frame]
        if frame in self.link_names:
            body = self.link_names.index(frame)
            if self._model.body_rootid[body] != body and not self.publishes(body):
                return self.link_names[self._nearest_named(int(self._model.body_parentid[body]))]
        return None

    def attach(self, parent: str, child: str, pose: Array | None = None) -> bool:
        """Add an edge if the tree allows it. With a `pose` it is static; otherwise the caller publishes it."""
        if not parent or not child or self.parent_of(child) is not None:
            return False
        ancestor: str | None = parent
        while ancestor is not None:
            if ancestor == child:
                return False
            ancestor = self.parent_of(ancestor)
        self._parents[child] = parent
        if pose is not None:
            self._static[child] = pose
        return True

    def leave_to_the_stack(self, link: str) -> None:
        """A node of the user's, such as a filter, gives this link its parent."""
        self._placed_by_the_stack.add(link)

    def publishes(self, body: int) -> bool:
        """False if `tf_tree: false` leaves this body to robot_state_publisher."""
        name = self.link_names[self._nearest_named(body)]
        return all(robot.settings.ros.tf_tree for robot in self._plan.manifest.parts if name.startswith(robot.prefix))

    def link_of(self, source: Source) -> int:
        """The body that carries a Device."""
        return int(self._model.site(source.properties["site"]).bodyid[0])

    def link_pose(self, parent: int, child: int) -> Array:
        data = self.data
        return relative_pose(data.xpos[parent], data.xquat[parent], data.xpos[child], data.xquat[child])

    def mount(self, source: Source, frame: str, *, in_urdf: bool) -> None:
        """Hang a Device's frame from its link. A frame that is `in_urdf` is left to any robot_state_publisher."""
        body = self.link_of(source)
        if frame in self.link_names or (in_urdf and not self.publishes(body)):
            return
        parent = self._nearest_named(body)
        site = self.data.site(source.properties["site"])
        orientation = np.zeros(4)
        mujoco.mju_mat2Quat(orientation, site.xmat)
        pose = relative_pose(self.data.xpos[parent], self.data.xquat[parent], site.xpos, orientation)
        self.attach(self.link_names[parent], frame, pose)

    def add_optical_frame(self, mount: str, frame: str) -> None:
        if frame not in self.link_names:
            self.attach(mount, frame, _OPTICAL)

    def add_links(self) -> None:
        """Attach each robot's links. Call it once, after every other edge has been added."""
        model = self._model
        for body in self._robot_bodies():
            name = self.link_names[body]
            parent = self._nearest_named(int(model.body_parentid[body]))
            # Where a loose robot is in the world is for its own stack to say.
            is_loose = parent == 0 and model.body_dofnum[model.body_rootid[body]] == _FREE_JOINT_DOFS
            if is_loose or name in self._placed_by_the_stack or not self.publishes(body):
                continue
            if model.body_weldid[body] == model.body_weldid[parent] and model.body_mocapid[body] < 0:
                self.attach(self.link_names[parent], name, self.link_pose(parent, body))
            elif self.attach(self.link_names[parent], name):
                self._moving.append((parent, body))
        edges = [(self.link_names[parent], self.link_names[body]) for parent, body in self._moving]
        self._moving_template = tf_template(edges)

    @property
    def has_moving_links(self) -> bool:
        return bool(self._moving)

    def static_message(self, stamp: int) -> bytes:
        edges = [(self._parents[child], child) for child in self._static]
        return tf_template(edges).render(stamp, *self._static.values())

    def moving_message(self, stamp: int, frame: Frame) -> bytes:
        positions = frame.block("xpos").reshape(-1, 3)
        orientations = frame.block("xquat").reshape(-1, 4)
        poses = [
            relative_pose(positions[parent], orientations[parent], positions[body], orientations[body])
            for parent, body in self._moving
        ]
        return self._moving_template.render(stamp, *poses)

    def _robot_bodies(self) -> list[int]:
        model, layout = self._model, self._plan.layout
        used = []
        for endpoint in self._plan.endpoints():
            if endpoint.joint >= 0:
                used.append(int(model.jnt_bodyid[endpoint.joint]))
            elif endpoint.body >= 0:
                used.append(endpoint.body)
        for source in layout.devices.values():
            if traits_of(layout, source.id).measures_joints:
                joints = [name for name in source.fields[0].labels if f"joint:{name}.position" in layout.by_selector]
                used += [int(model.joint(name).bodyid[0]) for name in joints]
            if "site" in source.properties:
                used.append(self.link_of(source))
        in_a_robot = np.isin(model.body_rootid, model.body_rootid[used])
        return [body for body in range(1, model.nbody) if in_a_robot[body]]

    def _nearest_named(self, body: int) -> int:
        while not self.link_names[body]:
            body = int(self._model.body_parentid[body])
        return body
