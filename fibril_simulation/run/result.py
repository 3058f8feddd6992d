"""How a run ended, and the recording of that at the end of its trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fibril_simulation.errors import FibrilError
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import NOTE, as_note
from fibril_simulation.trace.writer import TraceWriter


@dataclass(frozen=True)
class RunResult:
    """How a run ended."""

    outcomes: tuple[Outcome, ...]
    failure: FibrilError | None = None
    """Why the run ended early."""
    trace_error: FibrilError | None = None
    """Why the trace is cut short."""
    recorded_frames: int = 0

    @property
    def error(self) -> FibrilError | None:
        return self.failure or self.trace_error

    @property
    def passed(self) -> bool:
        """The run did not fail, its trace is whole, and every expectation holds."""
        return self.error is None and all(outcome.passed for outcome in self.outcomes)


def finish_trace(writer: TraceWriter, outcomes: Sequence[Outcome], failure: BaseException | None) -> None:
    """Record the outcomes and the failure, and close the trace."""
    writer.finish_frames()
    writer.flush()
    if outcomes:
        writer.note(NOTE, as_note(outcomes))
    if failure is not None:
        writer.note_failure(failure)
    writer.close()
