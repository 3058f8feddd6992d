"""The base of every Domain: a rule of the world or the game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from fibril_simulation.components.api.component import Component
from fibril_simulation.components.api.context import PlantContext
from fibril_simulation.event_data import EventData
from fibril_simulation.frame import Event
from fibril_simulation.record import Record


class DomainKernel(ABC):
    """The state and the code of a running Domain."""

    event_types: tuple[str, ...] = ()
    """The types of event that it can emit. Queries and expectations are checked against them."""
    event_data: EventData = Record()
    """For each type, its keys. Each has a tuple of its possible values, or "number" or "any". It checks a `where`."""
    needs_contacts = False

    def check_events(self, known: Sequence[str]) -> None:  # noqa: B027
        """Raise InputError if it waits for an event that no Domain of this run can emit."""

    def check_event_data(self, domains: Mapping[str, tuple[str, ...]], data: Mapping[str, EventData]) -> None:  # noqa: B027
        """Raise InputError if it waits for values that no event carries. Both arguments are by Domain ID."""

    @abstractmethod
    def run(self, tick: int, events: Sequence[Event]) -> Mapping[str, Any]:
        """Read the post-physics state, emit events, act on the plant, and return the state to record.

        `events` are those of all Domains since this one last ran.
        """


class Domain(Component):
    """A Domain's settings. Without `rate`, it runs at 100 Hz and also at once on each input."""

    section: ClassVar[str] = "domains"
    default_rate: ClassVar[float | None] = 100

    @abstractmethod
    def build(self, context: PlantContext) -> DomainKernel: ...
