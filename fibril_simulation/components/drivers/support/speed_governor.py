"""SpeedGovernor: keeps joints that are driven by an effort within the speed limits of their URDF."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.model.speed_limits import speed_limit

_MAX_ROUNDS = 4


def speed_limits(endpoints: Sequence[Endpoint[Any]]) -> Array:
    """The speed limit of each endpoint: its driver's `max_velocity`, or else its joint's, or else infinity."""
    own = [getattr(each.driver, "max_velocity", None) for each in endpoints]
    of_joints = [speed_limit(each.context.model, each.joint) for each in endpoints]
    return np.array([limit or other for limit, other in zip(own, of_joints, strict=True)], float)


class SpeedGovernor:
    """Foresees the joints' speeds one period ahead, and takes away the effort that would carry one past its limit.

    It works on changes of the effort, so a joint that is loaded or stalled still gets its whole command.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Any]], motors: Motors) -> None:
        context = endpoints[0].context
        self._model, self._data, self._motors = context.model, context.data, motors
        self._dofs = motors.velocity_index
        self._limits = speed_limits(endpoints)
        self._period = 1 / context.rate
        self._last_velocity = motors.velocity()

    @staticmethod
    def is_needed(endpoints: Sequence[Endpoint[Any]]) -> bool:
        return any(each.actuator < 0 and speed_limit(each.context.model, each.joint) < np.inf for each in endpoints)

    def limit(self, effort: Array) -> None:
        """Correct `effort` in place. Call this once a period, before the effort is written."""
        motors, limits = self._motors, self._limits
        effort.clip(motors.low, motors.high, effort)
        velocity = motors.velocity()
        foreseen = 2 * velocity - self._last_velocity + self._response((effort - motors.written())[None])[0]
        self._last_velocity = velocity
        excess = foreseen - foreseen.clip(-limits, limits)
        if not excess.any():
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
