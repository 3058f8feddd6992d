"""What went wrong in a trial run. `checks.trial` makes these records, and `mending` acts on them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

FindingKind = Literal[
    "diverges", "fails", "falls", "drifts", "too_weak", "sags", "stuck", "chatters", "strays", "blind"
]


@dataclass(frozen=True)
class TrialFinding:
    """One thing that went wrong."""

    kind: FindingKind
    message: str
    """A whole warning, with its remedy."""
    subject: str = ""
    """The ID of the endpoint, controller or Device; or the name of the joint that chatters."""
    contacts: tuple[tuple[str, str], ...] = ()
    """The pairs of bodies that were in the way. The floor has an empty name, and comes second."""
    turn_ratio: float | None = None
    """For a base: how fast it turned, as a share of its command."""
    remedy: Mapping[str, float] = field(default_factory=dict)
    """The keys that a blind Device, or a joint that chatters, needs."""
    is_minor: bool = False
    """It is worth mending, but not worth a warning."""


@dataclass(frozen=True)
class Verdict:
    """What checking a Manifest gave."""

    timestep: float
    hazards: tuple[str, ...]
    """The warnings that need no run."""
    findings: tuple[TrialFinding, ...]

    @property
    def problems(self) -> list[str]:
        """The warnings from the trial run."""
        return [finding.message for finding in self.findings if not finding.is_minor]
