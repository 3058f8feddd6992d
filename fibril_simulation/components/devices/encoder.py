"""`type: encoder`: the position, velocity and effort of joints."""

from __future__ import annotations

import numpy as np

from fibril_simulation.components.context import PlantContext, is_scalar_joint, joint_units
from fibril_simulation.components.device import Device, DeviceKernel
from fibril_simulation.components.wiring import Array
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Field

_FIELDS = ("position", "velocity", "effort")


class Encoder(Device):
    """Angles are not wrapped. The Device's own noise and resolution act on `position`."""

    joints: tuple[str, ...] | None = None
    """By default, every named hinge and slide of the robot."""

    def build(self, context: PlantContext) -> DeviceKernel:
        model = context.model
        if self.joints is None:
            names = {each: model.joint(each).name for each in range(model.njnt) if is_scalar_joint(model, each)}
            joints = [each for each, name in names.items() if name and name.startswith(context.prefix)]
        else:
            joints = [context.scalar_joint(name, f"joints.{index}") for index, name in enumerate(self.joints)]
        if not joints or len(set(joints)) < len(joints):
            raise InputError("name at least one hinge or slide joint, and each only once", key="joints")
        return _Kernel(context, joints)


class _Kernel(DeviceKernel):
    noisy = ("position",)

    def __init__(self, context: PlantContext, joints: list[int]) -> None:
        model, data = context.model, context.data
        names = tuple(model.joint(each).name for each in joints)
        units = zip(*(joint_units(model, each) for each in joints), strict=True)
        self.fields = tuple(
            Field(name, (len(joints),), " or ".join(dict.fromkeys(unit)), names)
            for name, unit in zip(_FIELDS, units, strict=True)
        )
        self._qpos, self._qvel, self._applied = data.qpos, data.qvel, data.qfrc_applied
        self._actuated = data.qfrc_actuator if model.nu or model.jnt_actgravcomp.any() else None
        self._positions = model.jnt_qposadr[joints].astype(np.intp)
        self._dofs = model.jnt_dofadr[joints].astype(np.intp)

    def read(self) -> Array:
        dofs = self._dofs
        effort = self._applied[dofs]
        if self._actuated is not None:
            effort += self._actuated[dofs]
        return np.concatenate((self._qpos[self._positions], self._qvel[dofs], effort))
