"""`type: gripper`: fingers that hold an object for as long as all of them touch it."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import DomainKernel
from fibril_simulation.components.domains.support.attachment import Holder, HolderKernel


class Gripper(Holder):
    """The fingers are moved by their own actuators. The weld only keeps a grasp from slipping."""

    fingers: Annotated[tuple[str, ...], Field(min_length=2)]

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(HolderKernel):
    def __init__(self, settings: Gripper, context: PlantContext) -> None:
        super().__init__(settings, context)
        self._rigid = np.append(context.model.body_weldid, -1)
        self._fingers = self._rigid[context.bodies(settings.fingers, "fingers")].tolist()

    def grasped(self, held: int | None) -> int | None:
        contacts = self.context.contacts
        pairs = set(map(frozenset, self._rigid[contacts["bodies"][contacts["active"] != 0]].tolist()))
        for body in self.objects if held is None else [held]:
            if all(frozenset((finger, body)) in pairs for finger in self._fingers):
                return body
        return None
