"""How Frames get from the Host's worker to another thread: a bounded queue, or the newest only."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fibril_simulation.engine.timing import NEVER
from fibril_simulation.frame import Frame
from fibril_simulation.trace.spans import StoredTicks

POLL_SECONDS = 0.05


class Feed:
    """A queue of Frames for one reader, made by `SimulationHost.subscribe`.

    Iterating gives each Frame until the run ends or the Feed is closed.
    """

    detail_from = NEVER
    """It also wants a full Frame in each tick from this one on."""
    only_delivered = False
    """If this is set before the Host starts, raw and acquired samples neither wake the reader nor make it wait."""

    def __init__(
        self, capacity: int, *, lossless: bool, batch: int, detail_every: int, idle_every: Sequence[int]
    ) -> None:
        self.detail_every = detail_every
        self.dropped = 0
        """Frames that the reader was too slow for."""
        self.stalls = 0
        """How often a lossless Feed was full and held the simulation up."""
        self.closed = False
        self._capacity = capacity
        self._lossless = lossless
        self._batch = min(batch, capacity)
        self._idle_periods = sorted({period for period in (detail_every, *idle_every) if period})
        self._frames: deque[Frame] = deque(maxlen=capacity)
        # Releasing this lock wakes the reader. An Event costs the worker far more. A SimpleQueue is as cheap, but in
        # Python 3.11 its `get` waits for ever when a signal handler runs past the end of the timeout.
        self._wake_up = threading.Lock()
        self._wake_up.acquire()
        self._has_room = threading.Event()

    def __iter__(self) -> Iterator[Frame]:
        while not self.exhausted:
            yield from self.take()

    @property
    def exhausted(self) -> bool:
        """Closed, with no Frame left to take."""
        return self.closed and not self._frames

    def take(self, timeout: float = POLL_SECONDS) -> Iterator[Frame]:
        """The Frames that are waiting, after waiting up to `timeout` seconds for a batch. There may be none."""
        frames = self._frames
        if not self.closed and len(frames) < self._batch:
            self._wake_up.acquire(timeout=timeout)
        for _ in range(len(frames)):
            frame = frames.popleft()
            if frame.pending:
                if self.only_delivered:
                    frame = frame.only_delivered()
                frame = frame.completed()
            yield frame
        if self._lossless:
            self._has_room.set()

    def close(self) -> None:
        """Accept no more Frames. A reader that stops early must call this, or a lossless Feed stalls the run."""
        self.closed = True
        self._wake_reader()
        self._has_room.set()

    def put(self, frame: Frame, even_if_idle: bool = False) -> None:
        """Add a Frame, unless it is idle and not due. Only the Host's worker calls this."""
        if self.closed or not (even_if_idle or self._takes(frame)):
            return
        frames = self._frames
        if len(frames) == self._capacity:
            if self._lossless:
                self._wait_for_room()
            else:
                self.dropped += 1
        frames.append(frame)
        if len(frames) >= self._batch:
            self._wake_reader()

    def _takes(self, frame: Frame) -> bool:
        for period in self._idle_periods:
            if frame.tick % period == 0:
                return True
        if frame.outputs or frame.events or frame.domains:
            return True
        if self.only_delivered and frame.samples:
            return any(sample.phase == "delivered" for sample in frame.samples)
        return bool(frame.samples)

    def _wait_for_room(self) -> None:
        self.stalls += 1
        while len(self._frames) == self._capacity and not self.closed:
            self._has_room.wait(POLL_SECONDS)
            self._has_room.clear()

    def _wake_reader(self) -> None:
        if self._wake_up.locked():
            with suppress(RuntimeError):  # Another thread has just released it.
                self._wake_up.release()


class LeanFeed(Feed):
    """A lossless Feed of what a lean trace needs: the Frames that it stores, and the light ones that are not idle."""

    def __init__(self, capacity: int, timestep: float) -> None:
        super().__init__(capacity, lossless=True, batch=max(1, capacity // 2), detail_every=0, idle_every=())
        self._stored_ticks = StoredTicks(timestep)
        self.detail_from = 0

    def put(self, frame: Frame, even_if_idle: bool = False) -> None:
        is_stored = frame.tick >= self.detail_from and self._stored_ticks.takes(frame)
        super().put(frame, even_if_idle or is_stored or bool(frame.inputs or frame.incidents))
        if is_stored:
            self.detail_from = self._stored_ticks.due
            self._wake_reader()


class NewestFeed:
    """The newest state of a run, for a display. It has no queue, so it never holds the run up.

    Any thread may read its attributes. Each is replaced whole and never changed in place.
    """

    detail_from = NEVER

    def __init__(self, detail_every: int = 1) -> None:
        self.detail_every = detail_every
        self.closed = False
        self.frame: Frame | None = None
        """The newest full Frame."""
        self.domains: Mapping[str, Any] = {}
        """The newest state of each Domain, by its ID."""
        self.acquisitions: Mapping[str, Frame] = {}
        """For each Device's ID, the newest full Frame in which it acquired a sample."""
        self._showing = threading.Lock()

    def close(self) -> None:
        self.closed = True

    def put(self, frame: Frame, even_if_idle: bool = False) -> None:
        """Only the thread that runs the simulation calls this."""
        if frame.domains:
            self.domains = {**self.domains, **dict(frame.domains)}
        if len(frame.values):
            self._show(frame)

    def _show(self, frame: Frame) -> None:
        """A Frame with a pending sample is shown later, by the thread that fills the sample in."""
        for pending in frame.pending:
            if not pending.done.done():
                pending.done.add_done_callback(lambda _: self._show(frame))
                return
        with self._showing:
            for sample in frame.samples:
                if sample.phase == "acquired" and self.acquisitions.get(sample.source, frame).tick <= frame.tick:
                    self.acquisitions = {**self.acquisitions, sample.source: frame}
            if self.frame is None or self.frame.tick <= frame.tick:
                self.frame = frame
