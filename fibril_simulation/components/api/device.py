"""The base of every sensor. The engine takes care of its rate, noise, delay, jitter, loss and faults."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import pydantic
from numpy.typing import NDArray

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.sensor_errors import Quantity, SensorErrors
from fibril_simulation.components.api.traits import Sight, Traits
from fibril_simulation.layout import Field
from fibril_simulation.manifest.sections import Transport
from fibril_simulation.record import Record


class DeviceKernel(ABC):
    """The state and the code of a running Device."""

    fields: tuple[Field, ...]
    properties: Mapping[str, Any] = Record()
    """Constants that give the numbers meaning. They go into the Layout."""
    noisy: tuple[str, ...] | None = None
    """The fields that the Device's own noise settings act on; None means all of them."""
    quantities: Mapping[str, Quantity] = Record()
    """The fields that are not plain real numbers."""
    default_errors: SensorErrors | None = None
    """The errors that apply where the Manifest gives none."""
    needs_contacts = False
    reads_in_background = False
    """Whether the engine reads it on another thread, through `snapshot`. That pays if a reading takes milliseconds."""

    @abstractmethod
    def read(self) -> NDArray[Any]:
        """The raw value: a new flat array of the fields, end to end."""

    def snapshot(self) -> Callable[[], NDArray[Any]]:
        """Copy the state, and return a function that gives what `read` would now. It is called before the next copy."""
        raw = self.read()
        return lambda: raw

    def finish(self, raw: NDArray[Any], acquired: NDArray[Any]) -> None:  # noqa: B027
        """Post-process the noisy sample in place, for example to apply the range limits again."""

    @classmethod
    def read_together(cls, kernels: Sequence[Self]) -> Callable[[], NDArray[Any]] | None:
        """A function that reads several kernels of one size, a row for each, if that is quicker than one by one."""
        return None


class DeferredKernel(DeviceKernel):
    """A Device that is slow to read. It works on a copy of the state, and is recorded only when it delivers."""

    @abstractmethod
    def begin(self) -> Callable[[], NDArray[Any]]:
        """Start reading the present state, and return a function that waits for the raw value."""

    def read(self) -> NDArray[Any]:
        return self.begin()()


class Device(Component, Transport, SensorErrors):
    """A Device's settings."""

    section: ClassVar[str] = "devices"
    traits: ClassVar[Traits] = Traits()
    """What other code may assume of it, such as the ROS message that it is published as."""

    fields: dict[str, SensorErrors] = pydantic.Field(default_factory=dict)
    """Noise, resolution, cutoff and dropout for single fields. They override the Device's own."""

    def sight(self) -> Sight | None:
        """How it looks out, if its own robot can block its view."""
        return None

    @abstractmethod
    def build(self, context: PlantContext) -> DeviceKernel: ...
