"""The base of every virtual driver. The engine takes care of its transport, its loop rate and its watchdog."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import NonNegative

D = TypeVar("D", bound="Driver")
Fault = Literal["none", "limp", "jam"]


@dataclass(frozen=True)
class Endpoint(Generic[D]):
    """One actuator endpoint, with its target found in the model. An index is -1 where it does not apply."""

    context: PlantContext
    driver: D
    joint: int
    """The joint's index. It is also set for an MJCF actuator on a hinge or a slide."""
    actuator: int
    control: int
    """The index into `ctrl`."""
    body: int

    def refuse(self, problem: str, key: str = "") -> InputError:
        """An error about this endpoint. `key` is relative to it, as in "driver.kp"."""
        return InputError(problem, key=f"{self.context.key}.{key}".rstrip("."))


@dataclass(frozen=True)
class FeedbackLaw:
    """A driver's PID loop, without its limits."""

    controls: Literal["position", "velocity"]
    kp: float
    ki: float
    kd: float
    encoder: str | None = None
    """The Device that it measures with; None is the true state."""


@dataclass(frozen=True)
class Bound:
    """A limit to watch. It is reached while `values[index]` is at or beyond `low` or `high`.

    The array must be updated in place.
    """

    values: Array
    index: int
    low: float
    high: float
    quantity: str = "effort"
    """What is limited, such as effort, speed, current, voltage or duty."""
    setting: str | None = None
    """The driver's key that sets the limit. None if the model does."""
    limit: float | None = None
    """The size of the limit to report, where `low` and `high` are in other units or lie a little inside it."""

    def of(self, quantity: str, setting: str | None, limit: float | None = None) -> Bound:
        """The same Bound, with what it limits."""
        return replace(self, quantity=quantity, setting=setting, limit=limit)

    @classmethod
    def at(cls, values: Array, index: int, low: float, high: float) -> Bound:
        """For a value that is clamped to the range. An end at zero is where a one-way motor rests, so it is open."""
        return cls(values, index, low or -math.inf, high or math.inf)

    @classmethod
    def beyond(cls, values: Array, index: int, low: float, high: float) -> Bound:
        """For a value that may lie at an end of the range, and is limited only outside it."""
        return cls(values, index, math.nextafter(low, -math.inf), math.nextafter(high, math.inf))


class DriverKernel(ABC):
    """The state and the code of running drivers. Its arrays have one element for each of its endpoints."""

    target: Array
    """The newest commands that have arrived. It starts with what holds before any command."""
    applied: Array
    """What the drivers put on the plant in this step."""
    continuous = True
    """False if `apply` need only run after a command, a timeout or a fault."""

    def receive(self, index: int, command: float) -> None:
        """Take a command that has passed the transport. This also ends a timeout."""
        self.target[index] = command

    def time_out(self, index: int) -> None:
        """Act on the watchdog: no command has come for `timeout` seconds."""
        self.target[index] = 0

    @abstractmethod
    def set_fault(self, index: int, fault: Fault) -> None:
        """Start or end a fault: "limp" gives no force, and "jam" holds the joint still."""

    @abstractmethod
    def apply(self) -> None:
        """Act on the plant. Runs between `mj_step1` and `mj_step2`."""

    @abstractmethod
    def force(self) -> Array:
        """The forces of this step. It runs after `mj_step2`, and only in some ticks, so it must change nothing."""

    def bounds(self, index: int) -> Iterable[Bound]:
        """The limits at which an endpoint saturates. The engine records when it reaches one."""
        return ()

    def units(self, index: int) -> tuple[str, str, str]:
        """The units of an endpoint's command, of `applied`, and of `force`."""
        return "", "", ""


class Driver(Component):
    """A driver's settings."""

    section: ClassVar[str] = "drivers"
    targets: ClassVar[tuple[str, ...]] = ("joint", "actuator")
    """The kinds of target that it can act on."""
    runs_belt: ClassVar[bool] = False
    """It keeps a travel and a speed in `context.endpoint_state`, which an encoder can measure as a belt's."""

    timeout: NonNegative = 0
    """Seconds without a command before the watchdog acts; 0 holds the last command."""

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        """What a command means: "position", "velocity", "effort", or a word of the driver's own."""
        return "effort"

    def feedback_law(self, inertia: float, rate: float) -> FeedbackLaw | None:
        """The loop that it closes on a target of this inertia, if any. `fibril_sim check` tests it for stability."""
        return None

    def group(self) -> Hashable:
        """Endpoints share a kernel if their type, rate, kind of target and this value are equal."""
        return None

    @classmethod
    @abstractmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        """Make one kernel for a group of endpoints. Each has its own settings in `driver`."""


def setting(endpoints: Sequence[Endpoint[Any]], name: str, default: float = 0) -> Array:
    """One setting of each endpoint's driver, with `default` where it is None."""
    values = (getattr(endpoint.driver, name) for endpoint in endpoints)
    return np.array([default if value is None else value for value in values], float)
