"""The transport and driver stages: from a command to what acts on the plant."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fibril_simulation.components.api.driver import DriverKernel, Endpoint
from fibril_simulation.components.api.episode_state import (
    Array,
    EndpointPort,
    EpisodeState,
    InputPort,
    parse_number,
    parse_switch,
)
from fibril_simulation.components.api.impedance import Impedance, ImpedanceKernel, ImpedancePort, parse_impedance
from fibril_simulation.engine.component_specs import ActuatorSpec, failing_as
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.faults import NO_FAULT, ActuatorFault, Faults
from fibril_simulation.engine.impedance_commands import ImpedanceCommands
from fibril_simulation.engine.targets import resolve_endpoints
from fibril_simulation.engine.timing import NEVER, Route, Task, due_ticks
from fibril_simulation.engine.watchdog import Watchdogs, WatchdogTimer
from fibril_simulation.engine.weakness import Weakness, can_be_weak
from fibril_simulation.errors import InputError
from fibril_simulation.trace.incidents import COMMAND_LATE, COMMAND_LOST


class DriverGroup(Task):
    """The endpoints that share one driver kernel. `indices` are their places among all endpoints."""

    def __init__(self, endpoints: Sequence[Endpoint[Any]], indices: Sequence[int]) -> None:
        context, driver = endpoints[0].context, endpoints[0].driver
        self.name = f"the {driver.type} driver of {context.id}"
        with failing_as(self.name):
            self.kernel: DriverKernel = driver.build(endpoints)
        self.indices = np.array(indices)
        self.on_demand = not self.kernel.continuous and driver.rate is None
        """Whether the kernel runs only after a command, a timeout or a fault."""
        self.every_tick = not self.on_demand and context.rate * context.timestep > 0.5
        """Whether it runs in most ticks."""
        self._apply = self.kernel.apply
        self._weakness = Weakness(endpoints, self.kernel)
        self._due_ticks: Iterator[int]
        first = context.first_tick + 1
        if self.on_demand:
            self._due_ticks = itertools.chain([first], itertools.repeat(NEVER))
        else:
            self._due_ticks = due_ticks(first, context.rate, context.timestep)
        self.due = next(self._due_ticks)

    def run(self, tick: int) -> None:
        self.due = next(self._due_ticks)
        self._apply()

    def set_faults(self, slot: int, faults: Faults[ActuatorFault]) -> None:
        """Take the `weak`, `limp` and `jam` faults of one endpoint."""
        weak, limp, jam = faults.find("weak"), faults.find("limp"), faults.find("jam")
        self._weakness.restore(slot)
        if jam:
            self.kernel.set_fault(slot, "jam")
        else:
            self.kernel.set_fault(slot, "limp" if limp else "none")
        # A kernel takes one fault at a time, so a jammed motor is made limp from outside.
        if limp and jam:
            self._weakness.weaken(slot, 0.0)
        elif weak and not limp:
            self._weakness.weaken(slot, weak.factor or 0.0)
        self._apply = self._weakness.apply if self._weakness.wraps_kernel else self.kernel.apply
        self.wake()

    def wake(self) -> None:
        """Make an on-demand kernel run in this tick."""
        if self.on_demand:
            self.due = 0


class Actuation(Task):
    """All actuator endpoints. As a Task, it releases the commands that have passed their transports.

    `command`, `released`, `applied` and `force` have one number for each endpoint, and go into a full Frame.
    """

    name = "the transport"

    def __init__(
        self, actuators: Sequence[ActuatorSpec], state: EpisodeState, watchdogs: Watchdogs, events: EngineEvents
    ) -> None:
        self._state = state
        self.due = NEVER
        self.ids = tuple(actuator.id for actuator in actuators)
        self.endpoints = resolve_endpoints(actuators, state)
        self.groups = [
            DriverGroup([self.endpoints[index] for index in indices], indices)
            for indices in _group_indices(self.endpoints)
        ]
        self._slots: dict[int, tuple[DriverGroup, int]] = {}
        """The group of each endpoint, and its place in that group."""
        self.command = np.zeros(len(actuators))
        for group in self.groups:
            self.command[group.indices] = group.kernel.target
            for slot, index in enumerate(group.indices.tolist()):
                self._slots[index] = (group, slot)
        self.released: Array = self.command.copy()
        self.applied = np.zeros(len(actuators))
        self.force = state.endpoint_states[:, 2]
        self.impedance = ImpedanceCommands(
            {
                index: (group.kernel, slot)
                for index, (group, slot) in self._slots.items()
                if isinstance(group.kernel, ImpedanceKernel)
            }
        )

        self._routes: list[Route] = []
        self._watchdogs: dict[int, WatchdogTimer] = {}
        self._cut: set[int] = set()
        self._emit_lost = [events.declare(COMMAND_LOST, f"actuator:{name}") for name in self.ids]
        self._emit_late = [events.declare(COMMAND_LATE, f"actuator:{name}") for name in self.ids]
        self._in_flight: list[tuple[int, int, int, float | tuple[float, ...]]] = []
        """A heap of the arrival tick, the order of sending, the endpoint's index and the command."""
        self._send_order = itertools.count()
        for index, (actuator, endpoint) in enumerate(zip(actuators, self.endpoints, strict=True)):
            self._routes.append(Route(actuator.endpoint.transport, endpoint.context))
            if endpoint.driver.timeout:
                time_out = partial(self._time_out, index)
                self._watchdogs[index] = watchdogs.add(endpoint.context, endpoint.driver.timeout, time_out)
            self._add_ports(index, endpoint)

    def add_command_inputs(self) -> None:
        """Give the input `ID/command` to each endpoint that no controller drives."""
        for port in self._state.endpoints.values():
            if port.id not in self._state.driven:
                parse: Callable[[Any], Any] = _parse_opening if port.mode == "switch" else parse_number
                properties: dict[str, Any] = {"mode": port.mode, "joint": port.joint}
                if isinstance(port, ImpedancePort):
                    parse = parse_impedance
                    properties["takes_impedance"] = True
                self._state.add_input(
                    InputPort(f"{port.id}/command", "number", parse, port.send, properties=properties)
                )

    def units(self, index: int) -> tuple[str, str, str]:
        """The units of an endpoint's command, of what its driver applies, and of its force."""
        group, slot = self._slots[index]
        return group.kernel.units(slot)

    def measure(self) -> None:
        """Bring `applied` and `force` up to date. Call it just after the physics step."""
        for group in self.groups:
            self.applied[group.indices] = group.kernel.applied
            self.force[group.indices] = group.kernel.force()

    def run(self, tick: int) -> None:
        in_flight = self._in_flight
        while in_flight and in_flight[0][0] <= tick:
            _, _, index, command = heapq.heappop(in_flight)
            if index in self._cut:
                self._emit_lost[index](id=self.ids[index], value=command, reason="cut")
                continue
            group, slot = self._slots[index]
            if isinstance(command, tuple):
                self.released[index] = command[0]
                self.impedance.release(index, command)
            else:
                self.released[index] = command
                group.kernel.receive(slot, command)
            group.wake()
            if index in self._watchdogs:
                self._watchdogs[index].feed()
        self.due = in_flight[0][0] if in_flight else NEVER

    def _add_ports(self, index: int, endpoint: Endpoint[Any]) -> None:
        """Offer an endpoint to controllers, and add its fault input."""
        state, name = self._state, self.ids[index]
        is_impedance = index in self.impedance.rows
        port_type = ImpedancePort if is_impedance else EndpointPort
        state.endpoints[name] = port_type(
            id=name,
            joint=state.model.joint(endpoint.joint).name if endpoint.joint >= 0 else None,
            mode=endpoint.driver.command_mode(endpoint),
            initial=float(self.command[index]),
            send=partial(self._send_impedance if is_impedance else self._send_number, index),
            has_watchdog=index in self._watchdogs,
        )
        parse, commit = partial(_parse_faults, endpoint), partial(self._set_faults, index)
        state.add_input(InputPort(f"actuator:{name}/fault", "fault", parse, commit, NO_FAULT))

    def _send_number(self, index: int, command: Any) -> None:
        self.command[index] = command
        self._send(index, command)

    def _send_impedance(self, index: int, command: float | Impedance) -> None:
        numbers = self.impedance.send(index, command)
        self.command[index] = numbers[0]
        self._send(index, numbers)

    def _send(self, index: int, command: float | tuple[float, ...]) -> None:
        route, tick = self._routes[index], self._state.tick_in_progress
        arrival = route.arrival(tick)
        if arrival is None or index in self._cut:
            self._emit_lost[index](id=self.ids[index], value=command, reason="cut" if index in self._cut else "loss")
            return
        if route.is_slowed:
            self._emit_late[index](id=self.ids[index], value=command, delay=route.seconds(arrival - tick))
        heapq.heappush(self._in_flight, (arrival, next(self._send_order), index, command))
        if arrival < self.due:
            self.due = arrival

    def _time_out(self, index: int) -> None:
        group, slot = self._slots[index]
        group.kernel.time_out(slot)
        group.wake()

    def _set_faults(self, index: int, faults: Faults[ActuatorFault]) -> None:
        if faults.find("cut"):
            self._cut.add(index)
        else:
            self._cut.discard(index)
        self._routes[index].set_faults(faults)
        group, slot = self._slots[index]
        group.set_faults(slot, faults)


def _parse_opening(value: Any) -> float:
    """The command of an on/off endpoint: a switch or a number."""
    if isinstance(value, bool | str):
        return float(parse_switch(value))
    return parse_number(value)


def _parse_faults(endpoint: Endpoint[Any], value: Any) -> Faults[ActuatorFault]:
    parsed = Faults.parse(ActuatorFault, value)
    for fault in parsed.faults:
        if fault.type == "jam" and endpoint.joint < 0 and endpoint.body < 0:
            raise InputError("only an actuator on a hinge or a slide can jam; use limp or cut")
        if fault.type == "weak" and not can_be_weak(endpoint):
            raise InputError("the force of this kind of MJCF actuator cannot be scaled; use limp or cut")
    return parsed


def _group_indices(endpoints: Sequence[Endpoint[Any]]) -> list[list[int]]:
    """Group the endpoints that can share a kernel."""
    groups: dict[Hashable, list[int]] = {}
    for index, endpoint in enumerate(endpoints):
        driver = endpoint.driver
        key = (driver.type, driver.rate, driver.group(), endpoint.joint < 0, endpoint.actuator < 0)
        groups.setdefault(key, []).append(index)
    return list(groups.values())
