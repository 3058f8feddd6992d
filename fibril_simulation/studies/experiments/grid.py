"""An experiment's file, and the parameters and seed of each of its rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.sections import Seed
from fibril_simulation.manifest.settings import NonNegative, Number, Positive, Settings
from fibril_simulation.run.policy.calling import DEFAULT_PERIOD, DEFAULT_TIMEOUT
from fibril_simulation.studies.experiments.disturbances import RandomSettings
from fibril_simulation.studies.experiments.metrics import Metric
from fibril_simulation.studies.stack.process import StackSettings
from fibril_simulation.studies.subject import StudySettings
from fibril_simulation.trace.schema import Detail

MAX_RUNS = 100_000
Count = Annotated[int, Field(ge=1, le=MAX_RUNS)]


class ParameterRange(Settings):
    """A range of values for one parameter."""

    range: tuple[Number, Number]
    steps: Count | None = None
    """The number of evenly spaced values, both ends included. Without this, values are drawn at random."""
    log: bool = False

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.range[0] < self.range[1] or (self.log and self.range[0] <= 0):
            raise ValueError("a range is [low, high] with low less than high, and above 0 for log")
        return self

    def at(self, share: float) -> float:
        """The value at a share of the range, from 0 to 1. It is rounded to nine digits, to read well in a table."""
        low, high = self.range
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        return float(f"{value:.9g}")


class SeedRange(Settings):
    """All seeds from one to another."""

    range: tuple[Seed, Seed]
    """The first seed and the last."""


class PolicySettings(Settings):
    """The `policy` of an experiment's file."""

    factory: str
    """`MODULE:FACTORY`. The module is beside the experiment's file, or installed."""
    period: Positive = DEFAULT_PERIOD
    """Simulated seconds between calls."""
    timeout: Positive = DEFAULT_TIMEOUT
    """Wall seconds that one call may take."""
    files: tuple[str, ...] = ()
    """Files that the policy reads, to be sent to a Dask cluster with its modules."""


class ExperimentSettings(StudySettings):
    """The keys of an experiment's file."""

    manifest: str | None = None
    scenario: str | None = None
    inputs_from: str | None = None
    """A trace, whose inputs take the place of the Scenario's, and whose Manifest and seed are the defaults."""
    trace_detail: Detail | None = None
    """Of the traces that are kept; by default the Manifest's `trace.detail`."""
    duration: NonNegative | None = None
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    """For each key a list of values, or a ParameterRange."""
    samples: Count | None = None
    """How many times every range without `steps` is drawn from."""
    sample_seed: Seed = 0
    metrics: dict[str, Metric] = Field(default_factory=dict)
    policy: PolicySettings | None = None
    stack: StackSettings | None = None
    random: RandomSettings = RandomSettings()

    @field_validator("seeds", mode="before")
    @classmethod
    def _list_a_range(cls, seeds: Any) -> Any:
        if not isinstance(seeds, Mapping):
            return seeds
        try:
            first, last = SeedRange.parse(seeds).range
        except InputError as error:
            raise ValueError(f"give a list, or {{range: [first, last]}} ({error})") from None
        if not 0 <= last - first < MAX_RUNS:
            raise ValueError(f"a range is [first, last], with first at most last, and of {MAX_RUNS:,} seeds at most")
        return tuple(range(first, last + 1))


@dataclass(frozen=True)
class Grid:
    """The rows of an experiment. The first listed parameter changes slowest, then the samples, then the seeds."""

    keys: tuple[str, ...]
    listed: Mapping[str, Sequence[Any]]
    drawn: Mapping[str, ParameterRange]
    samples: int
    sample_seed: int
    seeds: Sequence[int]

    @classmethod
    def of(cls, settings: ExperimentSettings, default_seed: int) -> Grid:
        listed: dict[str, Sequence[Any]] = {}
        drawn = {}
        for key, given in settings.parameters.items():
            with within(f"parameters.{key}"):
                span = ParameterRange.parse(given) if isinstance(given, Mapping) else None
                if key == "seed":
                    raise InputError("list the seeds under `seeds`")
                if given in ((), None):
                    raise InputError("give at least one value")
            if span is None:
                listed[key] = given if isinstance(given, tuple) else (given,)
            elif span.steps:
                listed[key] = [span.at(share) for share in np.linspace(0, 1, span.steps)]
            else:
                drawn[key] = span
        if bool(drawn) != bool(settings.samples):
            raise InputError(
                "`samples: N` and ranges without `steps` go together; give both, or neither", key="samples"
            )
        seeds = settings.seeds or (default_seed,)
        grid = cls(tuple(settings.parameters), listed, drawn, settings.samples or 1, settings.sample_seed, seeds)
        if grid.size > MAX_RUNS:
            raise InputError(
                f"these make {grid.size:,} runs, and the limit is {MAX_RUNS:,}; use `samples`", key="parameters"
            )
        return grid

    @property
    def size(self) -> int:
        return math.prod(map(len, self.listed.values())) * self.samples * len(self.seeds)

    def row(self, index: int) -> tuple[dict[str, Any], int]:
        """The parameters and the seed of a row."""
        index, seed = divmod(index, len(self.seeds))
        index, sample = divmod(index, self.samples)
        random = np.random.default_rng((self.sample_seed, sample))
        values: dict[str, Any] = {key: span.at(random.random()) for key, span in self.drawn.items()}
        for key, choices in reversed(list(self.listed.items())):
            index, choice = divmod(index, len(choices))
            values[key] = choices[choice]
        return {key: values[key] for key in self.keys}, self.seeds[seed]

    def values(self, key: str) -> Sequence[Any]:
        """A listed key's values. For a range that is drawn from, its ends and some values between."""
        if key in self.drawn:
            return [self.drawn[key].at(share) for share in (0, 1 / math.e, 1 / math.sqrt(2), 1)]
        return self.listed[key]
