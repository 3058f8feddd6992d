"""One pass over a trace, which finds its marks and what is in force at each time."""

from __future__ import annotations

import threading

from fibril_simulation.layout import Layout, ticks_of
from fibril_simulation.run.expanding import Trace
from fibril_simulation.trace.incidents import TickLog, log_of
from fibril_simulation.trace.stack_log import log_events
from fibril_simulation.view.viewer.background import Background
from fibril_simulation.view.viewer.marks import MarkFinder
from fibril_simulation.view.viewer.pictures import Standing

_BLOCK_SECONDS = 0.125
_TICKS_BETWEEN_PAUSES = 64


def ticks_in_block(layout: Layout) -> int:
    """A trace is read in blocks of this many ticks, counted from tick 0."""
    return max(1, ticks_of(_BLOCK_SECONDS, layout.timestep))


class Survey:
    """Reads a trace through in the background. Its results can be used while it goes on."""

    def __init__(self, trace: Trace, background: Background) -> None:
        self.finder = MarkFinder(trace.layout)
        self.progress = 0.0
        """From 0 to 1."""
        self._background = background
        self._block_ticks = ticks_in_block(trace.layout)
        self._first_block = trace.ticks.start // self._block_ticks
        self._standing = Standing()
        self._standing_by_block = [Standing()]
        self._has_changed = False
        self._path = trace.path
        self._started = threading.Lock()

    def start(self) -> None:
        """Begin, unless it has begun."""
        if self._started.acquire(blocking=False):
            self._background.start(self._path, self._read)

    def standing_before(self, block: int) -> Standing | None:
        """What is in force as a block begins. None if the survey has not come that far."""
        index = max(block - self._first_block, 0)
        return self._standing_by_block[index].copy() if index < len(self._standing_by_block) else None

    def _read(self, trace: Trace) -> None:
        try:
            for tick, events in log_events(trace).items():
                for event in events:
                    self.finder.follow_event(tick, event)
            # A lean trace gives its inputs and events at once. Only its contacts must be simulated.
            is_lean = trace.detail == "lean"
            if is_lean:
                for log in trace.logs():
                    self._background.give_way()
                    self._follow(log)
                self._reach(trace.ticks.stop)
            for frame in trace.frames():
                self.finder.follow_contacts(frame)
                if not is_lean and (own_log := log_of(frame)):
                    self._follow(own_log)
                if frame.tick % _TICKS_BETWEEN_PAUSES == 0:
                    self._background.give_way()
                    self._reach(frame.tick)
                    self.progress = (frame.tick - trace.ticks.start) / trace.frame_count
            self.finder.end_contacts(trace.ticks.stop)
        finally:
            self._reach(trace.ticks.stop)
            self.progress = 1.0

    def _follow(self, log: TickLog) -> None:
        self._reach(log.tick)
        self._standing.follow(log)
        self._has_changed = True
        self.finder.follow_log(log)

    def _reach(self, tick: int) -> None:
        """All before `tick` has been followed. Blocks with no change share one Standing."""
        known = self._standing_by_block
        while self._first_block + len(known) <= tick // self._block_ticks:
            known.append(self._standing.copy() if self._has_changed else known[-1])
            self._has_changed = False
