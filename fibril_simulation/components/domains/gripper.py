"""`type: gripper`: fingers that hold an object for as long as all of them touch it."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import DomainKernel
from fibril_simulation.components.domains.support.attachment import Holder, HolderKernel


class Gripper(Holder):
    """A gripper whose grasp cannot slip. Its fingers are moved by their own actuators."""

    fingers: Annotated[tuple[str, ...], Field(min_length=2)]

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(HolderKernel):
    def __init__(self, settings: Gripper, context: PlantContext) -> None:
        super().__init__(settings, context)
        # For each body, the first of those that it is fixed to. The last entry is for a flex, whose body is -1.
        self._weld_root = np.append(context.model.body_weldid, -1)
        self._fingers = self._weld_root[context.bodies(settings.fingers, "fingers")].tolist()

    def grasped(self, held: int | None) -> int | None:
        contacts = self.context.contacts
        active_bodies = contacts["bodies"][contacts["active"] != 0]
        touching = {frozenset(pair) for pair in self._weld_root[active_bodies].tolist()}
        candidates = self.objects if held is None else [held]
        for body in candidates:
            if all(frozenset((finger, body)) in touching for finger in self._fingers):
                return body
        return None
