"""`type: suction`: a cup or a magnet that holds what it touches while it is switched on."""

from __future__ import annotations

import mujoco
import numpy as np

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import DomainKernel
from fibril_simulation.components.api.episode_state import parse_switch
from fibril_simulation.components.domains.support.attachment import Holder, HolderKernel
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import Positive


class Suction(Holder):
    """A suction cup or a magnet. Its input `ID/command` switches it on (true) and off (false)."""

    reach: Positive = 0.005
    """The largest gap in metres between the collision shapes of `body` and of an object that it takes."""

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(HolderKernel):
    def __init__(self, settings: Suction, context: PlantContext) -> None:
        super().__init__(settings, context)
        model = context.model
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        own = np.flatnonzero(solid & (model.geom_bodyid == self.body)).tolist()
        if not own:
            raise InputError(f"{settings.body} has no collision geometry; name the body of the cup", key="body")
        self._pairs = [
            (cup, int(geom), body)
            for body in self.objects
            for geom in np.flatnonzero(solid & (model.body_weldid[model.geom_bodyid] == body))
            for cup in own
        ]
        self._reach = settings.reach
        self._on = False
        context.accept("command", "switch", parse_switch, self._switch)

    def _switch(self, on: bool) -> None:
        self._on = on

    def grasped(self, held: int | None) -> int | None:
        if not self._on:
            return None
        if held is not None:
            return held
        model, data, reach = self.context.model, self.context.data, self._reach
        gaps = ((mujoco.mj_geomDistance(model, data, a, b, 2 * reach, None), body) for a, b, body in self._pairs)
        gap, body = min(gaps, default=(np.inf, -1))
        return body if gap <= reach else None
