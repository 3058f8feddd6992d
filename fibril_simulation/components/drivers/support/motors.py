"""Motors: how a driver's kernel measures and moves its joints or MJCF actuators."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.context import joint_units
from fibril_simulation.components.api.driver import Bound, Endpoint, Fault
from fibril_simulation.components.api.episode_state import Array, as_slice
from fibril_simulation.model.speed_limits import speed_limit

_JAMMED_ARMATURE = 1e8
_MAX_FEW = 32
# A joint that is braked at its speed limit moves a little below it.
_NEAR_SPEED_LIMIT = 0.98


class Motors:
    """The joints or MJCF actuators of a group of endpoints. It also applies their limp and jam faults.

    A kernel acts through `write`, and a joint's effort goes to `qfrc_applied`. With `as_effort`, what is written to an
    MJCF motor is the joint's effort, whatever the gear. Without it, it is `ctrl`. `low` and `high` bound what is
    written, and both are zero for a limp motor. `limit` is the largest effort of each.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Any]], limit: Array | None = None, as_effort: bool = True) -> None:
        self._endpoints = endpoints
        self._model = model = endpoints[0].context.model
        self._data = data = endpoints[0].context.data
        joints = np.array([each.joint for each in endpoints])
        self._actuator_outputs = np.array(
            [model.actuator_outadr[each.actuator] for each in endpoints if each.actuator >= 0]
        )
        if joints[0] >= 0:
            self.positions, self.position_index = data.qpos, model.jnt_qposadr[joints].astype(np.intp)
            self.velocities, self.velocity_index = data.qvel, model.jnt_dofadr[joints].astype(np.intp)
        else:
            self.positions, self.position_index = data.actuator_length, self._actuator_outputs.astype(np.intp)
            self.velocities, self.velocity_index = data.actuator_velocity, self.position_index

        self._own_limit = np.full(len(endpoints), np.inf) if limit is None else limit
        self.high = self._own_limit.copy()
        self.low = -self.high
        self._scale: Array | None = None
        self._actuator_ranges = np.tile((-np.inf, np.inf), (len(endpoints), 1))
        if self._actuator_outputs.size:
            self._output, self._output_index = data.ctrl, np.array([each.control for each in endpoints], np.intp)
            if as_effort:
                self._scale = np.array([_ctrl_per_effort(each) for each in endpoints])
                self._actuator_ranges = np.array([_effort_range(each) for each in endpoints])
        else:
            self._output, self._output_index = data.qfrc_applied, self.velocity_index
            ranges = np.where(model.jnt_actfrclimited[joints, None], model.jnt_actfrcrange[joints], (-np.inf, np.inf))
            self.low, self.high = np.maximum(self.low, ranges[:, 0]), np.minimum(self.high, ranges[:, 1])
        selection = as_slice(self._output_index)
        # Filling a whole view is quicker than filling a slice.
        self._destination: tuple[Array, Any] = (
            (self._output[selection], ...) if isinstance(selection, slice) else (self._output, selection)
        )
        self._are_many = len(endpoints) > _MAX_FEW
        self._bounds = self.low.copy(), self.high.copy()
        self._note_bounds()
        self._undo: dict[int, list[tuple[Any, int, Any]]] = {}

    def position(self) -> Array:
        """The true position of each joint, or the length of each actuator that is not on a joint."""
        values: Array = self.positions[self.position_index]
        return values

    def velocity(self) -> Array:
        """The true velocity of each joint or actuator."""
        values: Array = self.velocities[self.velocity_index]
        return values

    def write(self, effort: Array) -> None:
        """Clamp `effort` in place, and put it on the plant until the next call."""
        # Efforts are usually far from their bounds, and for a few of them this test costs less than clamping.
        if self._bounded and (self._are_many or not math.hypot(*effort.tolist()) < self._tightest_bound):
            np.maximum(np.minimum(effort, self.high, out=effort), self.low, out=effort)
        output, selection = self._destination
        output[selection] = effort if self._scale is None else effort * self._scale

    def may_saturate(self, effort: Array) -> bool:
        """A quick test. It is false if no effort reaches `saturation_low` or `saturation_high`."""
        return not math.hypot(*effort.tolist()) < self._tightest_saturation

    def written(self) -> Array:
        """What is on the plant now: the efforts or the `ctrl` values."""
        values: Array = self._output[self._output_index]
        return values

    def force(self) -> Array:
        """The force of each motor in the last step."""
        if not self._actuator_outputs.size:
            return self.written()
        values: Array = self._data.actuator_force[self._actuator_outputs]
        return values

    def inertia(self) -> Array:
        """The inertia that each motor drives in the model's reference pose, with every other joint free."""
        if self._endpoints[0].joint < 0:
            return np.ones(len(self._endpoints))
        inertia: Array = 1 / self._model.dof_invweight0[self.velocity_index]
        return inertia

    def units(self, index: int) -> tuple[str, str, str]:
        """The units of a motor's position, velocity and effort."""
        joint = self._endpoints[index].joint
        return joint_units(self._model, joint) if joint >= 0 else ("", "", "")

    def bounds(self, index: int) -> Iterator[Bound]:
        """The limits on a motor's effort: the driver's, the joint's and the MJCF actuator's."""
        model, data, endpoint = self._model, self._data, self._endpoints[index]
        output = self._output_index[index]
        scale = 1.0 if self._scale is None else self._scale[index]
        low, high = sorted((self._bounds[0][index] * scale, self._bounds[1][index] * scale))
        if math.isfinite(low) or math.isfinite(high):
            is_own = self._own_limit[index] == self._bounds[1][index] == -self._bounds[0][index]
            bound = Bound.at(self._output, output, low, high)
            yield bound.of("effort", "max_effort", self._own_limit[index]) if is_own else bound
        if endpoint.actuator < 0:
            return
        if model.actuator_ctrllimited[endpoint.control]:
            yield Bound.beyond(data.ctrl, output, *model.actuator_ctrlrange[endpoint.control])
        if model.actuator_forcelimited[endpoint.actuator]:
            force = self._actuator_outputs[index]
            yield Bound.at(data.actuator_force, force, *model.actuator_forcerange[endpoint.actuator])
        if endpoint.joint >= 0 and model.jnt_actfrclimited[endpoint.joint]:
            yield Bound.at(data.qfrc_actuator, self.velocity_index[index], *model.jnt_actfrcrange[endpoint.joint])

    def speed_bounds(self, index: int, asked: Array | None = None, seconds: float = 1) -> Iterator[Bound]:
        """A motor's speed limit, if it has one. By default it is reached when the motor moves that fast.

        With `asked`, it is reached when that is a longer way than the motor may go in `seconds`.
        """
        endpoint = self._endpoints[index]
        own = getattr(endpoint.driver, "max_velocity", None)
        limit = own or speed_limit(self._model, endpoint.joint)
        if not math.isfinite(limit):
            return
        if asked is None:
            near = limit * _NEAR_SPEED_LIMIT
            bound = Bound.at(self.velocities, self.velocity_index[index], -near, near)
        else:
            bound = Bound.beyond(asked, index, -limit * seconds, limit * seconds)
        yield bound.of("speed", "max_velocity" if own else None, limit)

    def set_limp(self, index: int, limp: bool) -> None:
        """Switch a motor's effort off, or on again."""
        if limp:
            self.low[index] = self.high[index] = 0
        else:
            self.low[index], self.high[index] = self._bounds[0][index], self._bounds[1][index]
        self._note_bounds()

    def _note_bounds(self) -> None:
        # Beyond these the effort no longer grows, because either `write` or MuJoCo clamps it.
        self.saturation_low = np.maximum(self.low, self._actuator_ranges[:, 0])
        self.saturation_high = np.minimum(self.high, self._actuator_ranges[:, 1])
        self._tightest_bound = float(min(self.high.min(), -self.low.max()))
        self._tightest_saturation = float(min(self.saturation_high.min(), -self.saturation_low.max()))
        self._bounded = bool(np.isfinite((self.low, self.high)).any())

    def set_fault(self, index: int, fault: Fault) -> None:
        """Start or end a fault. A limp motor gives no force. A jammed joint stops at once and gets a huge inertia."""
        model, endpoint = self._model, self._endpoints[index]
        for array, at, value in self._undo.pop(index, ()):
            array[at] = value
        self.set_limp(index, fault == "limp")
        edits: list[tuple[Any, int, Any]] = []
        if fault == "limp" and endpoint.actuator >= 0:
            edits = disabling_edits(model, endpoint.actuator)
        elif fault == "jam":
            # For a lone body MuJoCo takes the inertia from dof_M0, and never adds the armature again.
            dof = self.velocity_index[index]
            edits = [(model.dof_armature, dof, _JAMMED_ARMATURE), (model.dof_M0, dof, _JAMMED_ARMATURE)]
            self._data.qvel[dof] = 0
        self._undo[index] = [(array, at, array[at].copy()) for array, at, _ in edits]
        for array, at, value in edits:
            array[at] = value
        endpoint.context.state_changed()


def disabling_edits(model: mujoco.MjModel, actuator: int) -> list[tuple[Any, int, Any]]:
    """The edits, as array, index and value, after which an MJCF actuator gives no force."""
    return [
        (model.actuator_gaintype, actuator, int(mujoco.mjtGain.mjGAIN_FIXED)),
        (model.actuator_biastype, actuator, int(mujoco.mjtBias.mjBIAS_NONE)),
        (model.actuator_gainprm, actuator, 0),
        (model.actuator_biasprm, actuator, 0),
    ]


def _ctrl_per_effort(endpoint: Endpoint[Any]) -> float:
    model, actuator = endpoint.context.model, endpoint.actuator
    gear = model.actuator_gear[model.actuator_outadr[actuator], 0] if endpoint.joint >= 0 else 1
    gain = float(model.actuator_gainprm[actuator, 0] * gear)
    is_motor = int(model.actuator_gaintype[actuator]) == int(mujoco.mjtGain.mjGAIN_FIXED) and gain
    if not is_motor or int(model.actuator_biastype[actuator]) != int(mujoco.mjtBias.mjBIAS_NONE):
        problem = "this driver gives an effort, so it needs a <motor>; name the joint instead, or use the direct driver"
        raise endpoint.refuse(problem, "actuator")
    return 1 / gain


def _effort_range(endpoint: Endpoint[Any]) -> tuple[float, float]:
    """The efforts that an MJCF motor can give, by its `ctrlrange`, its `forcerange` and its joint's own range."""
    model, actuator, joint = endpoint.context.model, endpoint.actuator, endpoint.joint
    effort_per_ctrl = 1 / _ctrl_per_effort(endpoint)
    ranges = [np.array((-np.inf, np.inf))]
    if model.actuator_ctrllimited[endpoint.control]:
        ranges.append(model.actuator_ctrlrange[endpoint.control] * effort_per_ctrl)
    if model.actuator_forcelimited[actuator]:
        ranges.append(model.actuator_forcerange[actuator] * effort_per_ctrl / model.actuator_gainprm[actuator, 0])
    if joint >= 0 and model.jnt_actfrclimited[joint]:
        ranges.append(model.jnt_actfrcrange[joint])
    return max(each.min() for each in ranges), min(each.max() for each in ranges)
