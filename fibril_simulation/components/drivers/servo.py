"""`type: servo`: a PID loop on position or velocity, a commanded impedance, or an effort passed through."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy import multiply, subtract
from pydantic import Field

from fibril_simulation.components.api.driver import Bound, Driver, DriverKernel, Endpoint, Fault, FeedbackLaw, setting
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.feedback import Feedback
from fibril_simulation.components.drivers.support.impedance_loop import ImpedanceLoop
from fibril_simulation.components.drivers.support.joint_limits import JointLimits
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.components.drivers.support.speed_governor import SpeedGovernor, speed_limits
from fibril_simulation.manifest.settings import NonNegative, Number, Positive

_MODES = ("position", "velocity", "effort")
# Each step of a streamed position is ramped too. The speed limit counts only once it holds the joint this far back.
_SATURATED_LAG_SECONDS = 0.1
_UNUSED_KEYS = {
    "position": ("max_acceleration",),
    "velocity": (),
    "effort": ("kp", "ki", "kd", "max_acceleration"),
    "impedance": ("ki", "kf", "max_acceleration"),
}


class Servo(Driver):
    """A motor driver with a PID loop.

    effort = kp·e + ki·∫e − kd·(rate of the measured value) + kf·setpoint + bias, where e = setpoint − measured.
    """

    mode: Literal["position", "velocity", "effort", "impedance"] = "position"
    """An impedance command has a position, a velocity, an effort and its own gains."""
    kp: NonNegative | None = None
    """If it is left out, `kp` and `kd` are chosen from the joint's inertia."""
    ki: NonNegative = 0
    kd: NonNegative | None = None
    kf: Number = 0
    """Feed-forward: effort for each unit of the setpoint."""
    bias: Number = 0
    """Feed-forward: a constant effort."""
    max_effort: NonNegative | None = None
    max_slew: Positive | None = None
    """The largest change of the effort in one second."""
    max_velocity: Positive | None = None
    """The speed limit. It ramps a position setpoint, clamps a velocity setpoint, or cuts the effort above it.

    By default it is the joint's limit in the URDF.
    """
    max_acceleration: Positive | None = None
    """Ramps a velocity setpoint."""
    anti_windup: bool = True
    """The integral stops growing while the effort is saturated, or the joint is pressed against its limit."""
    encoder: str | None = None
    """A Device whose delivered values close the loop, in place of the true state."""
    on_timeout: Literal["brake", "hold", "limp"] = "brake"
    """What the watchdog does: stop where it is, keep the last command, or give no effort."""
    skids: bool = False
    """For a skid-steered wheel, which would otherwise hop in turns. It needs `physics: {cone: elliptic}`."""
    roller_angle: Annotated[float, Field(ge=-1.5, le=1.5)] | None = None
    """For a wheel whose rollers are not in the model: radians from its rolling direction to the one that it grips in.

    It is 0 for an omni wheel. For a mecanum wheel it is −0.7854 at the front left and rear right, and else 0.7854.
    """

    def command_mode(self, endpoint: Endpoint[Any]) -> str:
        return "position" if self.mode == "impedance" else self.mode

    def group(self) -> Hashable:
        return self.mode

    def gains(self, inertia: float, rate: float) -> tuple[float, float]:
        """`kp` and `kd`. The defaults are critically damped, and slow enough for the loop's rate."""
        if self.kp is not None:
            return self.kp, self.kd or 0
        bandwidth = min(100, rate / 10)
        if self.mode in ("position", "impedance"):
            kd = 2 * inertia * bandwidth if self.kd is None else self.kd
            return inertia * bandwidth**2, kd
        return 2 * inertia * bandwidth, self.kd or 0

    def feedback_law(self, inertia: float, rate: float) -> FeedbackLaw | None:
        if self.mode == "effort":
            return None
        kp, kd = self.gains(inertia, rate)
        if self.mode == "impedance":
            return FeedbackLaw("position", kp, 0, kd, self.encoder)
        return FeedbackLaw(self.mode, kp, self.ki, kd, self.encoder)

    @classmethod
    def build(cls, endpoints: Sequence[Endpoint[Any]]) -> DriverKernel:
        for endpoint in endpoints:
            context, driver = endpoint.context, endpoint.driver
            if driver.skids and endpoint.joint >= 0:
                context.let_skid(int(context.model.jnt_bodyid[endpoint.joint]), "driver.skids")
            if driver.roller_angle is not None:
                context.give_rollers(endpoint.joint, driver.roller_angle, "driver.roller_angle")
            for name in _UNUSED_KEYS[driver.mode]:
                if getattr(driver, name):
                    context.warn(f"has no effect in {driver.mode} mode; remove it", f"driver.{name}")
        return ImpedanceLoop(endpoints) if endpoints[0].driver.mode == "impedance" else _Kernel(endpoints)


class _Kernel(DriverKernel):
    """Servos of one mode. `target` is the command, and `_setpoint` follows it as fast as the ramp allows.

    A gain or a limit that no servo of the group uses is None, so that `apply` skips it.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Servo]]) -> None:
        self._drivers = [endpoint.driver for endpoint in endpoints]
        self._mode = mode = self._drivers[0].mode
        self._motors = motors = Motors(endpoints, setting(endpoints, "max_effort", np.inf))
        self._feedback = feedback = Feedback(endpoints, motors, [driver.encoder for driver in self._drivers])
        self._limits = JointLimits(endpoints, motors)
        rate = endpoints[0].context.rate
        inertias = motors.inertia()

        # Gains and limits are scaled to one period of the loop.
        gains = [driver.gains(inertia, rate) for driver, inertia in zip(self._drivers, inertias, strict=True)]
        self._kp, kd = np.array(gains, float).T.copy()
        self._kd = _if_used(kd if mode == "position" else kd * rate)
        self._ki = _if_used(setting(endpoints, "ki") / rate)
        self._kf = _if_used(setting(endpoints, "kf"))
        self._bias = _if_used(setting(endpoints, "bias"))
        self._slew = _if_used(setting(endpoints, "max_slew", np.inf) / rate, unused=np.inf)
        self._max_velocity = _if_used(speed_limits(endpoints), unused=np.inf)
        self._ramp = None
        self._governor = None
        if mode != "effort":
            ramp = speed_limits(endpoints) if mode == "position" else setting(endpoints, "max_acceleration", np.inf)
            self._ramp = _if_used(ramp / rate, unused=np.inf)
        if SpeedGovernor.is_needed(endpoints):
            self._governor = SpeedGovernor(endpoints, motors, follows_loop=mode != "effort")
        self._is_plain = all(each is None for each in (self._kf, self._bias, self._ki, self._slew, self._governor))
        self._anti_windup = setting(endpoints, "anti_windup") > 0
        self._brake_gain = inertias * rate / 5
        self._ranges = list(zip(self._limits.low.tolist(), self._limits.high.tolist(), strict=True))
        self._can_wind_up = self._limits.exist and (self._ki is not None or self._ramp is not None)

        count = len(endpoints)
        self.target = feedback.position().copy() if mode == "position" else np.zeros(count)
        self.applied = np.zeros(count)
        self._unclamped = np.zeros(count)
        """The velocity commands as they arrived."""
        self._ramp_lag = np.zeros(count)
        """How far the ramp is behind the command."""
        self._setpoint = self.target if self._ramp is None else self.target.copy()
        self._integral = np.zeros(count)
        self._last_effort = np.zeros(count)
        self._last_velocity = feedback.velocity().copy()
        self._error = np.zeros(count)
        self._damping = np.zeros(count)
        self._out_of_range: set[int] = set()
        """The position servos whose last command lies beyond a limit of the joint."""
        self._braking: set[int] = set()
        """The effort servos that brake after a timeout."""
        self._limp: set[int] = set()
        """The servos that are limp after a timeout."""
        self._faults: list[Fault] = ["none"] * count

    def receive(self, index: int, command: float) -> None:
        if self._mode == "velocity" and self._max_velocity is not None:
            self._unclamped[index] = command
            command = max(-self._max_velocity[index], min(command, self._max_velocity[index]))
        if self._limp or self._braking:
            self._end_timeout(index)
        if self._can_wind_up and self._mode == "position":
            self._unwind_position(index, command)
        elif self._ramp is not None and self._limits.may_touch():
            self._unwind_velocity(index, command)
        self.target[index] = command

    def _unwind_position(self, index: int, command: float) -> None:
        """If the ramp has run on beyond a limit, let it return from the limit and not from where it got to."""
        low, high = self._ranges[index]
        if index in self._out_of_range and self._ramp is not None:
            if command <= high < self._setpoint[index]:
                self._setpoint[index] = high
            elif command >= low > self._setpoint[index]:
                self._setpoint[index] = low
        if self._ramp is not None and self._limits.has_tendons and self._limits.may_touch():
            # Where a tendon stops the joint depends on the other joints, so that limit is where the joint is now.
            position = self._feedback.position()
            ahead = self._setpoint - position
            if self._limits.blocked_by_tendons(ahead)[index] and ahead[index] * (command - position[index]) <= 0:
                self._setpoint[index] = position[index]
        if low <= command <= high:
            self._out_of_range.discard(index)
        else:
            self._out_of_range.add(index)

    def _unwind_velocity(self, index: int, command: float) -> None:
        """A limit has stopped the joint, so a command away from the limit ramps from rest."""
        if command * self._setpoint[index] <= 0 and self._limits.blocked(self._setpoint)[index]:
            self._setpoint[index] = 0

    def _end_timeout(self, index: int) -> None:
        self._braking.discard(index)
        if index in self._limp:
            self._limp.remove(index)
            self._motors.set_limp(index, self._faults[index] == "limp")
            self._restart_loop(index)

    def _restart_loop(self, index: int) -> None:
        """After a time with no effort, clear the integral and start the ramp from where the joint is now."""
        self._integral[index] = 0
        if self._ramp is not None:
            measured = self._feedback.position() if self._mode == "position" else self._feedback.velocity()
            self._setpoint[index] = measured[index]

    def time_out(self, index: int) -> None:
        action = self._drivers[index].on_timeout
        if action != "hold":
            self._unclamped[index] = 0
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
            self._restart_loop(index)
        self._faults[index] = fault
        self._motors.set_fault(index, fault)
        self._motors.set_limp(index, fault == "limp" or index in self._limp)

    def apply(self) -> None:
        # The ufuncs write into their last argument, because making a new array costs as much as the arithmetic.
        effort, setpoint, feedback = self.applied, self._setpoint, self._feedback
        if self._ramp is not None:
            self.target.clip(setpoint - self._ramp, setpoint + self._ramp, setpoint)
            subtract(self.target, setpoint, self._ramp_lag)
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
        if self._is_plain:
            self._motors.write(effort)
        else:
            self._complete_and_write(effort, error)

    def _complete_and_write(self, effort: Array, error: Array | None) -> None:
        """Add the feed-forward and the integral, apply the limits on slew and speed, and write the effort."""
        if self._kf is not None:
            effort += self._kf * self._setpoint
        if self._bias is not None:
            effort += self._bias
        if self._ki is not None and error is not None:
            self._integrate(effort, error, self._ki)
        if self._slew is not None:
            effort.clip(self._last_effort - self._slew, self._last_effort + self._slew, effort)
        if self._governor is not None and error is None:
            self._governor.limit(effort)
        elif self._governor is not None:
            self._governor.limit_if_fast(effort)
        self._motors.write(effort)
        if self._slew is not None:
            self._last_effort[:] = effort

    def _pass_effort(self, effort: Array) -> None:
        effort[:] = self.target
        if self._max_velocity is not None and self._governor is None:
            too_fast = self._feedback.velocity() * np.sign(effort) >= self._max_velocity
            effort[too_fast] = 0
        for index in self._braking:
            effort[index] = -self._brake_gain[index] * self._feedback.velocity()[index]

    def _integrate(self, effort: Array, error: Array, ki: Array) -> None:
        """Grow the integral, unless that would wind it up, and add it to `effort`."""
        motors, integral = self._motors, self._integral
        growth = ki * error
        for index in self._out_of_range:
            # Only the error to a position that the joint can reach builds up.
            if self._anti_windup[index]:
                low, high = self._ranges[index]
                setpoint = self._setpoint[index]
                reachable = error[index] - (setpoint - max(low, min(setpoint, high)))
                growth[index] = ki[index] * reachable if reachable * error[index] > 0 else 0
        wanted = effort + integral
        if motors.may_saturate(wanted):
            saturated = np.where(growth > 0, wanted >= motors.saturation_high, wanted <= motors.saturation_low)
            growth[saturated & self._anti_windup] = 0
        if self._limits.may_touch():
            blocked = self._limits.blocked(error if self._mode == "position" else self._setpoint)
            growth[blocked & self._anti_windup] = 0
        if self._governor is not None and self._governor.is_braking:
            growth[self._governor.holds_back(growth) & self._anti_windup] = 0
        integral += growth
        effort += integral

    def force(self) -> Array:
        return self._motors.force()

    def bounds(self, index: int) -> Iterable[Bound]:
        yield from self._motors.bounds(index)
        if self._mode == "position":
            yield from self._motors.speed_bounds(index, self._ramp_lag, _SATURATED_LAG_SECONDS)
        else:
            yield from self._motors.speed_bounds(index, self._unclamped if self._mode == "velocity" else None)

    def units(self, index: int) -> tuple[str, str, str]:
        units = self._motors.units(index)
        return units[_MODES.index(self._mode)], units[2], units[2]


def _if_used(values: Array, unused: float = 0) -> Array | None:
    """The values, or None if all of them are `unused`."""
    return values if (values != unused).any() else None
