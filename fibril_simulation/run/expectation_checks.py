"""The check of one `expect` entry: of a signal, an event or a contact."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fibril_simulation.engine.timing import NEVER
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.event_data import ANY, check_where, possible_values
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.expectations import ContactNames, Expectation, Numbers
from fibril_simulation.record import freeze
from fibril_simulation.run.delivery import Delivery
from fibril_simulation.signals import Signal, find_signal
from fibril_simulation.trace.contacts import Touching

_QUERY_MARGIN_SECONDS = 0.01
_MAX_NUMBERS_SHOWN = 8


@dataclass(frozen=True)
class Outcome:
    """The result of one expectation."""

    name: str
    passed: bool
    message: str
    time: float | None
    """When it failed: the first violation, or else the end of the time that was checked. None if it passed."""
    query: tuple[str, ...]
    """The options of `trace query` that show it."""
    decided: bool = True
    """False if the run ended before the result was known. That counts as a failure."""
    expectation: Mapping[str, Any] = field(default_factory=dict)
    """The Scenario's entry, with the keys that were written."""


class Subjects:
    """What the checks of one run look at. Checks of the same subject share it, so it is resolved and read once."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.deliveries: dict[tuple[str, str], Delivery] = {}
        self._signals: dict[str, Signal] = {}
        self._contacts: dict[tuple[str, ...], Touching] = {}

    def signal(self, selector: str) -> Signal:
        if selector not in self._signals:
            self._signals[selector] = find_signal(self.layout, selector)
        return self._signals[selector]

    def delivery(self, signal: Signal) -> Delivery | None:
        """None for a signal that has a value in every Frame."""
        if signal.source is None:
            return None
        key = (signal.stage, signal.source.id)
        if key not in self.deliveries:
            self.deliveries[key] = Delivery(signal.source, self.layout, signal.stage == "controller")
        return self.deliveries[key]

    def contact(self, subject: ContactNames) -> Touching:
        names = (subject,) if isinstance(subject, str) else subject
        if names not in self._contacts:
            self._contacts[names] = Touching(self.layout, names)
        return self._contacts[names]


class EventMatcher:
    """Counts the events of one type that match a `where`. One that can match nothing raises InputError."""

    def __init__(self, event: str, where: Mapping[str, Any], layout: Layout) -> None:
        known = layout.event_types
        # A Domain that lists no event types may emit any.
        if event not in known and all(layout.domains.values()):
            raise InputError(no_such("event", event, known, where="this run"), key="event")
        emitters = possible_values(event, layout.domains, layout.event_data)
        if of_engine := layout.engine_events.get(event):
            emitters |= dict.fromkeys(of_engine.origins, dict.fromkeys(of_engine.keys, ANY))
        check_where(event, where, emitters)
        if emitters and all(keys and () in keys.values() for keys in emitters.values()):
            raise InputError(f"{event} can never occur as {', '.join(emitters)} is set up; check that", key="event")
        self.warning: str | None = None
        """Set if a misspelling would go unnoticed."""
        if event not in known:
            self.warning = f"no Domain declares {event}, so its spelling is not checked; declare it in event_types"
        elif where.keys() - {"domain"} and None in emitters.values():
            self.warning = f"a Domain does not declare what {event} carries, so where is not checked; add event_data"
        self._event, self._where = event, where
        self._keys_seen: set[str] = set()

    def count(self, frame: Frame) -> int:
        matches = 0
        for event in frame.all_events:
            if event.type == self._event:
                self._keys_seen.update(("domain", *event.data))
                matches += event.matches(self._event, self._where)
        return matches

    def unknown_key(self) -> str | None:
        """The problem, if such events occurred and all lacked a key of `where`. Not every Domain declares its keys."""
        missing = self._where.keys() - self._keys_seen
        if self._keys_seen and missing:
            return no_such("key", min(missing), self._keys_seen, where=f"the event {self._event}")
        return None


class Check(ABC):
    """One expectation. Give it each Frame from tick `first_needed` to tick `last`, until it is `decided`."""

    def __init__(self, entry: Expectation, layout: Layout, claim: str, selectors: tuple[str, ...]) -> None:
        start, end = (entry.start, entry.end) if entry.at is None else (entry.at, entry.at)
        self.first = ticks_of(start or 0, layout.timestep)
        self.last = NEVER if end is None else ticks_of(end, layout.timestep)
        self.first_needed = self.first
        """The first tick whose Frame it must be given."""
        self.name = entry.name or claim + _window_in_words(entry)
        self.decided = False
        self.failure: str | None = None
        self.warning: str | None = None
        if "tolerance" in entry.model_fields_set and entry.near is None:
            self.warning = "tolerance has no effect without near; remove it, or widen min and max"
        self._violation_time: float | None = None
        self._entry, self._layout, self._selectors = entry, layout, selectors

    @abstractmethod
    def observe(self, frame: Frame) -> None: ...

    @abstractmethod
    def shortfall(self) -> str | None:
        """What should have happened in the window, and has not so far."""

    def skip_settled(self, recorded: Iterable[Outcome], tick: int) -> None:
        """Up to `tick` this run repeats one with these Outcomes. Skip those ticks if they show that nothing decides."""
        entry, written = self._entry, freeze(self._written())
        is_invariant = not entry.eventually if entry.signal is not None else not entry.occurs
        for each in recorded:
            if entry.count is None and freeze(each.expectation) == written:
                is_later = each.time is not None and each.time > self._layout.time_of(tick)
                if is_later or (each.passed and is_invariant):
                    self.first_needed = max(self.first, min(tick, self.last))

    def _written(self) -> dict[str, Any]:
        return self._entry.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def close(self) -> None:
        """Decide, now that the window is over."""
        if not self.decided:
            self.decided, self.failure = True, self.shortfall()

    def violate(self, frame: Frame, problem: str) -> None:
        self.decided, self.failure = True, f"{problem} at {frame.time} s"
        self._violation_time = frame.time

    def outcome(self, last_tick: int, run_is_whole: bool) -> Outcome:
        """The result, if the run ends at `last_tick`. `run_is_whole` is false if that is before its planned end."""
        start = self._layout.time_of(min(self.first, max(last_tick, 0)))
        end = self._layout.time_of(min(self.last, max(last_tick, 0)))
        decided, message = True, self.failure
        if not self.decided:
            if self.last == NEVER and run_is_whole and self.is_long_enough(last_tick):
                message = self.shortfall()
            else:
                decided = False
                message = f"the run ended at {end} s, before this could be checked"
                if last_tick > self.first:
                    message += " to its end"
        time = end
        if self._violation_time is not None:
            time = self._violation_time
            start, end = max(time - _QUERY_MARGIN_SECONDS, 0), time + _QUERY_MARGIN_SECONDS
        query = ("--from", f"{start:.12g}", "--to", f"{end:.12g}", *self._selectors)
        if "--signal" not in query and (self._violation_time is None or "--contact-changes" in query):
            query += ("--context",)  # What did not occur has no row, so show what happened instead.
        written = self._written()
        if message is None:
            return Outcome(self.name, True, "", None, query, True, written)
        return Outcome(self.name, False, message, time, query, decided, written)

    def is_long_enough(self, last_tick: int) -> bool:
        """Whether a window that lasts until the end of the run has anything in it."""
        return last_tick > self.first


class SignalCheck(Check):
    """A signal stays within bounds or, with `eventually`, comes within them."""

    def __init__(self, entry: Expectation, subjects: Subjects) -> None:
        with within("signal"):
            self._signal = subjects.signal(entry.signal or "")
            _check_bounds(entry, self._signal)
        verb = "is eventually" if entry.eventually else "is"
        claim = f"{entry.signal} {verb} {_bounds_in_words(entry)}"
        super().__init__(entry, subjects.layout, claim, ("--signal", self._signal.selector))
        self._low, self._high = entry.limits()
        self._eventually = entry.eventually
        self._delivery = subjects.delivery(self._signal)
        self._value: Any = None
        self._overdue: str | None = None

    def observe(self, frame: Frame) -> None:
        delivery = self._delivery
        if delivery is None:
            self._value = self._signal.read(frame)
        elif delivery.is_overdue(frame.tick):
            self._overdue = delivery.describe_overdue()
            if not self._eventually:
                self.violate(frame, self._overdue)
            return
        elif delivery.sample is None:
            return
        else:
            self._value, self._overdue = self._signal.of_sample(delivery.sample), None
        # NaN fails both comparisons.
        is_within = ((self._low <= self._value) & (self._value <= self._high)).all()
        if is_within and self._eventually:
            self.decided = True
        elif not is_within and not self._eventually:
            self.violate(frame, f"it is {_numbers_in_words(self._value)}")

    def shortfall(self) -> str | None:
        if self._overdue:
            return self._overdue
        if self._value is None:
            return "no value had been delivered"
        if self._eventually:
            return f"it never is, and ends as {_numbers_in_words(self._value)}"
        return None

    def is_long_enough(self, last_tick: int) -> bool:
        # `from` at the run's last tick still checks the final value.
        return last_tick >= max(self.first, 1)


class _OccurrenceCheck(Check):
    """Something occurs at all, never, or an exact number of times."""

    def __init__(self, entry: Expectation, layout: Layout, subject: str, selectors: tuple[str, ...]) -> None:
        self._wanted = entry.count if entry.occurs else 0
        """None is at least once."""
        verb = {None: "occurs", 0: "never occurs", 1: "occurs once"}.get(self._wanted, f"occurs {self._wanted} times")
        super().__init__(entry, layout, f"{subject} {verb}", selectors)
        self._seen = 0
        self._subject = subject if entry.name else "it"

    @abstractmethod
    def count(self, frame: Frame) -> int: ...

    def observe(self, frame: Frame) -> None:
        self._seen += self.count(frame)
        if self._wanted is None:
            self.decided = self._seen > 0
        elif self._seen > self._wanted:
            self.violate(frame, f"{self._subject} occurs once too often" if self._wanted else f"{self._subject} occurs")

    def shortfall(self) -> str | None:
        if self._wanted is not None and self._seen == self._wanted:
            return None
        if self._seen:
            return f"{self._subject} occurs only {self._seen} time(s)"
        return f"{self._subject} does not occur"


class EventCheck(_OccurrenceCheck):
    """Checks whether an event occurs, and how often."""

    def __init__(self, entry: Expectation, subjects: Subjects) -> None:
        event = entry.event or ""
        self._matcher = EventMatcher(event, entry.where, subjects.layout)
        having = "".join(f" {key}={value}" for key, value in entry.where.items())
        super().__init__(entry, subjects.layout, f"event {event}{having}", ("--event", event))
        self.warning = self._matcher.warning

    def count(self, frame: Frame) -> int:
        return self._matcher.count(frame)

    def shortfall(self) -> str | None:
        return self._matcher.unknown_key() or super().shortfall()


class ContactCheck(_OccurrenceCheck):
    """Checks whether a part touches anything, or two parts touch each other."""

    def __init__(self, entry: Expectation, subjects: Subjects) -> None:
        names = (entry.contact,) if isinstance(entry.contact, str) else entry.contact or ()
        with within("contact"):
            self._touching = subjects.contact(names)
        selectors = ("--contact", names[0], "--contact-changes" if entry.occurs else "--active-contacts-only")
        super().__init__(entry, subjects.layout, f"contact of {' with '.join(names)}", selectors)

    def count(self, frame: Frame) -> int:
        return int(self._touching.holds_in(frame.contacts))


def check_of(entry: Expectation, subjects: Subjects) -> Check:
    """The check of an entry. An InputError has its key relative to the entry."""
    if entry.signal is not None:
        return SignalCheck(entry, subjects)
    if entry.event is not None:
        return EventCheck(entry, subjects)
    return ContactCheck(entry, subjects)


def _check_bounds(entry: Expectation, signal: Signal) -> None:
    if not signal.size:
        raise InputError("this signal has no numbers, so it cannot be out of bounds; choose another")
    for key, value in entry.bounds.items():
        if isinstance(value, tuple) and len(value) != signal.size:
            remedy = "pick one element with [INDEX], or give as many"
            raise InputError(f"this has {signal.size} number(s) and {key} has {len(value)}; {remedy}")
    low, high = entry.limits()
    if signal.formula is not None and (low <= 0).all() and np.isinf(high).all():
        raise InputError("this is never negative, so the check cannot fail; give a min above 0, or a max")


def _window_in_words(entry: Expectation) -> str:
    if entry.at is not None:
        return f" at {entry.at:g} s"
    words = ""
    if entry.start:
        words += f" from {entry.start:g} s"
    if entry.end is not None:
        words += f" to {entry.end:g} s"
    return words


def _bounds_in_words(entry: Expectation) -> str:
    phrases = {"near": f"within {entry.tolerance:g} of", "min": "at least", "max": "at most"}
    return " and ".join(f"{phrases[key]} {_numbers_in_words(value)}" for key, value in entry.bounds.items())


def _numbers_in_words(value: Numbers) -> str:
    numbers = np.atleast_1d(value).tolist()
    text = ", ".join(f"{each:.6g}" for each in numbers[:_MAX_NUMBERS_SHOWN])
    if len(numbers) > _MAX_NUMBERS_SHOWN:
        text += ", ..."
    return f"[{text}]" if np.ndim(value) else text
