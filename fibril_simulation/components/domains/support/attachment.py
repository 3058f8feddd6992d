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


class Holder(Domain):
    body: str
    """What an object is welded to."""
    objects: tuple[str, ...] | None = None
    """What it can hold. By default, every body on a free joint but the robot itself."""
    max_force: Positive | None = None
    """Newtons. An object that takes more than this to carry tears off."""

    def edit(self, editor: ModelEditor) -> None:
        if editor.spec.body(editor.prefix + self.body) is None:
            names = local_names([each.name for each in editor.spec.bodies], editor.prefix)
            raise InputError(no_such("body", self.body, names, where="the model"), key="body")
        weld = editor.spec.add_equality(name=f"{editor.id}/weld", type=mujoco.mjtEq.mjEQ_WELD, active=False)
        weld.objtype, weld.name1 = mujoco.mjtObj.mjOBJ_BODY, editor.prefix + self.body


class HolderKernel(DomainKernel):
    """Emits `attachment` and `detachment`. After a tear it takes nothing until the object has left its grip."""

    event_types = ("attachment", "detachment")
    needs_contacts = True

    def __init__(self, settings: Holder, context: PlantContext) -> None:
        self.context, model = context, context.model
        self.body = context.find("body", settings.body, "body")
        self._weld = int(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_EQUALITY, f"{context.id}/weld"))
        if self._weld < 0:
            raise InputError("an MJB cannot be edited, and this needs a weld added; use the MJCF", key="body")
        free = context.bodies(None, "")
        if fixed := [each for each in context.bodies(settings.objects, "objects") if each not in free]:
            raise InputError(f"{model.body(fixed[0]).name} has no free joint, so it cannot be carried", key="objects")
        own = model.body_rootid[self.body]
        self.objects = [each for each in context.bodies(settings.objects, "objects") if each != own]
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
        """The object that is in its grip now, given the one that was."""

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        grasped, load = self.grasped(self._held), 0.0
        self._torn = self._torn and grasped is not None
        if self._held is not None:
            load = self._load(self._held)
            self._torn = load > self._max_force
            if self._torn or grasped != self._held:
                self._detach("overload" if self._torn else "released", load)
        elif grasped is not None and not self._torn:
            self._attach(grasped)
        return {"holding": None if self._held is None else self.context.model.body(self._held).name, "load": load}

    def _load(self, held: int) -> float:
        """Newtons with which the object pulls or shears at its holder. Pressing it against something takes no grip."""
        model, data, contacts = self.context.model, self.context.data, self.context.contacts
        force = data.qfrc_constraint[model.body_dofadr[held] :][:3].copy()
        for contact, roots in zip(contacts, model.body_rootid[contacts["bodies"]].tolist(), strict=True):
            if held in roots and model.body_rootid[self.body] not in roots:
                force -= (1 if roots[1] == held else -1) * contact["wrench"][:3] @ contact["frame"].reshape(3, 3)
        away = data.xpos[held] - data.xpos[self.body]
        away /= np.linalg.norm(away) or 1
        push = max(force @ away, 0)
        # Friction, taken as 1, carries as much shear as there is push.
        return max(float(np.linalg.norm(force - push * away) - push), 0.0)

    def _attach(self, held: int) -> None:
        model, data, weld = self.context.model, self.context.data, self._weld
        pose = model.eq_data[weld]
        pose[:] = 0
        pose[3:6] = (data.xpos[held] - data.xpos[self.body]) @ data.xmat[self.body].reshape(3, 3)
        mujoco.mju_mulQuat(pose[6:10], data.xquat[self.body] * (1, -1, -1, -1), data.xquat[held])
        pose[10] = 1
        model.eq_solref[weld], model.eq_solimp[weld, :2] = (4 * self.context.timestep, 1), 0.999
        model.eq_obj2id[weld], data.eq_active[weld], self._held = held, True, held
        self.context.state_changed()
        self.context.emit("attachment", body=model.body(held).name, to=model.body(self.body).name)

    def _detach(self, reason: str, load: float) -> None:
        self.context.data.eq_active[self._weld] = False
        self.context.state_changed()
        self.context.emit("detachment", body=self.context.model.body(self._held).name, reason=reason, load=load)
        self._held = None
