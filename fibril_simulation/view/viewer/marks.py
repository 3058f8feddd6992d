"""The marks on the timeline: the moments of a run that are worth going to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from fibril_simulation.frame import Event, ExternalInput, Frame
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.trace.incidents import END_OF, TickLog, is_incident
from fibril_simulation.trace.query import Changes
from fibril_simulation.trace.stack_log import LOG_EVENT
from fibril_simulation.view.viewer.pictures import value_text

MAX_MARKS_IN_LANE = 5000
_BURST_SECONDS = 0.25
"""Commands and incidents can come in every tick. Of those that follow each other this closely, the first is marked."""
_BOUNCE_SECONDS = 0.05
"""A contact that opens for less than this has not ended."""

Lane = Literal["failure", "why", "fault", "input", "event", "incident", "contact", "log"]


class Mark(NamedTuple):
    """One mark on the timeline."""

    time: float
    lane: Lane
    text: str


def failure_marks(outcomes: Iterable[Outcome], error: str | None, end: float) -> list[Mark]:
    """The failed expectations, and the error that ended the run. Earliest first."""
    marks = []
    for each in outcomes:
        if not each.passed:
            time = end if each.time is None else min(each.time, end)
            marks.append(Mark(time, "failure", f"{each.name}: {each.message}"))
    if error:
        marks.append(Mark(end, "failure", error))
    return sorted(marks, key=lambda mark: mark.time)


class MarkFinder:
    """Finds the marks of a run. `marks` only grows, so another thread may read it."""

    def __init__(self, layout: Layout) -> None:
        self.marks: list[Mark] = []
        self.left_out = 0
        """How many marks came after their lane was full."""
        self._layout = layout
        self._counts: Counter[Lane] = Counter()
        self._changes = Changes()
        self._last_ticks: dict[tuple[str, str], int] = {}
        self._burst_ticks = ticks_of(_BURST_SECONDS, layout.timestep)
        self._bounce_ticks = ticks_of(_BOUNCE_SECONDS, layout.timestep)
        self._sides: bytes | None = None
        self._touching: set[str] = set()
        self._parted: dict[str, int] = {}
        """The pairs that have just parted, and the tick at which they did."""

    def follow_log(self, log: TickLog) -> None:
        for each in self._changes.of(log):
            self._follow_input(log.tick, each)
        for event in log.events:
            self.follow_event(log.tick, event)

    def follow_event(self, tick: int, event: Event) -> None:
        if event.type == LOG_EVENT and event.from_engine:
            node = event.domain.removeprefix("node:")
            self._add(tick, "log", f"{event.data['level']} {node}: {event.data['message']}")
        elif not is_incident(event):
            self._add(tick, "event", f"{event.type} ({event.domain}) {value_text(event.data)}")
        elif event.type not in END_OF.values() and self._begins_burst(tick, event.type, event.domain):
            self._add(tick, "incident", f"{event.type} ({event.domain}) {value_text(event.data)}")

    def follow_contacts(self, frame: Frame) -> None:
        """Mark the pairs that meet or part. Those that touch in the first Frame have not met."""
        sides = frame.contacts["geoms"].tobytes()
        if sides != self._sides:
            touching = self._pairs(frame.contacts)
            for pair in sorted(touching - self._touching):
                if self._parted.pop(pair, None) is None and self._sides is not None:
                    self._add(frame.tick, "contact", f"contact begins: {pair}")
            self._parted |= dict.fromkeys(sorted(self._touching - touching), frame.tick)
            self._sides, self._touching = sides, touching
        if self._parted:
            self.end_contacts(frame.tick - self._bounce_ticks)

    def end_contacts(self, last_tick: int) -> None:
        """Mark the pairs that parted up to this tick, and have not met again."""
        for pair, tick in list(self._parted.items()):
            if tick <= last_tick:
                del self._parted[pair]
                self._add(tick, "contact", f"contact ends: {pair}")

    def _pairs(self, contacts: Any) -> set[str]:
        sides = zip(contacts["bodies"].tolist(), contacts["geoms"].tolist(), strict=True)
        return {" and ".join(sorted(map(self._side_name, bodies, geoms))) for bodies, geoms in sides}

    def _side_name(self, body: int, geom: int) -> str:
        """A body counts as one thing. The world's geoms go by their own names."""
        layout = self._layout
        if body < 0:
            return "a flex"
        if body == 0 and not layout.geoms[geom].startswith("#"):
            return layout.geoms[geom]
        return layout.bodies[body]

    def _follow_input(self, tick: int, external: ExternalInput) -> None:
        if external.id.endswith("/fault"):
            self._add(tick, "fault", f"{external.id} {value_text(external.value)}")
        elif self._begins_burst(tick, "input", external.id):
            self._add(tick, "input", f"{external.id} {value_text(external.value)}")

    def _begins_burst(self, tick: int, kind: str, subject: str) -> bool:
        last = self._last_ticks.get((kind, subject))
        self._last_ticks[kind, subject] = tick
        return last is None or tick - last > self._burst_ticks

    def _add(self, tick: int, lane: Lane, text: str) -> None:
        self._counts[lane] += 1
        if self._counts[lane] > MAX_MARKS_IN_LANE:
            self.left_out += 1
        else:
            self.marks.append(Mark(self._layout.time_of(tick), lane, text.strip()))
