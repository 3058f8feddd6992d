"""What a Host reports of itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

HostState = Literal["running", "paused", "waiting", "ended"]


@dataclass(frozen=True)
class HostStatus:
    """How a Host is doing, at one moment."""

    tick: int
    state: HostState
    """`waiting` means that the lockstep peer has not connected yet."""
    real_time_factor: float
    lateness: tuple[float, ...]
    """Seconds by which each of the last few thousand ticks began late."""
    slips: int
    slipped_seconds: float
    superseded_inputs: int
    lockstep_timeouts: int
    lockstep_surplus: int
    timed_out: tuple[str, ...]
