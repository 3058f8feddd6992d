"""Recording Frames to a trace that stays readable however the process ends."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from fibril_simulation.errors import RunError
from fibril_simulation.frame import Frame
from fibril_simulation.outputs import numbered_names, open_growing_file, user_path
from fibril_simulation.trace import schema
from fibril_simulation.trace.codec import FrameCodec, to_json
from fibril_simulation.trace.failure import FAILURE_NOTE, failure_note
from fibril_simulation.trace.header import TraceHeader, write_header
from fibril_simulation.trace.incidents import IncidentTally, log_of
from fibril_simulation.trace.mcap_input import MAX_RECORD_BYTES
from fibril_simulation.trace.mcap_output import McapOutput

FLUSH_SECONDS = 0.25
"""The most wall time for which a frame waits in memory, as long as frames keep coming."""

# A chunk is the unit of reading, so these also set how much a short query reads beyond its window.
_CHUNK_BYTES = 2**20
_CHUNK_FRAMES = 250
# Simulated time. A copy that is cut off loses the chunk in which it ends, however fast the run went.
_CHUNK_SECONDS = 0.25
# Simulated time. To sum up the incidents of a killed run, a reader needs only the frames after the last tally.
_TALLY_SECONDS = 10.0
_MAX_FRAME_BYTES = MAX_RECORD_BYTES // 2


def dated_trace_path() -> Path:
    """An unused name in the working folder, such as `trace-20260314-092653-4711.mcap`.

    The last number is the process's ID, so that two nodes which one launch file starts get two names.
    """
    path = Path.cwd() / f"trace-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.mcap"
    return next(each for each in itertools.chain([path], numbered_names(path)) if not os.path.lexists(each))


class TraceWriteError(RunError):
    """A trace could not be written to its end."""


class TraceWriter:
    """Writes consecutive Frames. Use it from one thread at a time.

    A path that cannot be opened is an InputError. A failed write is a RunError, and ends the trace: what was written
    stays readable, and `frames` counts only that. Then `write` raises again, and the other methods do nothing.
    """

    format_version = schema.FULL_FORMAT_VERSION
    flush_seconds = FLUSH_SECONDS

    def __init__(self, path: str | Path, header: TraceHeader) -> None:
        self.path = user_path(path)
        self.frames = 0
        self._timestep = header.layout.timestep
        self._chunk_frames = min(_CHUNK_FRAMES, int(_CHUNK_SECONDS / self._timestep))
        self._codec = FrameCodec(header.layout)
        self._first_tick = 0
        self._frames_in_file = 0
        self._frames_in_tally = 0
        self._tally = IncidentTally(header.layout)
        self._marks: list[tuple[int, int]] = []
        self._end_reason = ""
        """Why nothing more can be written; empty while the trace is open."""
        self._flush_at = time.monotonic() + self.flush_seconds
        self._file, self.moved_aside = open_growing_file(self.path, "a trace")
        self.warnings: list[str] = []
        """What the user should be told: that a file was moved aside."""
        if self.moved_aside:
            self.warnings.append(f"{self.path} existed, and is now {self.moved_aside}")
        self._output = McapOutput(self._file, lean=self.format_version == schema.LEAN_FORMAT_VERSION)
        with self._writing():
            write_header(self._output, header, self.format_version)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, RunError):
            self.note_failure(error)
        self.close()

    def write(self, frame: Frame) -> None:
        if self._end_reason:
            raise TraceWriteError(self._end_reason)
        if not self.frames:
            self._first_tick = frame.tick
        elif frame.tick != self._first_tick + self.frames:
            raise TraceWriteError(f"{self.path}: frame {frame.tick} came instead of {self._first_tick + self.frames}")
        output = self._output
        output.add_message(frame.tick, schema.log_time(frame.tick, self._timestep), self._encode(frame))
        self.frames += 1
        if log := log_of(frame):
            self._tally.follow(log)
        full = output.pending_bytes >= _CHUNK_BYTES or output.pending_messages >= self._chunk_frames
        if full or time.monotonic() >= self._flush_at:
            self.flush()

    def mark_stamp(self, tick: int, stamp_ns: int) -> None:
        """Record that the node stamped `tick` with `stamp_ns`. Mark both ends of a pause with the same tick."""
        if not self._end_reason:
            self._marks.append((int(tick), int(stamp_ns)))

    def note(self, kind: str, data: Mapping[str, Any]) -> None:
        """Record a small JSON fact about the run, such as `"failure"`. Notes are never compared."""
        self.flush()
        self._add_note(kind, data)

    def note_failure(self, error: BaseException) -> None:
        """Record why the run ended early. A RunError that leaves the `with` block is recorded without this call."""
        self.note(FAILURE_NOTE, failure_note(error))

    def flush(self) -> None:
        """Hand all that is pending to the operating system, so that it survives `kill -9`."""
        if self._end_reason:
            return
        with self._writing():
            self._output.end_chunk()
            self._frames_in_file = self.frames
            if (self.frames - self._frames_in_tally) * self._timestep >= _TALLY_SECONDS:
                self._frames_in_tally = self.frames
                tally = {"next_tick": str(self._first_tick + self.frames), "tally": to_json(self._tally.saved())}
                self._output.add_metadata(schema.INCIDENTS_SO_FAR, tally)
            if self._marks:
                self._output.add_metadata(schema.STAMPS, {"marks": to_json(self._marks)})
                self._marks = []
        self._flush_at = time.monotonic() + self.flush_seconds

    def finish_frames(self) -> None:
        """Say that no more Frames will come. A lean trace then stores the last one."""

    def close(self, *, complete: bool = True) -> None:
        """Write the index. With `complete` false, the trace still says that its run was cut short."""
        if self._end_reason:
            return
        self.finish_frames()
        self.flush()
        with self._writing():
            totals = self._tally.totals(self._first_tick + self.frames - 1)
            if totals:
                self._output.add_metadata(schema.INCIDENTS, {"totals": to_json([asdict(each) for each in totals])})
            end = {"first_tick": self._first_tick, "frames": self.frames, "complete": complete}
            self._output.add_metadata(schema.END, {key: to_json(value) for key, value in end.items()})
            self._output.finish()
            self._file.close()
        self._end_reason = f"{self.path}: the trace is closed"

    def _add_note(self, kind: str, data: Mapping[str, Any]) -> None:
        if not self._end_reason:
            values = {"kind": kind, "data": to_json(data)}
            with self._writing():
                self._output.add_metadata(schema.NOTE, values)

    def _encode(self, frame: Frame) -> bytearray:
        body = self._codec.encode(frame)
        if len(body) > _MAX_FRAME_BYTES:
            raise TraceWriteError(
                f"{self.path}: frame {frame.tick} is over {_MAX_FRAME_BYTES >> 20} MiB; use smaller images"
            )
        return body

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # Even after an interrupt, half a record may be in the file, and nothing may be appended to that.
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            self._end_reason = f"{self.path}: cannot write the trace: {reason}; the frames written so far stay readable"
            self.frames = self._frames_in_file
            with suppress(OSError):
                self._file.close()
            if isinstance(error, OSError):
                raise TraceWriteError(self._end_reason) from error
            raise
