"""Objects that follow a path. A capped force drives each one, so it pushes what is in its way but flings nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.timing import Task
from fibril_simulation.manifest.objects import WalkingPath

_PERIOD = 0.01  # s between updates of the force
_RESPONSE = 4  # periods in which a velocity error is made good
_SETTLING = 0.25  # s in which a position error is made good
_HURRY = 1.3  # times its speed, while it is behind its schedule
_MAX_LAG = 1.0  # m; if it is held up for longer, it does not try to make up for it
_BRAKING = 0.8  # of its force, which leaves the rest for steering
_ARRIVED = 0.005  # m
_TURN_RATE = 3.0  # rad/s
_TORQUE_ARM = 0.2  # m; the torque is capped at the force times this

Point = tuple[float, float]


class Walker:
    """Steers one body, whose three joints are x, y and yaw."""

    def __init__(self, state: EpisodeState, body: int, path: WalkingPath) -> None:
        model, self._state, self._path = state.model, state, path
        joint = model.body_jntadr[body]
        position, dof = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
        self._position = state.data.qpos[position : position + 3]
        self._velocity = state.data.qvel[dof : dof + 3]
        self._force = state.data.qfrc_applied[dof : dof + 3]
        self._origin = model.body_pos[body, :2].tolist()
        self._mass, self._inertia = float(model.body_subtreemass[body]), float(model.dof_M0[dof + 2])
        self._timestep = float(model.opt.timestep)
        self.is_active = False

    def start(self, at: Sequence[float] | None = None) -> None:
        """Set out from a place in the world, or else from where it is now."""
        if at is not None:
            self._position[:2] = at[0] - self._origin[0], at[1] - self._origin[1]
        self._from, self._to, self._index = self._here(), self._here(), -1
        self._scheduled = 0.0
        """How far along the present leg it should be."""
        self._sets_out = self._state.tick + self._path.delay / self._timestep
        self._next_leg()
        x, y = _direction(self._from, self._to)
        speed = 0.0 if self._path.delay else self._path.speed
        self._position[2] = math.atan2(y, x)
        self._velocity[:] = x * speed, y * speed, 0
        self.is_active = self._state.state_changed = True

    def stop(self) -> None:
        self.is_active = False
        self._force[:] = 0

    def steer(self, tick: int, period: float) -> None:
        """Set the force for the next `period` seconds."""
        path, (x, y) = self._path, self._here()
        along, length = self._progress(x, y)
        if along > length - _ARRIVED and self._following() is not None:
            self._scheduled -= length
            self._next_leg()
            along, length = self._progress(x, y)
        ux, uy = _direction(self._from, self._to)
        self._scheduled = min(self._scheduled, along + _MAX_LAG)
        speed = (self._scheduled - along) / _SETTLING
        if tick > self._sets_out:
            speed += path.speed
            self._scheduled += path.speed * period
        speed = _clamped(min(speed, self._speed_before_corner(length - along)), _HURRY * path.speed)
        aside = (y - self._from[1]) * ux - (x - self._from[0]) * uy
        sideways = _clamped(-aside / _SETTLING, path.speed / 2)
        vx, vy, yaw_rate = self._velocity.tolist()
        gain = 1 / (_RESPONSE * period)
        fx = self._mass * gain * (ux * speed - uy * sideways - vx)
        fy = self._mass * gain * (uy * speed + ux * sideways - vy)
        share = path.max_force / max(math.hypot(fx, fy), path.max_force)
        turn = _clamped(math.remainder(math.atan2(uy, ux) - self._position[2], math.tau) / _SETTLING, _TURN_RATE)
        torque = _clamped(self._inertia * gain * (turn - yaw_rate), path.max_force * _TORQUE_ARM)
        self._force[:] = fx * share, fy * share, torque

    def _here(self) -> Point:
        x, y, _ = self._position.tolist()
        return self._origin[0] + x, self._origin[1] + y

    def _progress(self, x: float, y: float) -> tuple[float, float]:
        """How far along the present leg a place is, and the leg's length."""
        ux, uy = _direction(self._from, self._to)
        return (x - self._from[0]) * ux + (y - self._from[1]) * uy, math.dist(self._from, self._to)

    def _following(self) -> int | None:
        """The index of the next point that differs from the present goal, or None at the end of the path."""
        points = self._path.points
        for index in range(self._index + 1, self._index + 1 + len(points)):
            if index >= len(points) and not self._path.loop:
                break
            if math.dist(points[index % len(points)], self._to) > 1e-9:
                return index % len(points)
        return None

    def _next_leg(self) -> None:
        index = self._following()
        if index is not None:
            self._from, self._to, self._index = self._to, self._path.points[index], index

    def _speed_before_corner(self, distance: float) -> float:
        """The highest speed from which it can still take the next corner, or stop at the end."""
        index = self._following()
        braking = 2 * _BRAKING * self._path.max_force / self._mass * max(distance, 0)
        if index is None:
            return min(math.sqrt(braking), 2 * distance / _SETTLING)
        (ux, uy), (wx, wy) = _direction(self._from, self._to), _direction(self._to, self._path.points[index])
        at_corner = _HURRY * self._path.speed * max(ux * wx + uy * wy, 0)
        return math.sqrt(at_corner * at_corner + braking)


class Walkers(Task):
    """Updates the force on every object that has a path."""

    name = "an object's path"

    def __init__(self, model: mujoco.MjModel, walkers: Sequence[Walker], tick: int) -> None:
        self.due = tick + 1
        self._walkers = walkers
        self._ticks = max(1, round(_PERIOD / model.opt.timestep))
        self._period = self._ticks * float(model.opt.timestep)

    def run(self, tick: int) -> None:
        self.due = tick + self._ticks
        for walker in self._walkers:
            if walker.is_active:
                walker.steer(tick, self._period)


def _direction(start: Point, end: Point) -> Point:
    distance = math.dist(start, end)
    return ((end[0] - start[0]) / distance, (end[1] - start[1]) / distance) if distance else (1.0, 0.0)


def _clamped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
