"""The mechanical limits of a group of endpoints' joints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.model.kinematics import couplings


class JointLimits:
    """`low` and `high` are the positions at which each joint's limits begin to act. They are infinite for no limit."""

    def __init__(self, endpoints: Sequence[Endpoint[Any]], motors: Motors) -> None:
        model = endpoints[0].context.model
        self._data = endpoints[0].context.data
        self._motors = motors
        self.low = np.full(len(endpoints), -np.inf)
        self.high = np.full(len(endpoints), np.inf)
        for index, endpoint in enumerate(endpoints):
            if endpoint.joint >= 0:
                self.low[index], self.high[index] = _reachable_range(model, endpoint.joint)
        self.exist = bool(np.isfinite(self.high).any())

    def may_touch(self) -> bool:
        """A quick test. It is false if none of the joints is at a limit."""
        return self.exist and self._data.nl > 0

    def blocked(self, directions: Array) -> NDArray[np.bool_]:
        """Whether each joint is at the limit that lies in its direction, which is given by a sign."""
        positions = self._motors.position()
        at_high = (directions > 0) & (positions >= self.high)
        at_low = (directions < 0) & (positions <= self.low)
        blocked: NDArray[np.bool_] = at_high | at_low
        return blocked


def _reachable_range(model: mujoco.MjModel, joint: int) -> tuple[float, float]:
    """A joint's own range, narrowed by the limits of the joints that mimic it."""
    low, high = _own_range(model, joint)
    for coupling in couplings(model):
        offset, factor, *higher_orders = coupling.coefficients
        if coupling.leader != joint or not factor or any(higher_orders):
            continue
        # The polynomial relates the distances of the two joints from their reference positions.
        leader_zero, follower_zero = model.qpos0[model.jnt_qposadr[[joint, coupling.follower]]].tolist()
        ends = [leader_zero + (end - follower_zero - offset) / factor for end in _own_range(model, coupling.follower)]
        narrowed = max(low, min(ends)), min(high, max(ends))
        # Some published robots give a mimic joint limits that allow no motion at all. Those are left out.
        if narrowed[0] < narrowed[1]:
            low, high = narrowed
    return low, high


def _own_range(model: mujoco.MjModel, joint: int) -> tuple[float, float]:
    if not model.jnt_limited[joint]:
        return -np.inf, np.inf
    low, high = model.jnt_range[joint].tolist()
    margin = float(model.jnt_margin[joint])
    return low + margin, high - margin
