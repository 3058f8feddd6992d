"""Writing a live run's trace, on a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fibril_simulation.errors import RunError
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.trace.writer import TraceWriter

_BATCH = 20
_MARK_NS = 250_000_000
_KINK_NS = 1_000_000


class Recorder:
    """Make it before the Host starts, and `finish` it after the Host stops. It skips no frame.

    A write error ends the trace, not the run: it is kept in `error` and given to `on_error`.
    `stamp_of` gives the stamp that the frontend puts on a tick; by default, its wall time.
    """

    def __init__(
        self,
        host: SimulationHost,
        path: str | Path,
        *,
        stamp_of: Callable[[int], int] | None = None,
        on_error: Callable[[RunError], None] = lambda _: None,
    ) -> None:
        self.writer = TraceWriter(path, host.plan.trace_header())
        self.feed = host.subscribe(lossless=True, batch=_BATCH)
        self.error: RunError | None = None
        self._host, self._stamp_of, self._on_error = host, stamp_of or host.wall_time, on_error
        self._marked = self._previous = (-1, 0)
        self._pace = 0
        self._thread = threading.Thread(target=self._work, name="trace", daemon=True)
        self._thread.start()

    def finish(self, notes: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        """Write what is left, then `notes` by kind, why the run failed if it did, and the index."""
        self.feed.close()
        self._thread.join()
        failure = {"failure": {"message": str(self._host.error)}} if self._host.error else {}
        try:
            self._mark(self._previous)
            for kind, data in {**(notes or {}), **failure}.items():
                self.writer.note(kind, data)
            self.writer.close()
        except RunError as error:
            self._fail(error)

    def _work(self) -> None:
        writer, feed = self.writer, self.feed
        try:
            while not feed.exhausted:
                written = writer.frames
                for frame in feed.take():
                    writer.write(frame)
                    self._follow_stamps(frame.tick, self._stamp_of(frame.tick))
                if writer.frames == written:
                    writer.flush()
        except Exception as error:
            self._fail(error if isinstance(error, RunError) else RunError.caused_by(error, "the trace failed"))

    def _follow_stamps(self, tick: int, stamp: int) -> None:
        """Stamps are read back as linear between marks, so each change of pace needs one on both sides."""
        pace = stamp - self._previous[1]
        if abs(pace - self._pace) > _KINK_NS:
            self._mark(self._previous)
            self._mark((tick, stamp))
        elif stamp - self._marked[1] > _MARK_NS or tick == 0:
            self._mark((tick, stamp))
        self._previous, self._pace = (tick, stamp), pace

    def _mark(self, mark: tuple[int, int]) -> None:
        if mark[0] > self._marked[0]:
            self._marked = mark
            self.writer.mark_stamp(*mark)

    def _fail(self, error: RunError) -> None:
        self.feed.close()
        self.error = error
        self._on_error(error)
