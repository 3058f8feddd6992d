"""PlacedModel: one model that is compiled alone, then attached to a scene with its pose and keyframes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.compiler import Compiler
from fibril_simulation.model.number_rules import NumberRule
from fibril_simulation.model.placement import PlacedDocument
from fibril_simulation.model.urdf.joints import REST_KEYFRAME
from fibril_simulation.model.urdf.translation import WORLD_LINK
from fibril_simulation.portable_math import matrix_times_vector

_FREE, _BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)
# The fields of MjData that a keyframe sets, each with its name in the keyframe.
_KEYED = {"qpos": "qpos", "qvel": "qvel", "act": "act", "ctrl": "ctrl", "mocap_pos": "mpos", "mocap_quat": "mquat"}


def keyframe_index(model: mujoco.MjModel, name: str, main: str) -> int:
    """The index of a keyframe that the user named."""
    names = [model.key(index).name for index in range(model.nkey)]
    if name not in names:
        raise InputError(no_such("keyframe", name, names, where=main), key="keyframe")
    return names.index(name)


def check_base(model: mujoco.MjModel, base: str | None) -> None:
    """Refuse a `base` that disagrees with an MJCF or MJB, which states its own joints."""
    if base is not None and (base == "free") != bool(np.any(model.jnt_type == _FREE)):
        remedy = "add a <freejoint/> to its root body" if base == "free" else "remove its <freejoint/>"
        raise InputError(
            f"this key changes only a URDF; leave it out, and to make an MJCF {base}, {remedy}", key="base"
        )


class PlacedModel:
    """A robot or a world in a scene. `alone` is the model compiled by itself, and `start` is its first state."""

    def __init__(self, origin: PlacedDocument, compiler: Compiler) -> None:
        placement = origin.placement
        self.origin, self.prefix = origin, placement.prefix
        self.spec = compiler.parse(origin.document)
        self.alone = compiler.compile(self.spec)
        self.start = mujoco.MjData(self.alone)
        self.keyframe = placement.keyframe
        if not origin.is_urdf:
            check_base(self.alone, placement.base)
        elif self.keyframe is None and self.spec.key(REST_KEYFRAME) is not None:
            self.keyframe = REST_KEYFRAME
        if self.keyframe is not None:
            index = keyframe_index(self.alone, self.keyframe, placement.model.main)
            mujoco.mj_resetDataKeyframe(self.alone, self.start, index)
        mujoco.mj_kinematics(self.alone, self.start)
        given = NumberRule(2, 3).read(placement.position or (0, 0), "pose.position")
        self.has_height = len(given) == 3
        self.position = np.array([*given, 0.0][:3])
        self.quaternion = np.array(NumberRule(4, 4).read(placement.quaternion, "pose"))
        mujoco.mju_normalize4(self.quaternion)
        self._joints, self._actuators = list(self.spec.joints), list(self.spec.actuators)
        self.roots = list(self.spec.worldbody.bodies)
        self._mocaps = [body for body in self.spec.bodies if body.mocap]

    def joint_ids(self) -> list[int]:
        """The indices of this model's joints in the scene that was last compiled."""
        return sorted(joint.id for joint in self._joints)

    def rotation(self) -> NDArray[np.float64]:
        """The pose's rotation matrix."""
        matrix = np.empty(9)
        mujoco.mju_quat2Mat(matrix, self.quaternion)
        return matrix.reshape(3, 3)

    def attach(self, scene: mujoco.MjSpec) -> None:
        """Move the model's spec into the scene's, at its pose."""
        frame = scene.worldbody.add_frame(pos=self.position, quat=self.quaternion)
        bodies = {body.id: body for body in self.spec.bodies}
        scene.attach(self.spec, prefix=self.prefix, frame=frame)
        if self.origin.is_urdf:
            if self.prefix and (anchor := scene.body(self.prefix + WORLD_LINK)) is not None:
                anchor.name = f"{self.prefix}world"
            for first, second in self._overlaps():
                scene.add_exclude(bodyname1=bodies[first].name, bodyname2=bodies[second].name)

    def _overlaps(self) -> list[tuple[int, ...]]:
        """The pairs of bodies that must not collide: they touch at the start, or one is jointed to the fixed base."""
        model = self.alone
        with_shapes = np.flatnonzero(model.body_contype).tolist()
        # MuJoCo itself lets a link pass through its parent, unless the parent is fixed to the world.
        carried = [b for b in with_shapes if model.body_weldid[b] and not self._carrier(b)]
        pairs = set(itertools.product([b for b in with_shapes if not model.body_weldid[b]], carried))
        mujoco.mj_collision(model, self.start)
        pairs |= {tuple(sorted(model.geom_bodyid[geoms].tolist())) for geoms in self.start.contact.geom}
        return sorted({tuple(sorted(pair)) for pair in pairs})

    def pose_keyframes(self, model: mujoco.MjModel) -> None:
        """Move this model's keyframes in the compiled scene to its pose. Attaching does not move them."""
        rotation = self.rotation()

        def move(position: NDArray[np.float64], quaternion: NDArray[np.float64]) -> None:
            position[:] = self.position + matrix_times_vector(rotation, position)
            mujoco.mju_mulQuat(quaternion, self.quaternion, quaternion.copy())

        for index in range(self.alone.nkey):
            own = self.alone.key(index)
            if not own.name:
                continue
            values = {field: getattr(own, field).copy() for field in _KEYED.values()}
            for joint in np.flatnonzero(self.alone.jnt_type == _FREE):
                at, dof = self.alone.jnt_qposadr[joint], self.alone.jnt_dofadr[joint]
                move(values["qpos"][at : at + 3], values["qpos"][at + 3 : at + 7])
                values["qvel"][dof : dof + 3] = matrix_times_vector(rotation, values["qvel"][dof : dof + 3])
            for position, quaternion in zip(values["mpos"].reshape(-1, 3), values["mquat"].reshape(-1, 4), strict=True):
                move(position, quaternion)
            for field, addresses in self._addresses(model):
                getattr(model.key(self.prefix + own.name), _KEYED[field])[addresses] = values[_KEYED[field]]

    def apply_keyframe(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Set this model's joints, actuators and mocap bodies to its keyframe."""
        if self.keyframe is not None:
            key = model.key(self.prefix + self.keyframe)
            for field, addresses in self._addresses(model):
                getattr(data, field).reshape(-1)[addresses] = getattr(key, _KEYED[field])[addresses]

    def _carrier(self, body: int) -> int:
        """The weld group that the body's group is jointed to: 0 for the world, and -1 for a free body."""
        top = self.alone.body_weldid[body]
        if self.alone.jnt_type[self.alone.body_jntadr[top]] == _FREE:
            return -1
        return int(self.alone.body_weldid[self.alone.body_parentid[top]])

    def _addresses(self, model: mujoco.MjModel) -> Iterator[tuple[str, list[int]]]:
        """Where this model lies in each flattened field of the scene's state, in the order that it has alone."""
        joints = self.joint_ids()
        actuators = sorted(actuator.id for actuator in self._actuators)
        mocaps = np.sort(model.body_mocapid[[body.id for body in self._mocaps]])
        kinds = model.jnt_type[joints].tolist()
        spans = {
            "qpos": (model.jnt_qposadr[joints], [{_FREE: 7, _BALL: 4}.get(kind, 1) for kind in kinds]),
            "qvel": (model.jnt_dofadr[joints], [{_FREE: 6, _BALL: 3}.get(kind, 1) for kind in kinds]),
            "act": (model.actuator_actadr[actuators], model.actuator_actnum[actuators]),
            "ctrl": (model.actuator_ctrladr[actuators], model.actuator_ctrlnum[actuators]),
            "mocap_pos": (3 * mocaps, [3] * len(mocaps)),
            "mocap_quat": (4 * mocaps, [4] * len(mocaps)),
        }
        for field, (starts, counts) in spans.items():
            addresses: list[int] = []
            for start, count in zip(starts, counts, strict=True):
                addresses += range(start, start + count)
            yield field, addresses
