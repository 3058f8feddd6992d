"""One run of an experiment, and its result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.run.expectation_checks import Outcome


@dataclass(frozen=True)
class Trial:
    """All that sets one run apart from the others of its experiment. It is a row, or a variation of one."""

    parameters: ParameterSet
    """The whole set, with those that every row has."""
    seed: int
    scenario: Scenario | None
    """With the faults and pushes that were drawn. Its own parameters are already in `parameters`."""
    duration: float


@dataclass(frozen=True)
class RowResult:
    """The result of one run. `status` is passed, failed (an expectation), diverged, error or crashed."""

    status: str
    reason: str
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    trace: bytes = b""
    """It goes back as bytes, since a worker may be on another machine."""
    outcomes: tuple[Outcome, ...] = ()
    log: bytes = b""
    """The end of what the stack printed."""
    seconds: float = 0.0
    """Wall time."""
    has_started: bool = True
    """False if the run could not be set up, or its stack never connected."""
