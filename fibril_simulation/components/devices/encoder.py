"""`type: encoder`: the position, velocity and effort of joints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from fibril_simulation.components.api.context import PlantContext, is_scalar_joint, joint_units
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.episode_state import Array, reader
from fibril_simulation.components.drivers.track import belt_state
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field

_FIELDS = ("position", "velocity", "effort")


class Encoder(Device):
    """Angles are not wrapped. The Device's own noise and resolution act on `position`."""

    joints: tuple[str, ...] | None = None
    """By default, every named hinge and slide of the robot."""
    belts: tuple[str, ...] | None = None
    """Endpoints with a `track` driver. With neither this nor `joints`, all of them."""

    def build(self, context: PlantContext) -> DeviceKernel:
        model = context.model
        everything, tracks = self.joints is None and self.belts is None, context.actuators("track")
        belts = tracks if everything else list(self.belts or ())
        if stray := [name for name in belts if name not in tracks]:
            raise InputError(no_such("endpoint with a track driver", stray[0], tracks), key="belts")
        if everything:
            names = {each: model.joint(each).name for each in range(model.njnt) if is_scalar_joint(model, each)}
            joints = [each for each, name in names.items() if name and name.startswith(context.prefix)]
        else:
            joints = [context.scalar_joint(name, f"joints.{index}") for index, name in enumerate(self.joints or ())]
        if not (joints or belts) or len({*joints, *belts}) < len(joints) + len(belts):
            raise InputError("name at least one hinge, slide or belt, and each only once", key="joints")
        return _Kernel(context, joints, [context.prefix + name for name in belts])


class _Kernel(DeviceKernel):
    noisy = ("position",)

    def __init__(self, context: PlantContext, joints: list[int], belts: list[str]) -> None:
        model, data = context.model, context.data
        names = (*(model.joint(each).name for each in joints), *belts)
        units = zip(*(joint_units(model, each) for each in joints), *[("m", "m/s", "N")] * len(belts), strict=True)
        self.fields = tuple(
            Field(name, (len(names),), " or ".join(dict.fromkeys(unit)), names)
            for name, unit in zip(_FIELDS, units, strict=True)
        )
        self._data = data
        self._positions, self._dofs = positions, dofs = np.array(
            (model.jnt_qposadr[joints], model.jnt_dofadr[joints]), np.intp
        )
        self._position = reader(data.qpos, positions)
        self._velocity, self._applied = reader(data.qvel, dofs), reader(data.qfrc_applied, dofs)
        self._actuated = reader(data.qfrc_actuator, dofs) if model.nu or model.jnt_actgravcomp.any() else None
        self._belts = [belt_state(context, each) for each in belts]
        # A belt's force is only worked out in the ticks whose contacts are.
        self.needs_contacts = bool(belts)

    @classmethod
    def read_together(cls, kernels: Sequence[Self]) -> Callable[[], Array] | None:
        if any(each._belts for each in kernels):
            return None
        data, positions, dofs = (
            kernels[0]._data,
            np.array([k._positions for k in kernels]),
            np.array([k._dofs for k in kernels]),
        )
        qpos, qvel, applied, actuated = data.qpos, data.qvel, data.qfrc_applied, data.qfrc_actuator
        if kernels[0]._actuated is None:
            return lambda: np.concatenate((qpos[positions], qvel[dofs], applied[dofs]), axis=1)
        return lambda: np.concatenate((qpos[positions], qvel[dofs], (applied + actuated)[dofs]), axis=1)

    def read(self) -> Array:
        effort = self._applied() if self._actuated is None else self._applied() + self._actuated()
        value = np.concatenate((self._position(), self._velocity(), effort))
        return np.column_stack((value.reshape(3, -1), *self._belts)).reshape(-1) if self._belts else value
