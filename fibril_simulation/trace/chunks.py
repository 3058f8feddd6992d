"""Finds a trace's frames through its index, and returns them as checked, undecoded bytes."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fibril_simulation.layout import Layout
from fibril_simulation.trace import schema
from fibril_simulation.trace.codec import FrameCodec
from fibril_simulation.trace.index import Index
from fibril_simulation.trace.mcap_input import UNREADABLE, DamagedTraceError, McapInput


class Batch(NamedTuple):
    """Consecutive frames of one chunk. The CDR body of `ticks[n]` is `buffer[slice(*spans[n])]`."""

    ticks: range
    buffer: bytes
    spans: list[tuple[int, int]]


class Chunks:
    """Reads a range of ticks, one chunk at a time.

    A tick that is missing, is out of order or fails its checksum raises DamagedTraceError.
    """

    def __init__(self, file: McapInput, index: Index, layout: Layout) -> None:
        self.codec = FrameCodec(layout)
        self._file, self._entries, self._layout = file, index.chunks, layout

    def indexed_ticks(self) -> range:
        """The ticks from the first chunk to the last. They are read from the frames: a chunk's times have no CRC."""
        if not len(self._entries):
            return range(0)
        return range(self._ticks_of(0).start, self._ticks_of(len(self._entries) - 1).stop)

    def forwards(self, ticks: range) -> Iterator[Batch]:
        if not ticks:
            return
        tick, number = ticks.start, self._find(ticks.start)
        while tick < ticks.stop:
            batch = self._part(number, tick, range(tick, ticks.stop))
            yield batch
            tick, number = batch.ticks.stop, number + 1

    def backwards(self, ticks: range) -> Iterator[Batch]:
        if not ticks:
            return
        stop, number = ticks.stop, self._find(ticks.stop - 1)
        while stop > ticks.start:
            batch = self._part(number, stop - 1, range(ticks.start, stop))
            yield batch
            stop, number = batch.ticks.start, number - 1

    @contextmanager
    def reporting(self, ticks: range) -> Iterator[None]:
        """Turn a failure to parse `ticks` into an error that names their times."""
        try:
            yield
        except UNREADABLE as error:
            first, last = self._layout.time_of(ticks.start), self._layout.time_of(ticks.stop - 1)
            raise DamagedTraceError(
                f"the frames from {first} s to {last} s are corrupt ({error}); "
                "query around them with --from and --to, or save those before them with `fibril_sim trace repair`",
                file=self._file.path,
            ) from error

    def _find(self, tick: int) -> int:
        """The number of the chunk that should hold `tick`."""
        time = schema.log_time(tick, self._layout.timestep)
        after = bisect.bisect_right(range(len(self._entries)), time, key=lambda n: self._entries[n].first_time)
        return max(after - 1, 0)

    def _ticks_of(self, number: int) -> range:
        try:
            return self._load(number).ticks
        except UNREADABLE:
            return self._claimed_ticks(number)

    def _claimed_ticks(self, number: int) -> range:
        first, last, _ = self._entries[number]
        return range(schema.tick_at(first, self._layout.timestep), schema.tick_at(last, self._layout.timestep) + 1)

    def _part(self, number: int, needed: int, wanted: range) -> Batch:
        """The frames of chunk `number` that lie in `wanted`. The chunk must hold the tick `needed`."""
        exists = 0 <= number < len(self._entries)
        claimed = self._claimed_ticks(number) if exists else wanted
        with self.reporting(claimed if needed in claimed else wanted):
            batch = self._load(number) if exists else None
            if batch is None or needed not in batch.ticks:
                raise ValueError("they are not where the index says")
        part = slice(max(wanted.start - batch.ticks.start, 0), wanted.stop - batch.ticks.start)
        return Batch(batch.ticks[part], batch.buffer, batch.spans[part])

    def _load(self, number: int) -> Batch:
        buffer, spans = self._file.chunk(self._entries[number].offset)
        found = [self.codec.tick_of(buffer, start, stop) for start, stop in spans]
        ticks = range(found[0], found[0] + len(found))
        if found != list(ticks):
            raise ValueError("a frame is missing")
        return Batch(ticks, buffer, spans)
