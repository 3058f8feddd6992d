"""A bounded queue of Frames, from the Host's worker to one other thread."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from fibril_simulation.frame import Frame

_POLL_SECONDS = 0.05


class Feed:
    """Made by `SimulationHost.subscribe`. Iterating gives each Frame until the run ends or the Feed is closed."""

    def __init__(
        self, capacity: int, lossless: bool, batch: int, detail_every: int, wanted: Callable[[Frame], bool] | None
    ) -> None:
        self.detail_every = detail_every
        self.dropped = 0
        """Frames that the reader was too slow for."""
        self.stalls = 0
        """How often a lossless Feed was full and held the simulation up."""
        self.closed = False
        self._capacity, self._lossless, self._batch, self._wanted = capacity, lossless, min(batch, capacity), wanted
        self._frames: deque[Frame] = deque(maxlen=capacity)
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._room = threading.Event()

    def __iter__(self) -> Iterator[Frame]:
        while not self.exhausted:
            yield from self.take()

    @property
    def exhausted(self) -> bool:
        return self.closed and not self._frames

    def take(self, timeout: float = _POLL_SECONDS) -> Iterator[Frame]:
        """The Frames that are waiting, after waiting up to `timeout` for a batch. There may be none."""
        frames = self._frames
        if not self.closed and len(frames) < self._batch:
            with suppress(Empty):
                self._bell.get(timeout=timeout)
        for _ in range(len(frames)):
            yield frames.popleft()
        if self._lossless:
            self._room.set()

    def close(self) -> None:
        """No more Frames are put in. A reader that stops early must call this, or a lossless Feed stalls the run."""
        self.closed = True
        self._bell.put(None)
        self._room.set()

    def put(self, frame: Frame) -> None:
        """For the worker alone."""
        frames = self._frames
        if self.closed or (self._wanted is not None and not self._wanted(frame)):
            return
        if len(frames) == self._capacity and not self._lossless:
            self.dropped += 1
        elif len(frames) == self._capacity:
            self.stalls += 1
            while len(frames) == self._capacity and not self.closed:
                self._room.wait(_POLL_SECONDS)
                self._room.clear()
        frames.append(frame)
        if len(frames) >= self._batch and self._bell.empty():
            self._bell.put(None)
