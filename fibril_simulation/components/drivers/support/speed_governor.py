"""SpeedGovernor: keeps driven joints within the speed limits of their URDF."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.model.speed_limits import speed_limit

_MAX_ROUNDS = 4
# A loop's setpoint moves at the limit itself. This margin lets the joint follow it without being braked.
_LOOP_MARGIN = 1.02


def speed_limits(endpoints: Sequence[Endpoint[Any]]) -> Array:
    """The speed limit of each endpoint: its driver's `max_velocity`, or else its joint's, or else infinity."""
    own = [getattr(each.driver, "max_velocity", None) for each in endpoints]
    of_joints = [speed_limit(each.context.model, each.joint) for each in endpoints]
    return np.array([limit or other for limit, other in zip(own, of_joints, strict=True)], float)


class SpeedGovernor:
    """Foresees the joints' speeds one period ahead, and takes away the effort that would carry one past its limit.

    It works on changes of the effort, so a joint that is loaded or stalled still gets its whole command.
    `is_braking` says whether it changed the last effort.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Any]], motors: Motors, *, follows_loop: bool = False) -> None:
        context = endpoints[0].context
        self._model, self._data, self._motors = context.model, context.data, motors
        self._dofs = motors.velocity_index
        self._limits = speed_limits(endpoints) * (_LOOP_MARGIN if follows_loop else 1)
        self._slow = float(self._limits.min()) / 2
        self.is_braking = False
        self._period = 1 / context.rate
        self._last_velocity = motors.velocity()

    @staticmethod
    def is_needed(endpoints: Sequence[Endpoint[Any]]) -> bool:
        return any(each.actuator < 0 and speed_limit(each.context.model, each.joint) < np.inf for each in endpoints)

    def limit_if_fast(self, effort: Array) -> None:
        """As `limit`, for the effort of a loop on position or velocity. It costs little while the joints are slow."""
        velocity = self._motors.velocity()
        is_slow = math.hypot(*velocity.tolist()) < self._slow
        if self.is_braking or (not is_slow and (abs(2 * velocity - self._last_velocity) > self._limits).any()):
            self.limit(effort)
        self._last_velocity = velocity

    def holds_back(self, direction: Array) -> NDArray[np.bool_]:
        """Which joints move at their limit, the way that `direction` points."""
        return np.asarray(self._last_velocity * np.sign(direction) > self._limits / _LOOP_MARGIN)

    def limit(self, effort: Array) -> None:
        """Correct `effort` in place. Call this once a period, before the effort is written."""
        motors, limits = self._motors, self._limits
        effort.clip(motors.low, motors.high, effort)
        velocity = motors.velocity()
        foreseen = 2 * velocity - self._last_velocity + self._response((effort - motors.written())[None])[0]
        self._last_velocity = velocity
        excess = foreseen - foreseen.clip(-limits, limits)
        self.is_braking = bool(excess.any())
        if not self.is_braking:
            return

        # The joints move each other, so braking one can push another past its limit.
        responses = self._response(np.eye(len(effort)))
        correction = np.zeros(len(effort))
        for _ in range(_MAX_ROUNDS):
            braked = np.flatnonzero(excess)
            factor, change = responses[np.ix_(braked, braked)], np.zeros(len(braked))
            mujoco.mju_cholFactor(factor, 0)
            mujoco.mju_cholSolve(change, factor, -excess[braked])
            correction[braked] = change
            corrected = foreseen + (responses * correction).sum(axis=1)
            newly = (np.abs(corrected) > limits) & (excess == 0)
            if not newly.any():
                break
            excess[newly] = (foreseen - corrected.clip(-limits, limits))[newly]
        effort += correction

    def _response(self, efforts: Array) -> Array:
        """For each row of efforts, the change of the joints' velocities that it causes in one period."""
        forces, accelerations = np.zeros((2, len(efforts), self._model.nv))
        forces[:, self._dofs] = efforts
        mujoco.mj_solveM(self._model, self._data, accelerations, forces)
        change: Array = accelerations[:, self._dofs] * self._period
        return change
