"""`type: soccer_match`: the referee, who counts goals, restarts play and moves things by hand."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.episode_state import parse_switch
from fibril_simulation.components.domains.support import pitch
from fibril_simulation.errors import no_such
from fibril_simulation.frame import Event
from fibril_simulation.manifest.settings import NonNegative, Number, Settings

# Implicit damping this strong holds a body still, whatever its wheels do.
_FROZEN = 1e9
_STALL_METRES = 0.1
_EDGE_METRES = {True: 0.025, False: 0.085}
"""How near to a wall the ball, and a robot, may be put."""


def _one_of(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if name.lower() not in names:
            raise ValueError(no_such("name", name, names))
        return name.lower()

    return AfterValidator(check)


RobotName = Annotated[str, _one_of(*pitch.ROBOTS)]


class Placing(Settings):
    name: Annotated[str, _one_of(pitch.BALL, *pitch.ROBOTS)]
    x: Annotated[float, Field(ge=0, le=pitch.SIZE[0])]
    y: Annotated[float, Field(ge=0, le=pitch.SIZE[1])]
    """Dots. A keeper takes only y."""
    heading: Number = 0
    """Radians from +x."""


class Switching(Settings):
    name: RobotName
    present: bool


class SoccerMatch(Domain):
    """Takes `ID/command` (false freezes the field, true lets it go on), `ID/place` and `ID/robot`."""

    without: tuple[RobotName, ...] = ()
    """Robots that start on the bench."""
    stall_timeout: NonNegative = 0
    """Seconds for which the ball may stay in one place before play restarts; 0 is for ever."""

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(DomainKernel):
    event_types = ("goal", "restart")

    def __init__(self, settings: SoccerMatch, context: PlantContext) -> None:
        self._context, self._model, self._data = context, context.model, context.data
        self._bodies = {name: context.find("body", name, "type") for name in (pitch.BALL, *pitch.ROBOTS)}
        roots = self._model.body_rootid[self._model.dof_bodyid]
        self._dofs = {name: roots == body for name, body in self._bodies.items()}
        self._ball, self._goal_line = self._data.xpos[self._bodies[pitch.BALL]], pitch.to_metres(*pitch.SIZE)
        self._benched = context.shared(pitch.BENCHED, len(pitch.ROBOTS))
        self._damping, self._velocities = self._model.dof_damping.copy(), np.zeros(self._model.nv)
        self._running, self._score = True, dict.fromkeys(pitch.TEAMS, 0)
        self._patience = context.ticks(settings.stall_timeout) or math.inf
        self._still_at, self._still_since = self._ball.copy(), context.first_tick
        for name in settings.without:
            self._switch(Switching(name=name, present=False))
        context.accept("command", "switch", parse_switch, self._set_running)
        context.accept("place", "placing", Placing.parse, self._place)
        context.accept("robot", "switching", Switching.parse, self._switch)

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        x, y, _ = self._ball.tolist()
        if not self._running or math.dist(self._ball, self._still_at) > _STALL_METRES:
            self._still_at, self._still_since = self._ball.copy(), tick
        if abs(x) > self._goal_line[0] + _EDGE_METRES[True] and abs(y) < self._goal_line[1] / 2:
            team = pitch.TEAMS[x < 0]
            self._score[team] += 1
            self._context.emit("goal", team=team, **self._score)
            self._restart("goal")
        elif abs(x) > self._goal_line[0] + _EDGE_METRES[True] or abs(y) > self._goal_line[1]:
            self._restart("out")
        elif tick - self._still_since > self._patience:
            self._restart("stall")
        return {"running": self._running, **self._score, "without": self._absent()}

    def _absent(self) -> list[str]:
        return [name for name, benched in zip(pitch.ROBOTS, self._benched.tolist(), strict=True) if benched]

    def _restart(self, reason: str) -> None:
        for name in self._bodies.keys() - self._absent():
            self._put(name)
        self._still_since = self._context.tick
        self._context.emit("restart", reason=reason)

    def _set_running(self, running: bool) -> None:
        if running != self._running:
            self._velocities, self._data.qvel = self._data.qvel.copy(), self._velocities * running
            self._running = running
            self._freeze()

    def _switch(self, switching: Switching) -> None:
        index = pitch.ROBOTS.index(switching.name)
        if switching.present == bool(self._benched[index]):
            self._benched[index] = not switching.present
            side = 1 if index >= len(pitch.NUMBERS) else -1
            bench = side * 0.25 * (index % len(pitch.NUMBERS) + 1), self._goal_line[1] + 0.3
            self._put(switching.name, *() if switching.present else (bench, -math.pi / 2))
            self._freeze()

    def _freeze(self) -> None:
        held = np.any(
            [np.full(self._model.nv, not self._running), *(self._dofs[name] for name in self._absent())], axis=0
        )
        self._model.dof_damping = np.where(held, _FROZEN, self._damping)
        self._context.state_changed()

    def _place(self, placing: Placing) -> None:
        if placing.name not in self._absent():
            reach = np.subtract(self._goal_line, _EDGE_METRES[placing.name == pitch.BALL])
            x, y = np.clip(pitch.to_metres(placing.x, placing.y), -reach, reach).tolist()
            self._put(placing.name, (x, y), placing.heading)

    def _put(self, name: str, place: tuple[float, float] | None = None, heading: float = 0) -> None:
        """At rest, at a place in metres or else at its kick-off place."""
        model, body = self._model, self._bodies[name]
        start = model.jnt_qposadr[model.body_jntadr[body]]
        is_free = model.body_dofnum[body] == 6
        own = slice(start, start + (7 if is_free else model.body_jntnum[body]))
        pose = self._data.qpos[own]
        pose[:] = model.qpos0[own]
        if place is not None and is_free:
            pose[:2], pose[3:] = place, (math.cos(heading / 2), 0, 0, math.sin(heading / 2))
        elif place is not None:
            pose[0] = (place[1] - model.body_pos[body, 1]) * np.sign(self._data.xaxis[model.body_jntadr[body], 1])
        self._data.qvel[self._dofs[name]] = self._velocities[self._dofs[name]] = 0
        self._context.state_changed()
