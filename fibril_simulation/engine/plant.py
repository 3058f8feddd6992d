"""The plant stage: MuJoCo's step in two halves, and the watch for divergence."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import DivergedError, RunError
from fibril_simulation.frame import CONTACT

_WARNING = mujoco.mjtWarning
_BAD_POSITION, _BAD_VELOCITY, _BAD_ACCELERATION = (
    int(each) for each in (_WARNING.mjWARN_BADQPOS, _WARNING.mjWARN_BADQVEL, _WARNING.mjWARN_BADQACC)
)
_CONTACTS_FULL, _CONSTRAINTS_FULL = int(_WARNING.mjWARN_CONTACTFULL), int(_WARNING.mjWARN_CNSTRFULL)
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_CONTACT_COUNTS_KEPT = 16
NO_CONTACTS = np.zeros(0, CONTACT)
NO_CONTACTS.setflags(write=False)


class Plant:
    """After `integrate`, contacts and forces are those that acted. After `settle`, poses agree with qpos."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self.warnings = memoryview(data.warning.number)
        """MuJoCo's counters. Reading a memoryview costs a third of reading the array."""
        self.forward: Callable[[], None] = partial(mujoco.mj_forward, model, data)
        self.integrate: Callable[[], None] = partial(mujoco.mj_step2, model, data)
        self.refresh: Callable[[], None] = partial(mujoco.mj_step1, model, data)
        """Take in an edited state."""
        self.settle: Callable[[], None] = self.refresh
        self.splits = int(model.opt.integrator) != int(mujoco.mjtIntegrator.mjINT_RK4)
        self._before_leap = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        if not self.splits:
            self.integrate, self.settle = self._whole_step, lambda: None
        self._effort_sensors = np.flatnonzero(model.sensor_type == int(mujoco.mjtSensor.mjSENS_JOINTACTFRC))
        if self._effort_sensors.size:
            self.settle = partial(self._settle_with_efforts, self.settle)
        self._copier = lru_cache(_CONTACT_COUNTS_KEPT)(partial(_contact_copier, model, data))

    def leap(self, more: int) -> bool:
        """As `integrate`, with so many more steps in one call.

        If MuJoCo warns on the way, all is undone and this is False, so that single steps can find the tick and joint.
        """
        model, data = self._model, self._data
        mujoco.mj_getState(model, data, self._before_leap, _WHOLE_STATE)
        self.integrate()
        mujoco.mj_step(model, data, more)
        if not any(self.warnings):
            return True
        data.warning.number[:] = 0
        mujoco.mj_setState(model, data, self._before_leap, _WHOLE_STATE)
        self.refresh()
        return False

    def contacts(self) -> NDArray[np.void]:
        """A copy of MuJoCo's contacts, with their forces."""
        return self._copier(count)() if (count := self._data.ncon) else NO_CONTACTS

    def check(self) -> None:
        """Raise RunError if one of MuJoCo's warnings ends the run."""
        model, warnings = self._model, self.warnings
        if warnings[_CONTACTS_FULL] or warnings[_CONSTRAINTS_FULL]:
            raise RunError('MuJoCo ran out of room for contacts; give the model more, as in <size memory="100M"/>')
        kind = next((each for each in (_BAD_POSITION, _BAD_VELOCITY, _BAD_ACCELERATION) if warnings[each]), None)
        if kind is None:
            return
        index = int(self._data.warning.lastinfo[kind])
        starts = model.jnt_qposadr if kind == _BAD_POSITION else model.jnt_dofadr
        joint = int(np.searchsorted(starts, index, side="right")) - 1
        name = model.joint(joint).name or f"#{joint} (of body {model.body(int(model.jnt_bodyid[joint])).name})"
        remedy = (
            "try lower gains, a smaller physics.timestep or an implicit integrator; `fibril_sim check` may say which"
        )
        raise DivergedError(f"the physics diverged at joint {name}; {remedy}")

    def _whole_step(self) -> None:
        mujoco.mj_step(self._model, self._data)
        self.forward()

    def _settle_with_efforts(self, settle: Callable[[], None]) -> None:
        """Our drivers act through `qfrc_applied`, which MuJoCo's jointactuatorfrc sensors do not see."""
        settle()
        model, data, sensors = self._model, self._data, self._effort_sensors
        dofs, cutoffs = model.jnt_dofadr[model.sensor_objid[sensors]], model.sensor_cutoff[sensors]
        efforts, limits = data.qfrc_actuator[dofs] + data.qfrc_applied[dofs], np.where(cutoffs > 0, cutoffs, np.inf)
        data.sensordata[model.sensor_adr[sensors]] = efforts.clip(-limits, limits)


def _contact_copier(model: mujoco.MjModel, data: mujoco.MjData, count: int) -> Callable[[], NDArray[np.void]]:
    """Contacts always lie at the start of MuJoCo's arena, so views of so many can be kept. Making them is the cost."""
    live, scratch = data.contact, np.empty(count, CONTACT)
    names = {"position": "pos", "distance": "dist", "geoms": "geom", "flexes": "flex", "dimension": "dim"}
    plain = [(scratch[ours], getattr(live, names.get(ours, ours))) for ours in (*names, "frame", "adhesion")]
    geoms, rows, bodies, active = live.geom, live.efc_address, scratch["bodies"], scratch["active"]
    wrenches, contact_force = list(enumerate(scratch["wrench"])), mujoco.mj_contactForce
    # A flex's geom is -1, which picks this last entry.
    body_of = np.append(model.geom_bodyid, -1)

    def copy() -> NDArray[np.void]:
        for ours, theirs in plain:
            ours[...] = theirs
        bodies[...], active[...] = body_of.take(geoms), rows >= 0
        for index, wrench in wrenches:
            contact_force(model, data, index, wrench)
        return np.frombuffer(scratch.tobytes(), CONTACT)

    return copy
