"""The values of the `device:ID/fault`, `actuator:ID/fault` and `controller:ID/fault` inputs.

A value is one fault, or a list of faults that act together. Each value replaces the one before it.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Final, Generic, Literal, Self, TypeVar

from pydantic import model_validator

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.settings import Delay, NonNegative, Number, Probability, Settings

NO_FAULT: Final = "none"
MAX_FAULTS_AT_ONCE = 256

AMOUNTS = {
    "slow": ("delay", 0.1),
    "loss": ("chance", 0.5),
    "drift": ("rate", 0.1),
    "noise": ("stddev", 0.1),
    "offset": ("value", 0.2),
    "weak": ("factor", 0.5),
}
"""For each type that has an amount: its key, and an example."""


class Fault(Settings):
    """What all faults share: every subject has a transport, which can be slow or lose values."""

    alternatives: ClassVar[tuple[str, ...]] = ("cut", "slow", "limp", "jam")
    """The types that replace each other, where a Scenario starts one after the other with no `until`."""

    type: str
    delay: Delay | None = None
    """Seconds that a slow transport adds."""
    chance: Probability | None = None
    """The chance that a value is lost, besides the transport's own loss."""

    @classmethod
    def parse(cls, data: Any) -> Self:
        """A bare word stands for `{type: WORD}`."""
        return super().parse({"type": data} if isinstance(data, str) else data)

    @property
    def kind(self) -> Hashable:
        """Of several faults of one kind, only the last acts."""
        return self.type

    @model_validator(mode="after")
    def _has_its_amount(self) -> Self:
        for fault_type, (key, example) in AMOUNTS.items():
            if (self.type == fault_type) != (getattr(self, key, None) is not None):
                raise ValueError(
                    f"{fault_type}, and only {fault_type}, takes a {key}: {{type: {fault_type}, {key}: {example}}}"
                )
        return self


class DeviceFault(Fault):
    """A Device sends nothing (dropout), repeats one value (freeze), is late or loses values, or gives wrong ones."""

    alternatives: ClassVar[tuple[str, ...]] = ("dropout", "freeze", "drift")

    type: Literal["none", "dropout", "freeze", "drift", "slow", "loss", "noise", "offset"]
    rate: Number | None = None
    """How fast a drift grows, in the field's unit per second."""
    stddev: NonNegative | None = None
    """The standard deviation of the white noise that is added."""
    value: Number | None = None
    """The constant offset that is added."""
    field: str | None = None
    """The field that a drift, noise or offset acts on; by default, those that the Device's own noise acts on."""

    @property
    def kind(self) -> Hashable:
        return self.type, self.field

    @model_validator(mode="after")
    def _can_have_a_field(self) -> Self:
        if self.field and self.type not in ("drift", "noise", "offset"):
            raise ValueError(f"{self.type} acts on the whole Device; only drift, noise and offset take a field")
        return self


class ActuatorFault(Fault):
    """Commands are lost (cut, loss) or late (slow), the motor is weak or limp, or the joint is stuck (jam)."""

    type: Literal["none", "cut", "slow", "loss", "weak", "limp", "jam"]
    factor: Probability | None = None
    """The share of its force that a weak motor still gives."""


class ControllerFault(Fault):
    """Commands are lost (cut, loss) or late (slow) on their way to a controller."""

    type: Literal["none", "cut", "slow", "loss"]


F = TypeVar("F", bound=Fault, covariant=True)


@dataclass(frozen=True)
class Faults(Generic[F]):
    """The parsed value of a fault input."""

    faults: tuple[F, ...] = ()
    is_list: bool = False
    """A fault in a list goes on with its frozen value or its drift, if the last value had it too."""

    @classmethod
    def parse(cls, subject: type[F], value: Any) -> Faults[F]:
        if not isinstance(value, tuple | list):
            return cls((subject.parse(value),))
        if len(value) > MAX_FAULTS_AT_ONCE:
            raise InputError(f"a list may have {MAX_FAULTS_AT_ONCE} faults at most, not {len(value)}")
        faults = []
        for index, each in enumerate(value):
            with within(str(index)):
                faults.append(subject.parse(each))
        return cls(tuple(faults), is_list=True)

    def acting(self) -> list[F]:
        """The last fault of each kind. `none` overrides all that come before it."""
        by_kind: dict[Hashable, F] = {}
        for fault in self.faults:
            if fault.type == NO_FAULT:
                by_kind.clear()
            else:
                by_kind[fault.kind] = fault
        return list(by_kind.values())

    def find(self, fault_type: str) -> F | None:
        """The acting fault of a type, if there is one."""
        return next((fault for fault in self.acting() if fault.type == fault_type), None)
