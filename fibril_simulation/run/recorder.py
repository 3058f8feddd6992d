"""Writing a live run's trace, on a thread of its own."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fibril_simulation.errors import RunError
from fibril_simulation.host.feed import POLL_SECONDS
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.result import finish_trace
from fibril_simulation.trace.lean_writer import LeanTraceWriter
from fibril_simulation.trace.writer import FLUSH_SECONDS, TraceWriter

_FRAMES_PER_WAKE_UP = 20
_MAX_NS_BETWEEN_MARKS = 250_000_000
_PACE_CHANGE_NS = 1_000_000


class _Mark(NamedTuple):
    tick: int
    stamp_ns: int


class Recorder:
    """Gives a Host's Frames to a trace's writer. Make it before the Host starts, and `finish` it after the Host stops.

    A write error ends the trace, not the run: it is kept in `error` and given to `on_error`.
    """

    def __init__(
        self, host: SimulationHost, writer: TraceWriter, *, on_error: Callable[[RunError], object] = lambda _error: None
    ) -> None:
        self.writer = writer
        if isinstance(writer, LeanTraceWriter):
            self.feed = host.subscribe_lean()
        else:
            self.feed = host.subscribe(lossless=True, batch=_FRAMES_PER_WAKE_UP)
        self.error: RunError | None = None
        self._host = host
        self._on_error = on_error
        self._last_written = _Mark(-1, 0)
        self._previous = _Mark(-1, 0)
        self._ns_per_tick = 0
        self._notes: deque[tuple[str, Mapping[str, Any]]] = deque()
        self._thread = threading.Thread(target=self._work, name="trace", daemon=True)
        self._thread.start()

    def note(self, kind: str, data: Mapping[str, Any]) -> None:
        """Add a note to the trace. Any thread may call this."""
        self._notes.append((kind, data))

    def finish(self, outcomes: Sequence[Outcome] = ()) -> None:
        """Write the remaining Frames, the `outcomes`, why the run failed if it did, and the index."""
        self.feed.close()
        self._thread.join()
        try:
            self._write_mark(self._previous)
            self._write_notes()
            finish_trace(self.writer, outcomes, self._host.error or self.error)
        except RunError as error:
            self._fail(error)

    def _work(self) -> None:
        writer = self.writer
        wait_seconds = FLUSH_SECONDS if isinstance(writer, LeanTraceWriter) else POLL_SECONDS
        try:
            while not self.feed.exhausted:
                frames_before = writer.frames
                for frame in self.feed.take(wait_seconds):
                    # A lean trace is not given every Frame, and still has every stamp.
                    first = self._previous.tick + 1 if self._previous.tick >= 0 else frame.tick
                    for tick in range(first, frame.tick + 1):
                        self._follow_stamps(tick, self._host.stamp(tick))
                    writer.write(frame)
                self._write_notes()
                if writer.frames == frames_before:
                    writer.flush()  # The run is paused, so no later Frame will push these out.
        except RunError as error:
            self._fail(error)
        except Exception as error:
            self._fail(RunError.caused_by(error, "the trace failed"))

    def _write_notes(self) -> None:
        while self._notes:
            self.writer.note(*self._notes.popleft())

    def _follow_stamps(self, tick: int, stamp_ns: int) -> None:
        """Readers interpolate the stamps between marks, so a change of pace needs a mark on both of its sides."""
        current = _Mark(tick, stamp_ns)
        ns_per_tick = stamp_ns - self._previous.stamp_ns
        if abs(ns_per_tick - self._ns_per_tick) > _PACE_CHANGE_NS:
            self._write_mark(self._previous)
            self._write_mark(current)
        elif self._last_written.tick < 0 or stamp_ns - self._last_written.stamp_ns > _MAX_NS_BETWEEN_MARKS:
            self._write_mark(current)
        self._previous = current
        self._ns_per_tick = ns_per_tick

    def _write_mark(self, mark: _Mark) -> None:
        if mark.tick > self._last_written.tick:
            self._last_written = mark
            self.writer.mark_stamp(mark.tick, mark.stamp_ns)

    def _fail(self, error: RunError) -> None:
        self.feed.close()
        self.error = error
        self._on_error(error)
