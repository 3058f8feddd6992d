"""`type: joint_group`: several endpoints behind one input."""

from __future__ import annotations

import bisect
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.episode_state import parse_number
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.settings import NonNegative, Number, Settings

MAX_POINTS = 20_000


class JointGroup(Controller):
    """`ID/command` is a list in the order of `actuators`, a mapping by joint, or a trajectory.

    Each number means what its endpoint's mode says. A joint that a command leaves out keeps its last one.
    """

    actuators: tuple[str, ...] | None = None
    """By default, every endpoint that no earlier controller drives."""
    timeout: NonNegative = 0
    """Seconds without a command before all but positions go to zero; 0 holds the last command."""

    def build(self, context: ControllerContext) -> ControllerKernel:
        return _Kernel(self, context)


class Point(Settings):
    time: NonNegative
    """Seconds after the command arrives."""
    positions: tuple[Number, ...] = ()
    velocities: tuple[Number, ...] = ()
    efforts: tuple[Number, ...] = ()


class Trajectory(Settings):
    joints: tuple[str, ...]
    points: Annotated[tuple[Point, ...], Field(max_length=MAX_POINTS)]


class _Curve:
    """One joint's part of a trajectory: cubic where there are `slopes`, and otherwise linear."""

    def __init__(self, times: list[float], values: list[float], slopes: list[float] | None) -> None:
        self.times, self.values, self.slopes = times, values, slopes

    def starting_from(self, value: float) -> _Curve:
        if self.times[0] == 0:
            return self
        return _Curve([0, *self.times], [value, *self.values], self.slopes and [0, *self.slopes])

    def at(self, time: float) -> float:
        after = bisect.bisect_right(self.times, time)
        if after == len(self.times):
            return self.values[-1]
        span, rise = self.times[after] - self.times[after - 1], self.values[after] - self.values[after - 1]
        share = (time - self.times[after - 1]) / span
        value = self.values[after - 1] + share * rise
        if self.slopes:
            leaving, arriving = self.slopes[after - 1] * span - rise, self.slopes[after] * span - rise
            value += share * (1 - share) * ((1 - share) * leaving - share * arriving)
        return value


Command = dict[int, float | _Curve | None]
"""By the index of an endpoint. None stops it where it is."""


class _Kernel(ControllerKernel):
    def __init__(self, settings: JointGroup, context: ControllerContext) -> None:
        self._context, self._timeout = context, settings.timeout
        self._ports = ports = context.drive(settings.actuators or context.actuators(), "actuators")
        if not ports:
            raise InputError("there is no endpoint left to drive; name some", key="actuators")
        names = [port.joint or port.id for port in ports]
        self._index = {
            alias: index
            for aliases in ([port.id for port in ports], names)
            for index, name in enumerate(aliases)
            for alias in (name.removeprefix(context.prefix), name)
        }
        self._held: dict[int, float] = {}
        self._curves: dict[int, tuple[int, _Curve]] = {}
        self._expiry = math.inf
        modes = {name: ports[index].mode for name, index in self._index.items()}
        context.accept("command", "joints", self._parse, self._commit, joints=names, modes=modes)

    def _parse(self, value: Any) -> Command:
        if isinstance(value, Mapping) and "points" in value:
            return self._parse_trajectory(Trajectory.parse(value))
        if isinstance(value, Mapping):
            return {self._find(name): parse_number(each) for name, each in value.items() if each is not None}
        if not isinstance(value, tuple | list) or len(value) != len(self._ports):
            order = ", ".join(port.joint or port.id for port in self._ports)
            raise InputError(f"should be {len(self._ports)} numbers ({order}), a mapping by joint, or a trajectory")
        return {index: parse_number(each) for index, each in enumerate(value) if each is not None}

    def _find(self, name: str) -> int:
        if name not in self._index:
            raise InputError(no_such("joint", name, self._index, where="this group"))
        return self._index[name]

    def _parse_trajectory(self, trajectory: Trajectory) -> Command:
        if not trajectory.points:
            return dict.fromkeys(range(len(self._ports)))
        times = [point.time for point in trajectory.points]
        if times != sorted(set(times)):
            raise InputError("each point's time must be later than the one before it", key="points")
        command: Command = {}
        for column, index in enumerate(map(self._find, trajectory.joints)):
            mode = self._ports[index].mode
            key = {"position": "positions", "velocity": "velocities"}.get(mode, "efforts")
            if (values := _column(trajectory, key, column)) is None:
                problem = f"{trajectory.joints[column]} takes {mode}, so each point needs {key}, one for each joint"
                raise InputError(problem, key="points")
            slopes = _column(trajectory, "velocities", column) if mode == "position" else None
            command[index] = _Curve(times, values, slopes)
        return command

    def _commit(self, command: Command) -> None:
        context, busy = self._context, 0.0
        for index, each in command.items():
            self._curves.pop(index, None)
            if isinstance(each, _Curve):
                self._curves[index] = (
                    context.tick,
                    each.starting_from(self._held.get(index, self._ports[index].initial)),
                )
                busy = each.times[-1]
            elif each is not None:
                self._held[index] = each
            else:
                self._stop([index])
        if self._timeout:
            self._expiry = context.tick + max(1, context.ticks(busy + self._timeout))

    def _stop(self, indices: Sequence[int]) -> None:
        self._held |= {index: 0.0 for index in indices if self._ports[index].mode != "position"}

    def run(self, tick: int) -> None:
        for index, (start, curve) in list(self._curves.items()):
            self._held[index] = curve.at(time := (tick - start) * self._context.timestep)
            if time >= curve.times[-1]:
                del self._curves[index]
        if tick >= self._expiry:
            self._stop(list(self._held))
        for index, command in self._held.items():
            self._ports[index].send(command)


def _column(trajectory: Trajectory, key: str, column: int) -> list[float] | None:
    rows = [getattr(point, key) for point in trajectory.points]
    return [row[column] for row in rows] if all(len(row) == len(trajectory.joints) for row in rows) else None
