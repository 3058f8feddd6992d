"""The mechanical limits of a group of endpoints' joints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
            elif (tendon := _tendon_of(model, endpoint.actuator)) >= 0:
                gear = float(model.actuator_gear[model.actuator_outadr[endpoint.actuator], 0])
                if gear:
                    self.low[index], self.high[index] = sorted(gear * end for end in _tendon_range(model, tendon))
        self._tendons = list(_limited_tendons(model, endpoints))
        self.has_tendons = bool(self._tendons)
        """Whether a tendon with limits passes one of the joints."""
        self.exist = bool(np.isfinite(self.high).any()) or self.has_tendons

    def may_touch(self) -> bool:
        """A quick test. It is false if none of the joints is at a limit."""
        return self.exist and self._data.nl > 0

    def blocked(self, directions: Array) -> NDArray[np.bool_]:
        """Whether each joint is at the limit that lies in its direction, which is given by a sign."""
        positions = self._motors.position()
        at_high = (directions > 0) & (positions >= self.high)
        at_low = (directions < 0) & (positions <= self.low)
        blocked: NDArray[np.bool_] = at_high | at_low
        if self._tendons:
            blocked |= self.blocked_by_tendons(directions)
        return blocked

    def blocked_by_tendons(self, directions: Array) -> NDArray[np.bool_]:
        """Whether moving each joint in its direction would pull a tendon further beyond a limit that it is at."""
        blocked = np.zeros(len(directions), bool)
        for index, tendon, jacobian_index, (low, high) in self._tendons:
            lengthening = directions[index] * self._data.ten_J[jacobian_index]
            length = self._data.ten_length[tendon]
            blocked[index] |= (lengthening > 0 and length >= high) or (lengthening < 0 and length <= low)
        return blocked


def _limited_tendons(
    model: mujoco.MjModel, endpoints: Sequence[Endpoint[Any]]
) -> Iterator[tuple[int, int, int, tuple[float, float]]]:
    """For each endpoint and limited tendon that it moves: both indices, their place in `ten_J`, and the range."""
    index_of_dof = {int(model.jnt_dofadr[each.joint]): index for index, each in enumerate(endpoints) if each.joint >= 0}
    for tendon in np.flatnonzero(model.tendon_limited).tolist():
        start = int(model.ten_J_rowadr[tendon])
        for jacobian_index in range(start, start + int(model.ten_J_rownnz[tendon])):
            dof = int(model.ten_J_colind[jacobian_index])
            if dof in index_of_dof:
                yield index_of_dof[dof], tendon, jacobian_index, _tendon_range(model, tendon)


def _tendon_of(model: mujoco.MjModel, actuator: int) -> int:
    """The tendon that an MJCF actuator pulls, or -1."""
    if actuator < 0 or int(model.actuator_trntype[actuator]) != int(mujoco.mjtTrn.mjTRN_TENDON):
        return -1
    return int(model.actuator_trnid[actuator, 0])


def _tendon_range(model: mujoco.MjModel, tendon: int) -> tuple[float, float]:
    if not model.tendon_limited[tendon]:
        return -np.inf, np.inf
    low, high = model.tendon_range[tendon].tolist()
    margin = float(model.tendon_margin[tendon])
    return low + margin, high - margin


def _reachable_range(model: mujoco.MjModel, joint: int) -> tuple[float, float]:
    """A joint's own range, narrowed by the limits of the joints that mimic it and of tendons on it alone."""
    low, high = _own_range(model, joint)
    for tendon in np.flatnonzero(model.tendon_limited & (model.tendon_num == 1)).tolist():
        wrap = model.tendon_adr[tendon]
        is_on_joint = int(model.wrap_type[wrap]) == int(mujoco.mjtWrap.mjWRAP_JOINT) and model.wrap_objid[wrap] == joint
        if is_on_joint and model.wrap_prm[wrap]:
            ends = [end / float(model.wrap_prm[wrap]) for end in _tendon_range(model, tendon)]
            low, high = max(low, min(ends)), min(high, max(ends))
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
