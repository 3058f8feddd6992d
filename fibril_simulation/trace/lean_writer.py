"""Recording a lean trace, from which the Frames that it leaves out can be simulated again."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.errors import InputError
from fibril_simulation.frame import Frame
from fibril_simulation.trace import schema
from fibril_simulation.trace.header import TraceHeader
from fibril_simulation.trace.incidents import TickLog, log_of
from fibril_simulation.trace.spans import (
    Span,
    StoredTicks,
    checksum_of,
    delivered_data,
    encode_log,
    encode_span,
    is_bulky,
)
from fibril_simulation.trace.writer import TraceWriteError, TraceWriter

# A chunk costs as much as a small robot's Frame, so one holds several. A copy that is cut off loses its last chunk,
# which would be most of a short trace, so the first chunks are shorter.
_SPANS_PER_CHUNK = 5
_SPANS_PER_EARLY_CHUNK = 2
_EARLY_SECONDS = 2.0
# Wall time. A live run ends a chunk at every second stored Frame, and so loses under half a second if it is killed.
_FLUSH_SECONDS = 0.45
_EARLY_FLUSH_SECONDS = 0.15


class LeanTraceWriter(TraceWriter):
    """Writes a trace of format 2. `frames` counts the ticks that it covers.

    It must be told of every tick from 0 on that has an input, an event or a delivered sample: by `write`, with a light
    or a full Frame, or by `skip_to`. From the tick `due` on, the Frames must be full ones.
    """

    format_version = schema.LEAN_FORMAT_VERSION
    flush_seconds = _FLUSH_SECONDS

    def __init__(self, path: str | Path, header: TraceHeader) -> None:
        self._stored_ticks = StoredTicks(header.layout.timestep)
        self._span_start = 0
        self._logs: list[TickLog] = []
        self._samples_checksum = 0
        self._last_frame: Frame | None = None
        """The Frame of the newest tick, if that was a full one."""
        self._pending_spans = 0
        super().__init__(path, header)

    @property
    def due(self) -> int:
        return self._stored_ticks.due

    def write(self, frame: Frame) -> None:
        if not self.frames and frame.tick:
            raise TraceWriteError(f"{self.path}: a lean trace must begin at frame 0, not {frame.tick}")
        log = log_of(frame)
        self.skip_to(frame.tick, [log] if log else (), delivered_data(frame) if frame.samples else ())
        if len(frame.values):
            self._last_frame = frame
        flush_at = self._flush_at
        if self._stored_ticks.takes(frame):
            self._end_span(stores_frame=True)
            flush_at -= _EARLY_FLUSH_SECONDS
        if self._is_chunk_full() or time.monotonic() >= flush_at:
            self.flush()

    def skip_to(self, tick: int, logs: Iterable[TickLog], delivered: Iterable[NDArray[Any]]) -> None:
        """Cover the ticks up to `tick`, which had these inputs and events, and delivered these samples' data."""
        if self._end_reason:
            raise TraceWriteError(self._end_reason)
        if tick < self.frames:
            raise TraceWriteError(f"{self.path}: frame {tick} came after {self.frames - 1}")
        for log in logs:
            self._logs.append(log)
            self._tally.follow(log)
        self._samples_checksum = checksum_of(delivered, self._samples_checksum)
        self._last_frame = None
        self.frames = tick + 1

    def copy(self, span: Span) -> None:
        """Write the next Span of another lean trace."""
        for log in span.logs():
            self._tally.follow(log)
        self.frames = span.ticks.stop
        self._add(span)
        if self._is_chunk_full():
            self.flush()

    def note(self, kind: str, data: Mapping[str, Any]) -> None:
        # Ending a chunk for each line of a stack's log would cost more than the lines.
        self._add_note(kind, data)

    def flush(self) -> None:
        if not self._end_reason and (self.frames > self._span_start or self._marks):
            self._end_span(stores_frame=False)
        self._pending_spans = 0
        super().flush()

    def finish_frames(self) -> None:
        if not self._end_reason and self.frames > self._span_start and self._last_frame is not None:
            self._end_span(stores_frame=not is_bulky(self._last_frame))

    def _is_chunk_full(self) -> bool:
        is_early = self.frames * self._timestep < _EARLY_SECONDS
        return self._pending_spans >= (_SPANS_PER_EARLY_CHUNK if is_early else _SPANS_PER_CHUNK)

    def _end_span(self, stores_frame: bool) -> None:
        ticks = range(self._span_start, self.frames)
        last = self._last_frame if ticks else None
        span = Span(
            ticks,
            *encode_log(self._logs, ticks.start),
            tuple(self._marks),
            self._samples_checksum,
            values_checksum=checksum_of([last.values]) if last else None,
            frame=bytes(self._encode(last)) if last and stores_frame else None,
        )
        self._logs, self._marks, self._samples_checksum = [], [], 0
        self._add(span)

    def _add(self, span: Span) -> None:
        last_tick = max(span.ticks.stop - 1, 0)
        log_time = schema.log_time(last_tick, self._timestep)
        if span.frame is not None:
            self._output.add_message(last_tick, log_time, span.frame)
        self._output.add_message(last_tick, log_time, encode_span(span), schema.SPAN_CHANNEL)
        self._span_start = span.ticks.stop
        self._pending_spans += 1


def open_writer(path: str | Path, header: TraceHeader, detail: schema.Detail) -> TraceWriter:
    """The writer of a full or a lean trace."""
    if detail == "full":
        return TraceWriter(path, header)
    if not header.models:
        raise InputError("a lean trace cannot be expanded without its model; record a full one", file=path)
    return LeanTraceWriter(path, header)
