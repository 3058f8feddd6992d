"""`type: pose`: ground truth, as a motion capture system would give it."""

from __future__ import annotations

from typing import ClassVar

import mujoco
import numpy as np

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeviceKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.devices.support.mount import WXYZ, XYZ, Mount, MountedDevice
from fibril_simulation.layout import Field
from fibril_simulation.record import Record


class PoseDevice(MountedDevice):
    """A site's pose in the world frame, and its velocities in its own. The Device's own noise acts on `position`."""

    traits: ClassVar[Traits] = Traits(
        messages=("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"),
        measures_pose=True,
        calibration_fields=("position",),
    )
    default_rate: ClassVar[float | None] = 100

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(context, self.mount(context))


class _Kernel(DeviceKernel):
    fields = (
        Field("position", (3,), "m", XYZ),
        Field("orientation", (4,), "", WXYZ),
        Field("angular_velocity", (3,), "rad/s", XYZ),
        Field("linear_velocity", (3,), "m/s", XYZ),
    )
    noisy = ("position",)
    quantities = Record(orientation="quaternion")

    def __init__(self, context: PlantContext, mount: Mount) -> None:
        self.properties, self._mount, self._data = mount.properties, mount, context.data

    def read(self) -> Array:
        mount, data = self._mount, self._data
        value = np.empty(13)
        value[:3] = mount.position
        mujoco.mju_mulQuat(value[3:7], data.xquat[mount.body], mount.model.site_quat[mount.site])
        mujoco.mj_objectVelocity(mount.model, data, mujoco.mjtObj.mjOBJ_SITE, mount.site, value[7:], True)
        return value
