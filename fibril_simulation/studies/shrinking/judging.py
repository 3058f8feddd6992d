"""Telling whether a Trial fails in the way that another did, also where its runs differ from each other."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from fibril_simulation.manifest.expectations import Expectation
from fibril_simulation.plain import strict
from fibril_simulation.provenance import digest
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.studies.experiments.running import run_tasks
from fibril_simulation.studies.experiments.trial import RowResult, Trial
from fibril_simulation.studies.experiments.trial_running import TrialRequest
from fibril_simulation.studies.workers import Workers


@dataclass(frozen=True)
class FailureSignature:
    """How a run failed: by one expectation, or else with an error."""

    status: str
    expectation: int | None
    """Its index in the Scenario."""
    error: str
    """An error's first line, without its numbers."""

    @classmethod
    def of(cls, result: RowResult, expect: Sequence[Expectation]) -> FailureSignature:
        """`expect` is the Scenario's. Of several that failed, the earliest counts."""
        entries = [each.model_dump(mode="json", by_alias=True, exclude_unset=True) for each in expect]
        failed = [each for each in result.outcomes if not each.passed and each.decided and each.expectation in entries]
        if result.status == "failed" and failed:
            return cls("failed", entries.index(dict(min(failed, key=lambda each: each.time or 0).expectation)), "")
        return cls(result.status, None, _without_numbers(result.reason))

    def shows_in(self, result: RowResult) -> bool:
        """For a failed expectation, the run must have had that one alone."""
        if result.status != self.status:
            return False
        if self.expectation is None:
            return _without_numbers(result.reason) == self.error
        return self.outcome_in(result) is not None

    def outcome_in(self, result: RowResult) -> Outcome | None:
        """The expectation's Outcome, if it is certain that it failed."""
        if self.expectation is None:
            return None
        return next((each for each in result.outcomes if each.expectation and each.decided and not each.passed), None)


def _without_numbers(reason: str) -> str:
    return re.sub(r"-?\d[\d.e+-]*", "N", reason.partition("\n")[0])


class Runs:
    """Runs Trials on workers, and counts the runs."""

    def __init__(self, workers: Workers, progress: Callable[[int], object]) -> None:
        self.count = 0
        self._workers, self._progress = workers, progress

    @property
    def width(self) -> int:
        """How many can run at a time."""
        return max(self._workers.width() // 2, 1)

    def of(self, trials: Sequence[Trial | int]) -> list[RowResult]:
        """The result of each Trial or row, in order."""
        tasks = [TrialRequest(trial, "never") for trial in trials]
        results = {}
        for task, result in run_tasks(self._workers, tasks):
            results[id(task)] = result
            self.count += 1
            self._progress(self.count)
        return [results[id(task)] for task in tasks]


class TrialJudge:
    """A Trial fails if any of its `repeats` runs shows the FailureSignature. No Trial is judged twice."""

    def __init__(self, runs: Runs, symptom: FailureSignature, repeats: int) -> None:
        self._runs, self._symptom, self._repeats = runs, symptom, repeats
        self._failures: dict[str, RowResult | None] = {}

    def first_failing(self, trials: Sequence[Trial]) -> tuple[Trial, RowResult] | None:
        """The first that fails, and the run in which it did. Several are tried at once, to the same effect."""
        waiting = iter(trials)
        while batch := list(islice(waiting, max(self._runs.width // self._repeats, 1))):
            self._judge([trial for trial in batch if _key(trial) not in self._failures])
            for trial in batch:
                if result := self._failures[_key(trial)]:
                    return trial, result
        return None

    def _judge(self, trials: list[Trial]) -> None:
        self._failures.update(dict.fromkeys(map(_key, trials)))
        runs_left = self._repeats
        while runs_left and trials:
            each = min(max(self._runs.width // len(trials), 1), runs_left)
            runs_left -= each
            for trial, result in zip(trials * each, self._runs.of(trials * each), strict=True):
                if self._symptom.shows_in(result):
                    self._failures[_key(trial)] = result
            trials = [trial for trial in trials if self._failures[_key(trial)] is None]


def _key(trial: Trial) -> str:
    scenario = trial.scenario.settings.model_dump() if trial.scenario else None
    return digest(strict([trial.parameters.values, trial.seed, scenario, trial.duration]))
