"""`type: sensor`: any MJCF sensor."""

from __future__ import annotations

from typing import ClassVar

import mujoco

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.sensor_errors import Noise, Quantity, SensorErrors
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.layout import Field

_QUANTITIES: dict[int, Quantity] = {
    int(mujoco.mjtDataType.mjDATATYPE_POSITIVE): "positive",
    int(mujoco.mjtDataType.mjDATATYPE_AXIS): "axis",
    int(mujoco.mjtDataType.mjDATATYPE_QUATERNION): "quaternion",
}


class Sensor(Device):
    """The value of an MJCF sensor. Its `noise` attribute, which MuJoCo ignores, is the default `noise.stddev`."""

    traits: ClassVar[Traits] = Traits(calibration_fields=("value",))

    sensor: str
    """The name of a sensor in the MJCF."""

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(context, context.find("sensor", self.sensor, "sensor"))


class _Kernel(DeviceKernel):
    def __init__(self, context: PlantContext, sensor: int) -> None:
        model = context.model
        start, size = int(model.sensor_adr[sensor]), int(model.sensor_dim[sensor])
        kind = mujoco.mjtSensor(int(model.sensor_type[sensor])).name.removeprefix("mjSENS_").lower()
        self._value = context.data.sensordata[start : start + size]
        self.fields = (Field("value", () if size == 1 else (size,)),)
        self.properties = {"sensor": model.sensor(sensor).name, "kind": kind}
        quantity = _QUANTITIES.get(int(model.sensor_datatype[sensor]), "real")
        self.quantities = {"value": "range" if kind == "rangefinder" else quantity}
        noise, cutoff = float(model.sensor_noise[sensor]), float(model.sensor_cutoff[sensor])
        # MuJoCo has applied the cutoff to the raw value; noise must not carry the value past it again.
        saturates = noise and kind not in ("geomfromto", "geomnormal")
        self.default_errors = SensorErrors(noise=Noise(stddev=noise), cutoff=cutoff if saturates else 0)

    def read(self) -> Array:
        value: Array = self._value.copy()
        return value
