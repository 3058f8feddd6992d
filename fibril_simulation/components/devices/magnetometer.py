"""`type: magnetometer`: the magnetic field in the site's frame."""

from __future__ import annotations

from typing import ClassVar

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.mount import XYZ, Mount, MountedDevice
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import Vector
from fibril_simulation.portable_math import vector_times_matrix


class Magnetometer(MountedDevice):
    """A compass in a uniform field."""

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/MagneticField",))
    default_rate: ClassVar[float | None] = 100

    magnetic_field: Vector = (0, 2e-5, -4e-5)
    """Tesla, in the world frame, whose +y is north. MuJoCo's own default is not in tesla, so it is not used."""

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(self.mount(context), self.magnetic_field)


class _Kernel(DeviceKernel):
    fields = (Field("magnetic_field", (3,), "T", XYZ),)

    def __init__(self, mount: Mount, field: Vector) -> None:
        self.properties, self._rotation, self._field = mount.properties, mount.rotation, field

    def read(self) -> Array:
        return vector_times_matrix(self._field, self._rotation)
