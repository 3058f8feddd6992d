"""Render colour and depth images of a model, with no display."""

from __future__ import annotations

import copy
import ctypes.util
import importlib
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError

T = TypeVar("T")
Array = NDArray[np.float64]
Picture = tuple[NDArray[np.uint8], NDArray[np.float32]]

NEAR, _FAR = 0.01, 1000.0
"""Metres. Nothing nearer is drawn, unless a camera asks for another distance."""
_SHADOW_METRES = 5.0
_SPARE_GEOMS = 2000


class Lens(NamedTuple):
    """A camera's intrinsics, in pixels. As in OpenCV and `CameraInfo`, the first pixel's centre is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float


class Canvas:
    """An offscreen renderer with its own copies of `model` and `data`. Make, use and close it on one thread."""

    def __init__(self, model: mujoco.MjModel, *, smooth: bool = False) -> None:
        self._gl, self.name = _open_gl()
        self.model = copy.copy(model)
        self.model.vis.quality.offsamples = 4 if smooth else 0
        self.model.vis.global_.offwidth = self.model.vis.global_.offheight = 16
        # Shadows are speckled where their map covers only a small model's extent.
        self.model.vis.map.shadowclip = max(model.vis.map.shadowclip, _SHADOW_METRES / model.stat.extent)
        self.data = mujoco.MjData(self.model)
        self.options = mujoco.MjvOption()
        self.options.sitegroup[:] = 0
        self.options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self.scene = mujoco.MjvScene(self.model, self.model.ngeom + _SPARE_GEOMS)
        self._context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

    def pose(self) -> None:
        """Compute the poses of all bodies from `data.qpos` and the mocap poses."""
        mujoco.mj_fwdKinematics(self.model, self.data)

    def look(self, camera: mujoco.MjvCamera) -> None:
        mujoco.mjv_updateScene(
            self.model, self.data, self.options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self.scene
        )

    def look_through(self, lens: Lens, position: Array, rotation: Array, near: float = NEAR) -> None:
        """Set up the scene for a camera whose +x is forward and whose +z is up."""
        for eye in self.scene.camera:
            eye.pos, eye.forward, eye.up = position, rotation[:, 0], rotation[:, 2]
            eye.frustum_near, eye.frustum_far, eye.orthographic = near, _FAR, False
            eye.frustum_top = near * (lens.cy + 0.5) / lens.fy
            eye.frustum_bottom = eye.frustum_top - near * lens.height / lens.fy
            eye.frustum_width = near * lens.width / 2 / lens.fx
            eye.frustum_center = near * (lens.width / 2 - lens.cx - 0.5) / lens.fx
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_USER
        self.look(camera)

    def draw(self, width: int, height: int, shadows: bool) -> Picture:
        """Return RGB, and depth in metres along the optical axis (+inf where nothing is). The top row is first."""
        context = self._context
        if width > context.offWidth or height > context.offHeight:
            mujoco.mjr_resizeOffscreen(max(width, context.offWidth), max(height, context.offHeight), context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self.scene.flags[flag] = shadows
        # Haze is drawn as a solid shell around an endless floor, and would show in the depth.
        self.scene.flags[mujoco.mjtRndFlag.mjRND_HAZE] = False
        color, nearness = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        rectangle = mujoco.MjrRect(0, 0, width, height)
        mujoco.mjr_render(rectangle, self.scene, context)
        mujoco.mjr_readPixels(color, nearness, rectangle, context)
        near, far = self.scene.camera[0].frustum_near, self.scene.camera[0].frustum_far
        depth = np.float32(near * far) / (np.float32(near) + nearness[::-1] * np.float32(far - near))
        depth[depth > 0.6 * far] = np.inf  # the sky box
        return color[::-1], depth

    def close(self) -> None:
        self._context.free()
        self._gl.free()


class RenderThread:
    """A Canvas on a thread of its own, which draws copies of a live state."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._thread = ThreadPoolExecutor(1, "render")
        self._canvas = self._thread.submit(Canvas, copy.copy(model))
        self._warm = False

    @property
    def name(self) -> str:
        """The name of the GL renderer. Raises InputError if there is no OpenGL, as a picture would."""
        return self._canvas.result().name

    def submit(
        self,
        data: mujoco.MjData,
        lens: Lens,
        position: Array,
        rotation: Array,
        shadows: bool,
        then: Callable[..., T],
        near: float = NEAR,
    ) -> Future[T]:
        """Render the state later. `then` is called with the Picture's two arrays, on the render thread."""
        state = data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy()

        def render() -> T:
            canvas = self._canvas.result()
            canvas.data.qpos, canvas.data.mocap_pos, canvas.data.mocap_quat = state
            canvas.pose()
            canvas.look_through(lens, position, rotation, near)
            return then(*canvas.draw(lens.width, lens.height, shadows))

        picture = self._thread.submit(render)
        if not self._warm:
            # The first picture compiles shaders. It is of frame 0, so waiting here keeps that out of a paced run.
            self._warm = True
            wait([picture])
        return picture

    def close(self) -> None:
        self._thread.submit(lambda: self._canvas.result().close())
        self._thread.shutdown()


def _default_backend() -> str:
    if sys.platform == "darwin":
        return "cgl"
    return "osmesa" if ctypes.util.find_library("OSMesa") else "egl"


def _open_gl() -> tuple[Any, str]:
    """Return a current GL context and the renderer's name. OSMesa is preferred: its images need no GPU."""
    backend = os.environ.get("MUJOCO_GL", "").strip().lower() or _default_backend()
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(16, 16)
        context.make_current()
        gl = importlib.import_module("OpenGL.GL")
        return context, " ".join(gl.glGetString(each).decode() for each in (gl.GL_RENDERER, gl.GL_VERSION))
    except Exception as error:
        remedy = "install it with `sudo apt install libosmesa6`, and leave MUJOCO_GL unset or set it to osmesa or egl"
        raise InputError(f"rendering needs OpenGL, and {backend} gives none ({error}); {remedy}") from error
