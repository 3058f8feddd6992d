"""What grippers and suction cups share: a weld that takes hold of an object where it is."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.editor import ModelEditor, local_names
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.event_data import NUMBER
from fibril_simulation.frame import Event
from fibril_simulation.manifest.settings import Positive
from fibril_simulation.portable_math import dot, norm, vector_times_matrix


class Holder(Domain):
    """The settings of a Domain that picks objects up."""

    body: str
    """The body that an object is welded to."""
    objects: tuple[str, ...] | None = None
    """The bodies that it can hold. By default, every body on a free joint except the robot itself."""
    max_force: Positive | None = None
    """Newtons. An object tears off if carrying it takes more than this."""

    def edit(self, editor: ModelEditor) -> None:
        if editor.spec.body(editor.prefix + self.body) is None:
            names = local_names([each.name for each in editor.spec.bodies], editor.prefix)
            raise InputError(no_such("body", self.body, names, where="the model"), key="body")
        weld = editor.spec.add_equality(name=f"{editor.id}/weld", type=mujoco.mjtEq.mjEQ_WELD, active=False)
        weld.objtype, weld.name1 = mujoco.mjtObj.mjOBJ_BODY, editor.prefix + self.body


class HolderKernel(DomainKernel):
    """Welds and releases objects, and emits `attachment` and `detachment`.

    After an object has torn off, it takes nothing until that object has left its grip.
    """

    event_types = ("attachment", "detachment")
    needs_contacts = True

    def __init__(self, settings: Holder, context: PlantContext) -> None:
        self.context = context
        model = context.model
        self.body = context.find("body", settings.body, "body")
        self._weld = int(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_EQUALITY, f"{context.id}/weld"))
        if self._weld < 0:
            raise InputError("this adds a weld to the model, and an MJB cannot be edited; use the MJCF", key="body")
        free = context.bodies(None, "")
        candidates = context.bodies(settings.objects, "objects")
        for body in candidates:
            if body not in free:
                raise InputError(f"{model.body(body).name} has no free joint, so it cannot be carried", key="objects")
        self.objects = [body for body in candidates if body != model.body_rootid[self.body]]
        if not self.objects:
            context.warn("there is nothing to hold; give an object a free joint", "objects")
        names = tuple(model.body(each).name for each in self.objects)
        self.event_data = {
            "attachment": {"body": names, "to": (model.body(self.body).name,)},
            "detachment": {"body": names, "reason": ("released", "overload"), "load": NUMBER},
        }
        self._max_force = settings.max_force or np.inf
        self._held: int | None = None
        self._torn = False

    @abstractmethod
    def grasped(self, held: int | None) -> int | None:
        """The body that is in its grip now, or None. `held` is the one that is welded to it."""

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        grasped = self.grasped(self._held)
        if grasped is None:
            self._torn = False
        load = 0.0
        if self._held is not None:
            load = self._load(self._held)
            self._torn = load > self._max_force
            if self._torn or grasped != self._held:
                self._detach("overload" if self._torn else "released", load)
        elif grasped is not None and not self._torn:
            self._attach(grasped)
        return {"holding": None if self._held is None else self.context.model.body(self._held).name, "load": load}

    def _load(self, held: int) -> float:
        """The force in newtons with which the object pulls or shears at its holder. Pressing on it does not count."""
        model, data, contacts = self.context.model, self.context.data, self.context.contacts
        # The holder carries all of the constraint force, except that from contacts with other things.
        force = data.qfrc_constraint[model.body_dofadr[held] :][:3].copy()
        for contact, roots in zip(contacts, model.body_rootid[contacts["bodies"]].tolist(), strict=True):
            if held in roots and model.body_rootid[self.body] not in roots:
                sign = 1 if roots[1] == held else -1
                force -= sign * vector_times_matrix(contact["wrench"][:3], contact["frame"].reshape(3, 3))
        away = data.xpos[held] - data.xpos[self.body]
        away /= norm(away) or 1
        push = max(dot(force.tolist(), away.tolist()), 0)
        # Friction, taken as 1, carries as much shear as there is push.
        return max(norm(force - push * away) - push, 0.0)

    def _attach(self, held: int) -> None:
        model, data, weld = self.context.model, self.context.data, self._weld
        # A weld's data is its anchor, the relative position and quaternion, and the scale of its torque.
        weld_data = model.eq_data[weld]
        weld_data[:] = 0
        offset = data.xpos[held] - data.xpos[self.body]
        weld_data[3:6] = vector_times_matrix(offset, data.xmat[self.body].reshape(3, 3))
        mujoco.mju_mulQuat(weld_data[6:10], data.xquat[self.body] * (1, -1, -1, -1), data.xquat[held])
        weld_data[10] = 1
        model.eq_solref[weld] = (4 * self.context.timestep, 1)
        model.eq_solimp[weld, :2] = 0.999
        model.eq_obj2id[weld] = held
        data.eq_active[weld] = True
        self._held = held
        self.context.state_changed()
        self.context.emit("attachment", body=model.body(held).name, to=model.body(self.body).name)

    def _detach(self, reason: str, load: float) -> None:
        self.context.data.eq_active[self._weld] = False
        self.context.state_changed()
        self.context.emit("detachment", body=self.context.model.body(self._held).name, reason=reason, load=load)
        self._held = None
