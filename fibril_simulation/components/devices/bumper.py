"""`type: bumper`: a switch that closes when something presses on a part."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import NonNegative
from fibril_simulation.record import Record


class Bumper(Device):
    """`force` is the sum of the normal forces. Noise acts on it, and so can close the switch."""

    default_rate: ClassVar[float | None] = 100

    geom: str | None = None
    body: str | None = None
    """Instead of one geom, all those of a body or a URDF link."""
    threshold: NonNegative = 0.1
    """Newtons."""

    def build(self, context: PlantContext) -> DeviceKernel:
        model = context.model
        if (self.geom is None) == (self.body is None):
            raise InputError("give exactly one of geom and body")
        if self.geom is not None:
            geoms = np.arange(model.ngeom) == context.find("geom", self.geom, "geom")
        else:
            geoms = model.geom_bodyid == context.find("body", self.body or "", "body")
        return _Kernel(context, geoms, self.threshold)


class _Kernel(DeviceKernel):
    fields = (Field("pressed"), Field("force", (), "N"))
    noisy = ("force",)
    quantities = Record(force="positive")
    needs_contacts = True

    def __init__(self, context: PlantContext, geoms: NDArray[np.bool_], threshold: float) -> None:
        # The last entry answers for a flex, whose geom is -1.
        self._context, self._geoms, self._threshold = context, np.append(geoms, False), threshold

    def read(self) -> NDArray[Any]:
        contacts = self._context.contacts
        force = contacts["wrench"][self._geoms[contacts["geoms"]].any(axis=1), 0].sum()
        return np.array((force > self._threshold, force))

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        acquired[0] = acquired[1] > self._threshold
