"""`type: zone`: a region that reports when bodies enter and leave it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from pydantic import model_validator

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.frame import Event
from fibril_simulation.manifest.settings import Vector


class Zone(Domain):
    """A region. It emits `entry` and `exit` when a body's origin crosses its boundary.

    A body that starts inside causes no `entry`.
    """

    site: str | None = None
    """The zone has this site's shape, and moves with it."""
    min: Vector | None = None
    max: Vector | None = None
    """Instead of a site, the corners of a box in the world."""
    bodies: tuple[str, ...] | None = None
    """By default, every body on a free joint."""

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        is_site = self.site is not None and self.min is None and self.max is None
        is_box = self.site is None and self.min is not None and self.max is not None
        if not (is_site or is_box):
            raise ValueError("give either site, or both min and max")
        if self.min and self.max and np.any(np.greater(self.min, self.max)):
            raise ValueError("each number of min must not be more than that of max")
        return self

    def build(self, context: PlantContext) -> DomainKernel:
        bodies = context.bodies(self.bodies, "bodies")
        if self.site is not None:
            site = context.find_anywhere("site", self.site, "site")
            return _Kernel(context, bodies, partial(mujoco.mj_insideSite, context.model, context.data, site))
        low, high = np.array(self.min), np.array(self.max)
        return _Kernel(context, bodies, lambda point: bool(((low <= point) & (point <= high)).all()))


class _Kernel(DomainKernel):
    event_types = ("entry", "exit")

    def __init__(self, context: PlantContext, bodies: list[int], contains: Callable[[Array], bool]) -> None:
        self._emit = context.emit
        self._contains = contains
        self._points = {context.model.body(each).name or f"#{each}": context.data.xpos[each] for each in bodies}
        self.event_data = {event: {"body": tuple(self._points)} for event in self.event_types}
        self._inside = self._bodies_inside()

    def _bodies_inside(self) -> list[str]:
        return [name for name, point in self._points.items() if self._contains(point)]

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        before = self._inside
        self._inside = self._bodies_inside()
        for name in sorted({*before} ^ {*self._inside}):
            self._emit("exit" if name in before else "entry", body=name)
        return {"inside": self._inside}
