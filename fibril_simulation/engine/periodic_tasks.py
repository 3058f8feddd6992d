"""The controller and domain stages: kernels that run at their rate, and at once on an input if they have none."""

from __future__ import annotations

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import Context, ControllerContext, PlantContext
from fibril_simulation.components.api.controller import Controller
from fibril_simulation.components.api.domain import Domain
from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.component_specs import Member
from fibril_simulation.engine.tick_records import TickRecords
from fibril_simulation.engine.timing import Task, due_ticks
from fibril_simulation.frame import DomainExecution, Event
from fibril_simulation.record import freeze


class _Periodic(Task):
    def __init__(self, settings: Component, context: Context, first: int) -> None:
        self._beats = due_ticks(first, context.rate, context.timestep)
        self.due = self._beat = next(self._beats)
        if settings.rate is None:
            context.on_input = self._wake

    def _wake(self) -> None:
        self.due = 0

    def _reschedule(self, tick: int) -> None:
        if tick >= self._beat:
            self._beat = next(self._beats)
        self.due = self._beat


class ControllerTask(_Periodic):
    def __init__(self, member: Member[Controller], episode_state: EpisodeState) -> None:
        context = member.context(ControllerContext, episode_state)
        super().__init__(member.settings, context, context.first_tick + 1)
        self.name = f"the controller {member.id}"
        self._kernel = member.settings.build(context)

    def run(self, tick: int) -> None:
        self._reschedule(tick)
        self._kernel.run(tick)


class DomainTask(_Periodic):
    def __init__(self, member: Member[Domain], episode_state: EpisodeState, journal: TickRecords) -> None:
        context = member.context(PlantContext, episode_state)
        super().__init__(member.settings, context, context.first_tick)
        self.id, self.name = member.id, f"the Domain {member.id}"
        self.kernel = member.settings.build(context)
        self.needs_contacts = self.kernel.needs_contacts
        self._journal, self._events = journal, episode_state.events
        self._unseen: list[Event] = []
        self._seen_this_tick = 0

    def run(self, tick: int) -> None:
        self._reschedule(tick)
        events = (*self._unseen, *self._events)
        self._unseen, self._seen_this_tick = [], len(self._events)
        state = self.kernel.run(tick, events)
        if self._journal.open:
            self._journal.domains.append(DomainExecution(self.id, freeze(dict(state))))

    def keep_events(self) -> None:
        """At the end of a tick that had events: hold those that came after this Domain's turn."""
        self._unseen += self._events[self._seen_this_tick :]
        self._seen_this_tick = 0
