"""The command of a motor in impedance mode, as legged robots have them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fibril_simulation.components.api.driver import DriverKernel
from fibril_simulation.components.api.episode_state import EndpointPort, parse_number
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.document import within


class Impedance(NamedTuple):
    """Asks for effort + kp·(position − q) + kd·(velocity − q̇).

    A position of None is the last one that was sent, and a gain of None is the driver's own.
    """

    position: float | None = None
    velocity: float = 0.0
    effort: float = 0.0
    kp: float | None = None
    kd: float | None = None


@dataclass(frozen=True)
class ImpedancePort(EndpointPort):
    """An endpoint that takes an Impedance. Its `mode` is "position", since that is what a bare number means."""

    send: Callable[[float | Impedance], None]


class ImpedanceKernel(DriverKernel):
    """A kernel whose endpoints take an Impedance. Its five numbers pass the transport as one command."""

    @abstractmethod
    def own_gains(self, index: int) -> tuple[float, float]:
        """The `kp` and `kd` of a command that gives none."""

    @abstractmethod
    def receive_impedance(self, index: int, command: tuple[float, ...]) -> None:
        """Take the five numbers of a command that has passed the transport. This also ends a timeout."""


def parse_impedance(value: Any) -> float | Impedance:
    """A bare number is a position. A mapping has some of the five numbers, and a list has all in their order."""
    if isinstance(value, tuple | list):
        if len(value) != len(Impedance._fields):
            raise InputError(f"should be the five numbers {', '.join(Impedance._fields)}, not {len(value)}")
        value = dict(zip(Impedance._fields, value, strict=True))
    if not isinstance(value, Mapping):
        return parse_number(value)
    numbers = {}
    for key, number in value.items():
        if key not in Impedance._fields:
            raise InputError(no_such("key", str(key), Impedance._fields))
        if number is None:
            continue
        try:
            numbers[key] = parse_number(number)
        except InputError:
            with within(key):
                raise
        if key in ("kp", "kd") and number < 0:
            raise InputError(f"a gain cannot be negative, and this is {number}", key=key)
    return Impedance(**numbers)
