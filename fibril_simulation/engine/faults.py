"""The values of the `device:ID/fault` and `actuator:ID/fault` inputs. A new fault replaces the one before it."""

from __future__ import annotations

from typing import Any, Final, Literal, Self

from pydantic import model_validator

from fibril_simulation.manifest.settings import Delay, Number, Settings

NO_FAULT: Final = "none"


class _Fault(Settings):
    @classmethod
    def parse(cls, data: Any) -> Self:
        """A bare word stands for `{type: WORD}`."""
        return super().parse({"type": data} if isinstance(data, str) else data)


class DeviceFault(_Fault):
    """A Device sends nothing (dropout), repeats one value (freeze), or gains a growing offset (drift)."""

    type: Literal["none", "dropout", "freeze", "drift"]
    rate: Number | None = None
    """How fast a drift grows, in the field's unit per second."""
    field: str | None = None
    """The field that drifts; by default, those that the Device's noise acts on."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        is_drift = self.type == "drift"
        if is_drift != (self.rate is not None) or (self.field and not is_drift):
            raise ValueError("a drift, and only a drift, takes a rate: {type: drift, rate: 0.1}")
        return self


class ActuatorFault(_Fault):
    """Commands are lost (cut) or late (slow), the motor gives no force (limp), or the joint is stuck (jam)."""

    type: Literal["none", "cut", "slow", "limp", "jam"]
    delay: Delay | None = None
    """Seconds that a slowed transport adds."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if (self.type == "slow") != (self.delay is not None):
            raise ValueError("slow, and only slow, takes a delay: {type: slow, delay: 0.1}")
        return self
