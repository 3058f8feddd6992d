"""The transport and driver stages: from a command to what acts on the plant."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Hashable, Sequence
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
from fibril_simulation.engine.component_specs import Actuator, failing_as
from fibril_simulation.engine.faults import NO_FAULT, ActuatorFault
from fibril_simulation.engine.targets import resolve_endpoints
from fibril_simulation.engine.timing import NEVER, Route, Task, due_ticks
from fibril_simulation.errors import InputError


class DriverGroup(Task):
    """The endpoints that share a kernel."""

    def __init__(self, endpoints: Sequence[Endpoint[Any]], indices: Sequence[int]) -> None:
        context, driver = endpoints[0].context, endpoints[0].driver
        self.name = f"the {driver.type} driver of {context.id}"
        with failing_as(self.name):
            self.kernel: DriverKernel = driver.build(endpoints)
        self.indices = np.array(indices)
        self.on_demand = not self.kernel.continuous and driver.rate is None
        self.every_tick = not self.on_demand and context.rate * context.timestep > 0.5
        first = context.first_tick + 1
        self._beats = itertools.repeat(NEVER) if self.on_demand else due_ticks(first, context.rate, context.timestep)
        self.due = first if self.on_demand else next(self._beats)
        self._apply = self.kernel.apply

    def run(self, tick: int) -> None:
        self.due = next(self._beats)
        self._apply()

    def wake(self) -> None:
        if self.on_demand:
            self.due = 0


class Actuation(Task):
    """All endpoints. As a Task it is their transports and watchdogs; `groups` run after it."""

    name = "the transport"

    def __init__(self, actuators: Sequence[Actuator], episode_state: EpisodeState) -> None:
        self._episode_state = episode_state
        self.endpoints = endpoints = resolve_endpoints(actuators, episode_state)
        self.ids = tuple(each.id for each in actuators)
        self.groups = [DriverGroup([endpoints[i] for i in indices], indices) for indices in _grouped(endpoints)]
        self._slots: dict[int, tuple[DriverGroup, int]] = {
            int(index): (group, slot) for group in self.groups for slot, index in enumerate(group.indices)
        }
        self.command, self.applied, self.force = np.zeros((3, len(endpoints)))
        for group in self.groups:
            self.command[group.indices] = group.kernel.target
        self.released: Array = self.command.copy()
        self.timed_out: set[int] = set()

        self.due = self._watch_due = NEVER
        self._routes = [Route(each.endpoint.transport, endpoints[i].context) for i, each in enumerate(actuators)]
        self._in_flight: list[tuple[int, int, int, float]] = []
        self._order = itertools.count()
        self._cut: set[int] = set()
        self._timeouts = [e.driver.timeout and max(1, e.context.ticks(e.driver.timeout)) for e in endpoints]
        self._expiries: dict[int, int] = {}
        for index, (name, endpoint) in enumerate(zip(self.ids, endpoints, strict=True)):
            joint = episode_state.model.joint(endpoint.joint).name if endpoint.joint >= 0 else None
            mode, initial = endpoint.driver.command_mode(endpoint), float(self.command[index])
            episode_state.endpoints[name] = EndpointPort(name, joint, mode, initial, partial(self._send, index))
            parse, set_fault = (
                partial(_parse_fault, endpoint.joint >= 0 or endpoint.body >= 0),
                partial(self._set_fault, index),
            )
            episode_state.add_input(InputPort(f"actuator:{name}/fault", "fault", parse, set_fault, NO_FAULT))

    def open_inputs(self) -> None:
        """Give an input to each endpoint that no controller has claimed."""
        for port in self._episode_state.endpoints.values():
            if port.id not in self._episode_state.driven:
                about = {"mode": port.mode, "joint": port.joint}
                parse = _parse_opening if port.mode == "switch" else parse_number
                self._episode_state.add_input(InputPort(f"{port.id}/command", "number", parse, port.send, None, about))

    def units(self, index: int) -> tuple[str, str, str]:
        group, slot = self._slots[index]
        return group.kernel.units(slot)

    def measure(self) -> None:
        """Bring `applied` and `force` up to date, for a full Frame."""
        for group in self.groups:
            self.applied[group.indices] = group.kernel.applied
            self.force[group.indices] = group.kernel.force()

    def run(self, tick: int) -> None:
        in_flight = self._in_flight
        while in_flight and in_flight[0][0] <= tick:
            _, _, index, command = heapq.heappop(in_flight)
            if index not in self._cut:
                self._release(index, command, tick)
        if tick >= self._watch_due:
            self._watch(tick)
        self.due = min(in_flight[0][0], self._watch_due) if in_flight else self._watch_due

    def _send(self, index: int, command: float) -> None:
        self.command[index] = command
        arrival = self._routes[index].arrival(self._episode_state.tick)
        if arrival is not None and index not in self._cut:
            heapq.heappush(self._in_flight, (arrival, next(self._order), index, command))
            if arrival < self.due:
                self.due = arrival

    def _release(self, index: int, command: float, tick: int) -> None:
        group, slot = self._slots[index]
        self.released[index] = command
        group.kernel.receive(slot, command)
        group.wake()
        if timeout := self._timeouts[index]:
            self._expiries[index] = tick + timeout
            self._watch_due = min(self._watch_due, tick + timeout)
            self.timed_out.discard(index)

    def _watch(self, tick: int) -> None:
        for index in [index for index, expiry in self._expiries.items() if expiry <= tick]:
            del self._expiries[index]
            self.timed_out.add(index)
            group, slot = self._slots[index]
            group.kernel.time_out(slot)
            group.wake()
        self._watch_due = min(self._expiries.values(), default=NEVER)

    def _set_fault(self, index: int, fault: ActuatorFault) -> None:
        (self._cut.add if fault.type == "cut" else self._cut.discard)(index)
        self._routes[index].extra_delay = self.endpoints[index].context.ticks(fault.delay or 0)
        group, slot = self._slots[index]
        group.kernel.set_fault(slot, fault.type if fault.type in ("limp", "jam") else "none")
        group.wake()


def _parse_opening(value: Any) -> float:
    return float(parse_switch(value)) if isinstance(value, bool | str) else parse_number(value)


def _parse_fault(can_jam: bool, value: Any) -> ActuatorFault:
    fault = ActuatorFault.parse(value)
    if fault.type == "jam" and not can_jam:
        raise InputError("only an actuator on a hinge or a slide can jam; use limp or cut")
    return fault


def _grouped(endpoints: Sequence[Endpoint[Any]]) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, each in enumerate(endpoints):
        key = (each.driver.type, each.driver.rate, each.driver.group(), each.joint < 0, each.actuator < 0)
        groups.setdefault(key, []).append(index)
    return list(groups.values())
