"""`type: lidar`: a planar scanner."""

from __future__ import annotations

import math
from typing import Annotated, ClassVar, Self

import numpy as np
import pydantic

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.rays import RayDevice, RayKernel, directions
from fibril_simulation.layout import Field

Angle = Annotated[float, pydantic.Field(ge=-6.3, le=6.3)]


class Lidar(RayDevice):
    """A scan of the site's xy plane, counter-clockwise. Angles are radians from +x, and each end has a beam."""

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/LaserScan",), scans=True, slow=True)
    default_rate: ClassVar[float | None] = 10

    beams: Annotated[int, pydantic.Field(ge=1, le=100_000)] = 360
    angle_min: Angle = -math.pi
    angle_max: Angle | None = None
    """By default, one beam short of a full turn from `angle_min`."""

    @pydantic.model_validator(mode="after")
    def _angles_in_order(self) -> Self:
        if self.angle_max is not None and self.angle_max < self.angle_min:
            raise ValueError("angle_max must not be less than angle_min")
        return self

    def angles(self) -> Array:
        """Of the beams, in order."""
        last = self.angle_max
        if last is None:
            last = self.angle_min + math.tau * (1 - 1 / self.beams)
        return np.linspace(self.angle_min, last, self.beams)

    def build(self, context: PlantContext) -> DeviceKernel:
        angles = self.angles()
        kernel = RayKernel(self, context, directions(angles, np.zeros(1)))
        kernel.fields = (Field("ranges", (self.beams,), "m"),)
        kernel.properties = {**kernel.properties, "angle_min": self.angle_min, "angle_max": float(angles[-1])}
        return kernel
