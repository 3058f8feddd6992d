"""`type: soccer_match`: the referee, who counts goals, restarts play and moves things by hand."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.components.api.domain import Domain, DomainKernel
from fibril_simulation.components.api.episode_state import Array, parse_switch
from fibril_simulation.components.domains.support import pitch
from fibril_simulation.components.domains.support.free_space import OverlapTest, places_around
from fibril_simulation.errors import no_such
from fibril_simulation.event_data import NUMBER
from fibril_simulation.frame import Event
from fibril_simulation.manifest.settings import NonNegative, Number, Settings
from fibril_simulation.record import Record

# Implicit damping this strong holds a body still, whatever its wheels do.
_FROZEN = 1e9
_STALL_METRES = 0.1
"""A ball that stays within this distance of one place has stalled."""
_BALL_MARGIN, _ROBOT_MARGIN = 0.025, 0.085
"""Metres: how near to a wall the centre of each may be put."""
_GOAL_DEPTH_DOTS = 15
_GOAL_HALF_WIDTH = 0.25
_FREE_JOINT_DOFS = 6


def _one_of(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if name.lower() not in names:
            raise ValueError(no_such("name", name, names))
        return name.lower()

    return AfterValidator(check)


RobotName = Annotated[str, _one_of(*pitch.ROBOTS)]


class Placing(Settings):
    """The value of `ID/place`. A place that is taken gives the nearest free one, and a ball in a goal scores."""

    name: Annotated[str, _one_of(pitch.BALL, *pitch.ROBOTS)]
    x: Annotated[float, Field(ge=-_GOAL_DEPTH_DOTS, le=pitch.SIZE[0] + _GOAL_DEPTH_DOTS)]
    y: Annotated[float, Field(ge=0, le=pitch.SIZE[1])]
    """Dots. A keeper takes only y."""
    heading: Number = 0
    """Radians from +x."""


class Switching(Settings):
    """The value of `ID/robot`. A robot that comes back from the bench takes the place that it left."""

    name: RobotName
    present: bool


class SoccerMatch(Domain):
    """The referee. Its inputs are `ID/command` (false freezes the field), `ID/place` and `ID/robot`."""

    without: tuple[RobotName, ...] = ()
    """Robots that start on the bench."""
    stall_timeout: NonNegative = 0
    """Seconds for which the ball may stay in one place before play restarts; 0 is for ever."""

    def build(self, context: PlantContext) -> DomainKernel:
        return _Kernel(self, context)


class _Kernel(DomainKernel):
    event_types = ("goal", "restart")
    event_data = Record(
        goal={"team": pitch.TEAMS, **dict.fromkeys(pitch.TEAMS, NUMBER)}, restart={"reason": ("goal", "out", "stall")}
    )

    def __init__(self, settings: SoccerMatch, context: PlantContext) -> None:
        self._context, self._model, self._data = context, context.model, context.data
        self._bodies = {name: context.find("body", name, "type") for name in (pitch.BALL, *pitch.ROBOTS)}
        roots = self._model.body_rootid[self._model.dof_bodyid]
        self._dofs = {name: roots == body for name, body in self._bodies.items()}
        self._ball = self._data.xpos[self._bodies[pitch.BALL]]
        self._half_length, self._half_width = pitch.to_metres(*pitch.SIZE)
        self._overlap_test = OverlapTest(self._model)

        self._running = True
        self._score = dict.fromkeys(pitch.TEAMS, 0)
        self._benched = context.shared(pitch.BENCHED, len(pitch.ROBOTS))
        self._left_from: dict[str, tuple[float, float, float]] = {}
        """x, y and heading of each benched robot that was not at its kick-off place."""
        self._damping = self._model.dof_damping.copy()
        self._velocities_at_stop = np.zeros(self._model.nv)
        self._stall_ticks = context.ticks(settings.stall_timeout) or math.inf
        self._still_at, self._still_since = self._ball.copy(), context.first_tick

        for name in settings.without:
            self._switch(Switching(name=name, present=False))
        context.accept("command", "switch", parse_switch, self._set_running)
        context.accept("place", "placing", Placing.parse, self._place, subjects=lambda placing: [placing.name])
        context.accept("robot", "switching", Switching.parse, self._switch, subjects=lambda robot: [robot.name])

    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        x, y, _ = self._ball.tolist()
        if not self._running or math.dist(self._ball, self._still_at) > _STALL_METRES:
            self._still_at, self._still_since = self._ball.copy(), tick
        past_goal_line = abs(x) > self._half_length + _BALL_MARGIN
        if past_goal_line and abs(y) < self._half_width / 2:
            team = "blue" if x < 0 else "yellow"
            self._score[team] += 1
            self._context.emit("goal", team=team, **self._score)
            self._restart("goal")
        elif past_goal_line or abs(y) > self._half_width:
            self._restart("out")
        elif tick - self._still_since > self._stall_ticks:
            self._restart("stall")
        return {"running": self._running, **self._score, "without": self._absent()}

    def _absent(self) -> list[str]:
        return [name for name, benched in zip(pitch.ROBOTS, self._benched.tolist(), strict=True) if benched]

    def _restart(self, reason: str) -> None:
        for name in self._bodies.keys() - self._absent():
            self._move_to_kick_off(name)
        self._left_from.clear()
        self._still_since = self._context.tick
        self._context.emit("restart", reason=reason)

    def _set_running(self, running: bool) -> None:
        if running == self._running:
            return
        if running:
            self._data.qvel = self._velocities_at_stop
        else:
            self._velocities_at_stop = self._data.qvel.copy()
            self._data.qvel = 0
        self._running = running
        self._update_damping()

    def _switch(self, switching: Switching) -> None:
        name, index = switching.name, pitch.ROBOTS.index(switching.name)
        is_present = not self._benched[index]
        if switching.present == is_present:
            return
        self._benched[index] = not switching.present
        if switching.present:
            self._return_from_bench(name)
        else:
            self._send_to_bench(name, index)
        self._update_damping()

    def _send_to_bench(self, name: str, index: int) -> None:
        if not np.allclose(self._pose(name), self._model.qpos0[self._pose_range(name)], rtol=0, atol=1e-6):
            self._left_from[name] = self._place_of(name)
        side = 1 if index >= len(pitch.NUMBERS) else -1
        seat = index % len(pitch.NUMBERS) + 1
        self._move(name, side * 0.25 * seat, self._half_width + 0.3, -math.pi / 2)

    def _return_from_bench(self, name: str) -> None:
        if name in self._left_from:
            self._move(name, *self._left_from.pop(name))
        else:
            self._move_to_kick_off(name)
        if self._overlaps(name):
            self._move_to_free_place(name, *self._place_of(name))

    def _update_damping(self) -> None:
        """Hold the benched robots still, and everything while the match is stopped."""
        frozen = np.full(self._model.nv, not self._running)
        for name in self._absent():
            frozen |= self._dofs[name]
        self._model.dof_damping = np.where(frozen, _FROZEN, self._damping)
        self._context.state_changed()

    def _place(self, placing: Placing) -> None:
        if placing.name in self._absent():
            return
        x, y = pitch.to_metres(placing.x, placing.y)
        if placing.name == pitch.BALL and abs(x) > self._half_length and abs(y) <= _GOAL_HALF_WIDTH:
            middle_of_goal = math.copysign(self._half_length + 3 * _BALL_MARGIN, x)
            self._move(pitch.BALL, middle_of_goal, 0, 0)
            return
        max_x, max_y = self._limits(placing.name)
        self._move_to_free_place(placing.name, max(-max_x, min(x, max_x)), max(-max_y, min(y, max_y)), placing.heading)

    def _limits(self, name: str) -> tuple[float, float]:
        margin = _BALL_MARGIN if name == pitch.BALL else _ROBOT_MARGIN
        return self._half_length - margin, self._half_width - margin

    def _move_to_free_place(self, name: str, x: float, y: float, heading: float) -> None:
        """Move to the nearest place that overlaps nothing. The solver would part an overlap by throwing both sides."""
        before = self._pose(name).copy()
        max_x, max_y = self._limits(name)
        for place in places_around(x, y, along_y=not self._is_free(name)):
            if abs(place[0]) <= max_x and abs(place[1]) <= max_y:
                self._move(name, *place, heading)
                if not self._overlaps(name):
                    return
        self._pose(name)[:] = before

    def _overlaps(self, name: str) -> bool:
        return self._overlap_test.overlaps(self._data.qpos, self._bodies[name])

    def _move_to_kick_off(self, name: str) -> None:
        self._pose(name)[:] = self._model.qpos0[self._pose_range(name)]
        self._data.qvel[self._dofs[name]] = 0
        self._velocities_at_stop[self._dofs[name]] = 0
        self._context.state_changed()

    def _move(self, name: str, x: float, y: float, heading: float) -> None:
        """Put a body at rest at a place in metres. A keeper runs on a rail, so it takes only y."""
        self._move_to_kick_off(name)
        pose = self._pose(name)
        if self._is_free(name):
            pose[:2] = x, y
            pose[3:] = math.cos(heading / 2), 0, 0, math.sin(heading / 2)
        else:
            pose[0] = (y - self._model.body_pos[self._bodies[name], 1]) * self._rail_direction(name)

    def _place_of(self, name: str) -> tuple[float, float, float]:
        """x, y and heading, from `qpos`: the bodies' poses do not yet show what this tick's inputs have moved."""
        pose = self._pose(name).tolist()
        if self._is_free(name):
            return pose[0], pose[1], round(2 * math.atan2(pose[6], pose[3]), 9)
        x, y, _ = self._model.body_pos[self._bodies[name]].tolist()
        return x, y + pose[0] * self._rail_direction(name), 0

    def _rail_direction(self, keeper: str) -> float:
        rail = self._model.body_jntadr[self._bodies[keeper]]
        return float(np.sign(self._data.xaxis[rail, 1]))

    def _is_free(self, name: str) -> bool:
        return bool(self._model.body_dofnum[self._bodies[name]] == _FREE_JOINT_DOFS)

    def _pose(self, name: str) -> Array:
        """A writable view of the body's own part of `qpos`."""
        pose: Array = self._data.qpos[self._pose_range(name)]
        return pose

    def _pose_range(self, name: str) -> slice:
        body = self._bodies[name]
        start = self._model.jnt_qposadr[self._model.body_jntadr[body]]
        return slice(start, start + (7 if self._is_free(name) else self._model.body_jntnum[body]))
