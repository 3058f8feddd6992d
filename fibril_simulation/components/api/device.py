"""The base of every sensor. Rate, noise, delay, jitter, loss and faults are the runtime's work, not a Device's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.sensor_errors import Quantity, SensorErrors
from fibril_simulation.layout import Field
from fibril_simulation.manifest.sections import Link
from fibril_simulation.record import Record


class DeviceKernel(ABC):
    fields: tuple[Field, ...]
    properties: Mapping[str, Any] = Record()
    """Constants that give the numbers meaning. They go into the Layout."""
    noisy: tuple[str, ...] | None = None
    """The fields that the Device's own noise settings act on; None is all of them."""
    quantities: Mapping[str, Quantity] = Record()
    """The fields that are not plain real numbers."""
    default_flaws: SensorErrors | None = None
    """What holds where the Manifest says nothing."""
    needs_contacts = False

    @abstractmethod
    def read(self) -> NDArray[Any]:
        """The raw value: a new flat array of the fields, end to end."""

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:  # noqa: B027
        """Have the last word on the acquired value, in place. Noise has been added already."""

    @classmethod
    def read_together(cls, kernels: Sequence[Self]) -> Callable[[], NDArray[Any]] | None:
        """A function that reads several kernels of one size, a row for each, if that is quicker than one by one."""
        return None


class DeferredKernel(DeviceKernel):
    """A Device that is slow to read. It works on a copy of the state, and all is recorded in the delivery frame."""

    @abstractmethod
    def begin(self) -> Callable[[], NDArray[Any]]:
        """Start on the present state. The function waits for the raw value."""

    def read(self) -> NDArray[Any]:
        return self.begin()()


class Device(Component, Link, SensorErrors):
    section: ClassVar[str] = "devices"

    fields: dict[str, SensorErrors] = pydantic.Field(default_factory=dict)
    """Noise, resolution, cutoff and dropout for single fields, over the Device's own."""

    @abstractmethod
    def build(self, context: PlantContext) -> DeviceKernel: ...
