"""What failed in a recorded run, and which expectations a run must meet to count as mended."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.expectations import Expectation
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import NOTE, Expectations, from_note
from fibril_simulation.studies.explain.explanation import Failure
from fibril_simulation.studies.explain.released_outcomes import failure_of, recover_expectation
from fibril_simulation.studies.explain.rerunning import Result, scenario_of
from fibril_simulation.trace.reader import Trace


@dataclass(frozen=True)
class Symptom:
    """The first failure of a run. `target` is its expectation, or None if the run itself failed."""

    failure: Failure
    target: Expectation | None
    held: tuple[Expectation, ...]
    """These held in the run. A cure that breaks one has only stopped the robot from doing its task."""
    others: tuple[Expectation, ...]
    """These failed later, or were never decided."""
    ran_out_of_time: bool = False
    """The run ended while the target was still waiting for something."""
    notes: tuple[str, ...] = ()
    is_guessed: bool = False
    """The target's window is a guess, so a run that meets it may still fail the real expectation."""

    @property
    def expect(self) -> tuple[Expectation, ...]:
        return (*([self.target] if self.target else ()), *self.held, *self.others)

    def is_cured_in(self, result: Result) -> bool:
        if result.error is not None or any(each.decided for each in result.failed):
            return False
        return self.target is None or result.outcomes[0].passed

    def shows_in(self, result: Result) -> bool:
        """Whether a run that checked only the target failed in this way."""
        if self.target is None:
            return result.is_possible and result.error is not None
        return any(each.decided or (self.ran_out_of_time and result.error is None) for each in result.failed)

    def repeats_exactly_in(self, result: Result) -> bool:
        if self.target is None:
            return result.error == self.failure.message
        return [each.time for each in result.failed] == [self.failure.time]

    def excusing(self, names: Sequence[str]) -> Symptom:
        """The same, without the `others` that have these names."""
        return replace(self, others=tuple(each for each in self.others if each.name not in names))


def find_symptom(trace: Trace, reference: Trace | None, scenario: Scenario | None) -> Symptom | None:
    """The expectations are the Scenario's, or else those that the traces hold. None if nothing failed."""
    notes: list[str] = []
    judged, guesses = _recorded(trace)
    if scenario is not None and scenario.settings.expect:
        judged, guesses = _judged(trace, scenario), {}
    elif reference is not None:
        # A test ends at its first failure, and its trace then lacks the expectations that were still open.
        names = {outcome.name for outcome, _ in judged}
        of_reference, _ = _recorded(reference)
        more = [entry for each, entry in of_reference if entry and each.passed and each.name not in names]
        more = [entry for entry in more if _fits(entry, trace)]
        if not judged and more:
            judged = _judged(trace, scenario_of(more))
            notes.append("The trace holds no expectations, so those of the reference were used.")
        elif any(not outcome.passed for outcome, _ in judged) or trace.failure:
            judged += [(Outcome(entry.name or "", False, "", None, (), False), entry) for entry in more]

    failed = [pair for pair in judged if not pair[0].passed and pair[0].time is not None]
    failed.sort(key=lambda pair: (not pair[0].decided, pair[0].time))
    first, target = failed[0] if failed else (None, None)
    error = failure_of(trace)
    if error is not None and (first is None or not first.decided):
        first, target = None, None
        time = trace.duration if error.tick is None else trace.layout.time_of(error.tick)
        name = "the physics diverged" if error.diverged else "the run ended with an error"
        failure = Failure("divergence" if error.diverged else "error", name, error.message, time)
    elif first is None:
        return None
    else:
        failure = Failure("expectation", first.name, first.message, first.time or 0.0)
        if target is None:
            problem = f"it does not hold the terms of {first.name!r}, which failed ({first.message})"
            raise InputError(f"{problem}; give the run's Scenario with --scenario", file=trace.path)

    held = tuple(entry for outcome, entry in judged if entry and outcome.passed)
    others = tuple(entry for outcome, entry in judged if entry and not outcome.passed and outcome is not first)
    ran_out = False
    if first is not None and target is not None:
        is_open_ended = target.at is None and target.end is None
        ran_out = not first.decided or (is_open_ended and not first.message.endswith(f" at {first.time} s"))
    return Symptom(failure, target, held, others, ran_out, (*guesses.values(), *notes), failure.name in guesses)


def _recorded(trace: Trace) -> tuple[list[tuple[Outcome, Expectation | None]], dict[str, str]]:
    """Each recorded Outcome with its entry if that is known, and by name a note on each entry that is a guess.

    The entry carries the Outcome's name.
    """
    guesses: dict[str, str] = {}
    judged: list[tuple[Outcome, Expectation | None]] = []
    try:
        for stored in (each for note in trace.notes if note.kind == NOTE for each in note.data["outcomes"]):
            outcome = from_note(stored)
            written: Any = outcome.expectation
            if "expectation" not in stored:
                outcome, written, note = recover_expectation(outcome, trace.duration)
                if note:
                    guesses[outcome.name] = note
            entry = Expectation.parse({**written, "name": outcome.name}) if written else None
            judged.append((outcome, entry if entry and _fits(entry, trace) else None))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        problem = f"the expectations in it cannot be read ({error}); give the run's Scenario with --scenario"
        raise InputError(problem, file=trace.path) from error
    return judged, guesses


def _fits(entry: Expectation, trace: Trace) -> bool:
    try:
        Expectations(scenario_of([entry]), trace.layout)
    except InputError:
        return False
    return True


def _judged(trace: Trace, scenario: Scenario) -> list[tuple[Outcome, Expectation | None]]:
    """A Scenario's expectations, checked against the trace's Frames."""
    expected = Expectations(scenario, trace.layout, own_inputs=False)
    for frame in trace.frames():
        expected.observe(frame)
    # A run that ended at a failure says nothing of what was still open.
    ended_early = trace.failure is not None or expected.verdict is False
    judged: list[tuple[Outcome, Expectation | None]] = []
    for outcome, entry in zip(expected.outcomes(), scenario.settings.expect, strict=True):
        is_open = entry.at is None and entry.end is None and not outcome.message.endswith(f" at {outcome.time} s")
        if ended_early and is_open and not outcome.passed:
            outcome = replace(outcome, decided=False)
        judged.append((outcome, entry.model_copy(update={"name": outcome.name})))
    return judged
