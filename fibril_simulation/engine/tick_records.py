"""What the tasks of one tick leave for its Frame."""

from __future__ import annotations

from dataclasses import dataclass, field

from fibril_simulation.frame import DomainExecution, Sample


@dataclass(slots=True)
class TickRecords:
    """With `open` false no Frame is being made; with `detail` false it is a light one."""

    open: bool = True
    detail: bool = True
    samples: list[Sample] = field(default_factory=list)
    domains: list[DomainExecution] = field(default_factory=list)
