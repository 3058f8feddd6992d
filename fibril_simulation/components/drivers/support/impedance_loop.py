"""The kernel of a `servo` in impedance mode."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fibril_simulation.components.api.driver import Bound, Endpoint, Fault, setting
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.impedance import ImpedanceKernel
from fibril_simulation.components.drivers.support.feedback import Feedback
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.components.drivers.support.speed_governor import SpeedGovernor, speed_limits


class ImpedanceLoop(ImpedanceKernel):
    """Gives effort + kp·(position − q) + kd·(velocity − q̇), within the servo's limits. `target` is the position."""

    def __init__(self, endpoints: Sequence[Endpoint[Any]]) -> None:
        self._drivers = [endpoint.driver for endpoint in endpoints]
        self._motors = motors = Motors(endpoints, setting(endpoints, "max_effort", np.inf))
        self._feedback = Feedback(endpoints, motors, [driver.encoder for driver in self._drivers])
        rate = endpoints[0].context.rate
        self._own_gains = [
            driver.gains(inertia, rate) for driver, inertia in zip(self._drivers, motors.inertia(), strict=True)
        ]
        self._bias = setting(endpoints, "bias")
        slew = setting(endpoints, "max_slew", np.inf) / rate
        self._slew = slew if np.isfinite(slew).any() else None
        self._governor = SpeedGovernor(endpoints, motors) if SpeedGovernor.is_needed(endpoints) else None
        limits = speed_limits(endpoints)
        self._max_velocity = limits if self._governor is None and np.isfinite(limits).any() else None

        self._commands = np.zeros((5, len(endpoints)))
        """A row for each number of an Impedance."""
        self.target = self._commands[0]
        self.applied = np.zeros(len(endpoints))
        self._limp: set[int] = set()
        """The servos that are limp after a timeout."""
        self._faults: list[Fault] = ["none"] * len(endpoints)
        for index, position in enumerate(self._feedback.position().tolist()):
            self.receive(index, position)

    def own_gains(self, index: int) -> tuple[float, float]:
        kp, kd = self._own_gains[index]
        return float(kp), float(kd)

    def receive(self, index: int, command: float) -> None:
        self.receive_impedance(index, (command, 0.0, 0.0, *self._own_gains[index]))

    def receive_impedance(self, index: int, command: tuple[float, ...]) -> None:
        self._commands[:, index] = command
        if index in self._limp:
            self._limp.remove(index)
            self._motors.set_limp(index, self._faults[index] == "limp")

    def time_out(self, index: int) -> None:
        action = self._drivers[index].on_timeout
        if action == "limp":
            self._limp.add(index)
            self._motors.set_limp(index, True)
        elif action == "brake":
            self.receive(index, self._feedback.position()[index])

    def set_fault(self, index: int, fault: Fault) -> None:
        self._faults[index] = fault
        self._motors.set_fault(index, fault)
        self._motors.set_limp(index, fault == "limp" or index in self._limp)

    def apply(self) -> None:
        position, velocity, feed_forward, kp, kd = self._commands
        measured_velocity = self._feedback.velocity()
        effort = feed_forward + kp * (position - self._feedback.position()) + kd * (velocity - measured_velocity)
        effort += self._bias
        if self._max_velocity is not None:
            effort[measured_velocity * np.sign(effort) >= self._max_velocity] = 0
        if self._slew is not None:
            effort.clip(self.applied - self._slew, self.applied + self._slew, effort)
        if self._governor is not None:
            self._governor.limit(effort)
        self._motors.write(effort)
        self.applied[:] = effort

    def force(self) -> Array:
        return self._motors.force()

    def bounds(self, index: int) -> Iterable[Bound]:
        yield from self._motors.bounds(index)
        yield from self._motors.speed_bounds(index)

    def units(self, index: int) -> tuple[str, str, str]:
        position, _, effort = self._motors.units(index)
        return position, effort, effort
