"""`type: direct`: the command is an MJCF actuator's `ctrl`, or a joint's effort."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import mujoco

from fibril_simulation.components.api.driver import Bound, Driver, DriverKernel, Endpoint, Fault
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.components.drivers.support.speed_governor import SpeedGovernor
from fibril_simulation.model.kinematics import actuator_mode


class Direct(Driver):
    """A driver that passes its command on unchanged.

    Before the first command, the keyframe's `ctrl` holds. On a timeout a position holds, and other commands go to zero.
    """

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        model, actuator = endpoint.context.model, endpoint.actuator
        if actuator < 0:
            return "effort"
        is_pid = int(model.actuator_gaintype[actuator]) == int(mujoco.mjtGain.mjGAIN_PID)
        if is_pid and endpoint.control != model.actuator_ctrladr[actuator]:
            return "velocity"
        return actuator_mode(model, actuator)

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        return _Kernel(endpoints)


class _Kernel(DriverKernel):
    def __init__(self, endpoints: Sequence[Endpoint[Direct]]) -> None:
        self._motors = Motors(endpoints, as_effort=False)
        self._modes = [each.driver.command_mode(each) for each in endpoints]
        self._on_actuator = endpoints[0].actuator >= 0
        self.target = self._motors.written()
        self.applied = self.target.copy()
        self._governor = SpeedGovernor(endpoints, self._motors) if SpeedGovernor.is_needed(endpoints) else None
        self.continuous = self._governor is not None

    def time_out(self, index: int) -> None:
        if self._modes[index] != "position":
            self.target[index] = 0

    def set_fault(self, index: int, fault: Fault) -> None:
        self._motors.set_fault(index, fault)

    def apply(self) -> None:
        self.applied[:] = self.target
        if self._governor is not None:
            self._governor.limit(self.applied)
        self._motors.write(self.applied)

    def force(self) -> Array:
        return self._motors.force()

    def bounds(self, index: int) -> Iterable[Bound]:
        yield from self._motors.bounds(index)
        if self._governor is not None:
            yield from self._motors.speed_bounds(index)

    def units(self, index: int) -> tuple[str, str, str]:
        units = self._motors.units(index)
        if self._on_actuator and self._modes[index] == "effort":
            return "", "", ""  # an MJCF motor's `ctrl` and force come before its gear
        command = units[("position", "velocity", "effort").index(self._modes[index])]
        return command, command, units[2]
