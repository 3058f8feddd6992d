"""The plant stage: MuJoCo's step in two halves, its contacts, and the check for divergence."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import DivergedError, RunError
from fibril_simulation.frame import CONTACT
from fibril_simulation.model.sleeping import can_sleep

_WARNING = mujoco.mjtWarning
_BAD_POSITION, _BAD_VELOCITY, _BAD_ACCELERATION = (
    int(each) for each in (_WARNING.mjWARN_BADQPOS, _WARNING.mjWARN_BADQVEL, _WARNING.mjWARN_BADQACC)
)
_CONTACTS_FULL, _CONSTRAINTS_FULL = int(_WARNING.mjWARN_CONTACTFULL), int(_WARNING.mjWARN_CNSTRFULL)
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_CONTACT_COUNTS_KEPT = 16
_CONTACT_FIELDS = {
    "position": "pos",
    "distance": "dist",
    "geoms": "geom",
    "flexes": "flex",
    "dimension": "dim",
    "frame": "frame",
    "adhesion": "adhesion",
}
"""MuJoCo's name for each field of CONTACT that is copied as it is."""

NO_CONTACTS = np.zeros(0, CONTACT)
NO_CONTACTS.setflags(write=False)


class Plant:
    """The physics. A tick calls `integrate`, and then `settle`.

    After `integrate`, the contacts and forces are those that acted in the step. After `settle`, poses and sensors agree
    with the new qpos. These are attributes that call MuJoCo directly, because a method would cost a further call.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model = model
        self._data = data
        self.warnings = memoryview(data.warning.number)
        """MuJoCo's warning counters. Reading a memoryview costs a third of reading the array."""
        self.forward: Callable[[], None] = partial(mujoco.mj_forward, model, data)
        self.refresh: Callable[[], None] = partial(mujoco.mj_step1, model, data)
        """Recompute what depends on positions and velocities, after something has edited them."""
        self.integrate: Callable[[], None] = partial(mujoco.mj_step2, model, data)
        self.settle: Callable[[], None] = self.refresh
        is_rk4 = int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4)
        if is_rk4:
            # MuJoCo cannot split an RK4 step.
            self.integrate = self._whole_step
            self.settle = lambda: None
        self._effort_sensors = np.flatnonzero(model.sensor_type == int(mujoco.mjtSensor.mjSENS_JOINTACTFRC))
        if self._effort_sensors.size:
            self.settle = partial(self._settle_with_efforts, self.settle)

        self.can_batch_steps = not is_rk4 and not can_sleep(model)
        """Whether `integrate_many` gives the same result as single steps."""
        self._saved_state = np.empty(mujoco.mj_stateSize(model, _WHOLE_STATE))
        self._copier_for = lru_cache(_CONTACT_COUNTS_KEPT)(partial(_contact_copier, model, data))

    def integrate_many(self, steps: int) -> bool:
        """As `integrate`, for several steps at once. If MuJoCo warns on the way, undo them all and return False."""
        model, data = self._model, self._data
        mujoco.mj_getState(model, data, self._saved_state, _WHOLE_STATE)
        self.integrate()
        mujoco.mj_step(model, data, steps - 1)
        if not any(self.warnings):
            return True
        data.warning.number[:] = 0
        mujoco.mj_setState(model, data, self._saved_state, _WHOLE_STATE)
        self.refresh()
        return False

    def contacts(self) -> NDArray[np.void]:
        """A copy of MuJoCo's contacts, with their forces."""
        count = self._data.ncon
        if not count:
            return NO_CONTACTS
        copy = self._copier_for(count)
        return copy()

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
        """Settle, and add the drivers' efforts to MuJoCo's jointactuatorfrc sensors, which ignore `qfrc_applied`."""
        settle()
        model, data, sensors = self._model, self._data, self._effort_sensors
        dofs = model.jnt_dofadr[model.sensor_objid[sensors]]
        efforts = data.qfrc_actuator[dofs] + data.qfrc_applied[dofs]
        cutoffs = model.sensor_cutoff[sensors]
        limits = np.where(cutoffs > 0, cutoffs, np.inf)
        data.sensordata[model.sensor_adr[sensors]] = efforts.clip(-limits, limits)


def _contact_copier(model: mujoco.MjModel, data: mujoco.MjData, count: int) -> Callable[[], NDArray[np.void]]:
    """A function that copies MuJoCo's contacts whenever there are exactly `count` of them.

    Making the views costs more than copying. They stay valid, because contacts always lie at the start of the arena.
    """
    live = data.contact
    scratch = np.empty(count, CONTACT)
    fields = [(scratch[ours], getattr(live, theirs)) for ours, theirs in _CONTACT_FIELDS.items()]
    geoms, rows = live.geom, live.efc_address
    bodies, active = scratch["bodies"], scratch["active"]
    wrenches = list(enumerate(scratch["wrench"]))
    contact_force = mujoco.mj_contactForce
    # A flex's geom is -1, which picks this last entry.
    body_of = np.append(model.geom_bodyid, -1)
    last_pairs = b""

    def copy() -> NDArray[np.void]:
        nonlocal last_pairs
        for ours, theirs in fields:
            ours[...] = theirs
        # The same geoms usually touch for many ticks.
        present_pairs = geoms.tobytes() + rows.tobytes()
        if present_pairs != last_pairs:
            last_pairs = present_pairs
            bodies[...] = body_of.take(geoms)
            active[...] = rows >= 0
        for index, wrench in wrenches:
            contact_force(model, data, index, wrench)
        return np.frombuffer(scratch.tobytes(), CONTACT)

    return copy
