"""What the default query leaves out or folds, so that the few things which mattered can be seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from fibril_simulation.frame import RESET, Event, ExternalInput
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.trace.incidents import END_OF, TickLog, is_incident
from fibril_simulation.trace.query import Changes, Row

_STREAM_GAP_SECONDS = 0.5
_MAX_CHANGES_SHOWN = 10
_BURST_GAP_SECONDS = 1.0
_MAX_INCIDENTS_SHOWN = 3
_MAX_BURSTS = 10
_ENDS = frozenset(END_OF.values())

_Key = tuple[str, str]
"""An input's ID and origin, or an incident's type and origin."""


@dataclass
class Fold:
    """Inputs of one ID and origin, or incidents of one type and origin, that follow each other closely.

    `first` and `last` are the inputs' values, or the events' data.
    """

    kind: Literal["input", "event"]
    name: str
    origin: str
    first_tick: int
    last_tick: int
    first: Any
    last: Any = None
    count: int = 0
    changes: int = 0

    @property
    def is_long(self) -> bool:
        """Whether it is too long to show line by line."""
        if self.kind == "input":
            return self.changes > _MAX_CHANGES_SHOWN
        return self.count > _MAX_INCIDENTS_SHOWN

    def add(self, tick: int, value: Any) -> None:
        if not self.count or value != self.last:
            self.changes += 1
        self.count += 1
        self.last_tick = tick
        self.last = value


class Overview:
    """Finds the streams of inputs and the bursts of incidents among `logs`, and then thins the rows of those ticks."""

    def __init__(self, layout: Layout, logs: Iterable[TickLog]) -> None:
        self._stream_gap = ticks_of(_STREAM_GAP_SECONDS, layout.timestep)
        self._burst_gap = ticks_of(_BURST_GAP_SECONDS, layout.timestep)
        self._folds: dict[_Key, list[Fold]] = {}
        for log in logs:
            for each in log.inputs:
                self._add_input(log.tick, each)
            for event in filter(is_incident, log.events):
                self._add_incident(log.tick, event)
        self.starting_at: dict[int, list[Fold]] = {}
        """The Folds that stand for what `rows` leaves out, by their first tick."""
        for folds in self._folds.values():
            for fold in folds:
                if fold.is_long:
                    self.starting_at.setdefault(fold.first_tick, []).append(fold)

    def rows(self, rows: Iterable[Row], keep: Iterable[int] = ()) -> Iterator[Row]:
        """The rows without repeated commands and what is folded. Those left empty go, but for the ticks to `keep`."""
        changes = Changes()
        kept_ticks = {*keep, *self.starting_at}
        folded_until: dict[_Key, int] = {}
        for row in rows:
            for fold in self.starting_at.get(row.tick, ()):
                folded_until[fold.name, fold.origin] = fold.last_tick
            inputs = [each for each in changes.of(row) if folded_until.get((each.id, each.origin), -1) < row.tick]
            events = [each for each in row.events if folded_until.get(_key_of(each), -1) < row.tick]
            thinned = row._replace(inputs=inputs, events=events)
            if thinned.has_records or thinned.signals or row.tick in kept_ticks:
                yield thinned

    def _add_input(self, tick: int, external: ExternalInput) -> None:
        if external.id == RESET or external.id.endswith("/fault"):
            return
        folds = self._folds.setdefault((external.id, external.origin), [])
        if not folds or tick - folds[-1].last_tick > self._stream_gap:
            if folds and not folds[-1].is_long:
                folds.pop()
            folds.append(Fold("input", external.id, external.origin, tick, tick, external.value))
        folds[-1].add(tick, external.value)

    def _add_incident(self, tick: int, event: Event) -> None:
        key = _key_of(event)
        folds = self._folds.setdefault(key, [])
        if event.type in _ENDS:
            if folds:
                folds[-1].last_tick = tick
            return
        # The last burst that there is room for takes all the rest.
        if not folds or (tick - folds[-1].last_tick > self._burst_gap and len(folds) < _MAX_BURSTS):
            folds.append(Fold("event", *key, tick, tick, event.data))
        folds[-1].add(tick, event.data)


def _key_of(event: Event) -> _Key:
    """The end of an incident goes with its beginning."""
    if event.type in _ENDS and event.from_engine:
        return event.type.removesuffix("_end"), event.domain
    return event.type, event.domain
