"""Checking a Scenario's `expect` entries against the Frames of a run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fibril_simulation.engine.timing import NEVER
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.manifest.expectations import Expectation, Numbers
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.signals import find_signal
from fibril_simulation.trace.contacts import ContactFilter
from fibril_simulation.trace.query import event_types

NOTE = "expectations"
"""The kind of the trace note that holds a run's Outcomes."""

_SECONDS_AROUND = 0.01


@dataclass(frozen=True)
class Outcome:
    """`time` is when it failed, if that was an instant. `query` holds the options of `trace query` that show it."""

    name: str
    passed: bool
    message: str
    time: float | None
    query: tuple[str, ...]


def as_note(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {"outcomes": [asdict(each) for each in outcomes]}


def check_event(kind: str, layout: Layout) -> None:
    """Otherwise a misspelt event would simply never occur. A Domain that lists none may emit any."""
    known = event_types(layout)
    if kind not in known and all(layout.domains.values()):
        raise InputError(no_such("event", kind, known, where="this run's Domains"))


class Expectations:
    """Give it every Frame, full and in order, then ask for the `outcomes`."""

    def __init__(self, scenario: Scenario | None, layout: Layout) -> None:
        self._checks: list[_Check] = []
        self._last_tick = -1
        for index, entry in enumerate(scenario.settings.expect if scenario else ()):
            assert scenario is not None
            subject = next(each for each in _CHECKS if getattr(entry, each) is not None)
            with scenario.places.blaming(f"expect.{index}.{subject}"):
                self._checks.append(_CHECKS[subject](entry, layout))

    def __len__(self) -> int:
        return len(self._checks)

    def observe(self, frame: Frame) -> None:
        self._last_tick = tick = frame.tick
        for check in self._checks:
            if tick <= check.last and not check.decided:
                check.observe(frame, tick >= check.first)

    def outcomes(self) -> list[Outcome]:
        return [check.outcome(self._last_tick) for check in self._checks]


@contextmanager
def watching(host: SimulationHost, expected: Expectations) -> Iterator[None]:
    """Show a live run's Frames to `expected`, on a thread of its own. Enter before the Host starts."""
    if not expected:
        yield
        return
    feed = host.subscribe(lossless=True, batch=20)
    with ThreadPoolExecutor(1, "expectations") as thread:
        work = thread.submit(deque, map(expected.observe, feed), 0)
        work.add_done_callback(lambda _: feed.close())
        try:
            yield
        finally:
            feed.close()
    work.result()


class _Check(ABC):
    def __init__(self, entry: Expectation, layout: Layout, claim: str, selectors: tuple[str, ...]) -> None:
        start, end = (entry.start, entry.end) if entry.at is None else (entry.at, entry.at)
        self.first = ticks_of(start or 0, layout.timestep)
        self.last = NEVER if end is None else ticks_of(end, layout.timestep)
        self.decided = False
        window = f" from {start:g} s" * bool(start) if start is not None else ""
        window += "" if end is None else f" to {end:g} s"
        self._name = entry.name or claim + (window if entry.at is None else f" at {entry.at:g} s")
        self._entry, self._layout, self._selectors = entry, layout, selectors
        self._violation: tuple[float, str] | None = None

    @abstractmethod
    def observe(self, frame: Frame, inside: bool) -> None: ...

    def shortfall(self) -> str | None:
        """What should have happened in the window and did not."""
        return None

    def violate(self, frame: Frame, what: str) -> None:
        self.decided, self._violation = True, (frame.time, f"{what} at {frame.time} s")

    def outcome(self, last_tick: int) -> Outcome:
        time, message = self._violation or (None, self.shortfall())
        start, end = self._layout.time_of(self.first), self._layout.time_of(min(self.last, last_tick))
        if last_tick < self.first:
            start, message = end, f"the run ended at {end} s, before this could be checked"
        if time is not None:
            start, end = max(time - _SECONDS_AROUND, 0), time + _SECONDS_AROUND
        query = ("--from", f"{start:.12g}", "--to", f"{end:.12g}", *self._selectors)
        return Outcome(self._name, message is None, message or "", time, query)


class _Bound(_Check):
    def __init__(self, entry: Expectation, layout: Layout) -> None:
        self._signal = signal = find_signal(layout, entry.signal or "")
        bounds = {word: value for word in ("near", "min", "max") if (value := getattr(entry, word)) is not None}
        for word, value in bounds.items():
            if isinstance(value, tuple) and len(value) != signal.size:
                remedy = "pick one element with [INDEX], or give as many"
                raise InputError(f"this has {signal.size} number(s) and {word} has {len(value)}; {remedy}")
        words = {"near": "within {1:g} of {0}", "min": "at least {0}", "max": "at most {0}"}
        claims = (words[word].format(_shown(value), entry.tolerance) for word, value in bounds.items())
        super().__init__(entry, layout, f"{entry.signal} is {' and '.join(claims)}", ("--signal", signal.selector))
        self._low, self._high = np.array(bounds.get("min", -np.inf)), np.array(bounds.get("max", np.inf))
        if entry.near is not None:
            self._low = np.maximum(self._low, np.subtract(entry.near, entry.tolerance))
            self._high = np.minimum(self._high, np.add(entry.near, entry.tolerance))
        self._value: Any = None

    def observe(self, frame: Frame, inside: bool) -> None:
        if (inside or self._signal.source) and (value := self._signal.read(frame)) is not None:
            self._value = value
        # Written so that NaN fails.
        if inside and self._value is not None and not ((self._low <= self._value) & (self._value <= self._high)).all():
            self.violate(frame, f"it is {_shown(self._value)}")

    def shortfall(self) -> str | None:
        return "no value had been delivered" if self._value is None else None


class _Occurrence(_Check):
    def __init__(self, entry: Expectation, layout: Layout, subject: str, selectors: tuple[str, ...]) -> None:
        self._wanted = entry.count if entry.occurs else 0
        verb = {None: "occurs", 0: "never occurs", 1: "occurs once"}.get(self._wanted, f"occurs {self._wanted} times")
        super().__init__(entry, layout, f"{subject} {verb}", selectors)
        self._seen, self._subject = 0, subject if entry.name else "it"

    @abstractmethod
    def count(self, frame: Frame) -> int: ...

    def observe(self, frame: Frame, inside: bool) -> None:
        if inside and (count := self.count(frame)):
            self._seen += count
            self.decided = self._wanted is None
            if self._wanted is not None and self._seen > self._wanted:
                self.violate(frame, f"{self._subject} occurs" + " once too often" * bool(self._wanted))

    def shortfall(self) -> str | None:
        if self._seen >= (1 if self._wanted is None else self._wanted):
            return None
        return f"{self._subject} " + (f"occurs only {self._seen} time(s)" if self._seen else "does not occur")


class _EventCheck(_Occurrence):
    def __init__(self, entry: Expectation, layout: Layout) -> None:
        check_event(kind := entry.event or "", layout)
        having = "".join(f" {key}={value}" for key, value in entry.where.items())
        super().__init__(entry, layout, f"event {kind}{having}", ("--event", kind))

    def count(self, frame: Frame) -> int:
        return sum(each.matches(self._entry.event or "", self._entry.where) for each in frame.events)


class _ContactCheck(_Occurrence):
    def __init__(self, entry: Expectation, layout: Layout) -> None:
        names = (entry.contact,) if isinstance(entry.contact, str) else entry.contact or ()
        self._filters = [ContactFilter(layout, [name], active_only=True) for name in names]
        selectors = ("--contact", names[0], "--active-contacts-only" if not entry.occurs else "--contact-changes")
        super().__init__(entry, layout, f"contact of {' with '.join(names)}", selectors)

    def count(self, frame: Frame) -> int:
        contacts = frame.contacts
        for each in self._filters:
            contacts = each.pick(contacts)
        return min(len(contacts), 1)


_CHECKS: dict[str, type[_Bound | _EventCheck | _ContactCheck]] = {
    "signal": _Bound,
    "event": _EventCheck,
    "contact": _ContactCheck,
}


def _shown(value: Numbers) -> str:
    numbers = np.atleast_1d(value).tolist()
    text = ", ".join(f"{each:.6g}" for each in numbers[:8]) + ", ..." * (len(numbers) > 8)
    return f"[{text}]" if np.ndim(value) else text
