"""A Scenario: timed inputs, and what is expected of the run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.document import SourceLocations, read_document
from fibril_simulation.manifest.expectations import Expectation
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.settings import NonNegative, Rate, Settings


class TimedInput(Settings):
    """An entry of `inputs`: a value that is sent to an input once, or repeatedly."""

    at: NonNegative = 0
    """Seconds. The input is committed in the step that starts then."""
    until: NonNegative | None = None
    """A command repeats up to this time, and a fault or a push ends then."""
    rate: Rate | None = None
    """Hertz, for the repeats between `at` and `until`."""
    input: str
    value: Any = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.until is not None and self.until <= self.at:
            raise ValueError("until must be later than at")
        return self


class ScenarioSettings(Settings):
    """The keys of a Scenario file."""

    duration: NonNegative | None = None
    """Seconds."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """A parameter set. `--parameters` and `--set` override it."""
    inputs: tuple[TimedInput, ...] = ()
    expect: tuple[Expectation, ...] = ()


@dataclass(frozen=True)
class Scenario:
    """A loaded Scenario, and the line of each of its keys."""

    settings: ScenarioSettings
    places: SourceLocations

    @property
    def parameters(self) -> ParameterSet:
        return ParameterSet(ParameterSet.of(self.settings.parameters).values, self.places.under("parameters"))


def load_scenario(path: str | Path) -> Scenario:
    """Read a Scenario file. The names in it are checked later, against a Plan."""
    data, places = read_document(resolve_manifest(path), "Scenario")
    with places.blaming():
        return Scenario(ScenarioSettings.parse(data), places)
