"""`type: imu`: orientation, angular velocity and linear acceleration."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array, gatherer
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.mount import WXYZ, XYZ, Mount, MountedDevice
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import NonNegative
from fibril_simulation.record import Record

_SENSORS = (mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER)


class Imu(MountedDevice):
    """An inertial measurement unit, which reads +g upward at rest.

    The Device's own noise acts on angular velocity and linear acceleration.
    """

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/Imu",), calibration_fields=("angular_velocity",))
    sensors: ClassVar[tuple[mujoco.mjtSensor, ...]] = _SENSORS

    yaw_drift: NonNegative = 0
    """The heading of `orientation` walks at random about the vertical, by this many radians in one second."""

    def build(self, context: PlantContext) -> DeviceKernel:
        if self.yaw_drift:
            return _DriftingKernel(context, self.mount(context), self.yaw_drift)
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
        self._body_orientation = context.data.xquat[mount.body]
        sensors = [(context.data.sensordata, mount.sensor(kind)) for kind in _SENSORS]
        self._gather = gatherer((self._body_orientation, np.arange(4)), *sensors)
        self._site_orientation = context.model.site_quat[mount.site]
        self._is_rotated = self._site_orientation.tolist() != [1, 0, 0, 0]

    def read(self) -> Array:
        value = self._gather()
        if self._is_rotated:
            mujoco.mju_mulQuat(value[:4], self._body_orientation, self._site_orientation)
        return value


class _DriftingKernel(_Kernel):
    """Gravity shows an IMU its roll and pitch, but nothing shows it its heading, which therefore drifts."""

    def __init__(self, context: PlantContext, mount: Mount, yaw_drift: float) -> None:
        super().__init__(context, mount)
        self.properties = {**self.properties, "yaw_drift": yaw_drift}
        self._random = context.random("yaw drift")
        self._stddev = yaw_drift / math.sqrt(context.rate)
        self._yaw_error = 0.0
        self._about_the_vertical = np.zeros(4)

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        self._yaw_error += self._stddev * self._random.standard_normal()
        rotation, orientation = self._about_the_vertical, acquired[:4]
        rotation[0], rotation[3] = math.cos(self._yaw_error / 2), math.sin(self._yaw_error / 2)
        mujoco.mju_mulQuat(orientation, rotation, orientation.copy())
