"""`type: imu`: orientation, angular velocity and linear acceleration."""

from __future__ import annotations

from typing import ClassVar

import mujoco
import numpy as np

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.devices.support.mount import WXYZ, XYZ, Mount, MountedDevice
from fibril_simulation.layout import Field
from fibril_simulation.record import Record

_RATES = (mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER)


class Imu(MountedDevice):
    """Reads +g upward at rest. The Device's own noise acts on angular velocity and linear acceleration."""

    sensors: ClassVar[tuple[mujoco.mjtSensor, ...]] = _RATES

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(context, self.mount(context))


class _Kernel(DeviceKernel):
    fields = (
        Field("orientation", (4,), "", WXYZ),
        Field("angular_velocity", (3,), "rad/s", XYZ),
        Field("linear_acceleration", (3,), "m/s²", XYZ),
    )
    noisy = ("angular_velocity", "linear_acceleration")
    quantities = Record(orientation="quaternion")

    def __init__(self, context: PlantContext, mount: Mount) -> None:
        self.properties = mount.properties
        self._sensordata = context.data.sensordata
        # The first four are placeholders for the orientation.
        self._index = np.concatenate((np.zeros(4, np.intp), *(mount.sensor(kind) for kind in _RATES)))
        self._body_orientation = context.data.xquat[mount.body]
        self._site_orientation = context.model.site_quat[mount.site]
        self._is_turned = self._site_orientation.tolist() != [1, 0, 0, 0]

    def read(self) -> Array:
        value: Array = self._sensordata[self._index]
        if self._is_turned:
            mujoco.mju_mulQuat(value[:4], self._body_orientation, self._site_orientation)
        else:
            value[:4] = self._body_orientation
        return value
