"""The `weak` fault. The engine applies it around a driver's kernel, so that it works with every driver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.driver import DriverKernel, Endpoint
from fibril_simulation.components.drivers.support.motors import disabling_edits

_LINEAR = slice(0, 3)
_FORCE_PARAMETERS = {
    int(mujoco.mjtGain.mjGAIN_FIXED): _LINEAR,
    int(mujoco.mjtGain.mjGAIN_AFFINE): _LINEAR,
    int(mujoco.mjtGain.mjGAIN_PID): _LINEAR,
    int(mujoco.mjtGain.mjGAIN_MUSCLE): slice(2, 4),
}
"""By an MJCF actuator's type of gain: the part of `gainprm` and `biasprm` that its force is proportional to."""


def can_be_weak(endpoint: Endpoint[Any]) -> bool:
    gain_types = endpoint.context.model.actuator_gaintype
    return endpoint.actuator < 0 or int(gain_types[endpoint.actuator]) in _FORCE_PARAMETERS


class Weakness:
    """Scales what the weak endpoints of one kernel give, after the driver's own limits. The driver does not know.

    That is the effort on a joint, the force of an MJCF actuator, or the command of a driver that acts on a body.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Any]], kernel: DriverKernel) -> None:
        self._endpoints = endpoints
        self._kernel = kernel
        self._model = endpoints[0].context.model
        self._efforts = endpoints[0].context.data.qfrc_applied
        self._joint_factors: dict[int, float] = {}
        """By degree of freedom."""
        self._full_efforts: dict[int, float] = {}
        """What the kernel last wrote for each of them."""
        self._body_factors: dict[int, float] = {}
        """By the endpoint's place in the kernel."""
        self._undo: dict[int, list[tuple[Any, Any, Any]]] = {}

    @property
    def wraps_kernel(self) -> bool:
        """Whether `apply` must be called in place of the kernel's own."""
        return bool(self._joint_factors or self._body_factors)

    def weaken(self, slot: int, factor: float) -> None:
        """Make an endpoint weak, which must be at its full strength."""
        endpoint = self._endpoints[slot]
        if endpoint.actuator >= 0:
            edits = _weakening_edits(endpoint, factor)
            self._undo[slot] = [(array, at, np.copy(array[at])) for array, at, _ in edits]
            for array, at, value in edits:
                array[at] = value
        elif endpoint.joint >= 0:
            dof = int(self._model.jnt_dofadr[endpoint.joint])
            self._joint_factors[dof] = factor
            self._full_efforts[dof] = self._efforts[dof]
            self._efforts[dof] *= factor
        else:
            self._body_factors[slot] = factor

    def restore(self, slot: int) -> None:
        """Give an endpoint its full strength."""
        for array, at, value in self._undo.pop(slot, ()):
            array[at] = value
        self._body_factors.pop(slot, None)
        joint = self._endpoints[slot].joint
        dof = int(self._model.jnt_dofadr[joint]) if joint >= 0 else -1
        if dof in self._joint_factors:
            del self._joint_factors[dof]
            self._efforts[dof] = self._full_efforts.pop(dof)

    def apply(self) -> None:
        """Run the kernel. It finds the efforts and the targets as it left them."""
        efforts, target = self._efforts, self._kernel.target
        for dof, effort in self._full_efforts.items():
            efforts[dof] = effort
        full_targets = {slot: target[slot] for slot in self._body_factors}
        for slot, factor in self._body_factors.items():
            target[slot] *= factor
        self._kernel.apply()
        for slot, command in full_targets.items():
            target[slot] = command
        for dof, factor in self._joint_factors.items():
            self._full_efforts[dof] = efforts[dof]
            efforts[dof] *= factor


def _weakening_edits(endpoint: Endpoint[Any], factor: float) -> list[tuple[Any, Any, Any]]:
    """The edits, as array, index and value, that scale an MJCF actuator's force and its limits."""
    model, actuator = endpoint.context.model, endpoint.actuator
    if not factor:
        return disabling_edits(model, actuator)
    parameters = actuator, _FORCE_PARAMETERS[int(model.actuator_gaintype[actuator])]
    scaled: list[tuple[Any, Any]] = [
        (model.actuator_gainprm, parameters),
        (model.actuator_biasprm, parameters),
        (model.actuator_forcerange, actuator),
    ]
    if endpoint.joint >= 0:
        scaled.append((model.jnt_actfrcrange, endpoint.joint))
    return [(array, at, array[at] * factor) for array, at in scaled]
