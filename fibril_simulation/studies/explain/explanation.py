"""The Explanation of a failed run, as plain records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Failure:
    """The first thing that failed. `time` is in simulated seconds."""

    kind: Literal["expectation", "divergence", "error"]
    name: str
    message: str
    time: float


@dataclass(frozen=True)
class Finding:
    """A cause, or something that was ruled out."""

    kind: str
    """One of setting, model, seed, fault and input."""
    key: str
    """A parameter's key, a part of the model such as `geom:wall.pos`, `seed`, or an input's ID."""
    time: float | None
    """When it began to act. None for what holds throughout the run."""
    confirmed: bool
    """Whether a re-run showed it."""
    change: str
    """What it is, in words, such as `5 → 25`."""


@dataclass(frozen=True)
class Moment:
    """One line of the story."""

    time: float
    kind: Literal["cause", "input", "incident", "event", "contact", "absence", "failure"]
    text: str


@dataclass(frozen=True)
class Explanation:
    """Why a run failed. If nothing failed, `failure` is None and only `verdict` says more."""

    failure: Failure | None
    verdict: str
    """One sentence: how the causes act together, or why there are none."""
    causes: tuple[Finding, ...] = ()
    ruled_out: tuple[Finding, ...] = ()
    story: tuple[Moment, ...] = ()
    notes: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    """What to plot: signals, and `actuator:ID` or `device:ID`."""
    query: str = ""
    """A `fibril_sim trace query` command that shows the story."""
    plot: str = ""
    runs: int = 0
    """How many times the run was simulated again."""
