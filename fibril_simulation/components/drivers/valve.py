"""`type: valve`: an on/off valve, such as drives a pneumatic cylinder."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fibril_simulation.components.api.driver import Bound, Driver, DriverKernel, Endpoint, Fault, setting
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.manifest.settings import NonNegative, Number


class Valve(Driver):
    """A valve, which opens on a command of true or at least 0.5. It starts closed, and closes on a timeout."""

    open: Number = 1
    """The joint's effort, or the MJCF actuator's `ctrl`, while the valve is open."""
    closed: Number = 0
    """The same, while it is closed."""
    switching_time: NonNegative = 0
    """Seconds that it takes to open or close."""

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        return "switch"

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        return _Kernel(endpoints)


class _Kernel(DriverKernel):
    def __init__(self, endpoints: Sequence[Endpoint[Valve]]) -> None:
        self._motors = Motors(endpoints, as_effort=False)
        self._closed = setting(endpoints, "closed")
        self._span = setting(endpoints, "open") - self._closed
        self._step = 1 / np.maximum(setting(endpoints, "switching_time") * endpoints[0].context.rate, 1)
        self.target, self.applied, self._opening = np.zeros((3, len(endpoints)))

    def set_fault(self, index: int, fault: Fault) -> None:
        self._motors.set_fault(index, fault)

    def apply(self) -> None:
        change = np.where(self.target >= 0.5, self._step, -self._step)
        self._opening = (self._opening + change).clip(0, 1)
        self.applied[:] = self._closed + self._span * self._opening
        self._motors.write(self.applied)

    def force(self) -> Array:
        return self._motors.force()

    def bounds(self, index: int) -> Iterable[Bound]:
        return self._motors.bounds(index)

    def units(self, index: int) -> tuple[str, str, str]:
        return "", "", self._motors.units(index)[2]
