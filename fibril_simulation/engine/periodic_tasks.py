"""The controller and Domain stages."""

from __future__ import annotations

from functools import partial

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import Context, ControllerContext, PlantContext
from fibril_simulation.components.api.controller import Controller
from fibril_simulation.components.api.domain import Domain
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.component_specs import ComponentSpec
from fibril_simulation.engine.controller_transport import ControllerTransport
from fibril_simulation.engine.events import EngineEvents
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import Task, due_ticks
from fibril_simulation.engine.watchdog import Watchdogs
from fibril_simulation.frame import DomainExecution, Event
from fibril_simulation.record import freeze


class _PeriodicTask(Task):
    """A kernel that runs at its rate. If the Manifest gives it no `rate`, it also runs at once on each input."""

    def __init__(self, settings: Component, context: Context, first_tick: int) -> None:
        self._due_ticks = due_ticks(first_tick, context.rate, context.timestep)
        self._next_periodic = next(self._due_ticks)
        self.due = self._next_periodic
        if settings.rate is None:
            context.on_input = self._wake

    def _wake(self) -> None:
        self.due = 0

    def _reschedule(self, tick: int) -> None:
        if tick >= self._next_periodic:
            self._next_periodic = next(self._due_ticks)
        self.due = self._next_periodic


class ControllerTask(_PeriodicTask):
    """Runs one controller, before the physics step."""

    def __init__(
        self, spec: ComponentSpec[Controller], state: EpisodeState, watchdogs: Watchdogs, events: EngineEvents
    ) -> None:
        context = spec.context(ControllerContext, state)
        super().__init__(spec.settings, context, context.first_tick + 1)
        context.start_watchdog = partial(watchdogs.add, context)
        context.event = lambda event_type: partial(events.declare(event_type, f"controller:{spec.id}"), id=spec.id)
        self.name = f"the controller {spec.id}"
        earlier_inputs = len(state.inputs)
        self._kernel = spec.settings.build(context)
        own_inputs = list(state.inputs)[earlier_inputs:]
        self.transport = ControllerTransport(spec.settings.transport, context, state, own_inputs, events)

    def run(self, tick: int) -> None:
        self._reschedule(tick)
        self._kernel.run(tick)


class DomainTask(_PeriodicTask):
    """Runs one Domain, after the physics step. It gives the Domain each event of every Domain exactly once."""

    def __init__(self, spec: ComponentSpec[Domain], state: EpisodeState, records: TickRecords) -> None:
        context = spec.context(PlantContext, state)
        super().__init__(spec.settings, context, context.first_tick)
        self.id = spec.id
        self.name = f"the Domain {spec.id}"
        self.kernel = spec.settings.build(context)
        self.needs_contacts = self.kernel.needs_contacts
        self._records = records
        self._events_of_tick = state.events
        self._seen_this_tick = 0
        self._unseen: list[Event] = []

    def run(self, tick: int) -> None:
        self._reschedule(tick)
        events = (*self._unseen, *self._events_of_tick)
        self._unseen = []
        self._seen_this_tick = len(self._events_of_tick)
        domain_state = self.kernel.run(tick, events)
        if self._records.makes_frame:
            self._records.domains.append(DomainExecution(self.id, freeze(dict(domain_state))))

    def keep_unseen_events(self) -> None:
        """At the end of a tick, keep the events that this Domain has not seen for its next run."""
        self._unseen += self._events_of_tick[self._seen_this_tick :]
        self._seen_this_tick = 0
