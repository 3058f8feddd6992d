"""`type: joint_group`: several endpoints behind one input."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.controller import Controller, ControllerKernel
from fibril_simulation.components.api.episode_state import parse_number
from fibril_simulation.components.api.impedance import Impedance, ImpedancePort, parse_impedance
from fibril_simulation.components.controllers.support.trajectory import Curve, Trajectory
from fibril_simulation.components.controllers.support.trajectory_follower import FollowerSettings, TrajectoryFollower
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.settings import NonNegative

Command = dict[int, float | Impedance | Curve | None]
"""What to do with each endpoint that is named, by its index. None stops it."""


class JointGroup(Controller, FollowerSettings):
    """A group of joints. `ID/command` is a list in the order of `actuators`, a mapping by joint, or a trajectory.

    Each number means what its endpoint's mode says, and an impedance endpoint also takes an impedance in its place.
    A joint that a command leaves out is sent nothing.
    `ID/goal` takes a trajectory that is judged by an encoder, and gets a result.
    """

    actuators: tuple[str, ...] | None = None
    """By default, every endpoint that no earlier controller drives."""
    timeout: NonNegative = 0
    """Seconds without a command before velocities and efforts go to zero; 0 turns the group's watchdog off."""

    def build(self, context: ControllerContext) -> ControllerKernel:
        return _Kernel(self, context)


class _Kernel(ControllerKernel):
    """Sends each command once. Sending it again would feed the drivers' watchdogs after the sender has died."""

    def __init__(self, settings: JointGroup, context: ControllerContext) -> None:
        self._context = context
        self._ports = ports = context.drive(settings.actuators or context.actuators(), "actuators")
        if not ports:
            raise InputError("there is no endpoint left to drive; name some", key="actuators")
        joints = [port.joint or port.id for port in ports]
        # An endpoint can be named by its ID or its joint, with or without the robot's prefix. A joint's name wins.
        self._index_of: dict[str, int] = {}
        for names in ([port.id for port in ports], joints):
            for index, name in enumerate(names):
                self._index_of[name.removeprefix(context.prefix)] = index
                self._index_of[name] = index

        self._last_commands: dict[int, float] = {}
        self._unsent: dict[int, Any] = {}
        self._impedances: dict[int, Impedance] = {}
        """The last command of each endpoint, where that was an impedance."""
        self._curves: dict[int, tuple[int, Curve]] = {}
        """The trajectories under way, each with the tick at which it began."""
        self._repeated_stops: set[int] = set()
        self._watchdog = context.watchdog(settings.timeout, self._time_out)
        modes = {name: ports[index].mode for name, index in self._index_of.items()}
        impedance = [name for name, index in self._index_of.items() if isinstance(ports[index], ImpedancePort)]
        properties: dict[str, Any] = {"joints": joints, "modes": modes, "impedance_joints": impedance}
        context.accept("command", "joints", self._parse, self._commit, subjects=dict.keys, **properties)
        self._follower = TrajectoryFollower(settings, context, ports, self._find, self._last_commands, self._hand_over)

    def run(self, tick: int) -> None:
        for index, (start, curve) in list(self._curves.items()):
            time = (tick - start) * self._context.timestep
            self._set(index, curve.at(time))
            if time >= curve.duration:
                del self._curves[index]
        for index in self._repeated_stops:
            self._stop(index)
        if self._follower.setpoints:
            for index, command in self._follower.commands(tick):
                self._set(index, command)
        for index, command in self._unsent.items():
            self._ports[index].send(command)
        self._unsent.clear()

    def _parse(self, value: Any) -> Command:
        if isinstance(value, Mapping) and "points" in value:
            return self._parse_trajectory(Trajectory.parse(value))
        if isinstance(value, Mapping):
            return self._parse_each((self._find(name), each) for name, each in value.items() if each is not None)
        if not isinstance(value, tuple | list) or len(value) != len(self._ports):
            order = ", ".join(port.joint or port.id for port in self._ports)
            raise InputError(f"should be {len(self._ports)} numbers ({order}), a mapping by joint, or a trajectory")
        return self._parse_each((index, each) for index, each in enumerate(value) if each is not None)

    def _parse_each(self, values: Iterable[tuple[int, Any]]) -> Command:
        command: Command = {}
        for index, value in values:
            takes_impedance = isinstance(self._ports[index], ImpedancePort)
            command[index] = parse_impedance(value) if takes_impedance else parse_number(value)
        return command

    def _parse_trajectory(self, trajectory: Trajectory) -> Command:
        if not trajectory.points:
            return dict.fromkeys(range(len(self._ports)))
        times = trajectory.times()
        command: Command = {}
        for column, name in enumerate(trajectory.joints):
            index = self._find(name)
            command[index] = trajectory.curve(times, column, self._ports[index].mode)
        return command

    def _find(self, name: str) -> int:
        if name not in self._index_of:
            raise InputError(no_such("joint", name, self._index_of, where="this group"))
        return self._index_of[name]

    def _commit(self, command: Command) -> None:
        tick, timestep = self._context.tick, self._context.timestep
        self._follower.release(command)
        self._hand_over(command)
        for index, goal in command.items():
            if isinstance(goal, Curve):
                last_command = self._last_commands.get(index, self._ports[index].initial)
                self._curves[index] = (tick, goal.starting_from(last_command))
            elif goal is not None:
                self._set(index, goal)
            elif self._needs_stop(index):
                self._stop(index)
        # The timeout starts when the last trajectory has ended.
        remaining = [curve.duration - (tick - start) * timestep for start, curve in self._curves.values()]
        self._watchdog.feed(busy=max([0.0, *remaining]))

    def _hand_over(self, indices: Collection[int]) -> None:
        """End what earlier commands still do to these endpoints."""
        for index in indices:
            self._curves.pop(index, None)
            self._repeated_stops.discard(index)

    def _set(self, index: int, command: float | Impedance) -> None:
        self._unsent[index] = command
        if not isinstance(command, Impedance):
            self._last_commands[index] = command
            if self._impedances:
                self._impedances.pop(index, None)
            return
        if command.position is None:
            command = command._replace(position=self._last_commands.get(index, self._ports[index].initial))
        assert command.position is not None
        self._last_commands[index] = command.position
        self._unsent[index] = self._impedances[index] = command

    def _needs_stop(self, index: int) -> bool:
        return self._ports[index].mode != "position" or index in self._impedances

    def _stop(self, index: int) -> None:
        """Set velocities and efforts to zero. An impedance keeps its position and its gains."""
        if index in self._impedances:
            self._set(index, self._impedances[index]._replace(velocity=0.0, effort=0.0))
        else:
            self._set(index, 0.0)

    def _time_out(self) -> None:
        for index in {*self._last_commands, *self._curves}:
            port = self._ports[index]
            if not self._needs_stop(index) or index in self._follower.setpoints:
                continue
            self._curves.pop(index, None)
            self._stop(index)
            if not port.has_watchdog:
                # If the transport lost this stop, nothing else would stop the joint.
                self._repeated_stops.add(index)
