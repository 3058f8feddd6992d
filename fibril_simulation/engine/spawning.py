"""The inputs `body:NAME/spawn` and `body:NAME/delete` of each object.

A compiled model cannot grow. So an absent object is parked far away, weightless and with its collisions off. There
it falls asleep, and MuJoCo skips it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState, InputPort
from fibril_simulation.engine.disturbances import Teleport, move_body
from fibril_simulation.engine.events import IGNORED_INPUT, EngineEvents
from fibril_simulation.engine.objects import SceneObject
from fibril_simulation.engine.timing import Task
from fibril_simulation.engine.walking import Walker, Walkers
from fibril_simulation.errors import InputError

_JOINS_BODIES = (int(mujoco.mjtEq.mjEQ_WELD), int(mujoco.mjtEq.mjEQ_CONNECT))


def add_objects(state: EpisodeState, objects: Sequence[SceneObject], events: EngineEvents) -> list[Task]:
    """Add the objects' inputs, after all others, and start those with a path. Returns the tasks that they need."""
    walkers = []
    for each in objects:
        presence = _Presence(state, each)
        _ignore_while_absent(state, presence, events.declare(IGNORED_INPUT, f"body:{each.name}"))
        state.add_input(InputPort(f"body:{each.name}/spawn", "teleport", _parse_spawn, presence.spawn))
        state.add_input(InputPort(f"body:{each.name}/delete", "delete", _parse_delete, presence.delete))
        if each.is_spawnable:
            presence.delete()
        elif presence.walker:
            presence.walker.start()
        if presence.walker:
            walkers.append(presence.walker)
    return [Walkers(state.model, walkers, state.tick)] if walkers else []


class _Presence:
    """Makes one object present or absent, in the Episode's own copy of the model."""

    def __init__(self, state: EpisodeState, scene_object: SceneObject) -> None:
        model = state.model
        self._state, self._object = state, scene_object
        self.is_present = True
        self.walker = Walker(state, scene_object.body, scene_object.path) if scene_object.path else None
        self.bodies = bodies = np.flatnonzero(model.body_rootid == scene_object.body)
        self.joints = np.flatnonzero(model.body_rootid[model.jnt_bodyid] == scene_object.body)
        self._dofs = np.flatnonzero(model.body_rootid[model.dof_bodyid] == scene_object.body)
        geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == scene_object.body)
        absent_values = [(model.geom_contype, geoms, 0), (model.geom_conaffinity, geoms, 0)]
        absent_values += [(model.body_contype, bodies, 0), (model.body_conaffinity, bodies, 0)]
        absent_values += [(model.body_gravcomp, bodies, 1)]
        trees = np.unique(model.dof_treeid[self._dofs])
        absent_values += [(model.tree_sleep_policy, trees, int(mujoco.mjtSleepPolicy.mjSLEEP_ALLOWED))]
        self._switched = [(array, rows, array[rows], absent) for array, rows, absent in absent_values]

    def spawn(self, to: Teleport) -> None:
        """Make it present and new. What `to` leaves out is as the Manifest places it."""
        model, data, body = self._state.model, self._state.data, self._object.body
        self._bring_to_rest()
        for array, rows, present, _ in self._switched:
            array[rows] = present
        self.is_present = True
        if self.walker:
            self.walker.start(to.position)
            return
        mocap = model.body_mocapid[body]
        if mocap >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = model.body_pos[body], model.body_quat[body]
        move_body(self._state, body, to)

    def delete(self, _value: None = None) -> None:
        model = self._state.model
        self._bring_to_rest()
        for array, rows, _, absent in self._switched:
            array[rows] = absent
        model.flg_gravcomp = True
        self.is_present = False
        if self.walker:
            self.walker.stop()
        self._object.park(model, self._state.data)

    def _bring_to_rest(self) -> None:
        """Reset its joints and forces, and make a gripper that holds it let go."""
        model, data = self._state.model, self._state.data
        ends = np.append(model.jnt_qposadr, model.nq)
        for joint in self.joints:
            data.qpos[ends[joint] : ends[joint + 1]] = model.qpos0[ends[joint] : ends[joint + 1]]
        data.qvel[self._dofs] = data.qacc_warmstart[self._dofs] = 0
        data.xfrc_applied[self.bodies] = 0
        joins_bodies = np.isin(model.eq_type, _JOINS_BODIES) & (model.eq_objtype == int(mujoco.mjtObj.mjOBJ_BODY))
        leads_outside = np.isin(model.eq_obj1id, self.bodies) != np.isin(model.eq_obj2id, self.bodies)
        data.eq_active[joins_bodies & leads_outside] = False
        self._state.state_changed = True


def _ignore_while_absent(state: EpisodeState, presence: _Presence, emit: Callable[..., None]) -> None:
    """A push or a teleport must not bring an absent object into view. It becomes an event."""

    def commit(port: InputPort, value: Any) -> None:
        if presence.is_present:
            port.commit(value)
        else:
            emit(id=port.id)

    model = state.model
    ids = [f"body:{model.body(body).name}/{word}" for body in presence.bodies for word in ("push", "teleport")]
    ids += [f"joint:{model.joint(joint).name}/teleport" for joint in presence.joints]
    for port in [state.inputs[each] for each in ids if each in state.inputs]:
        state.inputs[port.id] = replace(port, commit=partial(commit, port))


def _parse_spawn(value: Any) -> Teleport:
    return Teleport.parse({} if value is None or value is True else value)


def _parse_delete(value: Any) -> None:
    if value not in (None, True, {}):
        raise InputError("a delete takes no value; leave it out")
