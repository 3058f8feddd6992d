"""`type: lidar_3d`: a spinning lidar with several channels."""

from __future__ import annotations

import math
from typing import Annotated, ClassVar, Self

import numpy as np
import pydantic

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.lidar import Lidar
from fibril_simulation.components.devices.support.rays import RayKernel, directions
from fibril_simulation.layout import Field

MAX_RAYS = 500_000
Elevation = Annotated[float, pydantic.Field(ge=-1.571, le=1.571)]


class Lidar3d(Lidar):
    """A planar scan for each channel, from the lowest channel up. All rays are cast at one instant."""

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/PointCloud2",), scans=True, slow=True)

    channels: Annotated[int, pydantic.Field(ge=1, le=1024)] = 16
    elevation_min: Elevation = -math.pi / 12
    elevation_max: Elevation = math.pi / 12
    """Radians above the site's xy plane."""

    @pydantic.model_validator(mode="after")
    def _check_channels(self) -> Self:
        if self.channels * self.beams > MAX_RAYS:
            raise ValueError(f"channels times beams may be {MAX_RAYS:,} at most")
        if self.elevation_max < self.elevation_min:
            raise ValueError("elevation_max must not be less than elevation_min")
        return self

    def build(self, context: PlantContext) -> DeviceKernel:
        angles = self.angles()
        elevations = np.linspace(self.elevation_min, self.elevation_max, self.channels)
        kernel = RayKernel(self, context, directions(angles, elevations))
        kernel.fields = (Field("ranges", (self.channels, self.beams), "m"),)
        kernel.properties = {
            **kernel.properties,
            "angle_min": angles[0],
            "angle_max": angles[-1],
            "elevations": elevations,
        }
        return kernel
