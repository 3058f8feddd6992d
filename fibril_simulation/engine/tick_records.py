"""What the tasks of one tick leave for its Frame."""

from __future__ import annotations

from dataclasses import dataclass, field

from fibril_simulation.engine.history import History
from fibril_simulation.frame import DomainExecution, Event, PendingSample, Sample


@dataclass(slots=True)
class TickRecords:
    """Tasks add to these lists only while `makes_frame` is true. `Episode.frame` empties them."""

    makes_frame: bool = True
    detail: bool = True
    """Whether the Frame is a full one."""
    history: History | None = None
    """Where a tick that makes no Frame leaves its events and delivered values, if anything wants them."""
    samples: list[Sample] = field(default_factory=list)
    pending: list[PendingSample] = field(default_factory=list)
    """The samples, here or in `history`, that are read in the background."""
    domains: list[DomainExecution] = field(default_factory=list)
    engine_events: list[Event] = field(default_factory=list)
