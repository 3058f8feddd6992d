"""The search for a least failing Trial.

As in Hypothesis, each pass proposes simpler Trials and keeps one that still fails, and the passes repeat until none
finds any. A Scenario's commands are never removed: without them the robot would miss its goal for another reason.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fibril_simulation.errors import InputError, RunError
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.scenario import Scenario, ScenarioSettings, TimedInput
from fibril_simulation.record import Record
from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.experiments.trial import RowResult, Trial
from fibril_simulation.studies.least_set import least_set
from fibril_simulation.studies.shrinking.judging import FailureSignature, Runs, TrialJudge
from fibril_simulation.studies.workers import Workers

RESOLUTION = 0.01
"""Seconds. Windows and the run's end are shortened in steps of this."""

_RUNS_TO_COMPARE = 4
_RUNS_TO_FIND_FAILURE = 12
_RUNS_TO_COUNT = 10
_MIN_REPEATS, _MAX_REPEATS = 3, 20
_CHANCE_TO_MISS = 0.02
_MAX_ROUNDS = 4

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shrunk:
    """A least failing Trial. Run `repeats` times, it failed `failures` times."""

    row: int
    trial: Trial
    reason: str
    failures: int
    repeats: int
    runs: int
    """How many runs the search took."""


def shrink_row(
    experiment: Experiment, row: int | None, workers: Workers, repeats: int | None, progress: Callable[[int], object]
) -> Shrunk:
    """Shrink a row, or with None the first that fails. Raises RunError if it does not fail."""
    if experiment.recorded is not None:
        problem = "a trace's inputs cannot be shrunk to a Scenario; give the test a Scenario's inputs in their place"
        raise InputError(problem, file=experiment.path, key="inputs_from")
    runs = Runs(workers, progress)
    row, result = _failing_row(experiment, row, runs, repeats)
    if not result.has_started:
        raise RunError(f"row {row} never started, so there is nothing to shrink: {result.reason}")
    trial = experiment.trial(row)
    plan = experiment.plan(trial)
    scenario = trial.scenario or Scenario(ScenarioSettings(), experiment.places)
    expect = scenario.settings.expect
    symptom = FailureSignature.of(result, expect)
    if symptom.expectation is not None:
        expect = (expect[symptom.expectation],)
    trial = _with_settings(replace(trial, scenario=scenario), expect=expect)

    first_results = runs.of([trial] * _RUNS_TO_COMPARE)
    failures = [each for each in first_results if symptom.shows_in(each)]
    is_repeatable = len(failures) == len(first_results) and _all_equal(first_results)
    if repeats is None:
        repeats = 1 if is_repeatable else _repeats_for((len(failures) + 1) / (len(first_results) + 2))

    search = _Search(
        TrialJudge(runs, symptom, repeats), symptom, trial, failures[0] if failures else None, plan.timestep
    )
    search.run(default_seed=experiment.manifest.settings.seed)
    count = max(repeats, _RUNS_TO_COMPARE if is_repeatable else _RUNS_TO_COUNT)
    failures = [each for each in runs.of([search.best] * count) if symptom.shows_in(each)]
    reason = (failures[0] if failures else search.result or result).reason
    return Shrunk(row, search.best, reason, len(failures), count, runs.count)


def _all_equal(results: Sequence[RowResult]) -> bool:
    return len({each.reason.partition("\n")[0] for each in results}) == 1


def _repeats_for(chance: float) -> int:
    """How many runs are almost sure to show a failure that each run has this chance of."""
    return min(max(math.ceil(math.log(_CHANCE_TO_MISS) / math.log(1 - chance)), _MIN_REPEATS), _MAX_REPEATS)


def _failing_row(experiment: Experiment, row: int | None, runs: Runs, repeats: int | None) -> tuple[int, RowResult]:
    """A failure may not come every time, so a few rows are each run several times."""
    rows = list(range(experiment.grid.size)) if row is None else [row]
    tries = repeats or (max(_RUNS_TO_FIND_FAILURE // len(rows), 1) if experiment.has_code else 1)
    rows *= tries
    for start in range(0, len(rows), runs.width):
        batch = rows[start : start + runs.width]
        for each, result in zip(batch, runs.of(batch), strict=True):
            if result.status != "passed":
                return each, result
    which = "every row passes" if row is None else f"row {row} passes"
    raise RunError(f"{which}{f' {tries} times' if tries > 1 else ''}, so there is nothing to shrink")


class _Search:
    """`best` is the least failing Trial so far, and `result` a run in which it failed."""

    def __init__(
        self, judge: TrialJudge, symptom: FailureSignature, trial: Trial, result: RowResult | None, timestep: float
    ) -> None:
        self.best, self.result = trial, result
        self._judge, self._symptom, self._timestep = judge, symptom, timestep

    def run(self, default_seed: int) -> None:
        for _ in range(_MAX_ROUNDS):
            before = self.best
            self._remove_disturbances()
            self._remove_parameters()
            if self.best.seed != default_seed:
                self._try([replace(self.best, seed=default_seed)])
            self._end_sooner()
            for index in range(len(self._inputs)):
                self._shorten_window(index)
            self._end_sooner()
            if self.best is before:
                return

    @property
    def _inputs(self) -> tuple[TimedInput, ...]:
        assert self.best.scenario is not None
        return self.best.scenario.settings.inputs

    def _try(self, trials: Sequence[Trial]) -> int | None:
        """Keep the first that fails, and return its index."""
        found = self._judge.first_failing(trials)
        if found is None:
            return None
        self.best, self.result = found
        return [each is self.best for each in trials].index(True)

    def _remove_disturbances(self) -> None:
        trial, inputs = self.best, self._inputs

        def keeping(kept: Sequence[int]) -> Trial:
            left = [each for index, each in enumerate(inputs) if index in kept or not _is_disturbance(each)]
            return _with_settings(trial, inputs=tuple(left))

        self._remove([index for index, each in enumerate(inputs) if _is_disturbance(each)], keeping)

    def _remove_parameters(self) -> None:
        trial, parameters = self.best, self.best.parameters

        def keeping(kept: Sequence[str]) -> Trial:
            values = Record({key: parameters.values[key] for key in kept})
            return replace(trial, parameters=ParameterSet(values, parameters.places))

        self._remove(list(parameters.values), keeping)

    def _remove(self, items: list[Item], keeping: Callable[[Sequence[Item]], Trial]) -> None:
        least_set(items, lambda choices: self._try([keeping(each) for each in choices]))

    def _shorten_window(self, index: int) -> None:
        """Make a fault or a push end sooner, and then begin later."""
        entry = self._inputs[index]
        if not entry.input.endswith(("/fault", "/push")):
            return

        def changed(**times: float) -> Trial:
            inputs = list(self._inputs)
            inputs[index] = inputs[index].model_copy(update=times)
            return _with_settings(self.best, inputs=tuple(inputs))

        until = min(entry.until or math.inf, self.best.duration)
        if entry.until is not None and until < entry.until:
            self._try([changed(until=until)])
        self._bisect(_times_between(entry.at, until), lambda time: changed(until=time))
        until = min(self._inputs[index].until or math.inf, self.best.duration)
        self._bisect(_times_between(entry.at, until)[::-1], lambda time: changed(at=time))

    def _bisect(self, times: Sequence[float], trial_at: Callable[[float], Trial]) -> None:
        """Find the first of `times` that fails. The last is tried first, since mostly a window is already least."""
        if not times or self._try([trial_at(times[-1])]) is None:
            return
        low, high = 0, len(times) - 1
        while low < high:
            middle = (low + high) // 2
            if self._try([trial_at(times[middle])]) is None:
                low = middle + 1
            else:
                high = middle

    def _end_sooner(self) -> None:
        """End when the failure is certain. One that is only the lack of something keeps all of its window."""
        duration = self.best.duration
        if self._symptom.expectation is None:
            if self._symptom.status != "failed":
                self._bisect(_times_between(0, duration), self._ending_at)
            return
        outcome = self._symptom.outcome_in(self.result) if self.result else None
        if outcome is None or outcome.time is None:
            return
        first = max(math.ceil(outcome.time / RESOLUTION - 1e-6), 1) * RESOLUTION
        # The failure of a run that does not repeat may come a little later next time.
        ends = [round(first + margin * RESOLUTION, 12) for margin in (0, 10, 50)]
        self._try([self._ending_at(end) for end in ends if end < duration])

    def _ending_at(self, end: float) -> Trial:
        assert self.best.scenario is not None
        steps = ticks_of(end, self._timestep)
        inputs = tuple(each for each in self._inputs if ticks_of(each.at, self._timestep) < steps)
        expect = self.best.scenario.settings.expect
        if self._symptom.expectation is None:
            expect = ()
        elif expect[0].end is not None and expect[0].end > end:
            # Otherwise the Scenario could never pass, even once the cause is mended.
            expect = (expect[0].model_copy(update={"end": end}),)
        return replace(_with_settings(self.best, inputs=inputs, expect=expect), duration=end)


def _is_disturbance(entry: TimedInput) -> bool:
    """Whether it is a fault, a push, a teleport or the like, and not a command."""
    return ":" in entry.input


def _times_between(start: float, end: float) -> list[float]:
    steps = range(math.floor(start / RESOLUTION + 1e-6) + 1, math.ceil(end / RESOLUTION - 1e-6))
    return [round(step * RESOLUTION, 12) for step in steps]


def _with_settings(trial: Trial, **changes: Any) -> Trial:
    assert trial.scenario is not None
    settings = trial.scenario.settings.model_copy(update=changes)
    return replace(trial, scenario=replace(trial.scenario, settings=settings))
