"""Telling a cause from luck.

One more command on a lossy transport shifts every later random number, so that another command is lost. Undoing it
then makes the failure go away, though it is no more to blame than the seed is.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from fibril_simulation.frame import RESET
from fibril_simulation.record import flatten
from fibril_simulation.studies.explain.recipe import Change, Path, Recipe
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
_SAMPLED = re.compile(r"\b(device|output):")
_KEEPING_THE_SAMPLES = frozenset(
    ("freeze", "drift", "offset", "slow", "delay", "resolution", "cutoff", "range_min", "range_max")
)
"""The faults and settings of a Device that leave it taking the same samples, with the same random numbers."""


def is_luck(trials: Trials, cause: Change, cure: Collection[Change]) -> bool:
    """Whether undoing `cause`, as part of `cure`, may only have drawn other random numbers.

    If it can shift a random stream, it has to make the difference with no chance at all, or under other seeds too.
    """
    shifts_transports = _may_shift_transports(trials, cause, cure)
    if not (shifts_transports or _may_shift_devices(trials, cause)):
        return False
    others = [each for each in cure if each is not cause]
    if _without_chance(trials.recipe) != trials.recipe and _acts_without_chance(trials, others, cure):
        return False
    if not (shifts_transports or _devices_have_a_part(trials)):
        return False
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


def _acts_without_chance(trials: Trials, others: Collection[Change], cure: Collection[Change]) -> bool:
    """Whether, with every loss, jitter and noise switched off, the run fails with the cause and passes without it."""

    def results(undone: Collection[Change], seeds: Sequence[int | None]) -> list[Result]:
        recipe = _without_chance(trials.recipe.without(undone))
        return Trials(trials.runner, recipe, trials.symptom, trials.code).results([()], seeds)

    [kept] = results(others, [None])
    if not trials.fails(kept):
        return False
    # A model's own noise, or a policy's, is still there. Two seeds that end alike show that it has no part.
    one, other = results(cure, [None, _other_seed(trials, 0)])
    if not (trials.cures(one) and trials.cures(other) and one.last_positions == other.last_positions):
        return False
    reads_samples = any(_SAMPLED.search(each.signal or "") for each in trials.symptom.expect)
    return not reads_samples or one.samples_checksum == other.samples_checksum


def _without_chance(recipe: Recipe) -> Recipe:
    """The Recipe with no setting and no fault that draws random numbers."""
    for path in list(_amounts_of_chance(recipe.document)):
        recipe = recipe.with_setting(path, None)
    faults = [each for each in recipe.timeline.intervals if each.type in _AMOUNTS_OF_CHANCE]
    # A Device's `dropout` fault, and a certain loss, draw nothing.
    faults = [each for each in faults if each.type != "dropout" and each.value.get("chance") != 1]
    return recipe.with_inputs(faults) if faults else recipe


def _amounts_of_chance(node: Any, path: Path = ()) -> Iterator[Path]:
    if not isinstance(node, Mapping):
        return
    for name, value in node.items():
        is_an_id = path[-1:] in (("actuators",), ("devices",), ("controllers",), ("domains",), ("robots",))
        if name in _AMOUNTS_OF_CHANCE and not is_an_id:
            yield (*path, name)
        else:
            yield from _amounts_of_chance(value, (*path, name))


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
    alike = [each for each in recipe.timeline.intervals if (each.id, each.type) == (own[0].id, own[0].type)]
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
    """Whether it can change how many samples a Device took before."""
    if not (cause.device or _restarts_every_stream(cause)) or _is_amount_of_chance(trials.recipe, cause):
        return False
    faults = [each.type for each in (*cause.own_inputs, *cause.restored_inputs) if isinstance(each, Interval)]
    return not _KEEPING_THE_SAMPLES.issuperset(faults or cause.key.split(".")[-1:])


def _devices_have_a_part(trials: Trials) -> bool:
    """Whether the Devices' random numbers can change how the run ends."""
    if any(value and "devices." in key and key.endswith(".loss") for key, value in flatten(trials.recipe.document)):
        return True
    recorded, other = trials.baseline, trials.unchanged(_other_seed(trials, 0))
    return (recorded.outcomes, recorded.last_positions) != (other.outcomes, other.last_positions)
