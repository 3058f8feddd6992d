"""The controller and domain stages: kernels that run at their rate, and at once on an input if they have none."""

from __future__ import annotations

from fibril_simulation.components.component import Component
from fibril_simulation.components.context import Context, ControllerContext, PlantContext
from fibril_simulation.components.controller import Controller
from fibril_simulation.components.domain import Domain
from fibril_simulation.components.wiring import Wiring
from fibril_simulation.frame import DomainExecution, Event
from fibril_simulation.record import freeze
from fibril_simulation.runtime.journal import Journal
from fibril_simulation.runtime.roster import Member
from fibril_simulation.runtime.timing import Task, beats


class _Periodic(Task):
    def __init__(self, settings: Component, context: Context, first: int) -> None:
        self._beats = beats(first, context.rate, context.timestep)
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
    def __init__(self, member: Member[Controller], wiring: Wiring) -> None:
        context = member.context(ControllerContext, wiring)
        super().__init__(member.settings, context, context.first_tick + 1)
        self.name = f"the controller {member.id}"
        self._kernel = member.settings.build(context)

    def run(self, tick: int) -> None:
        self._reschedule(tick)
        self._kernel.run(tick)


class DomainTask(_Periodic):
    def __init__(self, member: Member[Domain], wiring: Wiring, journal: Journal) -> None:
        context = member.context(PlantContext, wiring)
        super().__init__(member.settings, context, context.first_tick)
        self.id, self.name = member.id, f"the Domain {member.id}"
        self.kernel = member.settings.build(context)
        self.needs_contacts = self.kernel.needs_contacts
        self._journal, self._events = journal, wiring.events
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
