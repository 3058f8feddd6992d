"""`type: camera`: colour and depth images, rendered with no display."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import mujoco
import numpy as np
import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import DeferredKernel, DeviceKernel
from fibril_simulation.components.api.editor import ModelEditor, own_site
from fibril_simulation.components.api.traits import Sight, Traits
from fibril_simulation.components.devices.support.mount import MountedDevice
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import Number, Positive
from fibril_simulation.model.rendering import NEAR, Lens, RenderThread
from fibril_simulation.record import Record

Pixels = Annotated[int, pydantic.Field(ge=1, le=4096)]
# From an MJCF camera's frame, which looks along -z with y up, to one that looks along +x with z up.
_FORWARD_X = np.array((0.5, -0.5, 0.5, 0.5))
_BACKGROUND = 178


class Camera(MountedDevice):
    """A pinhole camera that looks along the site's +x with z up; `site` may also name an MJCF camera.

    The Device's own noise acts on `depth` where there is one, and otherwise on `color`, in levels of 255.
    """

    traits: ClassVar[Traits] = Traits(messages=("sensor_msgs/msg/Image",), renders=True, slow=True)
    default_rate: ClassVar[float | None] = 10

    width: Pixels = 320
    height: Pixels = 240
    field_of_view: Annotated[float, pydantic.Field(ge=0.001, le=3.0)] | None = None
    """Horizontal, in radians. By default that of the MJCF camera, or else 60 degrees."""
    intrinsics: tuple[Positive, Positive, Number, Number] | None = None
    """In place of `field_of_view`: a calibration's fx, fy, cx and cy, in pixels."""
    color: bool = True
    depth: bool = False
    range_min: Positive = 0.05
    range_max: Positive = 20
    """Metres along the optical axis. Depth is −inf when nearer and +inf when further."""
    clip_near: Annotated[float, pydantic.Field(ge=1e-4, le=100)] = NEAR
    """Metres. Nothing nearer is drawn, so a camera inside its housing can see out."""
    clip_far: Positive | None = None
    """Metres. What is further is drawn in the plain grey of Gazebo's background."""
    shadows: bool = False

    @pydantic.model_validator(mode="after")
    def _check_settings(self) -> Self:
        if not (self.color or self.depth):
            raise ValueError("turn on color, depth or both")
        if self.field_of_view and self.intrinsics:
            raise ValueError("give either field_of_view or intrinsics")
        if self.range_min >= self.range_max:
            raise ValueError("range_min must be less than range_max")
        if self.clip_far is not None and self.clip_far <= self.clip_near:
            raise ValueError("clip_near must be less than clip_far")
        return self

    def sight(self) -> Sight:
        return Sight("image", self.clip_near)

    def edit(self, editor: ModelEditor) -> None:
        """Where `site` names an MJCF camera, add a site in its place."""
        spec, name = editor.spec, editor.prefix + self.site
        camera = spec.camera(name)
        if camera is None or spec.site(name) or spec.body(name) or self.offset:
            super().edit(editor)
            return
        orientation, given = np.zeros(4), camera.quat
        if camera.alt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
            given = spec.resolve_orientation(camera.compiler.degree, camera.compiler.eulerseq, camera.alt)
        mujoco.mju_mulQuat(orientation, np.array(given, float), _FORWARD_X)
        site = camera.parent.add_site(name=own_site(editor.id), pos=camera.pos, quat=orientation, group=5)
        if camera.frame is not None:
            site.set_frame(camera.frame)

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(self, context, self._lens(context))

    def _lens(self, context: PlantContext) -> Lens:
        if self.intrinsics:
            return Lens(self.width, self.height, *self.intrinsics)
        focal = self.width / 2 / math.tan((self.field_of_view or math.pi / 3) / 2)
        camera = mujoco.mj_name2id(context.model, mujoco.mjtObj.mjOBJ_CAMERA, context.prefix + self.site)
        if camera >= 0 and not self.field_of_view:
            focal = self.height / 2 / math.tan(math.radians(context.model.cam_fovy[camera]) / 2)
        return Lens(self.width, self.height, focal, focal, (self.width - 1) / 2, (self.height - 1) / 2)


class _Kernel(DeferredKernel):
    quantities = Record(depth="range")

    def __init__(self, settings: Camera, context: PlantContext, lens: Lens) -> None:
        self._settings, self._data, self._lens = settings, context.data, lens
        self._mount = mount = settings.mount(context)
        shape = (settings.height, settings.width)
        # Depth goes first, so that its floats are aligned whatever the image's size.
        depth, color = Field("depth", shape, "m", dtype="float32"), Field("color", (*shape, 3), dtype="uint8")
        self.fields = tuple(field for field, is_on in ((depth, settings.depth), (color, settings.color)) if is_on)
        self.noisy = (self.fields[0].name,)
        self.properties = mount.properties | lens._asdict()
        if "renderer" not in context.services:
            context.services["renderer"] = RenderThread(context.model)
        self._renderer: RenderThread = context.services["renderer"]

    def begin(self) -> Callable[[], NDArray[Any]]:
        position, rotation = self._mount.position.copy(), self._mount.rotation.copy()
        image = self._renderer.submit(
            self._data, self._lens, position, rotation, self._settings.shadows, self._pack, self._settings.clip_near
        )
        return image.result

    def _pack(self, color: NDArray[np.uint8], depth: NDArray[np.float32]) -> NDArray[Any]:
        """The raw value: the fields end to end, with the range limits applied."""
        settings = self._settings
        if settings.clip_far is not None:
            is_clipped = depth > settings.clip_far
            color[is_clipped], depth[is_clipped] = _BACKGROUND, np.inf
        depth[depth < settings.range_min] = -np.inf
        depth[depth > settings.range_max] = np.inf
        if settings.color and settings.depth:
            return np.concatenate((depth.reshape(-1).view(np.uint8), color.reshape(-1)))
        return color.flatten() if settings.color else depth.flatten()
