"""Telling a cause from luck.

One more command on a lossy transport shifts every later random number, so that another command is lost. Undoing it
then makes the failure go away, though it is no more to blame than the seed is.
"""

from __future__ import annotations

import math
from collections.abc import Collection

from fibril_simulation.frame import RESET
from fibril_simulation.record import flatten
from fibril_simulation.studies.explain.recipe import Change, Recipe
from fibril_simulation.studies.explain.rerunning import Result
from fibril_simulation.studies.explain.timeline import Interval
from fibril_simulation.studies.explain.trials import REPEATS, Trials
from fibril_simulation.studies.stack.process import Stack
from fibril_simulation.trace.incidents import COMMAND_LOST

_FIRST_SEEDS = 4
_ALL_SEEDS = 20
_SIGNIFICANCE = 0.01
_AMOUNTS_OF_CHANCE = ("loss", "jitter", "noise", "dropout")
"""Changing one of these changes how much the random numbers weigh, and not which are drawn."""
_KEEPING_THE_SAMPLES = frozenset(
    ("freeze", "drift", "offset", "slow", "delay", "resolution", "cutoff", "range_min", "range_max")
)
"""The faults and settings of a Device that leave it taking the same samples, with the same random numbers."""


def is_luck(trials: Trials, cause: Change, cure: Collection[Change]) -> bool:
    """Whether undoing `cause`, as part of `cure`, may only have drawn other random numbers.

    If it can shift a random stream, it has to make the difference under other seeds too.
    """
    if not (_may_shift_transports(trials, cause, cure) or _may_shift_devices(trials, cause)):
        return False
    others = [each for each in cure if each is not cause]
    for count in (_FIRST_SEEDS, _ALL_SEEDS):
        seeds = [_other_seed(trials, number) for number in range(count)]
        results = trials.results([others, cure], seeds)
        pairs = list(zip(results[:count], results[count:], strict=True))
        helped = sum(trials.fails(kept) and trials.cures(undone) for kept, undone in pairs)
        harmed = sum(trials.cures(kept) and trials.fails(undone) for kept, undone in pairs)
        # By luck alone it helps under at most a quarter of all seeds, and harms as often as it helps.
        if helped == count or _chance_of_at_least(helped, helped + harmed) < _SIGNIFICANCE:
            return False
    return True


def repeats(trials: Trials, cause: Change, cure: Collection[Change]) -> bool:
    """Whether the cure works each time, and never without `cause`. A program may answer otherwise in each run."""
    is_free_running = isinstance(trials.code, Stack) and not trials.recipe.document.get("lockstep")
    if trials.code is None or (trials.symptom.repeats_exactly_in(trials.baseline) and not is_free_running):
        return True
    results = trials.results([[each for each in cure if each is not cause], cure], attempts=REPEATS)
    return all(map(trials.fails, results[:REPEATS])) and all(map(trials.cures, results[REPEATS:]))


def _other_seed(trials: Trials, number: int) -> int:
    return (trials.recipe.seed + 1000 + number) % 2**63


def _chance_of_at_least(heads: int, tosses: int) -> float:
    return sum(math.comb(tosses, count) for count in range(heads, tosses + 1)) / (1 << tosses)


def _is_amount_of_chance(recipe: Recipe, change: Change) -> bool:
    if change.kind == "setting":
        return any(word in _AMOUNTS_OF_CHANCE for word in change.key.split(".")[2:])
    own = change.own_inputs
    if change.kind != "fault" or not own or not isinstance(own[0], Interval) or own[0].type not in _AMOUNTS_OF_CHANCE:
        return False
    # Faults of one type on one subject share a stream, so an earlier one shifts the numbers of a later one.
    alike = [each for each in recipe.timeline.spans if (each.id, each.type) == (own[0].id, own[0].type)]
    return alike[-1] in own


def _restarts_every_stream(change: Change) -> bool:
    return change.key == RESET or change.key.endswith(".timestep")


def _may_shift_transports(trials: Trials, cause: Change, cure: Collection[Change]) -> bool:
    """Whether it can change how many commands were sent before, on a transport that draws a number for each."""
    if cause.kind == "seed" or _is_amount_of_chance(trials.recipe, cause):
        return False
    times, restored_times = ([each.at for each in parts] for parts in (cause.own_inputs, cause.restored_inputs))
    is_direct = (cause.kind == "input" and times != restored_times and ":" not in cause.key) or bool(
        cause.component("controller") or (cause.kind == "fault" and cause.component("actuator"))
    )
    if not (is_direct or trials.code is not None or _restarts_every_stream(cause)):
        return False
    if any(value and key.endswith(".transport.jitter") for key, value in flatten(trials.recipe.document)):
        return True
    end = trials.symptom.failure.time
    return not _random_losses(trials.baseline, end) <= _random_losses(trials.results([cure])[0], end)


def _random_losses(result: Result, end: float) -> set[tuple[float, str]]:
    lost = [each for each in result.happenings if each.type == COMMAND_LOST and each.data["reason"] != "cut"]
    return {(each.time, each.subject) for each in lost if each.time <= end}


def _may_shift_devices(trials: Trials, cause: Change) -> bool:
    """Whether it can change how many samples a Device took before, in a run that chance has a part in."""
    if not (cause.device or _restarts_every_stream(cause)) or _is_amount_of_chance(trials.recipe, cause):
        return False
    faults = [each.type for each in (*cause.own_inputs, *cause.restored_inputs) if isinstance(each, Interval)]
    if _KEEPING_THE_SAMPLES.issuperset(faults or cause.key.split(".")[-1:]):
        return False
    if any(value and "devices." in key and key.endswith(".loss") for key, value in flatten(trials.recipe.document)):
        return True
    recorded, other = trials.baseline, trials.unchanged(_other_seed(trials, 0))
    return (recorded.outcomes, recorded.last_positions) != (other.outcomes, other.last_positions)
