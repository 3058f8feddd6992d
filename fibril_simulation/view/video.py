"""Pictures and video of a trace."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, RunError, import_extra, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.model.rendering import Canvas
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.spans import SECONDS_BETWEEN_STORED_FRAMES
from fibril_simulation.view.overlays import SECONDS_BEHIND, Returns, contact_forces, newtons_per_metre

Image = NDArray[np.uint8]
MAX_GIF_PIXELS = 400_000_000
_MAX_ARROWS = 200
_MAX_RETURNS = 1500


class Studio:
    """Renders a trace's Frames as images.

    It looks through `camera`, or follows the body `follow`. With neither, it takes the model's camera named "follow",
    or else its first camera, or else it follows the first free body.
    """

    def __init__(
        self,
        trace: Trace,
        plan: Plan,
        size: tuple[int, int],
        *,
        camera: str | None = None,
        follow: str | None = None,
        distance: float | None = None,
        overlays: bool = True,
        shadows: bool = True,
    ) -> None:
        self._trace, self._size, self._overlays, self._shadows = trace, size, overlays, shadows
        self._camera = _camera(plan, camera, follow, distance)
        self._returns = Returns(plan.model, plan.layout)
        self._canvas = Canvas(plan.model, smooth=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._canvas.close()

    def images(self, times: Sequence[float], progress: Callable[[int], object] = lambda _: None) -> Iterator[Image]:
        """An image for each of `times`, which must be in rising order and within the trace."""
        timestep, done = self._trace.layout.timestep, 0
        self._returns.forget()
        frame = None
        for frame in self._trace.frames(times[0] - SECONDS_BEHIND - timestep, times[-1] + timestep):
            self._returns.follow(frame)
            while done < len(times) and times[done] <= frame.time + timestep / 2:
                yield self._picture(frame)
                done += 1
                progress(done)
        # A lean trace that cannot be simulated has only a few Frames, so the nearest stands for the rest.
        if done < len(times):
            frame = frame or next(self._trace.stored_frames(times[done] - SECONDS_BETWEEN_STORED_FRAMES), None)
            if frame is None:
                raise InputError(f"there is no stored frame near {times[done]} s", file=self._trace.path)
            for _ in times[done:]:
                yield self._picture(frame)

    def _picture(self, frame: Frame) -> Image:
        canvas = self._canvas
        moved = np.flatnonzero(canvas.model.body_mocapid >= 0)
        canvas.data.qpos = frame.qpos
        canvas.data.mocap_pos[canvas.model.body_mocapid[moved]] = frame.block("xpos").reshape(-1, 3)[moved]
        canvas.data.mocap_quat[canvas.model.body_mocapid[moved]] = frame.block("xquat").reshape(-1, 4)[moved]
        canvas.pose()
        canvas.look(self._camera)
        if self._overlays:
            eye, points = canvas.scene.camera[0].pos, self._returns.points()
            for point in points[:: len(points) // _MAX_RETURNS + 1]:
                self._add_geom(mujoco.mjtGeom.mjGEOM_BOX, point, np.linalg.norm(point - eye) / 400, (0.9, 0.1, 0.35, 1))
            starts, forces = contact_forces(canvas.model, frame)
            ends = starts + forces / newtons_per_metre(canvas.model)
            for start, end in zip(starts[:_MAX_ARROWS], ends, strict=False):
                geom = self._add_geom(mujoco.mjtGeom.mjGEOM_ARROW, start, 0, (1, 0, 0.8, 1))
                mujoco.mjv_connector(geom, mujoco.mjtGeom.mjGEOM_ARROW, 0.003, start, end)
        return np.ascontiguousarray(canvas.draw(*self._size, self._shadows)[0])

    def _add_geom(self, kind: Any, position: NDArray[Any], size: Any, rgba: tuple[float, ...]) -> Any:
        scene = self._canvas.scene
        scene.ngeom = min(scene.ngeom + 1, scene.maxgeom)
        geom = scene.geoms[scene.ngeom - 1]
        mujoco.mjv_initGeom(
            geom, kind, np.full(3, size, float), position, np.eye(3).ravel(), np.array(rgba, np.float32)
        )
        geom.category, geom.emission = mujoco.mjtCatBit.mjCAT_DECOR, 0.6
        return geom


def _camera(plan: Plan, name: str | None, follow: str | None, distance: float | None) -> mujoco.MjvCamera:
    model, camera = plan.model, mujoco.MjvCamera()
    names = [model.camera(each).name for each in range(model.ncam)]
    mujoco.mjv_defaultFreeCamera(model, camera)
    free_bodies = np.flatnonzero(model.body_dofnum == 6)
    if name is None and follow is None and not names and free_bodies.size:
        follow = plan.layout.bodies[free_bodies[0]]
    if name is not None and follow is not None:
        raise InputError("--camera and --follow cannot be combined; choose one")
    if follow is not None:
        if follow not in plan.layout.bodies:
            raise InputError(no_such("body", follow, plan.layout.bodies))
        camera.type = mujoco.mjtCamera.mjCAMERA_TRACKING
        camera.trackbodyid = plan.layout.bodies.index(follow)
        own = model.body_rootid[model.geom_bodyid] == model.body_rootid[camera.trackbodyid]
        camera.distance = distance or max(8 * model.geom_rbound[own].max(initial=0), 0.5)
        camera.azimuth, camera.elevation = 55, -22
    elif name is not None and name not in names:
        raise InputError(no_such("camera", name, names, where="the model"))
    elif names:
        wanted = "follow" if name is None else name
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        camera.fixedcamid = names.index(wanted) if wanted in names else 0
    return camera


def write_png(image: Image, output: Path | IO[bytes]) -> None:
    import_extra("PIL.Image", "view").fromarray(image).save(output, "PNG", optimize=True)


def write_gif(images: Iterable[Image], output: Path, fps: float) -> None:
    pillow = import_extra("PIL.Image", "view")
    pictures = (pillow.fromarray(each).quantize(dither=pillow.Dither.NONE) for each in images)
    next(pictures).save(output, "GIF", save_all=True, append_images=pictures, duration=1000 / fps, loop=0)


def write_mp4(images: Iterable[Image], output: Path, fps: float, size: tuple[int, int]) -> None:
    if not (ffmpeg := shutil.which("ffmpeg")):
        raise InputError("MP4 needs FFmpeg; run `sudo apt install ffmpeg`, or write a GIF")
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {fps} -i -".split()
    # Players need H.264 with an even width and height.
    encoding = ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-movflags", "+faststart"]
    command = [ffmpeg, "-y", "-loglevel", "error", *source, *encoding, str(output)]
    with contextlib.suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.stdin is not None
        process.stdin.writelines(each.tobytes() for each in images)
    if process.wait():
        raise RunError("FFmpeg could not write the video; its own message is above")
