"""`type: encoder`: the position, velocity and effort of joints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np

from fibril_simulation.components.api.context import PlantContext, joint_units
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.episode_state import Array, gatherer, reader
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field

_FIELDS = ("position", "velocity", "effort")
_BELT_UNITS = ("m", "m/s", "N")


class Encoder(Device):
    """Joint encoders. Angles are not wrapped. The Device's own noise and resolution act on `position`."""

    traits: ClassVar[Traits] = Traits(
        messages=("sensor_msgs/msg/JointState",), measures_joints=True, calibration_fields=("position", "velocity")
    )

    joints: tuple[str, ...] | None = None
    """By default, every named hinge and slide of the robot."""
    belts: tuple[str, ...] | None = None
    """Endpoints with a `track` driver. With neither this nor `joints`, all of them."""

    def build(self, context: PlantContext) -> DeviceKernel:
        known_belts = context.belts()
        measures_all = self.joints is None and self.belts is None
        belts = known_belts if measures_all else list(self.belts or ())
        for name in belts:
            if name not in known_belts:
                raise InputError(no_such("endpoint with a track driver", name, known_belts), key="belts")
        if measures_all:
            joints = context.scalar_joints()
        else:
            joints = [context.scalar_joint(name, f"joints.{index}") for index, name in enumerate(self.joints or ())]
        measured = [*joints, *belts]
        if not measured or len(set(measured)) < len(measured):
            raise InputError("name at least one hinge, slide or belt, and each only once", key="joints")
        return _Kernel(context, joints, [context.prefix + name for name in belts])


class _Kernel(DeviceKernel):
    noisy = ("position",)

    def __init__(self, context: PlantContext, joints: list[int], belts: list[str]) -> None:
        model, data = context.model, context.data
        names = (*(model.joint(each).name for each in joints), *belts)
        units = [joint_units(model, each) for each in joints] + [_BELT_UNITS] * len(belts)
        fields = []
        for index, name in enumerate(_FIELDS):
            distinct_units = dict.fromkeys(each[index] for each in units)
            fields.append(Field(name, (len(names),), " or ".join(distinct_units), names))
        self.fields = tuple(fields)
        self._data = data
        self._positions = model.jnt_qposadr[joints].astype(np.intp)
        self._dofs = model.jnt_dofadr[joints].astype(np.intp)
        self._gather = gatherer((data.qpos, self._positions), (data.qvel, self._dofs), (data.qfrc_applied, self._dofs))
        self._efforts = slice(2 * len(joints), None)
        has_actuators = model.nu or model.jnt_actgravcomp.any()
        self._actuated = reader(data.qfrc_actuator, self._dofs) if has_actuators else None
        self._belts = [context.endpoint_state(each) for each in belts]
        # A belt's force is computed only in the ticks whose contacts are collected.
        self.needs_contacts = bool(belts)

    @classmethod
    def read_together(cls, kernels: Sequence[Self]) -> Callable[[], Array] | None:
        if any(each._belts for each in kernels):
            return None
        data = kernels[0]._data
        positions = np.array([each._positions for each in kernels])
        dofs = np.array([each._dofs for each in kernels])
        qpos, qvel, applied, actuated = data.qpos, data.qvel, data.qfrc_applied, data.qfrc_actuator
        if kernels[0]._actuated is None:
            return gatherer((qpos, positions), (qvel, dofs), (applied, dofs))
        return lambda: np.concatenate((qpos[positions], qvel[dofs], (applied + actuated)[dofs]), axis=1)

    def read(self) -> Array:
        value = self._gather()
        if self._actuated is not None:
            efforts = value[self._efforts]
            efforts += self._actuated()
        if not self._belts:
            return value
        return np.column_stack((value.reshape(len(_FIELDS), -1), *self._belts)).reshape(-1)
