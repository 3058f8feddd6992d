"""`type: bumper`: a switch that closes when something presses on a part."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.device import Device, DeviceKernel
from fibril_simulation.components.api.traits import Traits
from fibril_simulation.errors import InputError
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import NonNegative
from fibril_simulation.model.collision_filter import contact_rules
from fibril_simulation.record import Record


class Bumper(Device):
    """A contact switch. `force` is the sum of the normal forces; noise acts on it, and so can close the switch."""

    traits: ClassVar[Traits] = Traits(messages=("std_msgs/msg/Bool",))
    default_rate: ClassVar[float | None] = 100

    geom: str | None = None
    """The geom that is sensitive."""
    body: str | None = None
    """In place of `geom`: a body or URDF link. Its geoms are sensitive, and those of the bodies fixed to it."""
    threshold: NonNegative = 0.1
    """The switch closes above this force, in newtons."""

    def build(self, context: PlantContext) -> DeviceKernel:
        model = context.model
        if (self.geom is None) == (self.body is None):
            raise InputError("give exactly one of geom and body")
        rules = contact_rules(model)
        if self.geom is not None:
            key, name = "geom", self.geom
            geoms = {context.find("geom", name, key)}
        else:
            key, name = "body", self.body or ""
            geoms = rules.shapes_of(rules.with_fixed_children([context.find("body", name, key)]))
        with context.refusing_new_runs(key):
            rules.require_touch(name, geoms)
        return _Kernel(context, np.isin(np.arange(model.ngeom), list(geoms)), self.threshold)


class _Kernel(DeviceKernel):
    fields = (Field("pressed"), Field("force", (), "N"))
    noisy = ("force",)
    quantities = Record(force="positive")
    needs_contacts = True

    def __init__(self, context: PlantContext, geoms: NDArray[np.bool_], threshold: float) -> None:
        self._context, self._threshold = context, threshold
        # A contact with a flex has the geom -1, which indexes this extra last entry.
        self._is_sensitive = np.append(geoms, False)

    def read(self) -> NDArray[Any]:
        contacts = self._context.contacts
        touching = self._is_sensitive[contacts["geoms"]].any(axis=1)
        force = contacts["wrench"][touching, 0].sum()
        return np.array((force > self._threshold, force))

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:
        acquired[0] = acquired[1] > self._threshold
