"""What every drive base shares: the twist command, its limits and timeout, and odometry from an encoder."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.episode_state import Array, EndpointPort
from fibril_simulation.components.api.traits import BaseMotion
from fibril_simulation.components.drivers.support.feedback import encoder_index
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Field
from fibril_simulation.manifest.settings import NonNegative, Number, Positive, Rate, Settings

Planar = tuple[float, float, float]
"""Forward, left and counter-clockwise, in the base's frame."""

_AT_REST: Planar = (0.0, 0.0, 0.0)
_ODOMETRY = (Field("pose", (3,), "m, rad", ("x", "y", "yaw")), Field("twist", (3,), "m/s, rad/s", ("vx", "vy", "wz")))


class Twist(Settings):
    """A base's command, in its own frame: m/s forward, m/s to the left, and rad/s counter-clockwise."""

    vx: Number = 0
    vy: Number = 0
    wz: Number = 0


class Kinematics(ABC):
    """The geometry of one kind of base: from a twist to wheel commands, and from wheel motion back.

    Arrays have a value for each of `ports`, in order. The caller takes care of the sign of `reversed` endpoints.
    """

    ports: Sequence[EndpointPort]
    wheel_positions: Mapping[str, tuple[float, float]]
    """By endpoint, where its joint is taken to be, in metres from the point whose twist and odometry these are."""

    @abstractmethod
    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        """The command of each port. `positions` are the newest delivered ones, or None without an encoder."""

    @abstractmethod
    def motion(self, travel: Array, positions: Array) -> Planar:
        """The base's motion from its wheels' motion: a twist from velocities, or a displacement from differences."""


class MobileBase(Controller):
    """The settings that every base has."""

    encoder: str | None = None
    """The Device that odometry is computed from. Without one there is no odometry."""
    odometry_rate: Rate | None = None
    """Hertz. By default, whenever the controller runs and the encoder has a new value."""
    timeout: NonNegative = 0.5
    """Seconds without a command before it brakes; 0 holds the last command."""
    max_linear_velocity: Positive | None = None
    max_angular_velocity: Positive | None = None
    max_linear_acceleration: Positive | None = None
    max_angular_acceleration: Positive | None = None
    reversed: tuple[str, ...] = ()
    """Endpoints whose positive direction is backward (or, for steering, clockwise)."""

    @abstractmethod
    def kinematics(self, context: ControllerContext) -> Kinematics: ...

    def moves_sideways(self) -> bool:
        """Whether it follows a twist's `vy`."""
        return False

    def turning_radius(self) -> float:
        """The radius of its tightest curve, in metres. It is 0 if it turns on the spot."""
        return 0

    def base_motion(self) -> BaseMotion:
        speed, rate = self.max_linear_velocity or math.inf, self.max_angular_velocity or math.inf
        return BaseMotion(speed, rate, self.turning_radius(), self.moves_sideways())

    def build(self, context: ControllerContext) -> ControllerKernel:
        return _Kernel(self, context, self.kinematics(context))


def drive_in_mode(context: ControllerContext, names: Sequence[str], key: str, mode: str) -> list[EndpointPort]:
    """Claim endpoints, and refuse any whose command mode is not `mode`."""
    ports = context.drive(names, key)
    for port in ports:
        if port.mode != mode:
            remedy = f"give it `driver: {{type: servo, mode: {mode}}}`"
            raise InputError(f"this sends a {mode}, but {port.id} takes {port.mode}; {remedy}", key=key)
    return ports


class _Kernel(ControllerKernel):
    """Limits and ramps the twist, and sends wheel commands each time that it runs."""

    def __init__(self, settings: MobileBase, context: ControllerContext, kinematics: Kinematics) -> None:
        self._settings = settings
        self._context = context
        self._kinematics = kinematics
        names = [port.id.removeprefix(context.prefix) for port in kinematics.ports]
        for name in settings.reversed:
            if name not in names:
                raise InputError(no_such("actuator", name, names, where="this base"), key="reversed")
        signs = [-1.0 if name in settings.reversed else 1.0 for name in names]
        self._sends = [(port.send, sign) for port, sign in zip(kinematics.ports, signs, strict=True)]
        self._odometry = _Odometry(settings, context, kinematics, np.array(signs)) if settings.encoder else None
        self._wanted = _AT_REST
        self._twist = _AT_REST
        self._watchdog = context.watchdog(settings.timeout, self._brake)
        self._last_tick = context.first_tick
        self._ramps = bool(settings.max_linear_acceleration or settings.max_angular_acceleration)
        context.accept("command", "twist", Twist.parse, self._on_command)

    def _on_command(self, twist: Twist) -> None:
        settings = self._settings
        wanted = (twist.vx, twist.vy, twist.wz)
        self._wanted = _toward(_AT_REST, wanted, settings.max_linear_velocity, settings.max_angular_velocity, 1)
        self._watchdog.feed()

    def _brake(self) -> None:
        self._wanted = _AT_REST

    def run(self, tick: int) -> None:
        if self._ramps:
            linear, angular = self._settings.max_linear_acceleration, self._settings.max_angular_acceleration
            elapsed = (tick - self._last_tick) * self._context.timestep
            self._twist = _toward(self._twist, self._wanted, linear, angular, elapsed)
            self._last_tick = tick
        else:
            self._twist = self._wanted
        positions = self._odometry.update(tick) if self._odometry else None
        for (send, sign), command in zip(self._sends, self._kinematics.commands(self._twist, positions), strict=True):
            send(sign * command)


def _toward(start: Planar, goal: Planar, linear: float | None, angular: float | None, scale: float) -> Planar:
    """Move from `start` toward `goal`, by at most `scale` times the linear and the angular limit."""
    x, y, turn = goal
    distance = math.hypot(x - start[0], y - start[1])
    if linear is not None and distance > linear * scale:
        share = linear * scale / distance
        x, y = start[0] + share * (x - start[0]), start[1] + share * (y - start[1])
    if angular is not None:
        turn = max(start[2] - angular * scale, min(turn, start[2] + angular * scale))
    return x, y, turn


class _Odometry:
    """Dead reckoning from an encoder's delivered values. It publishes the output `ID/odom`."""

    def __init__(self, settings: MobileBase, context: ControllerContext, kinematics: Kinematics, signs: Array) -> None:
        self._kinematics = kinematics
        self._signs = np.array((signs, signs))
        self._encoder = encoder = context.device(settings.encoder or "", "encoder")
        labels = [port.joint or port.id for port in kinematics.ports]
        self._index = np.array(
            [[encoder_index(encoder, field, each, "encoder") for each in labels] for field in ("position", "velocity")]
        )
        rate = min(context.rate, encoder.source.rate, settings.odometry_rate or math.inf)
        self._publish = context.output(
            "odom",
            "odometry",
            _ODOMETRY,
            rate=rate,
            encoder=encoder.source.id,
            wheel_positions=kinematics.wheel_positions,
        )
        self._period = 1 / (min(context.rate, settings.odometry_rate or math.inf) * context.timestep)
        self._due = float(context.first_tick + 1)
        self._last_acquired_tick = -1
        self._positions: Array | None = None
        self._pose = (0.0, 0.0, 0.0)

    def update(self, tick: int) -> Array | None:
        """Take in the encoder's newest value, and return its positions."""
        encoder = self._encoder
        if encoder.data is None or encoder.acquired_tick == self._last_acquired_tick:
            return self._positions
        self._last_acquired_tick = encoder.acquired_tick
        measured: Array = encoder.data[self._index] * self._signs
        positions: Array = measured[0]
        if math.isnan(sum(measured.ravel().tolist())):
            return self._positions
        if self._positions is not None:
            self._pose = _moved(self._pose, self._kinematics.motion(positions - self._positions, positions))
        self._positions = positions
        if tick + 0.5 >= self._due:
            self._due = max(self._due + self._period, tick)
            self._publish(
                self._last_acquired_tick, np.array((*self._pose, *self._kinematics.motion(measured[1], positions)))
            )
        return self._positions


def _moved(pose: Planar, step: Planar) -> Planar:
    """The pose after a step along an arc of constant twist."""
    half = step[2] / 2
    chord = math.sin(half) / half if half else 1.0
    cos, sin = chord * math.cos(pose[2] + half), chord * math.sin(pose[2] + half)
    x = pose[0] + cos * step[0] - sin * step[1]
    y = pose[1] + sin * step[0] + cos * step[1]
    return x, y, pose[2] + step[2]
