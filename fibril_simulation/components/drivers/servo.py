"""`type: servo`: a PID loop on position or velocity, or an effort passed through, with a real driver's limits."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
from numpy import multiply, subtract

from fibril_simulation.components.api.driver import Driver, DriverKernel, Endpoint, Fault, setting
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.feedback import Feedback
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.manifest.settings import NonNegative, Number, Positive

_MODES = ("position", "velocity", "effort")
_UNUSED = {"position": ("max_acceleration",), "velocity": (), "effort": ("kp", "ki", "kd", "max_acceleration")}


class Servo(Driver):
    """effort = kp·e + ki·∫e − kd·(rate of the measured value) + kf·setpoint + bias, where e = setpoint − measured."""

    mode: Literal["position", "velocity", "effort"] = "position"
    kp: NonNegative | None = None
    """Left out, `kp` and `kd` are chosen from the joint's inertia."""
    ki: NonNegative = 0
    kd: NonNegative | None = None
    kf: Number = 0
    """Feed-forward: effort for each unit of the setpoint."""
    bias: Number = 0
    """Feed-forward: a constant effort."""
    max_effort: NonNegative | None = None
    max_slew: Positive | None = None
    """The effort changes by at most this much a second."""
    max_velocity: Positive | None = None
    """Ramps a position setpoint, clamps a velocity setpoint, and cuts an effort that would pass it."""
    max_acceleration: Positive | None = None
    """Ramps a velocity setpoint."""
    anti_windup: bool = True
    """The integral stops growing while the effort is saturated."""
    encoder: str | None = None
    """A Device whose delivered values close the loop, in place of the true state."""
    on_timeout: Literal["brake", "hold", "limp"] = "brake"
    """Stop where it is, keep the last command, or give no effort."""
    skids: bool = False
    """For a skid-steered wheel, which would otherwise hop in turns. It needs `physics: {cone: elliptic}`."""

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        return self.mode

    def group(self) -> Hashable:
        return self.mode

    def gains(self, inertia: float, rate: float) -> tuple[float, float]:
        """`kp` and `kd`. The defaults are critically damped, and slow enough for the loop's rate."""
        if self.kp is not None:
            return self.kp, self.kd or 0
        bandwidth = min(100, rate / 10)
        if self.mode == "position":
            return inertia * bandwidth**2, 2 * inertia * bandwidth if self.kd is None else self.kd
        return 2 * inertia * bandwidth, self.kd or 0

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        for each in endpoints:
            if each.driver.skids and each.joint >= 0:
                each.context.let_skid(int(each.context.model.jnt_bodyid[each.joint]), "driver.skids")
            for name in _UNUSED[each.driver.mode]:
                if getattr(each.driver, name):
                    each.context.warn(f"has no effect in {each.driver.mode} mode; remove it", f"driver.{name}")
        return _Kernel(endpoints)


class _Kernel(DriverKernel):
    """A feature that no endpoint of the group uses is None, and costs nothing."""

    def __init__(self, endpoints: Sequence[Endpoint[Servo]]) -> None:
        self._drivers = [each.driver for each in endpoints]
        self._mode = mode = self._drivers[0].mode
        self._motors = motors = Motors(endpoints, setting(endpoints, "max_effort", np.inf))
        self._feedback = feedback = Feedback(endpoints, motors, [each.encoder for each in self._drivers])
        rate = endpoints[0].context.rate
        inertia = motors.inertia()
        gains = [driver.gains(each, rate) for driver, each in zip(self._drivers, inertia, strict=True)]
        self._kp, kd = np.array(gains, float).T.copy()

        def used(values: Array, off: float = 0) -> Array | None:
            return values if (values != off).any() else None

        self._kd = used(kd if mode == "position" else kd * rate)
        self._ki = used(setting(endpoints, "ki") / rate)
        self._kf, self._bias = used(setting(endpoints, "kf")), used(setting(endpoints, "bias"))
        self._slew = used(setting(endpoints, "max_slew", np.inf) / rate, np.inf)
        self._top_speed = used(setting(endpoints, "max_velocity", np.inf), np.inf)
        ramp = "max_velocity" if mode == "position" else "max_acceleration"
        self._ramp = used(setting(endpoints, ramp, np.inf) / rate, np.inf) if mode != "effort" else None
        self._anti_windup = setting(endpoints, "anti_windup") > 0
        self._brake_gain = inertia * rate / 5

        count = len(endpoints)
        self.target = feedback.position().copy() if mode == "position" else np.zeros(count)
        self.applied = np.zeros(count)
        self._setpoint = self.target if self._ramp is None else self.target.copy()
        self._integral, self._last_effort, self._last_velocity = (
            np.zeros(count),
            np.zeros(count),
            feedback.velocity().copy(),
        )
        self._error, self._damping = np.zeros((2, count))
        self._braking: set[int] = set()
        self._limp: set[int] = set()
        self._faults: list[Fault] = ["none"] * count

    def receive(self, index: int, command: float) -> None:
        if self._mode == "velocity" and self._top_speed is not None:
            command = max(-self._top_speed[index], min(command, self._top_speed[index]))
        if self._limp or self._braking:
            self._wake(index)
        self.target[index] = command

    def _wake(self, index: int) -> None:
        self._braking.discard(index)
        if index in self._limp:
            self._limp.remove(index)
            self._motors.set_limp(index, self._faults[index] == "limp")
            self._start_afresh(index)

    def _start_afresh(self, index: int) -> None:
        """After a spell with no effort, the ramp starts from where the joint is now."""
        self._integral[index] = 0
        if self._ramp is not None:
            measured = self._feedback.position if self._mode == "position" else self._feedback.velocity
            self._setpoint[index] = measured()[index]

    def time_out(self, index: int) -> None:
        action = self._drivers[index].on_timeout
        if action == "limp":
            self._limp.add(index)
            self._motors.set_limp(index, True)
        elif action == "brake" and self._mode == "position":
            self.target[index] = self._setpoint[index] = self._feedback.position()[index]
        elif action == "brake":
            self.target[index] = 0
            if self._mode == "effort":
                self._braking.add(index)

    def set_fault(self, index: int, fault: Fault) -> None:
        if self._faults[index] == "limp":
            self._start_afresh(index)
        self._faults[index] = fault
        self._motors.set_fault(index, fault)
        self._motors.set_limp(index, fault == "limp" or index in self._limp)

    def apply(self) -> None:
        effort, setpoint, feedback = self.applied, self._setpoint, self._feedback
        if self._ramp is not None:
            self.target.clip(setpoint - self._ramp, setpoint + self._ramp, setpoint)
        error = None
        if self._mode == "position":
            error = subtract(setpoint, feedback.position(), self._error)
            multiply(error, self._kp, effort)
            if self._kd is not None:
                subtract(effort, multiply(self._kd, feedback.velocity(), self._damping), effort)
        elif self._mode == "velocity":
            velocity = feedback.velocity()
            error = subtract(setpoint, velocity, self._error)
            multiply(error, self._kp, effort)
            if self._kd is not None:
                effort -= self._kd * (velocity - self._last_velocity)
                self._last_velocity[:] = velocity
        else:
            self._pass_effort(effort)
        if self._kf is not None:
            effort += self._kf * setpoint
        if self._bias is not None:
            effort += self._bias
        if self._ki is not None and error is not None:
            self._integrate(effort, self._ki * error)
        if self._slew is not None:
            effort.clip(self._last_effort - self._slew, self._last_effort + self._slew, effort)
        self._motors.write(effort)
        if self._slew is not None:
            self._last_effort[:] = effort

    def _pass_effort(self, effort: Array) -> None:
        effort[:] = self.target
        if self._top_speed is not None:
            effort[self._feedback.velocity() * np.sign(effort) >= self._top_speed] = 0
        for index in self._braking:
            effort[index] = -self._brake_gain[index] * self._feedback.velocity()[index]

    def _integrate(self, effort: Array, growth: Array) -> None:
        wanted = effort + self._integral
        winding = np.where(growth > 0, wanted >= self._motors.high, wanted <= self._motors.low)
        growth[winding & self._anti_windup] = 0
        self._integral += growth
        effort += self._integral

    def force(self) -> Array:
        return self._motors.force()

    def units(self, index: int) -> tuple[str, str, str]:
        units = self._motors.units(index)
        return units[_MODES.index(self._mode)], units[2], units[2]
