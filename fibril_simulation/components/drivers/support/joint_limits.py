"""The mechanical limits of a group of endpoints' joints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.drivers.support.motors import Motors


class JointLimits:
    """`low` and `high` are the positions at which each joint's limits begin to act. They are infinite for no limit."""

    def __init__(self, endpoints: Sequence[Endpoint[Any]], motors: Motors) -> None:
        model = endpoints[0].context.model
        self._data = endpoints[0].context.data
        self._motors = motors
        self.low = np.full(len(endpoints), -np.inf)
        self.high = np.full(len(endpoints), np.inf)
        for index, endpoint in enumerate(endpoints):
            if endpoint.joint >= 0 and model.jnt_limited[endpoint.joint]:
                low, high = model.jnt_range[endpoint.joint]
                margin = model.jnt_margin[endpoint.joint]
                self.low[index], self.high[index] = low + margin, high - margin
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
