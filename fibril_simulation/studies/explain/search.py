"""The search for a least set of Changes whose undoing cures a failure."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fibril_simulation.studies.explain.recipe import Change
from fibril_simulation.studies.explain.trials import Trials
from fibril_simulation.studies.least_set import least_set

_MAX_TRIED_ALONE = 32


@dataclass(frozen=True)
class Cure:
    """Undoing all of `least` cures the failure, and undoing fewer does not.

    Each of the `partners` fails only together with one of `least`, and can be undone in its place. Its value is that
    other cure.
    """

    least: tuple[Change, ...]
    partners: Mapping[Change, frozenset[Change]]

    @property
    def causes(self) -> list[Change]:
        return [*self.least, *self.partners]

    def with_cause(self, cause: Change) -> frozenset[Change]:
        """A least cure in which this cause is undone."""
        return self.partners.get(cause, frozenset(self.least))


def find_cure(trials: Trials, pools: Sequence[Sequence[Change]]) -> Cure | None:
    """Search the first pool whose undoing cures. So a Change that only later pools have is blamed only if need be.

    If none does because of an expectation that the run did not meet either, that expectation is excused.
    """
    pools = [list(each) for each in dict.fromkeys(map(tuple, pools)) if each]
    while True:
        for index, pool in enumerate(pools):
            if trials.is_cure(pool):
                earlier = set(pools[index - 1]) if index else set()
                return _least_cure(trials, pool, [each for each in pool if each not in earlier])
        # Undoing one Change can do harm, as when the task needs that push. It then hides the cure by another.
        alone = list(dict.fromkeys(itertools.chain(*pools)))[:_MAX_TRIED_ALONE]
        found = trials.first_cure([[each] for each in alone])
        if found is not None:
            return Cure((alone[found],), {})
        excusable = {each.name for each in trials.symptom.others}
        for result in trials.results([*pools, *([each] for each in alone)]):
            names = [each.name for each in result.failed if each.decided]
            if names and result.error is None and excusable.issuperset(names):
                trials.excuse(names)
                break
        else:
            return None


def only_cause(trials: Trials, changes: Sequence[Change]) -> Change | None:
    """The Change whose undoing alone cures, if there is exactly one such.

    Each Change gets its own half of a few runs, in which it is undone. If the runs that pass are exactly those of one
    Change, it is the cause. The runs go in parallel, and six are enough for twenty Changes.
    """
    groups, runs_of = _groups(changes)
    passing = {index for index, result in enumerate(trials.results(groups)) if trials.cures(result)}
    return next((each for each in changes if runs_of[each] == passing and trials.is_cure([each])), None)


def _groups(changes: Sequence[Change]) -> tuple[list[list[Change]], dict[Change, set[int]]]:
    """The Changes to undo in each run, and the runs of each Change. No Change's runs are all among another's."""
    count = next(runs for runs in itertools.count(1) if math.comb(runs, (runs + 1) // 2) >= len(changes))
    weight = (count + 1) // 2
    if len(changes) <= count + 1:
        count, weight = len(changes), 1
    runs_of = dict(zip(changes, map(set, itertools.combinations(range(count), weight)), strict=False))
    return [[each for each in changes if run in runs_of[each]] for run in range(count)], runs_of


def _least_cure(trials: Trials, pool: Sequence[Change], newest: Sequence[Change]) -> Cure:
    """Undoing all of `pool` cures, and undoing all but the `newest` does not."""
    searched = newest if trials.is_cure(newest) else pool
    cause = only_cause(trials, searched)
    if cause is not None and len(searched) == len(pool):
        return Cure((cause,), {})
    if cause is not None:
        least = [cause]
    else:
        groups, _ = _groups(searched)
        start = min((each for each in (searched, *groups) if trials.is_cure(each)), key=len)
        least = least_set(start[::-1], trials.first_cure)[::-1]
    # Two Changes that make up for each other can only be undone together, and may still be in the set.
    if 2 < len(least) <= _MAX_TRIED_ALONE and (found := trials.first_cure([[each] for each in least])) is not None:
        least = [least[found]]
    partners: dict[Change, frozenset[Change]] = {}
    for each in least:
        partners |= _partners(trials, pool, least, each)
    return Cure(tuple(least), partners)


def _partners(
    trials: Trials, pool: Sequence[Change], least: Sequence[Change], cause: Change
) -> dict[Change, frozenset[Change]]:
    """The Changes without which `cause` does no harm."""
    all_but_cause = frozenset(pool) - {cause}
    if not trials.is_cure(all_but_cause):
        return {}
    rest = [each for each in pool if each not in least]
    needed = least_set(rest, lambda sets: trials.first_failure([all_but_cause - set(each) for each in sets]))
    cures = {each: frozenset(least) - {cause} | {each} for each in needed[:_MAX_TRIED_ALONE]}
    results = trials.results(list(cures.values()))
    return {each: cures[each] for each, result in zip(cures, results, strict=True) if trials.cures(result)}
