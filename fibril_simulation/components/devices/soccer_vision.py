"""`type: soccer_vision`: an overhead camera and the program that finds the ball and the robots in its pictures."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.components.domains.support import pitch
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import Probability

_COUNT = len(pitch.ROBOTS)


class SoccerVision(Device):
    """Where the ball and the robots are. Acquired values are whole dots, from the yellow team's side."""

    traits: ClassVar[Traits] = Traits(sees_pitch=True)
    default_rate: ClassVar[float | None] = 1 / pitch.FRAME_SECONDS

    wobble: Annotated[int, pydantic.Field(ge=0, le=100)] = 1
    """Each coordinate is off by up to this many dots."""
    ball_jump: Probability = 0.005
    """The chance, in each frame, that the ball is seen anywhere on the field."""

    def build(self, context: PlantContext) -> DeviceKernel:
        return _Kernel(self, context)


class _Kernel(DeviceKernel):
    fields = (
        Field("ball", (2,), "dots", ("x", "y")),
        Field("positions", (_COUNT, 2), "dots"),
        Field("markers", (_COUNT, 2), "dots"),
        Field("present", (_COUNT,), "", pitch.ROBOTS),
    )
    noisy = ("ball", "positions", "markers")

    def __init__(self, settings: SoccerVision, context: PlantContext) -> None:
        self._settings, self._data = settings, context.data
        self._bodies = [context.find("body", name, "type") for name in (pitch.BALL, *pitch.ROBOTS)]
        self._benched = context.shared(pitch.BENCHED, _COUNT)
        self._wobbles, self._jumps = context.random("wobble"), context.random("ball jump")

    def read(self) -> NDArray[Any]:
        dots = pitch.to_dots(self._data.xpos[self._bodies])
        leftward = self._data.xmat[self._bodies[1:]][:, (1, 4)]
        return np.concatenate((dots.ravel(), (dots[1:] - pitch.MARKER_DOTS * leftward).ravel(), 1 - self._benched))

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        dots, wobble = acquired[:-_COUNT], self._settings.wobble
        dots[:] = np.rint(dots) + self._wobbles.integers(-wobble, wobble, len(dots), endpoint=True)
        if self._jumps.random() < self._settings.ball_jump:
            dots[:2] = self._jumps.integers(0, pitch.SIZE, endpoint=True)
