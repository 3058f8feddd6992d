"""Picking signals, contacts, inputs, samples, events and Domain states out of a trace, onto one timeline."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import RESET, DomainExecution, Event, ExternalInput, Frame, Sample
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.signals import find_signal, selectors
from fibril_simulation.trace.contacts import ContactFilter, ContactPairs, describe_contact
from fibril_simulation.trace.fixed_bodies import layout_with_fixed_bodies
from fibril_simulation.trace.incidents import TickLog
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.schema import PHASES
from fibril_simulation.trace.stack_log import LOG_EVENT, log_events

_MAX_COMPLETIONS = 8


@dataclass(frozen=True)
class Query:
    """What to pick out of a trace. Times are simulated seconds.

    `every` keeps the first match of each selector in each span of that length.
    Inputs, events and contact changes are never thinned: leaving one out would hide a cause.
    """

    start: float | None = None
    end: float | None = None
    every: float | None = None
    signals: tuple[str, ...] = ()
    contacts: tuple[str, ...] = ()
    active_contacts_only: bool = False
    contact_changes: bool = False
    inputs: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    with_ends: bool = False
    """Give a row for the first and the last frame of the window, even if nothing in them matches."""

    @property
    def lists_contacts(self) -> bool:
        return (bool(self.contacts) or self.active_contacts_only) and not self.contact_changes

    @property
    def selects_records(self) -> bool:
        """Whether anything but signals is asked for."""
        contacts = self.lists_contacts or self.contact_changes
        return contacts or bool(self.inputs or self.devices or self.events or self.domains)

    @property
    def selects_only_logs(self) -> bool:
        """Whether it asks only for inputs and events, which a lean trace stores."""
        others = self.signals or self.devices or self.domains
        return not (others or self.lists_contacts or self.contact_changes or self.with_ends)

    def or_overview(self, layout: Layout) -> Query:
        """This Query or, if it selects nothing, one for every input, event and contact change."""
        if self.signals or self.selects_records:
            return self
        return self.with_overview(layout)

    def with_overview(self, layout: Layout) -> Query:
        """This Query with every input and event added and, unless it lists contacts, every change of contact."""
        events = tuple(dict.fromkeys((*self.events, *layout.event_types, LOG_EVENT)))
        return replace(self, inputs=layout.inputs, events=events, contact_changes=not self.lists_contacts)


class Row(NamedTuple):
    """What a Query picks from one frame. `contact_changes` holds pairs such as `("floor|payload", True)`."""

    tick: int
    time: float
    signals: dict[str, Any]
    contacts: list[dict[str, Any]]
    contact_changes: list[tuple[str, bool]]
    inputs: list[ExternalInput]
    devices: list[Sample]
    events: list[Event]
    domains: list[DomainExecution]

    @property
    def has_records(self) -> bool:
        return any((self.contacts, self.contact_changes, self.inputs, self.devices, self.events, self.domains))


def sample_fields(layout: Layout, sample: Sample) -> dict[str, Any]:
    return (layout.devices.get(sample.source) or layout.outputs[sample.source]).unpack(sample.data)


def outcome_options(outcome: Mapping[str, Any]) -> tuple[str, ...]:
    """The options of `trace query` that show an expectation's result, as a trace stores it."""
    options = tuple(map(str, outcome.get("query") or ()))
    # The first release wrote no `decided`, and its queries could match nothing.
    if "decided" not in outcome and "--signal" not in options:
        return (*options, "--context")
    return options


def run_query(trace: Trace, query: Query) -> Iterator[Row]:
    """The frames that match, streamed. A wrong name or number raises here, before any Row."""
    layout = trace.layout
    for selector in query.signals:
        _check_signal(layout, selector)
    for kind, names, known in (
        ("input", query.inputs, layout.inputs),
        ("device", query.devices, (*layout.devices, *layout.outputs)),
        ("phase", query.phases, PHASES),
        ("domain", query.domains, tuple(layout.domains)),
    ):
        for name in names:
            if name not in known:
                raise InputError(_completions(kind, name, known) or no_such(kind, name, known))
    if query.phases and not query.devices:
        raise InputError("--phase picks among a Device's samples; name one with --device")
    if query.every is not None and not 0 < query.every < 1e12:
        raise InputError(f"--every is {query.every}; give a positive number of seconds")
    if query.contacts:
        layout = layout_with_fixed_bodies(trace.header)
    contacts = ContactFilter(layout, query.contacts, active_only=query.active_contacts_only or query.contact_changes)
    period = max(ticks_of(query.every or 0.0, layout.timestep), 1)
    if trace.detail == "lean" and query.selects_only_logs:
        rows = _log_rows(trace, query, trace.logs(query.start, query.end))
    else:
        rows = _rows(trace, query, contacts, _Thinning(trace.window(query.start, query.end).start, period))
        if trace.detail == "lean":
            rows = _with_lacking_logs(trace, query, rows)
    return _with_stack_log(trace, query, rows) if LOG_EVENT in query.events else rows


def _check_signal(layout: Layout, selector: str) -> None:
    try:
        find_signal(layout, selector)
    except InputError as error:
        known = selectors(layout)
        whole, _, element = selector.rpartition(".")
        if whole in known and element in find_signal(layout, whole).labels:
            raise InputError(f"no signal {selector!r}; did you mean '{whole}[{element}]'?") from error
        raise InputError(_completions("signal", selector, known) or error.problem) from error


def _completions(kind: str, name: str, known: Iterable[str]) -> str:
    """An error message that suggests the known names which contain `name`; empty if there are none."""
    found = [each for each in known if name and name in each]
    more = ", ..." if len(found) > _MAX_COMPLETIONS else ""
    return f"no {kind} {name!r}; did you mean {', '.join(map(repr, found[:_MAX_COMPLETIONS]))}{more}?" if found else ""


class Changes:
    """Filters out each command that repeats the one before. A stack sends so many that they would hide the rest."""

    def __init__(self) -> None:
        self._last: dict[str, Any] = {}

    def of(self, frame: Frame | Row | TickLog) -> list[ExternalInput]:
        changed = []
        for each in frame.inputs:
            if each.id == RESET:
                self._last.clear()
            if not each.id.endswith("/command") or self._last.get(each.id) != each.value:
                changed.append(each)
                self._last[each.id] = each.value
        return changed


class _Thinning:
    """Keeps, for each key, the first frame that is offered in each span of `period` ticks."""

    def __init__(self, first_tick: int, period: int) -> None:
        self._first_tick, self._period = first_tick, period
        self._kept: dict[Hashable, tuple[int, int]] = {}

    def keeps(self, key: Hashable, frame: Frame) -> bool:
        span = (frame.tick - self._first_tick) // self._period
        if key not in self._kept or self._kept[key][0] != span:
            self._kept[key] = (span, frame.tick)
        return self._kept[key][1] == frame.tick


def _log_rows(trace: Trace, query: Query, logs: Iterable[TickLog]) -> Iterator[Row]:
    """The rows of ticks of which only the inputs and events are known."""
    for log in logs:
        inputs = [each for each in log.inputs if each.id in query.inputs]
        events = [each for each in log.events if each.type in query.events]
        if inputs or events:
            signals = dict.fromkeys(query.signals)
            yield Row(log.tick, trace.layout.time_of(log.tick), signals, [], [], inputs, [], events, [])


def _with_lacking_logs(trace: Trace, query: Query, rows: Iterator[Row]) -> Iterator[Row]:
    """Where a lean trace gives only its stored Frames, add the inputs and events of the ticks between them."""
    window = trace.window(query.start, query.end)
    next_tick = window.start
    for row in itertools.chain(rows, [None]):
        gap = range(next_tick, window.stop if row is None else row.tick)
        if gap and trace.may_lack(gap[-1]):
            yield from _log_rows(trace, query, trace.logs(*map(trace.layout.time_of, (gap[0], gap[-1]))))
        if row is not None:
            yield row
            next_tick = row.tick + 1


def _with_stack_log(trace: Trace, query: Query, rows: Iterator[Row]) -> Iterator[Row]:
    """Add the lines of `/rosout` to the rows of their ticks, or else as rows of their own."""
    window = trace.window(query.start, query.end)
    lines = {tick: events for tick, events in log_events(trace).items() if tick in window}
    ticks = deque(sorted(lines))
    for row in itertools.chain(rows, [None]):
        while ticks and (row is None or ticks[0] <= row.tick):
            tick = ticks.popleft()
            if row is not None and tick == row.tick:
                row.events.extend(lines[tick])
            else:
                signals = dict.fromkeys(query.signals)
                yield Row(tick, trace.layout.time_of(tick), signals, [], [], [], [], lines[tick], [])
        if row is not None:
            yield row


def _rows(trace: Trace, query: Query, contacts: ContactFilter, thinning: _Thinning) -> Iterator[Row]:
    watch = trace.watch(query.signals, query.start)
    pairs = ContactPairs(trace.layout)
    window = trace.window(query.start, query.end)
    if query.contact_changes and window:
        # What was touching before the window did not start to touch in it.
        before = trace.layout.time_of(window.start - 1)
        for frame in trace.frames(before, before):
            pairs.changes(contacts.pick(frame.contacts))
    inputs, devices, events, domains = map(set, (query.inputs, query.devices, query.events, query.domains))
    ends = (window.start, window.stop - 1) if query.with_ends else ()
    phases = set(query.phases or PHASES)
    for frame in trace.frames(query.start, query.end):
        values = watch.update(frame)
        listed, changes = [], []
        if query.contact_changes:
            changes = pairs.changes(contacts.pick(frame.contacts))
        elif query.lists_contacts:
            picked = contacts.pick(frame.contacts)
            if len(picked) and thinning.keeps("contacts", frame):
                listed = [describe_contact(trace.layout, each) for each in picked]
        samples = [s for s in (*frame.outputs, *frame.samples) if s.source in devices and s.phase in phases]
        row = Row(
            frame.tick,
            frame.time,
            dict(zip(query.signals, values, strict=True)),
            listed,
            changes,
            [each for each in frame.inputs if each.id in inputs],
            [each for each in samples if thinning.keeps((each.source, each.phase), frame)],
            [each for each in frame.all_events if each.type in events],
            [each for each in frame.domains if each.id in domains and thinning.keeps((each.id,), frame)],
        )
        if (values and thinning.keeps("signals", frame)) or row.has_records or frame.tick in ends:
            yield row
