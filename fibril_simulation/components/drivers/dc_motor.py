"""`type: dc_motor`: a brushed motor behind an H-bridge and a gear."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

import numpy as np

from fibril_simulation.components.api.driver import Bound, Driver, DriverKernel, Endpoint, Fault, setting
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.components.drivers.support.speed_governor import SpeedGovernor
from fibril_simulation.manifest.settings import Positive


class DcMotor(Driver):
    """A DC motor with no inductance: current = (duty · voltage − back-EMF) / resistance. A duty of 0 brakes."""

    mode: Literal["duty", "current"] = "duty"
    """A duty runs from −1 to 1. A current is in amperes, and is reached as far as the voltage allows."""
    voltage: Positive
    resistance: Positive
    """Ohms."""
    torque_constant: Positive
    """N m / A at the rotor, which is also its back-EMF in V s / rad."""
    gear_ratio: Positive = 1
    """Turns of the rotor for each of the joint."""
    current_limit: Positive | None = None

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        return self.mode

    def group(self) -> Hashable:
        return self.mode

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        return _Kernel(endpoints)


class _Kernel(DriverKernel):
    """`applied` is the current."""

    def __init__(self, endpoints: Sequence[Endpoint[DcMotor]]) -> None:
        self._motors = Motors(endpoints)
        self._by_duty = endpoints[0].driver.mode == "duty"
        self._constant = setting(endpoints, "torque_constant") * setting(endpoints, "gear_ratio")
        """The torque constant at the joint."""
        self._voltage = setting(endpoints, "voltage")
        self._resistance = setting(endpoints, "resistance")
        self._limit = setting(endpoints, "current_limit", np.inf)
        self._allowed = self._limit.copy()
        """The current limit, which is zero for a limp motor."""
        self.target, self.applied, self._wanted_voltage = np.zeros((3, len(endpoints)))
        self._governor = SpeedGovernor(endpoints, self._motors) if SpeedGovernor.is_needed(endpoints) else None
        # The back-EMF acts as explicit damping, which is unstable on too small an inertia.
        stable_inertias = self._constant**2 / self._resistance / endpoints[0].context.rate
        for endpoint, needed, inertia in zip(endpoints, stable_inertias, self._motors.inertia(), strict=True):
            if self._by_duty and endpoint.joint >= 0 and needed > 2 * inertia:
                remedy = f"give the joint its rotor's inertia, an armature of at least {needed:.2g}"
                endpoint.context.warn(f"its back-EMF is too stiff for so light a joint; {remedy}", "driver")

    def set_fault(self, index: int, fault: Fault) -> None:
        self._motors.set_fault(index, fault)
        self._allowed[index] = 0 if fault == "limp" else self._limit[index]

    def apply(self) -> None:
        motors = self._motors
        back_emf = self._constant * motors.velocities[motors.velocity_index]
        if self._by_duty:
            voltage = self.target * self._voltage
        else:
            voltage = np.add(self.target * self._resistance, back_emf, self._wanted_voltage)
        current = (voltage.clip(-self._voltage, self._voltage) - back_emf) / self._resistance
        current.clip(-self._allowed, self._allowed, self.applied)
        if self._governor is not None:
            effort = self.applied * self._constant
            self._governor.limit(effort)
            if self._governor.is_braking:
                (effort / self._constant).clip(-self._allowed, self._allowed, self.applied)
        motors.write(self.applied * self._constant)

    def force(self) -> Array:
        return self._motors.force()

    def bounds(self, index: int) -> Iterable[Bound]:
        yield from self._motors.bounds(index)
        yield Bound.at(self.applied, index, -self._limit[index], self._limit[index]).of("current", "current_limit")
        if self._by_duty:
            yield Bound.beyond(self.target, index, -1, 1).of("duty", "voltage")
        else:
            supply = self._voltage[index]
            yield Bound.beyond(self._wanted_voltage, index, -supply, supply).of("voltage", "voltage")

    def units(self, index: int) -> tuple[str, str, str]:
        command_unit = "" if self._by_duty else "A"
        return command_unit, "A", self._motors.units(index)[2]
