"""The numbers of a full Frame: their names, and how they are gathered. The two must list them in one order."""

from __future__ import annotations

from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import joint_units
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.devices.support.mount import WXYZ, XYZ
from fibril_simulation.engine.actuation import Actuation
from fibril_simulation.layout import Column

_Entry = tuple[str, int, str, tuple[str, ...]]
"""A selector, its size, its unit and its elements' labels."""

_STAGE_OF_BLOCK = {"command": "controller", "released": "transport", "applied": "driver"}
_PHYSICS = {"iterations": "", "penetration": "m", "potential_energy": "J", "kinetic_energy": "J", "energy": "J"}
_POSITION_LABELS = {4: WXYZ, 7: (*XYZ, "qw", "qx", "qy", "qz")}
_DOF_LABELS = {3: ("rx", "ry", "rz"), 6: (*XYZ, "rx", "ry", "rz")}


class Gatherer:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, actuation: Actuation) -> None:
        self._model, self._data, self._actuation = model, data, actuation
        self._efforts = (data.qfrc_actuator, data.qfrc_applied, np.zeros(model.nv))
        self._physics = np.zeros(len(_PHYSICS))
        self._iterations, self._energy = data.solver_niter, data.energy
        self._blocks = (
            actuation.command, actuation.released, actuation.applied,
            data.qpos, data.qvel, data.sensordata, data.xpos.reshape(-1), data.xquat.reshape(-1),
            actuation.force, data.actuator_force, self._efforts[2], data.qfrc_constraint, self._physics,
        )  # fmt: skip

    def values(self, contacts: NDArray[np.void]) -> Array:
        np.add(*self._efforts)
        mujoco.mj_energyPos(self._model, self._data)
        mujoco.mj_energyVel(self._model, self._data)
        potential, kinetic = self._energy.tolist()
        penetration = max(0.0, -min(contacts["distance"].tolist(), default=0.0))
        self._physics[:] = max(self._iterations.tolist()), penetration, potential, kinetic, potential + kinetic
        values: Array = np.concatenate(self._blocks)
        values.setflags(write=False)
        return values


def names(model: mujoco.MjModel, kind: str, count: int) -> tuple[str, ...]:
    objtype = mujoco.mju_str2Type(kind)
    return tuple(mujoco.mj_id2name(model, objtype, index) or f"#{index}" for index in range(count))


def name_columns(model: mujoco.MjModel, actuation: Actuation) -> tuple[tuple[Column, ...], dict[str, tuple[int, int]]]:
    columns, blocks, end = [], {}, 0
    for block, entries in _entries(model, actuation):
        start = end
        for selector, size, unit, labels in entries:
            columns.append(Column(selector, _STAGE_OF_BLOCK.get(block, "plant"), end, size, unit, labels))
            end += size
        blocks[block] = (start, end)
    return tuple(columns), blocks


def _entries(model: mujoco.MjModel, actuation: Actuation) -> Iterator[tuple[str, list[_Entry]]]:
    def endpoints(word: str, unit: int) -> list[_Entry]:
        return [(f"actuator:{id}.{word}", 1, actuation.units(i)[unit], ()) for i, id in enumerate(actuation.ids)]

    def joints(word: str, unit: int) -> list[_Entry]:
        starts, total, labels = (model.jnt_dofadr, model.nv, _DOF_LABELS)
        if word == "position":
            starts, total, labels = (model.jnt_qposadr, model.nq, _POSITION_LABELS)
        sized = enumerate(zip(names(model, "joint", model.njnt), np.diff(starts, append=total).tolist(), strict=True))
        return [(f"joint:{name}.{word}", n, joint_units(model, i)[unit], labels.get(n, ())) for i, (name, n) in sized]

    def plain(pattern: str, kind: str, sizes: NDArray[np.int32]) -> list[_Entry]:
        sized = zip(names(model, kind, len(sizes)), sizes.tolist(), strict=True)
        return [(pattern.format(name), size, "", ()) for name, size in sized]

    bodies = names(model, "body", model.nbody)
    yield "command", endpoints("command", 0)
    yield "released", endpoints("released", 0)
    yield "applied", endpoints("applied", 1)
    yield "qpos", joints("position", 0)
    yield "qvel", joints("velocity", 1)
    yield "sensordata", plain("sensor:{}.value", "sensor", model.sensor_dim)
    yield "xpos", [(f"body:{name}.position", 3, "m", XYZ) for name in bodies]
    yield "xquat", [(f"body:{name}.quaternion", 4, "", WXYZ) for name in bodies]
    yield "force", endpoints("force", 2)
    yield "actuator_force", plain("mjcf_actuator:{}.force", "actuator", model.actuator_outnum)
    yield "qfrc_actuator", joints("qfrc_actuator", 2)
    yield "qfrc_constraint", joints("qfrc_constraint", 2)
    yield "physics", [(f"physics:{word}", 1, unit, ()) for word, unit in _PHYSICS.items()]
