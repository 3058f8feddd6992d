"""Devices that sit at a site or on a link."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import Device
from fibril_simulation.components.api.editor import ModelEditor, own_site
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import Pose

XYZ = ("x", "y", "z")
WXYZ = ("w", *XYZ)


@dataclass(frozen=True)
class Mount:
    """The site that a Device sits at.

    `position` and `rotation` (3 × 3, whose columns are the site's axes) are live views, in the world frame.
    """

    model: mujoco.MjModel
    site: int
    body: int
    position: Array
    rotation: Array
    properties: dict[str, Any]
    """`frame` is the name that the user gave; `site` and `body` are the model's."""

    def sensor(self, kind: mujoco.mjtSensor) -> NDArray[np.intp]:
        """The indices into `sensordata` of this site's sensor of a kind."""
        model = self.model
        on_site = (model.sensor_objtype == int(mujoco.mjtObj.mjOBJ_SITE)) & (model.sensor_objid == self.site)
        found = np.flatnonzero(on_site & (model.sensor_type == int(kind)))
        if not found.size:
            word = kind.name.removeprefix("mjSENS_").lower()
            raise InputError(f"an MJB cannot be edited: give it a <{word}> on this site, or use the MJCF", key="site")
        return np.arange(model.sensor_dim[found[-1]]) + int(model.sensor_adr[found[-1]])


class MountedDevice(Device):
    """A Device with a `site`."""

    sensors: ClassVar[tuple[mujoco.mjtSensor, ...]] = ()
    """The MuJoCo sensors to put on the site."""

    site: str
    """A site, or else a body such as a URDF link. x is forward, y left and z up."""
    offset: Pose | None = None
    """The Device's pose in that body."""

    def edit(self, editor: ModelEditor) -> None:
        site = editor.site(self.site, self.offset)
        for kind in self.sensors:
            editor.sensor(kind, site)

    def mount(self, context: PlantContext) -> Mount:
        model, data = context.model, context.data
        site = int(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, own_site(context.id)))
        if site < 0 and self.offset:
            raise InputError("an MJB cannot be edited, so it takes no offset; use the MJCF", key="offset")
        if site < 0:
            site = context.find("site", self.site, "site")
        body = int(model.site_bodyid[site])
        frame = context.id if self.offset else context.prefix + self.site
        properties = {"frame": frame, "site": model.site(site).name, "body": model.body(body).name}
        return Mount(model, site, body, data.site_xpos[site], data.site_xmat[site].reshape(3, 3), properties)
