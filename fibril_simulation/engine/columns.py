"""The numbers of a full Frame. `ValueGatherer` collects them and `name_columns` names them, in the same order."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import joint_units
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.impedance import Impedance
from fibril_simulation.components.devices.support.mount import WXYZ, XYZ
from fibril_simulation.engine.actuation import Actuation
from fibril_simulation.layout import Column

_Entry = tuple[str, int, str, tuple[str, ...]]
"""A selector, its size, its unit and its elements' labels."""

_STAGE_OF_BLOCK = {
    "command": "controller",
    "command_impedance": "controller",
    "released": "transport",
    "released_impedance": "transport",
    "applied": "driver",
}
_PHYSICS = {"iterations": "", "penetration": "m", "potential_energy": "J", "kinetic_energy": "J", "energy": "J"}
_PHYSICS_NUMBERS = struct.Struct(f"{len(_PHYSICS)}d")
_POSITION_LABELS = {4: WXYZ, 7: (*XYZ, "qw", "qx", "qy", "qz")}
_DOF_LABELS = {3: ("rx", "ry", "rz"), 6: (*XYZ, "rx", "ry", "rz")}


class ValueGatherer:
    """Copies the numbers of a full Frame into one array."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, actuation: Actuation) -> None:
        self._model = model
        self._data = data
        self._actuator_efforts, self._applied_efforts = data.qfrc_actuator, data.qfrc_applied
        self._efforts = np.zeros(model.nv)
        self._scattered_forces, self._forces = actuation.force, np.zeros(len(actuation.force))
        self._iterations, self._energy = data.solver_niter, data.energy
        commands = [actuation.command, actuation.released]
        if actuation.impedance.rows:
            sent, released = actuation.impedance.sent.reshape(-1), actuation.impedance.released.reshape(-1)
            commands = [actuation.command, sent, actuation.released, released]
        blocks = (
            *commands, actuation.applied,
            data.qpos, data.qvel, data.sensordata, data.xpos.reshape(-1), data.xquat.reshape(-1),
            self._forces, data.actuator_force, self._efforts, data.qfrc_constraint,
        )  # fmt: skip
        # Joining bytes costs a third of concatenating arrays.
        self._blocks = [block.data for block in blocks]

    def values(self, contacts: NDArray[np.void]) -> Array:
        """A new, read-only `Frame.values`."""
        np.add(self._actuator_efforts, self._applied_efforts, self._efforts)
        mujoco.mj_energyPos(self._model, self._data)
        mujoco.mj_energyVel(self._model, self._data)
        potential, kinetic = self._energy.tolist()
        penetration = max(0.0, -min(contacts["distance"].tolist(), default=0.0))
        iterations = max(self._iterations.tolist())
        physics = _PHYSICS_NUMBERS.pack(iterations, penetration, potential, kinetic, potential + kinetic)
        self._forces[...] = self._scattered_forces
        return np.frombuffer(b"".join((*self._blocks, physics)))


def object_names(model: mujoco.MjModel, kind: str, count: int) -> tuple[str, ...]:
    """The names of the model's bodies, joints or other objects. An unnamed one is called `#INDEX`."""
    objtype = mujoco.mju_str2Type(kind)
    return tuple(mujoco.mj_id2name(model, objtype, index) or f"#{index}" for index in range(count))


def free_joints(model: mujoco.MjModel) -> dict[str, str]:
    """The name of each free joint, by the name of its body."""
    bodies, joints = object_names(model, "body", model.nbody), object_names(model, "joint", model.njnt)
    free = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)).tolist()
    return {bodies[model.jnt_bodyid[joint]]: joints[joint] for joint in free}


def name_columns(model: mujoco.MjModel, actuation: Actuation) -> tuple[tuple[Column, ...], dict[str, tuple[int, int]]]:
    """`Layout.columns` and `Layout.blocks`."""
    columns, blocks = [], {}
    end = 0
    for block, entries in _blocks(model, actuation):
        start = end
        for selector, size, unit, labels in entries:
            columns.append(Column(selector, _STAGE_OF_BLOCK.get(block, "plant"), end, size, unit, labels))
            end += size
        blocks[block] = (start, end)
    return tuple(columns), blocks


def _blocks(model: mujoco.MjModel, actuation: Actuation) -> Iterator[tuple[str, list[_Entry]]]:
    bodies = object_names(model, "body", model.nbody)
    for signal in ("command", "released"):
        yield signal, _endpoint_entries(actuation, signal, unit_index=0)
        if actuation.impedance.rows:
            yield f"{signal}_impedance", _impedance_entries(actuation, f"{signal}_impedance")
    yield "applied", _endpoint_entries(actuation, "applied", unit_index=1)
    yield "qpos", _joint_entries(model, "position", unit_index=0)
    yield "qvel", _joint_entries(model, "velocity", unit_index=1)
    yield "sensordata", _unitless_entries(model, "sensor:{}.value", "sensor", model.sensor_dim)
    yield "xpos", [(f"body:{name}.position", 3, "m", XYZ) for name in bodies]
    yield "xquat", [(f"body:{name}.quaternion", 4, "", WXYZ) for name in bodies]
    yield "force", _endpoint_entries(actuation, "force", unit_index=2)
    yield "actuator_force", _unitless_entries(model, "mjcf_actuator:{}.force", "actuator", model.actuator_outnum)
    yield "qfrc_actuator", _joint_entries(model, "qfrc_actuator", unit_index=2)
    yield "qfrc_constraint", _joint_entries(model, "qfrc_constraint", unit_index=2)
    yield "physics", [(f"physics:{signal}", 1, unit, ()) for signal, unit in _PHYSICS.items()]


def _endpoint_entries(actuation: Actuation, signal: str, unit_index: int) -> list[_Entry]:
    return [
        (f"actuator:{name}.{signal}", 1, actuation.units(index)[unit_index], ())
        for index, name in enumerate(actuation.ids)
    ]


def _impedance_entries(actuation: Actuation, signal: str) -> list[_Entry]:
    labels = Impedance._fields
    return [
        (f"actuator:{actuation.ids[index]}.{signal}", len(labels), "", labels) for index in actuation.impedance.rows
    ]


def _joint_entries(model: mujoco.MjModel, signal: str, unit_index: int) -> list[_Entry]:
    if signal == "position":
        sizes, labels = np.diff(model.jnt_qposadr, append=model.nq).tolist(), _POSITION_LABELS
    else:
        sizes, labels = np.diff(model.jnt_dofadr, append=model.nv).tolist(), _DOF_LABELS
    return [
        (f"joint:{name}.{signal}", sizes[joint], joint_units(model, joint)[unit_index], labels.get(sizes[joint], ()))
        for joint, name in enumerate(object_names(model, "joint", model.njnt))
    ]


def _unitless_entries(model: mujoco.MjModel, pattern: str, kind: str, sizes: NDArray[np.int32]) -> list[_Entry]:
    names = object_names(model, kind, len(sizes))
    return [(pattern.format(name), size, "", ()) for name, size in zip(names, sizes.tolist(), strict=True)]
