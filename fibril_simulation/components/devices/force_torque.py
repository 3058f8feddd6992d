"""`type: force_torque`: the wrench through a link's mounting."""

from __future__ import annotations

from typing import ClassVar

import mujoco
import numpy as np

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.mount import XYZ, Mount, MountedDevice
from fibril_simulation.layout import Field

_SENSORS = (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE)


class ForceTorque(MountedDevice):
    """The force and torque that the site's body, with all that it carries, exerts on its parent.

    They are in the site's frame. A weight reads as a downward force.
    """

    traits: ClassVar[Traits] = Traits(
        messages=("geometry_msgs/msg/WrenchStamped",), calibration_fields=("force", "torque")
    )
    sensors: ClassVar[tuple[mujoco.mjtSensor, ...]] = _SENSORS

    reversed: bool = False
    """Measure what the parent exerts on the body instead."""

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(context, self.mount(context), 1 if self.reversed else -1)


class _Kernel(DeviceKernel):
    fields = (Field("force", (3,), "N", XYZ), Field("torque", (3,), "N m", XYZ))

    def __init__(self, context: PlantContext, mount: Mount, sign: int) -> None:
        self._sign = sign
        self.properties, self._sensordata = mount.properties, context.data.sensordata
        self._index = np.concatenate([mount.sensor(kind) for kind in _SENSORS])

    def read(self) -> Array:
        # MuJoCo gives what the parent exerts on the child.
        value: Array = self._sign * self._sensordata[self._index]
        return value
