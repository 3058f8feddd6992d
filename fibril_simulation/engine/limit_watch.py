"""Reports when an actuator saturates or a joint reaches its limit, and when that ends."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import mujoco

from fibril_simulation.components.api.driver import Bound
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.actuation import Actuation
from fibril_simulation.engine.columns import object_names
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.timing import Task
from fibril_simulation.layout import ticks_of
from fibril_simulation.trace.incidents import END_OF, JOINT_LIMIT, SATURATION

CLEAR_SECONDS = 0.02
"""An incident ends once its limit has been clear for this long. So an effort that chatters at its limit is one."""

_SCALAR_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


@dataclass(eq=False, slots=True)
class _Subject:
    """An actuator or a joint, and the functions that emit its two events."""

    id: str
    begin: Callable[..., None]
    end: Callable[..., None]
    is_actuator: bool
    reached: set[tuple[str, str | None]] = field(default_factory=set)
    """The quantity and the setting of each limit that it has reached in this incident."""

    def reach(self, bound: Bound, is_low: bool) -> None:
        """An actuator reports each of its limits once in an incident."""
        self.reached.add((bound.quantity, bound.setting))
        limit = bound.low if is_low else bound.high
        if bound.limit is not None:
            limit = math.copysign(bound.limit, limit)
        which = {"quantity": bound.quantity, "setting": bound.setting} if self.is_actuator else {}
        self.begin(id=self.id, limit=_rounded(limit), **which)


class LimitWatch(Task):
    """Runs after the physics step, and only in ticks whose events are kept. It reads the run and never changes it."""

    name = "the watch on limits"

    def __init__(self, state: EpisodeState, actuation: Actuation, events: EngineEvents) -> None:
        self.due = 0
        self.last_tick = state.tick
        """The last tick that it saw."""
        self._timestep = float(state.model.opt.timestep)
        self._clear_ticks = max(1, ticks_of(CLEAR_SECONDS, self._timestep))
        self._last_at_limit: dict[_Subject, int] = {}
        # Reading a memoryview costs a third of reading an array.
        self._checks: list[tuple[Any, int, float, float, tuple[_Subject, Bound]]] = []
        subjects: dict[str, _Subject] = {}
        for event_type, origin, bound in _bounds(state, actuation):
            if origin not in subjects:
                begin, end = events.declare(event_type, origin), events.declare(END_OF[event_type], origin)
                subjects[origin] = _Subject(origin.partition(":")[2], begin, end, event_type == SATURATION)
            watched = subjects[origin], bound
            check = (bound.values.data, int(bound.index), float(bound.low), float(bound.high), watched)
            self._checks.append(check)

    @property
    def is_needed(self) -> bool:
        return bool(self._checks)

    def run(self, tick: int) -> None:
        self.last_tick = tick
        last_at_limit = self._last_at_limit
        for values, index, low, high, watched in self._checks:
            if not low < values[index] < high:
                subject, bound = watched
                if (bound.quantity, bound.setting) not in subject.reached:
                    subject.reach(bound, is_low=values[index] <= low)
                last_at_limit[subject] = tick
        if last_at_limit and tick - min(last_at_limit.values()) >= self._clear_ticks:
            for subject, last in list(last_at_limit.items()):
                if tick - last >= self._clear_ticks:
                    del last_at_limit[subject]
                    subject.reached.clear()
                    subject.end(id=subject.id, until=round(last * self._timestep, 12))

    def catch_up(self, tick: int) -> None:
        """After ticks that it did not see, take what is at a limit now as having begun in them."""
        self.last_tick = tick
        for subject in self._last_at_limit:
            subject.reached.clear()
        self._last_at_limit = {}
        for values, index, low, high, (subject, bound) in self._checks:
            if not low < values[index] < high:
                self._last_at_limit[subject] = tick
                subject.reached.add((bound.quantity, bound.setting))


def _bounds(state: EpisodeState, actuation: Actuation) -> Iterator[tuple[str, str, Bound]]:
    """Each Bound to watch, after the type and the origin of its event."""
    for group in actuation.groups:
        for slot, index in enumerate(group.indices.tolist()):
            for bound in group.kernel.bounds(slot):
                yield SATURATION, f"actuator:{actuation.ids[index]}", bound
    model = state.model
    for joint, name in enumerate(object_names(model, "joint", model.njnt)):
        if model.jnt_limited[joint] and int(model.jnt_type[joint]) in _SCALAR_JOINTS:
            low, high = model.jnt_range[joint]
            margin = model.jnt_margin[joint]
            bound = Bound.beyond(state.data.qpos, model.jnt_qposadr[joint], low + margin, high - margin)
            yield JOINT_LIMIT, f"joint:{name}", bound


def _rounded(limit: float) -> float:
    """A limit as the user wrote it, without the last bit that `Bound.beyond` adds."""
    return float(f"{limit:.12g}") if abs(limit) > 1e-300 else 0.0
