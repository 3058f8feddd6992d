"""The `random` section of an experiment: faults, pushes and starting poses that are drawn from each run's seed."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.expectations import Numbers
from fibril_simulation.manifest.scenario import TimedInput
from fibril_simulation.manifest.settings import NonNegative, Positive, Settings
from fibril_simulation.record import Record, freeze

MAX_COUNT = 1000

_USUAL_VALUES: dict[str, dict[str, tuple[float, float]]] = {
    "dropout": {},
    "freeze": {},
    "drift": {"rate": (-0.2, 0.2)},
    "slow": {"delay": (0.05, 0.5)},
    "loss": {"chance": (0.2, 0.9)},
    "noise": {"stddev": (0.02, 0.2)},
    "offset": {"value": (-0.2, 0.2)},
    "cut": {},
    "limp": {},
    "jam": {},
    "weak": {"factor": (0.2, 0.8)},
}
"""Each kind of fault, with the ranges that its values are drawn from unless the file gives its own."""


def _as_range(given: Any) -> Any:
    return given if isinstance(given, tuple | list) else (given, given)


def _as_list(given: Any) -> Any:
    return given if isinstance(given, tuple | list) else (given,)


_Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
_Names = Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1)]


class _Windows(Settings):
    """How many there are in a run, and when. A range is `[low, high]`, or one number."""

    count: Annotated[tuple[_Count, _Count], BeforeValidator(_as_range)] = (1, 1)
    length: Annotated[tuple[Positive, Positive], BeforeValidator(_as_range)] = (0.2, 1.0)
    """Seconds."""
    start: NonNegative = Field(0, alias="from")
    end: NonNegative | None = Field(None, alias="to")
    """Each begins between these times; by default, anywhere in the run."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        for key, value in self:
            if key in ("count", "length", "force") and value[0] > value[1]:
                raise ValueError(f"{key} is [low, high], with low at most high")
        if self.end is not None and self.end < self.start:
            raise ValueError("to must not be earlier than from")
        return self


class RandomFaults(_Windows):
    """One group of `random.faults`."""

    kinds: Annotated[tuple[Any, ...], BeforeValidator(_as_list), Field(min_length=1)] | None = None
    """Words such as `dropout`, or faults with ranges such as `{type: slow, delay: [0.1, 0.5]}`; by default all."""
    subjects: _Names | None = None
    """Devices, actuators and controllers, as `ID` or `device:ID`; by default all."""


class RandomPushes(_Windows):
    """One group of `random.pushes`."""

    subjects: _Names
    """Bodies."""
    force: Annotated[tuple[NonNegative, NonNegative], BeforeValidator(_as_range)]
    """Newtons, in a random level direction."""


class RandomStart(Settings):
    """The bounds of one parameter, which is a number or a list of numbers."""

    min: Numbers
    max: Numbers

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        low, high = _as_list(self.min), _as_list(self.max)
        if type(self.min) is not type(self.max) or len(low) != len(high):
            raise ValueError("min and max differ in length; give each as many numbers")
        if any(least > most for least, most in zip(low, high, strict=True)):
            raise ValueError("min must not be above max")
        return self


class RandomSettings(Settings):
    """The `random` section of an experiment's file."""

    faults: Annotated[tuple[RandomFaults, ...], BeforeValidator(_as_list), Field(max_length=100)] = ()
    pushes: Annotated[tuple[RandomPushes, ...], BeforeValidator(_as_list), Field(max_length=100)] = ()
    start: dict[str, RandomStart] = Field(default_factory=dict)
    """By parameter, such as `body:base_link.initial_position`."""


@dataclass(frozen=True)
class _Group:
    """One entry of `faults` or `pushes`, checked against a Plan."""

    key: str
    settings: RandomFaults | RandomPushes
    choices: Sequence[tuple[str, Record]]
    """Each input, with a fault that it takes. The fault's numbers may be ranges."""
    latest: float
    """The last time at which one may begin."""


@dataclass(frozen=True)
class Disturbances:
    """Draws a run's disturbances. Each entry has a random stream of its own, so adding one leaves the others alone."""

    groups: Sequence[_Group]
    start: Mapping[str, RandomStart]

    @classmethod
    def of(cls, settings: RandomSettings, plan: Plan, duration: float) -> Disturbances:
        entries: dict[str, RandomFaults | RandomPushes] = {}
        entries.update((f"faults.{index}", each) for index, each in enumerate(settings.faults))
        entries.update((f"pushes.{index}", each) for index, each in enumerate(settings.pushes))
        groups = []
        last_step = duration - plan.timestep
        for key, entry in entries.items():
            with within(key):
                if entry.start > last_step:
                    raise InputError(f"the run ends at {duration:g} s; give an earlier time", key="from")
                choices = _fault_choices(entry, plan) if isinstance(entry, RandomFaults) else _push_choices(entry, plan)
            groups.append(_Group(key, entry, choices, last_step if entry.end is None else min(entry.end, last_step)))
        return cls(groups, settings.start)

    def inputs(self, seed: int) -> list[TimedInput]:
        """The faults and pushes of this seed, in the order of their times."""
        drawn = [each for group in self.groups for each in _draw_group(group, _Draws(seed, group.key))]
        return sorted(drawn, key=lambda each: each.at)

    def parameters(self, seed: int) -> dict[str, Any]:
        """The starting poses of this seed."""
        values: dict[str, Any] = {}
        for key, bounds in self.start.items():
            draws = _Draws(seed, key)
            numbers = tuple(map(draws.number, _as_list(bounds.min), _as_list(bounds.max)))
            values[key] = numbers if isinstance(bounds.min, tuple) else numbers[0]
        return values


class _Draws:
    """A random stream. It uses only `random()`, whose sequence Python keeps the same in every version."""

    def __init__(self, seed: int, purpose: str) -> None:
        self._share = random.Random(f"{seed} {purpose}").random

    def index(self, count: int) -> int:
        return int(self._share() * count)

    def number(self, low: float, high: float) -> float:
        """A uniform number. It is rounded to about a thousandth of its range, to read well in a Scenario."""
        share = self._share()
        if low == high:
            return low
        digits = 3 - math.floor(math.log10(high - low))
        return min(max(round(low + share * (high - low), digits), low), high)


def _draw_group(group: _Group, draws: _Draws) -> Iterator[TimedInput]:
    settings = group.settings
    fewest, most = settings.count
    for _ in range(fewest + draws.index(most - fewest + 1)):
        input_id, fault = group.choices[draws.index(len(group.choices))]
        at = draws.number(settings.start, group.latest)
        until = round(at + draws.number(*settings.length), 12)
        value: dict[str, Any]
        if isinstance(settings, RandomPushes):
            force, heading = draws.number(*settings.force), draws.number(0, 2 * math.pi)
            value = {"force": (round(force * math.cos(heading), 4), round(force * math.sin(heading), 4), 0)}
        else:
            value = {key: draws.number(*each) if isinstance(each, tuple) else each for key, each in fault.items()}
        yield TimedInput(at=at, until=until, input=input_id, value=freeze(value))


def _push_choices(entry: RandomPushes, plan: Plan) -> list[tuple[str, Record]]:
    return [(input_id, Record()) for input_id in _inputs_of(entry.subjects, "push", plan)]


def _fault_choices(entry: RandomFaults, plan: Plan) -> list[tuple[str, Record]]:
    """Every pair of a subject and a kind that fit. A listed one that fits with nothing is a mistake."""
    input_ids = _inputs_of(entry.subjects, "fault", plan)
    choices = []
    for index, kind in enumerate(entry.kinds or _USUAL_VALUES):
        with within(f"kinds.{index}"):
            fault = _with_usual_values(kind)
            refusals = {input_id: _refusal(fault, input_id, plan) for input_id in input_ids}
            if entry.kinds and all(refusals.values()):
                input_id = min(refusals, key=lambda each: "no choice" in refusals[each])
                raise InputError(f"none of the subjects can have this fault ({input_id}: {refusals[input_id]})")
        choices += [(input_id, fault) for input_id, refusal in refusals.items() if not refusal]
    for index, subject in enumerate(entry.subjects or ()):
        if not set(_inputs_of([subject], "fault", plan)) & {input_id for input_id, _ in choices}:
            raise InputError(f"{subject} can have none of these kinds; add one, or remove it", key=f"subjects.{index}")
    return choices


def _with_usual_values(kind: Any) -> Record:
    given = kind if isinstance(kind, Mapping) else {"type": kind}
    name = str(given.get("type")).lower()
    if name not in _USUAL_VALUES:
        raise InputError(no_such("kind of fault", name, _USUAL_VALUES))
    for key, value in given.items():
        if isinstance(value, tuple):
            is_range = len(value) == 2 and all(type(each) in (int, float) for each in value) and value[0] <= value[1]
            if not is_range:
                raise InputError("a range is [low, high], with low at most high", key=key)
    return Record({"type": name, **_USUAL_VALUES[name], **given} | {"type": name})


def _refusal(fault: Record, input_id: str, plan: Plan) -> str:
    """Why this input does not take the fault at one end of its ranges; empty if it does."""
    try:
        for end in (0, 1):
            value = {key: each[end] if isinstance(each, tuple) else each for key, each in fault.items()}
            plan.port(input_id).parse(value)
    except InputError as error:
        return str(error)
    return ""


def _inputs_of(subjects: Sequence[str] | None, ending: str, plan: Plan) -> list[str]:
    """The `KIND:ID/ending` inputs of these subjects, or with None of all."""
    by_name: dict[str, list[str]] = {}
    every_input = sorted(each for each in plan.inputs if ":" in each and each.endswith(f"/{ending}"))
    for input_id in every_input:
        subject = input_id.removesuffix(f"/{ending}")
        for name in (input_id, subject, subject.partition(":")[2]):
            by_name.setdefault(name, []).append(input_id)
    if subjects is None:
        if not every_input:
            raise InputError("the Manifest has no Device or actuator, so nothing can have a fault")
        return every_input
    for index, subject in enumerate(subjects):
        if subject not in by_name:
            known = [name for name in by_name if ":" not in name]
            raise InputError(
                no_such("ID", subject, known, where=f"the subjects that can get a {ending}"), key=f"subjects.{index}"
            )
    return list(dict.fromkeys(input_id for subject in subjects for input_id in by_name[subject]))
