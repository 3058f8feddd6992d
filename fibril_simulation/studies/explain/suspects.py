"""The possible causes of a failure where there is no reference: faults, pushes, losses, delays and limits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fibril_simulation.record import Record
from fibril_simulation.studies.explain.happenings import Happening
from fibril_simulation.studies.explain.input_differences import disturbances
from fibril_simulation.studies.explain.recipe import Change, Path, Recipe, in_words
from fibril_simulation.studies.explain.search import only_cause
from fibril_simulation.studies.explain.timeline import Interval
from fibril_simulation.studies.explain.trials import Trials
from fibril_simulation.trace.incidents import COMMAND_LOST, SAMPLE_LOST, SATURATION

LIMIT_FACTOR = 10
"""A saturated limit is undone by raising it so many times."""

_MAX_LOSSES_TO_TELL_APART = 250


@dataclass(frozen=True)
class Suspects:
    """The possible causes, by kind."""

    disturbances: list[Change]
    losses: list[Change]
    delays: list[Change]
    limits: list[Change]

    @property
    def all(self) -> list[Change]:
        return [*self.disturbances, *self.losses, *self.delays, *self.limits]

    def pools(self) -> list[list[Change]]:
        """Ever larger sets. A stronger motor may also withstand a push, but then the push is the cause."""
        with_losses = [*self.disturbances, *self.losses]
        return [self.disturbances, with_losses, [*with_losses, *self.delays], self.all]


def find_suspects(recipe: Recipe, happenings: Sequence[Happening], failure_time: float) -> Suspects:
    """`happenings` are those of the failed run."""
    first: dict[tuple[str, str], Happening] = {}
    for each in happenings:
        if each.time <= failure_time and each.data.get("reason", "loss") == "loss":
            first.setdefault((each.type, each.subject), each)
    saturations = [each for each in happenings if each.type == SATURATION and each.time <= failure_time]
    suspects = Suspects(disturbances(recipe.timeline), [], [], [])
    for origin, path, settings in _components(recipe.document):
        is_device = origin.startswith("device:")
        transport = settings if is_device else settings.get("transport") or {}
        place = path if is_device else (*path, "transport")
        lost = first.get((SAMPLE_LOST if is_device else COMMAND_LOST, origin))
        if transport.get("loss") and lost:
            text = f"{in_words(transport['loss'])}, which first lost a value at {lost.time:g} s"
            suspects.losses.append(_zeroed((*place, "loss"), lost.time, text))
        for key in ("delay", "jitter"):
            if transport.get(key):
                suspects.delays.append(_zeroed((*place, key), None, f"{in_words(transport[key])} s"))
        reached = [each for each in saturations if each.subject == origin]
        suspects.limits.extend(_raised_limits(origin, path, settings.get("driver") or {}, reached))
    return suspects


def fatal_loss(trials: Trials, loss: Change, timestep: float) -> Happening | None:
    """Of the commands that a transport lost by chance, the one whose arrival alone cures the failure."""
    origins = {f"{kind}:{loss.component(kind)}" for kind in ("actuator", "controller") if loss.component(kind)}
    lost = [each for each in trials.baseline.happenings if each.type == COMMAND_LOST and each.subject in origins]
    lost = [each for each in lost if each.time <= trials.symptom.failure.time and each.data["reason"] != "cut"]
    if len(lost) == 1:
        return lost[0]
    if not 0 < len(lost) <= _MAX_LOSSES_TO_TELL_APART:
        return None
    # With no loss by chance, a fault of one tick loses each of those commands again. So each can be undone alone.
    changes = {}
    for each in lost:
        start = round(each.time - timestep, 12)
        fault = Interval(f"{each.subject}/fault", Record(type="loss", chance=1), "scenario", start, -1, each.time)
        undo = partial(Recipe.with_inputs, removed=[fault])
        changes[Change("fault", fault.id, each.time, "", undo, (fault,))] = each
    pinned = loss.undo(trials.recipe).with_inputs((), [change.own_inputs[0] for change in changes])
    cause = only_cause(Trials(trials.runner, pinned, trials.symptom, trials.code), list(changes))
    return changes[cause] if cause else None


def _components(robot: Mapping[str, Any], path: Path = (), prefix: str = "") -> Iterator[tuple[str, Path, Any]]:
    """The origin of each component's events, its place in the Manifest, and its settings."""
    for kind in ("actuator", "controller", "device"):
        for name, settings in (robot.get(f"{kind}s") or {}).items():
            yield f"{kind}:{prefix}{name}", (*path, f"{kind}s", name), settings
    for name, placed in (robot.get("robots") or {}).items():
        yield from _components(placed, (*path, "robots", name), f"{prefix}{name}/")


def _zeroed(path: Path, time: float | None, text: str) -> Change:
    return Change("setting", ".".join(map(str, path)), time, text, partial(Recipe.with_setting, path=path, value=0))


def _raised_limits(origin: str, path: Path, driver: Mapping[str, Any], reached: Sequence[Happening]) -> list[Change]:
    """A Change for each limit of one actuator that was reached."""
    first: dict[tuple[str, str | None], Happening] = {}
    for each in reached:
        first.setdefault((each.data["quantity"], each.data["setting"]), each)
    raise_model = partial(_raise_model_limit, origin.partition(":")[2])
    changes = []
    for (quantity, setting), each in first.items():
        when = f"which was reached at {each.time:g} s"
        if setting is None and quantity != "speed":
            changes.append(Change("model", f"{origin}.force", each.time, f"the model's limit, {when}", raise_model))
            continue
        # A driver's `max_velocity` overrides the model's speed limit.
        place = (*path, "driver", setting or "max_velocity")
        limit = driver.get(setting or "") or abs(each.data["limit"])
        undo: Callable[[Recipe], Recipe] = partial(Recipe.with_setting, path=place, value=limit * LIMIT_FACTOR)
        if quantity != "speed" and ("effort", None) not in first:
            # The model's limit may lie just above the driver's.
            undo = partial(_both, undo, raise_model)
        text = f"{in_words(limit)}{'' if setting else ' from the model'}, {when}"
        changes.append(Change("setting", ".".join(map(str, place)), each.time, text, undo))
    return changes


def _raise_model_limit(actuator: str, recipe: Recipe) -> Recipe:
    return replace(recipe, raised_limits={**recipe.raised_limits, actuator: LIMIT_FACTOR})


def _both(first: Callable[[Recipe], Recipe], second: Callable[[Recipe], Recipe], recipe: Recipe) -> Recipe:
    return second(first(recipe))
