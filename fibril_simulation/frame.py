"""What goes into a run (ExternalInput) and what comes out of it (Frame).

These are named tuples because a live run makes thousands a second, and a frozen dataclass costs three times as much.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.layout import Layout
from fibril_simulation.record import Record
from fibril_simulation.signals import find_signal

if TYPE_CHECKING:
    from concurrent.futures import Future

RESET = "reset"
"""The ID of the input that restores the initial state."""

REWIND_CLOCK = "clock:rewind"
"""The ID of an input that changes nothing in a run. It records the tick at which `/clock` went back to zero."""

LOCKSTEP_REPORT = "lockstep:report"
"""The ID of an input that only causes one of these two events."""
LOCKSTEP_MISS = "lockstep_miss"
LOCKSTEP_SURPLUS = "lockstep_surplus"

# The types of the events by which controllers report on their goals.
TRAJECTORY_STARTED = "trajectory_started"
TRAJECTORY_RESULT = "trajectory_result"
GRIPPER_RESULT = "gripper_result"

CONTACT = np.dtype(
    [
        ("position", "<f8", 3),  # world frame, m
        ("distance", "<f8"),  # m; negative is penetration
        ("frame", "<f8", 9),  # rows: normal (from the first side to the second), then two tangents
        ("wrench", "<f8", 6),  # N then N m, in the contact frame, on the second side
        ("adhesion", "<f8"),  # N
        ("geoms", "<i4", 2),  # indices into Layout.geoms; -1 for a flex
        ("flexes", "<i4", 2),  # indices into Layout.flexes; -1 for a geom
        ("bodies", "<i4", 2),  # indices into Layout.bodies; -1 for a flex
        ("dimension", "<u4"),
        ("active", "<u4"),  # 1 if the contact took part in the solver
    ]
)

Phase = Literal["raw", "acquired", "delivered", "output"]


class ExternalInput(NamedTuple):
    """A command, a fault or a disturbance: the only way to change a run from outside.

    `origin` says who sent it. Comparisons ignore it.
    """

    id: str
    value: Any = None
    origin: str = "api"


class Sample(NamedTuple):
    """One value of a Device or of a controller's output. `Source.unpack` splits `data` into its fields."""

    source: str
    phase: Phase
    acquired_tick: int
    data: NDArray[Any]


class PendingSample(NamedTuple):
    """Says that another thread may still be filling in the data of a Sample."""

    phase: Phase
    done: Future[None]


class Event(NamedTuple):
    """Something that happened in a tick, as a Domain or the engine reports it.

    `domain` is the Domain's ID. For an event of the engine it is the component concerned, such as `actuator:left`.
    """

    type: str
    domain: str
    data: Record

    @property
    def from_engine(self) -> bool:
        # No Domain's ID has a colon.
        return ":" in self.domain

    def matches(self, type: str, where: Mapping[str, Any]) -> bool:
        """Whether it is of this type, and carries these values; `domain` counts as one of them."""
        facts = {"domain": self.domain, **self.data}
        return self.type == type and all(facts.get(key) == value for key, value in where.items())


class DomainExecution(NamedTuple):
    """The state of a Domain after it ran."""

    id: str
    state: Record


class Frame(NamedTuple):
    """The result of one tick: the state at the time `tick * timestep`. It is immutable, and so are its arrays.

    `values` holds every number of the controller, transport, driver and plant stages, as `layout.columns` names them.
    A light Frame, made when nothing watches the plant, has no `values`, no `contacts` and only delivered samples.
    """

    layout: Layout
    tick: int
    inputs: tuple[ExternalInput, ...]
    outputs: tuple[Sample, ...]
    values: NDArray[np.float64]
    contacts: NDArray[np.void]
    samples: tuple[Sample, ...]
    events: tuple[Event, ...]
    domains: tuple[DomainExecution, ...]
    incidents: tuple[Event, ...] = ()
    """The events of losses, late arrivals and limits. They are many, so they are kept apart from the others."""
    pending: tuple[PendingSample, ...] = ()
    """Only `step(wait=False)` leaves any that are not done. Until they are, the samples must not be read."""

    def completed(self) -> Frame:
        """This Frame, once its pending samples are done."""
        for sample in self.pending:
            sample.done.result()
        return self._replace(pending=()) if self.pending else self

    def only_delivered(self) -> Frame:
        """This Frame without its raw and acquired samples."""
        return self._replace(
            samples=tuple(sample for sample in self.samples if sample.phase == "delivered"),
            pending=tuple(sample for sample in self.pending if sample.phase == "delivered"),
        )

    @property
    def all_events(self) -> tuple[Event, ...]:
        return self.incidents + self.events

    @property
    def time(self) -> float:
        """Simulated seconds since frame 0."""
        return self.layout.time_of(self.tick)

    @property
    def qpos(self) -> NDArray[np.float64]:
        return self.block("qpos")

    @property
    def qvel(self) -> NDArray[np.float64]:
        return self.block("qvel")

    def block(self, name: str) -> NDArray[np.float64]:
        """One of `layout.blocks`, flat: `xpos` has three numbers for each body."""
        start, stop = self.layout.blocks[name]
        return self.values[start:stop]

    def signal(self, selector: str) -> Any:
        """The number or array that a selector names. It is None for a Device or output with no value in this Frame."""
        return find_signal(self.layout, selector).read(self)

    def __repr__(self) -> str:
        return f"Frame(tick={self.tick}, time={self.time})"
