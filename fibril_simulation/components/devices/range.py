"""`type: range`: a sonar or a time-of-flight sensor."""

from __future__ import annotations

import math
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.rays import RayDevice, RayKernel
from fibril_simulation.layout import Field
from fibril_simulation.record import Record

_RINGS, _RAYS_IN_A_RING = 3, 8


class Range(RayDevice):
    """The distance to the nearest return within a cone about the site's +x."""

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/Range",))
    default_rate: ClassVar[float | None] = 20

    field_of_view: Annotated[float, pydantic.Field(ge=0, le=3.1416)] = 0
    """The cone's whole angle, in radians. 0 is a single ray."""

    def build(self, context: PlantContext) -> DeviceKernel:
        kernel = _Kernel(self, context, np.array(self._rays()))
        kernel.properties = {**kernel.properties, "field_of_view": self.field_of_view}
        return kernel

    def _rays(self) -> list[tuple[float, float, float]]:
        """One along the cone's axis, and rings of them out to its edge."""
        rays = [(1.0, 0.0, 0.0)]
        if not self.field_of_view:
            return rays
        for tilt in np.linspace(0, self.field_of_view / 2, _RINGS + 1)[1:]:
            for roll in np.arange(_RAYS_IN_A_RING) * math.tau / _RAYS_IN_A_RING:
                rays.append((math.cos(tilt), math.sin(tilt) * math.cos(roll), math.sin(tilt) * math.sin(roll)))
        return rays


class _Kernel(RayKernel):
    fields = (Field("range", (), "m"),)
    quantities = Record(range="range")

    def read(self) -> NDArray[Any]:
        nearest: NDArray[Any] = super().read().min(keepdims=True)
        return nearest
