"""Finds a lean trace's Spans through its index."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from contextlib import suppress

from fibril_simulation.frame import Frame
from fibril_simulation.trace import schema
from fibril_simulation.trace.chunks import Chunks
from fibril_simulation.trace.incidents import TickLog
from fibril_simulation.trace.mcap_input import UNREADABLE, channel_of
from fibril_simulation.trace.spans import Span, decode_span
from fibril_simulation.trace.stamps import Mark


class LeanChunks(Chunks):
    """Reads Spans, one chunk at a time. One that is missing or fails its checksum raises DamagedTraceError."""

    def spans(self, ticks: range) -> Iterator[Span]:
        """The Spans that cover `ticks`, in order. Some may cover no tick, and hold only stamps."""
        time = schema.log_time(ticks.start, self._layout.timestep)
        number = bisect.bisect_left(range(len(self._entries)), time, key=lambda n: self._entries[n].last_time)
        tick = ticks.start
        while tick < ticks.stop:
            exists = number < len(self._entries)
            with self.reporting(range(tick, max(self._claimed_ticks(number).stop, tick + 1)) if exists else ticks):
                spans = self._spans_in(number) if exists else []
                if not spans or not spans[0].ticks.start <= tick <= spans[-1].ticks.stop:
                    raise ValueError("they are not where the index says")
            yield from (span for span in spans if span.ticks.stop >= tick and span.ticks.start <= ticks.stop)
            tick, number = spans[-1].ticks.stop, number + 1

    def logs(self, span: Span) -> list[TickLog]:
        with self.reporting(span.ticks):
            return span.logs()

    def stored_frame(self, span: Span) -> Frame | None:
        with self.reporting(span.ticks):
            return None if span.frame is None else self.codec.decode(span.frame)

    def marks(self) -> Iterator[Mark]:
        """The stamps of every chunk that can be read."""
        for number in range(len(self._entries)):
            with suppress(*UNREADABLE):
                for span in self._spans_in(number):
                    yield from span.marks

    def _ticks_of(self, number: int) -> range:
        try:
            spans = self._spans_in(number)
        except UNREADABLE:
            return range(self._claimed_ticks(number).stop)
        return range(spans[0].ticks.start, spans[-1].ticks.stop)

    def _spans_in(self, number: int) -> list[Span]:
        buffer, bodies = self._file.chunk(self._entries[number].offset)
        spans: list[Span] = []
        frame = None
        for start, stop in bodies:
            if channel_of(buffer, start) != schema.SPAN_CHANNEL:
                frame = buffer[start:stop]
                continue
            span = decode_span(buffer[start:stop], frame)
            if spans and span.ticks.start != spans[-1].ticks.stop:
                raise ValueError("a span is missing")
            if frame is not None and self.codec.tick_of(frame, 0, len(frame)) != span.ticks.stop - 1:
                raise ValueError("a frame is out of place")
            spans.append(span)
            frame = None
        if not spans:
            raise ValueError("a chunk holds no span")
        return spans
