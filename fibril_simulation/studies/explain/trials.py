"""Re-runs of one failed run with some Changes undone. Each is run once, and remembered."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

from fibril_simulation.studies.explain.recipe import Change, Recipe
from fibril_simulation.studies.explain.rerunning import Code, Rerun, Result, Runner
from fibril_simulation.studies.explain.symptom import Symptom
from fibril_simulation.studies.stack.process import Stack

MAX_RUNS = 400
REPEATS = 3
"""How often a result must come, where the user's program does not repeat itself exactly."""

_AT_ONCE = 2
"""Sets are tried in batches of this size whatever the number of workers, so the answer does not depend on that."""
_WITNESS_SECONDS_AFTER = 0.5

Undone = Collection[Change]


class Trials:
    """The failed run's Recipe, with the `code` that reacts in it."""

    def __init__(self, runner: Runner, recipe: Recipe, symptom: Symptom, code: Code) -> None:
        self.recipe, self.symptom, self.code = recipe, symptom, code
        self.runner = runner
        self.excused: list[str] = []
        self._results: dict[tuple[frozenset[Change], int | None, int], Result] = {}

    @cached_property
    def baseline(self) -> Result:
        """The run with nothing undone, in which only the failed expectation is checked."""
        result = self.unchanged(self.recipe.seed)
        for _ in range(REPEATS - 1 if isinstance(self.code, Stack) else 0):
            if not self.symptom.shows_in(result):
                result = self.unchanged(self.recipe.seed)
        return result

    @property
    def is_out_of_runs(self) -> bool:
        return self.runner.count >= MAX_RUNS

    def unchanged(self, seed: int) -> Result:
        request = self._request((), seed)
        return self.runner.run([replace(request, expect=request.expect[: 1 if self.symptom.target else 0])])[0]

    def excuse(self, names: Sequence[str]) -> None:
        """From now on, these expectations need not hold."""
        self.symptom = self.symptom.excusing(names)
        self.excused += names
        self._results.clear()

    def results(self, sets: Sequence[Undone], seeds: Sequence[int | None] = (None,), attempts: int = 1) -> list[Result]:
        """For each set and then each seed, `attempts` Results. The seed None is the Recipe's."""
        keys = [(frozenset(each), seed, attempt) for each in sets for seed in seeds for attempt in range(attempts)]
        missing = [key for key in dict.fromkeys(keys) if key not in self._results]
        requests = [self._request(undone, seed) for undone, seed, _ in missing]
        self._results.update(zip(missing, self.runner.run(requests), strict=True))
        return [self._results[key] for key in keys]

    def cures(self, result: Result) -> bool:
        return self.symptom.is_cured_in(result)

    def fails(self, result: Result) -> bool:
        """A Recipe that cannot be run neither cures nor fails."""
        return result.is_possible and not self.cures(result)

    def is_cure(self, undone: Undone) -> bool:
        return bool(undone) and self.cures(self.results([undone])[0])

    def first_cure(self, sets: Sequence[Undone]) -> int | None:
        # With nothing undone it is known to fail.
        tried = [index for index, each in enumerate(sets) if each]
        found = self._first([sets[index] for index in tried], self.cures)
        return None if found is None else tried[found]

    def first_failure(self, sets: Sequence[Undone]) -> int | None:
        return self._first(sets, self.fails)

    def _first(self, sets: Sequence[Undone], is_wanted: Callable[[Result], bool]) -> int | None:
        for start in range(0, len(sets), _AT_ONCE):
            if self.is_out_of_runs:
                break
            for index, result in enumerate(self.results(sets[start : start + _AT_ONCE]), start):
                if is_wanted(result):
                    return index
        return None

    def _request(self, undone: Undone, seed: int | None) -> Rerun:
        recipe = self.recipe.without(undone)
        if seed is not None:
            recipe = replace(recipe, seed=seed)
        # A run that must not diverge has to go on after its expectations are met.
        ends_at_verdict = self.symptom.target is not None
        until = self.symptom.failure.time + _WITNESS_SECONDS_AFTER
        return Rerun(recipe, self.symptom.expect, self.code, ends_at_verdict, until)
