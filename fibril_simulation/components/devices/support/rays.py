"""Casting rays from a mount: what lidars and range sensors share."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.traits import Sight
from fibril_simulation.components.devices.support.mount import MountedDevice
from fibril_simulation.layout import Source
from fibril_simulation.manifest.settings import NonNegative, Positive
from fibril_simulation.portable_math import FixedVectors, elementwise
from fibril_simulation.record import Record

_HIDDEN_GROUP = mujoco.mjNGROUP - 1
_MIN_BACKGROUND_RAYS = 4096
"""Fewer rays take about a millisecond or less, and another thread would gain little."""
_SEEN_BY_RAYS = ("geom_size", "geom_rbound", "geom_aabb", "geom_rgba", "geom_matid", "mat_rgba", "hfield_data")
"""The arrays of a model that decide what a ray hits, and that a component can change during a run."""


class RayDevice(MountedDevice):
    """A Device that measures distances along rays."""

    range_min: NonNegative = 0.0
    """Metres. A nearer return reads −inf."""
    range_max: Positive = 30.0
    """Metres. A further return reads +inf, as no return does."""
    exclude_self: bool = False
    """If true, rays pass through the whole robot. They always pass through the body that carries the Device."""

    @model_validator(mode="after")
    def _ranges_in_order(self) -> Self:
        if self.range_min >= self.range_max:
            raise ValueError("range_min must be less than range_max")
        return self

    def sight(self) -> Sight | None:
        return None if self.exclude_self else Sight("rays")


def directions(angles: Array, elevations: Array) -> Array:
    """Unit vectors, n × 3: every angle about z at the first elevation, then at the next."""
    level = elementwise(math.cos, elevations)[:, None]
    rays = np.empty((len(elevations), len(angles), 3))
    rays[..., 0] = level * elementwise(math.cos, angles)
    rays[..., 1] = level * elementwise(math.sin, angles)
    rays[..., 2] = elementwise(math.sin, elevations)[:, None]
    return rays.reshape(-1, 3)


def scan_directions(source: Source) -> Array:
    """The rays of a Device with the trait `scans`, from its properties `angle_min`, `angle_max` and `elevations`."""
    properties = source.properties
    angles = np.linspace(properties["angle_min"], properties["angle_max"], source.fields[0].shape[-1])
    return directions(angles, np.array(properties.get("elevations", [0.0])))


class RayKernel(DeviceKernel):
    """Ranges in metres along unit `directions` (n × 3, in the site's frame): +inf is no return, −inf too close."""

    quantities = Record(ranges="range")

    def __init__(self, settings: RayDevice, context: PlantContext, directions: Array) -> None:
        self._model, self._data = context.model, context.data
        self._mount = mount = settings.mount(context)
        self._limits = settings.range_min, settings.range_max
        self.properties = mount.properties | {"range_min": settings.range_min, "range_max": settings.range_max}
        self._directions = FixedVectors(directions)
        self._hits = np.empty(len(directions), np.int32)
        self._groups = np.ones(mujoco.mjNGROUP, np.uint8)
        self._groups[_HIDDEN_GROUP] = 0
        # MuJoCo can exclude one body, or whole groups. So `_cast` swaps these groups into the model for each cast.
        root = self._model.body_rootid
        self._geom_group = np.zeros(self._model.ngeom, int)
        if settings.exclude_self and mount.body > 0:
            self._geom_group[root[self._model.geom_bodyid] == root[mount.body]] = _HIDDEN_GROUP
        self.reads_in_background = len(directions) >= _MIN_BACKGROUND_RAYS
        self._copies: tuple[mujoco.MjModel, mujoco.MjData] | None = None

    def read(self) -> NDArray[Any]:
        return self._cast(self._model, self._data, self._mount.position, self._mount.rotation)

    def snapshot(self) -> Callable[[], NDArray[Any]]:
        if self._copies is None:
            model = copy.copy(self._model)
            self._copies = model, mujoco.MjData(model)
        model, data = self._copies
        for name in _SEEN_BY_RAYS:
            getattr(model, name)[:] = getattr(self._model, name)
        mujoco.mj_copyData(data, model, self._data)
        return partial(self._cast, model, data, self._mount.position.copy(), self._mount.rotation.copy())

    def _cast(self, model: mujoco.MjModel, data: mujoco.MjData, position: Array, rotation: Array) -> NDArray[Any]:
        ranges = np.empty(len(self._hits))
        rays = self._directions.rotated(rotation).reshape(-1)
        groups = model.geom_group.copy()
        model.geom_group[:] = self._geom_group
        mujoco.mj_multiRay(
            model, data, position, rays, self._groups, True, self._mount.body or -1,
            self._hits, ranges, None, len(ranges), mujoco.mjMAXVAL,
        )  # fmt: skip
        model.geom_group[:] = groups
        ranges[ranges < 0] = np.inf
        self._mark_limits(ranges)
        return ranges

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        self._mark_limits(acquired)

    def _mark_limits(self, ranges: NDArray[Any]) -> None:
        ranges[ranges < self._limits[0]] = -np.inf
        ranges[ranges > self._limits[1]] = np.inf
