"""Checking a Scenario's `expect` entries against the Frames of a run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from fibril_simulation.engine.timing import NEVER
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import QUEUE_SECONDS, SimulationHost
from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.run.expectation_checks import Check, Outcome, Subjects, check_of

NOTE = "expectations"
"""The kind of the trace note that holds a run's Outcomes."""

_MIN_LEAD_TICKS = 10


def as_note(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The data of the trace note."""
    return {"outcomes": [asdict(each) for each in outcomes]}


def from_note(stored: Mapping[str, Any]) -> Outcome:
    """One of the `outcomes` of that note. Raises TypeError if it is something else."""
    return Outcome(**{key: value for key, value in stored.items() if key in Outcome.__dataclass_fields__})


class Expectations:
    """The checks of one run. Give it the full Frames from `next_needed_tick` on, then ask for the `outcomes`.

    `steps` is the planned length of the run, if it has one. `own_inputs` is false if the run does not use the
    Scenario's inputs, as in a replay. A check that could never fail raises InputError.
    """

    def __init__(
        self, scenario: Scenario | None, layout: Layout, steps: int | None = None, *, own_inputs: bool = True
    ) -> None:
        self._scenario, self._layout, self.steps = scenario, layout, steps
        self._inputs = scenario.settings.inputs if scenario and own_inputs else ()
        subjects = Subjects(layout)
        self._checks: list[Check] = []
        for index, entry in enumerate(scenario.settings.expect if scenario else ()):
            assert scenario is not None
            with scenario.places.blaming(f"expect.{index}"):
                self._checks.append(check_of(entry, subjects))
        self._deliveries = list(subjects.deliveries.values())
        # These depend on the ticks before a check's window.
        engine_events = (
            [each for each in scenario.settings.expect if each.event in layout.engine_events] if scenario else []
        )
        self._follows_whole_run = bool(self._deliveries or engine_events)
        # A Frame is shown only to the checks whose window is open, so many short ones cost little.
        self._waiting = deque(sorted(self._checks, key=lambda check: check.first_needed))
        self._open: list[Check] = []
        self._last_tick = -1
        self._has_failed = bool(self._checks) and steps is not None and bool(self._late_inputs(steps))

    def __len__(self) -> int:
        return len(self._checks)

    @property
    def warnings(self) -> list[str]:
        """What in the Scenario will have no effect in this run."""
        if self._scenario is None:
            return []
        problems = {f"expect.{index}": check.warning for index, check in enumerate(self._checks) if check.warning}
        written = self._scenario.places.by_key
        if "expect" in written and not self._checks:
            problems["expect"] = "this is empty, so nothing is checked; add an expectation or remove the key"
        elif not self._scenario.settings.model_fields_set:
            problems[""] = "this Scenario is empty, so nothing is sent or checked; is it the right file?"
        if self.steps is not None and (late := self._late_inputs(self.steps)):
            problems[f"inputs.{late[0]}.at"] = f"{self._describe_late(late, self.steps)}; make the run longer"
        return [self._scenario.places.worded(key, problem) for key, problem in problems.items()]

    @property
    def verdict(self) -> bool | None:
        """False once an expectation has failed, true once all are certain to hold, and None until then."""
        if self._has_failed:
            return False
        if self._open or self._waiting or not self._checks:
            return None
        return True

    @property
    def next_needed_tick(self) -> int:
        """The Frames before this tick need not be made."""
        if self._open or (self._waiting and self._follows_whole_run):
            return self._last_tick + 1
        return self._waiting[0].first_needed if self._waiting else NEVER

    def skip_settled(self, recorded: Sequence[Outcome], tick: int) -> None:
        """Call this before a run that, up to `tick`, repeats one which had these Outcomes."""
        if self._follows_whole_run:
            return
        for check in self._checks:
            check.skip_settled(recorded, tick)
        self._waiting = deque(sorted(self._checks, key=lambda check: check.first_needed))

    def skip_to(self, tick: int) -> None:
        """The run has come to this tick, with no Frame that was needed."""
        self._last_tick = tick

    def observe(self, frame: Frame) -> None:
        self._last_tick = tick = frame.tick
        for delivery in self._deliveries:
            delivery.observe(frame)
        while self._waiting and self._waiting[0].first_needed <= tick:
            self._open.append(self._waiting.popleft())
        any_decided = False
        for check in self._open:
            check.observe(frame)
            if tick >= check.last:
                check.close()
            if check.decided:
                any_decided = True
                self._has_failed |= check.failure is not None
        if any_decided:
            self._open = [check for check in self._open if not check.decided]

    def outcomes(self) -> list[Outcome]:
        """One for each entry, as if the run ended now. One more fails if the run is too short for its inputs."""
        run_is_whole = self.steps is None or self._last_tick >= self.steps
        outcomes = [check.outcome(self._last_tick, run_is_whole) for check in self._checks]
        end = max(self._last_tick, 0) if self.steps is None else self.steps
        if outcomes and (late := self._late_inputs(end)):
            message = self._describe_late(late, end)
            outcomes.append(Outcome("every input is applied", False, message, self._layout.time_of(end), ()))
        return outcomes

    @property
    def names(self) -> list[str]:
        """The name of each entry."""
        return [check.name for check in self._checks]

    def _late_inputs(self, steps: int) -> list[int]:
        """The indices of the inputs that a run of this length never reaches."""
        return [index for index, each in enumerate(self._inputs) if ticks_of(each.at, self._layout.timestep) >= steps]

    def _describe_late(self, late: Sequence[int], steps: int) -> str:
        first = self._inputs[late[0]]
        which = f"the input {first.input} at {first.at:g} s is"
        if len(late) > 1:
            which = f"the input {first.input} at {first.at:g} s and {len(late) - 1} more are"
        return f"the run ends at {self._layout.time_of(steps)} s, so {which} never applied"


@contextmanager
def watching(host: SimulationHost, expected: Expectations, ends_at_verdict: bool = False) -> Iterator[None]:
    """Show a live run's Frames to `expected`, on a thread of its own. Enter before the Host starts.

    With `ends_at_verdict` the run ends a fixed time after its verdict, so that its length does not depend on the load.
    """
    if not expected:
        yield
        return
    feed = host.subscribe(lossless=True, batch=20)
    # The Host can be ahead of this thread by what the feed holds, and by as much that has been taken from it.
    lead = ticks_of(2.5 * QUEUE_SECONDS, host.plan.timestep) + _MIN_LEAD_TICKS

    def observe() -> None:
        awaits_verdict = ends_at_verdict
        for frame in feed:
            expected.observe(frame)
            if awaits_verdict and expected.verdict is not None:
                awaits_verdict = False
                host.end_at(min(frame.tick + lead, expected.steps or NEVER))

    with ThreadPoolExecutor(1, "expectations") as thread:
        work = thread.submit(observe)
        work.add_done_callback(lambda _: feed.close())
        try:
            yield
        finally:
            feed.close()
    work.result()
