"""The base of every controller: a robot's firmware above its motors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.traits import BaseMotion
from fibril_simulation.manifest.sections import Transport


class ControllerKernel(ABC):
    """The state and the code of a running controller."""

    @abstractmethod
    def run(self, tick: int) -> None:
        """Send commands and outputs, from the inputs and the values that were delivered before this tick."""


class Controller(Component):
    """A controller's settings. Without `rate`, it runs at 100 Hz and also at once on each input."""

    section: ClassVar[str] = "controllers"
    default_rate: ClassVar[float | None] = 100

    transport: Transport = Transport()
    """The delay, jitter and loss of its inputs, on their way to it."""

    def base_motion(self) -> BaseMotion | None:
        """The twists that it can follow, if it drives a base."""
        return None

    @abstractmethod
    def build(self, context: ControllerContext) -> ControllerKernel: ...
