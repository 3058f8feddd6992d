"""An experiment's file, and the parameters and seed of each of its rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.sections import Seed
from fibril_simulation.manifest.settings import NonNegative, Number, Settings
from fibril_simulation.studies.experiments.metrics import Metric
from fibril_simulation.studies.subject import StudySettings

MAX_RUNS = 100_000
Count = Annotated[int, Field(ge=1, le=MAX_RUNS)]


class Span(Settings):
    range: tuple[Number, Number]
    steps: Count | None = None
    """So many values, both ends included. Without this, values are drawn at random."""
    log: bool = False

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.range[0] < self.range[1] or (self.log and self.range[0] <= 0):
            raise ValueError("a range is [low, high] with low less than high, and above 0 for log")
        return self

    def at(self, share: float) -> float:
        low, high = self.range
        return float(f"{low * (high / low) ** share if self.log else low + share * (high - low):.9g}")


class ExperimentSettings(StudySettings):
    manifest: str | None = None
    scenario: str | None = None
    inputs_from: str | None = None
    """A trace, whose inputs take the place of the Scenario's, and whose Manifest and seed are the defaults."""
    duration: NonNegative | None = None
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    """For each key a list of values, or a Span."""
    samples: Count | None = None
    """How many times every range without `steps` is drawn from."""
    sample_seed: Seed = 0
    metrics: dict[str, Metric] = Field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    """Rows go through the first listed parameter slowest, then the samples, and the seeds fastest."""

    keys: tuple[str, ...]
    listed: Mapping[str, Sequence[Any]]
    drawn: Mapping[str, Span]
    samples: int
    sample_seed: int
    seeds: Sequence[int]

    @classmethod
    def of(cls, settings: ExperimentSettings, default_seed: int) -> Grid:
        listed: dict[str, Sequence[Any]] = {}
        drawn = {}
        for key, given in settings.parameters.items():
            with within(f"parameters.{key}"):
                span = Span.parse(given) if isinstance(given, Mapping) else None
                if key == "seed" or given in ((), None):
                    raise InputError("list the seeds under `seeds`" if key == "seed" else "give at least one value")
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
        index, seed = divmod(index, len(self.seeds))
        index, sample = divmod(index, self.samples)
        random = np.random.default_rng((self.sample_seed, sample))
        values: dict[str, Any] = {key: span.at(random.random()) for key, span in self.drawn.items()}
        for key, choices in reversed(list(self.listed.items())):
            index, choice = divmod(index, len(choices))
            values[key] = choices[choice]
        return {key: values[key] for key in self.keys}, self.seeds[seed]

    def ends(self, key: str) -> Sequence[Any]:
        """The values worth checking before any run."""
        values = self.drawn[key].range if key in self.drawn else self.listed[key]
        return values if len(values) <= 10 else (values[0], values[-1])
