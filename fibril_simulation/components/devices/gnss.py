"""`type: gnss`: a satellite receiver's fix, on the WGS 84 ellipsoid."""

from __future__ import annotations

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.sensor_errors import SensorErrors
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.mount import Mount, MountedDevice
from fibril_simulation.components.devices.support.wgs84 import local_to_geodetic
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import Number, Settings


class Origin(Settings):
    """Where on the Earth the world's origin lies."""

    latitude: Annotated[float, pydantic.Field(ge=-90, le=90)] = 0
    """Degrees north."""
    longitude: Annotated[float, pydantic.Field(ge=-180, le=180)] = 0
    """Degrees east."""
    altitude: Annotated[Number, pydantic.Field(ge=-1e5)] = 0
    """Metres above the ellipsoid."""


class Gnss(MountedDevice):
    """A receiver whose antenna is at the site. The world's +x is east, and its +y north.

    Its noise and its faults are in metres for all three fields: north for `latitude`, and east for `longitude`.
    """

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/NavSatFix",))
    default_rate: ClassVar[float | None] = 10

    origin: Origin = Origin()

    @pydantic.model_validator(mode="after")
    def _has_only_errors_in_metres(self) -> Self:
        every: list[SensorErrors] = [self, *self.fields.values()]
        if any(errors.resolution or errors.cutoff for errors in every):
            raise ValueError("a gnss takes no resolution and no cutoff; give its errors as `noise`, in metres")
        return self

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(self.mount(context), self.origin)


class _Kernel(DeviceKernel):
    fields = (Field("latitude", (), "deg"), Field("longitude", (), "deg"), Field("altitude", (), "m"))

    def __init__(self, mount: Mount, origin: Origin) -> None:
        self.properties = {**mount.properties, "origin": origin.model_dump()}
        self._position = mount.position
        self._origin = origin.latitude, origin.longitude, origin.altitude

    def read(self) -> Array:
        return np.array(local_to_geodetic(self._origin, *self._position.tolist()))

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        """What the engine has added to the fields is in metres, so move the true fix by that much."""
        north, east, up = (acquired - raw).tolist()
        if math.isnan(north + east + up):
            acquired[:] = math.nan
        elif north or east or up:
            acquired[:] = local_to_geodetic(tuple(raw.tolist()), east, north, up)
