"""Reading a trace: whole or in a window, finished or cut short."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.outputs import user_path
from fibril_simulation.record import Record, freeze
from fibril_simulation.signals import Signal, SignalWatch, find_signal
from fibril_simulation.trace import schema
from fibril_simulation.trace.chunks import Batch, Chunks
from fibril_simulation.trace.codec import VALUES_OFFSET
from fibril_simulation.trace.declared_types import check_types
from fibril_simulation.trace.failure import FAILURE_NOTE, RunFailure, read_failure
from fibril_simulation.trace.header import is_lean, read_header
from fibril_simulation.trace.incidents import Incident, IncidentFinder, IncidentTally, IncidentTotal, TickLog, log_of
from fibril_simulation.trace.index import read_index
from fibril_simulation.trace.lean_chunks import LeanChunks
from fibril_simulation.trace.mcap_input import MAGIC, UNREADABLE, DamagedTraceError, McapInput
from fibril_simulation.trace.stamps import StampMap

# In ticks: lets 0.3 s mean tick 300 of 1 ms, whatever the binary error of the quotient.
_SLACK = 1e-6
_LOOK_BACK_SECONDS = 0.5
_FRAMES_PER_BLOCK = 250


class Note(NamedTuple):
    """A fact that the run's frontend recorded, such as a `"failure"`. Never compared."""

    kind: str
    data: Record


class Signals(NamedTuple):
    """Signals as arrays. `values[selector]` has a row for each of `times` (s), with shape (n,) or (n, size)."""

    times: NDArray[np.float64]
    values: dict[str, NDArray[np.float64]]


class Trace:
    """What a trace's file holds. `start` and `end` are simulated seconds, and inclusive.

    `complete` is false where the file was cut short or its writer was killed; it then ends at its last whole frame.
    Opening a file that is not a trace raises InputError, and so does reading a damaged part.

    The Frames that a lean trace leaves out must be simulated, so open traces with `run.expanding.Trace`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path)
        self._file = file = McapInput(self.path)
        try:
            if file.read(0, min(len(MAGIC), file.size)) != MAGIC:
                problem = "this is not an MCAP file" if file.size else "the file is empty"
                raise InputError(f"{problem}; give the trace that a run wrote", file=self.path)
            self._index = read_index(file)
            self.header = read_header(file, self._index)
            self.layout, self.provenance = self.header.layout, self.header.provenance
            self.detail: schema.Detail = "lean" if is_lean(self._index) else "full"
            self._chunks = Chunks(file, self._index, self.layout)
            self.lean_chunks = LeanChunks(file, self._index, self.layout)
            self.ticks, self.complete = self._extent()
        except BaseException:
            file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @property
    def frame_count(self) -> int:
        return max(self.ticks.stop - self.ticks.start, 0)

    @property
    def duration(self) -> float:
        """The time of the last frame, in seconds."""
        return self.layout.time_of(self.ticks.stop - 1) if self.ticks else 0.0

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """In the order in which they were written."""
        try:
            return tuple(
                Note(each["kind"], Record(freeze(json.loads(each["data"])))) for each in self._metadata(schema.NOTE)
            )
        except UNREADABLE as error:
            raise DamagedTraceError(f"a note in the trace is corrupt ({error})", file=self.path) from error

    @cached_property
    def failure(self) -> RunFailure | None:
        """Why the run ended early, if it did."""
        for note in self.notes:
            if note.kind == FAILURE_NOTE:
                try:
                    return read_failure(note.data, self.ticks.stop)
                except UNREADABLE as error:
                    raise DamagedTraceError(f"a note in the trace is corrupt ({error})", file=self.path) from error
        return None

    @cached_property
    def stamps(self) -> StampMap:
        """Between simulated time and the node's stamps. It has no marks unless the run was live."""
        try:
            marks = [(int(t), int(s)) for each in self._metadata(schema.STAMPS) for t, s in json.loads(each["marks"])]
        except UNREADABLE as error:
            raise DamagedTraceError(f"the trace's stamps are corrupt ({error})", file=self.path) from error
        if self.detail == "lean":
            marks += self.lean_chunks.marks()
        return StampMap(tuple(marks), self.layout.timestep, self.ticks.stop - 1)

    def window(self, start: float | None = None, end: float | None = None) -> range:
        """The recorded ticks from `start` to `end`."""
        first = -math.inf if start is None else start
        last = math.inf if end is None else end
        if not first <= last:
            raise InputError(f"the window from {first} s to {last} s is not a span of time")
        low, high = (min(max(each / self.layout.timestep, -1), self.ticks.stop) for each in (first, last))
        return range(
            max(math.ceil(low - _SLACK), self.ticks.start), min(math.floor(high + _SLACK) + 1, self.ticks.stop)
        )

    def require_window(self, start: float | None = None, end: float | None = None) -> range:
        """Like `window`, but a window with no frame in it is an InputError."""
        ticks = self.window(start, end)
        if not ticks:
            length = f"lasts {self.duration} s" if self.frame_count else "has no frame at all"
            raise InputError(f"there is no frame in that window; the trace {length}", file=self.path)
        return ticks

    def frames(self, start: float | None = None, end: float | None = None) -> Iterator[Frame]:
        """The Frames as they were written, holding one chunk in memory at a time."""
        if self.detail == "full":
            yield from self.stored_frames(start, end)
        else:
            yield from self._lean_frames(self.window(start, end))
            self.require_undamaged(end)

    def stored_frames(self, start: float | None = None, end: float | None = None) -> Iterator[Frame]:
        """The Frames that are in the file: all of a full trace, and five a second of a lean one."""
        if self.detail == "full":
            for batch in self._batches(start, end):
                yield from self._decode(batch)
        else:
            yield from self._stored_lean_frames(self.window(start, end))
            self.require_undamaged(end)

    def may_lack(self, tick: int) -> bool:
        """Whether `frames` has turned out to give only stored Frames around this tick."""
        return False

    def inputs(self, end: float | None = None) -> Iterator[tuple[int, ExternalInput]]:
        """Each input with the tick of the Frame that shows it. It was committed in the step that led there.

        If the simulation failed, the inputs of the tick that it could not finish come last.
        """
        if self.detail == "full":
            yield from self._full_inputs(end)
        else:
            yield from ((log.tick, each) for log in self.logs(None, end) for each in log.inputs)
        if end is None and self.failure and self.failure.tick is not None:
            yield from ((self.failure.tick, each) for each in self.failure.inputs)

    def logs(self, start: float | None = None, end: float | None = None) -> Iterator[TickLog]:
        """The inputs and events of each tick that has any."""
        if self.detail == "full":
            yield from filter(None, map(log_of, self.frames(start, end)))
            return
        window = self.window(start, end)
        for span in self.lean_chunks.spans(window):
            yield from (log for log in self.lean_chunks.logs(span) if log.tick in window)
        self.require_undamaged(end)

    def incidents(self) -> Iterator[Incident]:
        """Each loss, late arrival, saturation, joint limit and watchdog, in the order in which they ended."""
        finder = IncidentFinder(self.layout)
        for log in self.logs():
            yield from finder.follow(log)
        yield from finder.close(self.ticks.stop - 1)

    @cached_property
    def incident_totals(self) -> tuple[IncidentTotal, ...]:
        """The incidents summed up by type and origin."""
        if schema.END in self._index.metadata:
            with suppress(*UNREADABLE):
                stored = [each for record in self._metadata(schema.INCIDENTS) for each in json.loads(record["totals"])]
                totals = tuple(IncidentTotal(**each) for each in stored)
                check_types(totals, tuple[IncidentTotal, ...])
                return totals
        tally, start = IncidentTally(self.layout), None
        with suppress(*UNREADABLE):
            saved = self._file.metadata(self._index.metadata[schema.INCIDENTS_SO_FAR][-1])
            next_time = self.layout.time_of(int(saved["next_tick"]))
            tally, start = IncidentTally.restored(self.layout, json.loads(saved["tally"])), next_time
        if self.layout.engine_events:
            with suppress(DamagedTraceError):
                for log in self.logs(start):
                    tally.follow(log)
        return tally.totals(self.ticks.stop - 1)

    def watch(self, selectors: Iterable[str], start: float | None = None) -> SignalWatch:
        """A watch for `frames(start)`, in which each Device already holds what it delivered before `start`."""
        watch = SignalWatch(find_signal(self.layout, each) for each in selectors)
        waiting = [signal for signal in watch.signals if signal.source]
        window = self.window(start)
        before = range(self.ticks.start, window.start) if waiting and window else range(0)
        if self.detail == "lean":
            self._replay_deliveries(watch, before)
            return watch
        latest = []  # Searching backward: the frames that hold each signal's last delivery.
        for frame in (each for batch in self._chunks.backwards(before) for each in reversed(self._decode(batch))):
            still_waiting = [signal for signal in waiting if signal.read(frame) is None]
            if len(still_waiting) < len(waiting):
                latest.append(frame)
            waiting = still_waiting
            if not waiting:
                break
        for frame in reversed(latest):
            watch.update(frame)
        return watch

    def signals(self, selectors: Iterable[str], start: float | None = None, end: float | None = None) -> Signals:
        """Whole signals as arrays. A Device holds its last delivered value, and is NaN before its first."""
        names = [selectors] if isinstance(selectors, str) else selectors
        signals = [find_signal(self.layout, each) for each in dict.fromkeys(names)]
        watch = self.watch([each.selector for each in signals if each.source or each.formula], start)
        parts = {each.selector: [np.empty((0, each.size))] for each in signals}
        ticks = [np.empty(0)]
        for batch, frames in self._blocks(start, end, decoded=bool(watch.signals)):
            ticks.append(np.array(batch.ticks if batch else [frame.tick for frame in frames], np.float64))
            for signal in signals:
                if not signal.source and not signal.formula:
                    parts[signal.selector].append(_gather(batch, signal) if batch else _slice(frames, signal))
            if watch.signals:
                rows = [watch.update(frame) for frame in frames]
                for signal, held in zip(watch.signals, zip(*rows, strict=True), strict=True):
                    parts[signal.selector].append(_stack(held, signal))
        whole = {each.selector: np.concatenate(parts.pop(each.selector)) for each in signals}
        values = {
            each.selector: whole[each.selector][:, 0] if each.scalar else whole[each.selector] for each in signals
        }
        return Signals(np.round(np.concatenate(ticks) * self.layout.timestep, 12), values)

    def verify(self) -> None:
        """Read every frame, note and model file, and raise InputError at the first that is damaged."""
        for _ in itertools.chain(self.header.models.values(), self.stored_frames(), self.notes, self.stamps.marks):
            pass
        if self.detail == "lean":
            for _ in self.logs():
                pass

    def _extent(self) -> tuple[range, bool]:
        """The recorded ticks, and whether the trace is complete."""
        try:
            end = {key: json.loads(value) for key, value in next(self._metadata(schema.END)).items()}
            ticks = range(end["first_tick"], end["first_tick"] + end["frames"])
            return ticks, self._index.finished and end["complete"] is True
        except (StopIteration, *UNREADABLE):
            chunks = self.lean_chunks if self.detail == "lean" else self._chunks
            return chunks.indexed_ticks(), False

    def _metadata(self, name: str) -> Iterator[dict[str, str]]:
        return (self._file.metadata(offset) for offset in self._index.metadata.get(name, ()))

    def _batches(self, start: float | None, end: float | None) -> Iterator[Batch]:
        yield from self._chunks.forwards(self.window(start, end))
        self.require_undamaged(end)

    def require_undamaged(self, end: float | None = None) -> None:
        """Raise if the file is corrupt after its last readable frame, and a window up to `end` goes on there."""
        if self._index.damaged and (end is None or end > self.duration):
            raise DamagedTraceError(
                f"the trace is corrupt after {self.duration} s; `fibril_sim trace repair` saves the frames up to there",
                file=self.path,
            )

    def _full_inputs(self, end: float | None) -> Iterator[tuple[int, ExternalInput]]:
        """This decodes only the start of each frame."""
        decode = self._chunks.codec.decode_inputs
        for batch in self._batches(None, end):
            with self._chunks.reporting(batch.ticks):
                found = [decode(batch.buffer[start:stop]) for start, stop in batch.spans]
            yield from ((tick, each) for tick, inputs in zip(batch.ticks, found, strict=True) for each in inputs)

    def _lean_frames(self, ticks: range) -> Iterator[Frame]:
        raise TypeError(f"{self.path} is a lean trace; open it with fibril_simulation.Trace, which can simulate it")

    def _stored_lean_frames(self, ticks: range) -> Iterator[Frame]:
        for span in self.lean_chunks.spans(ticks):
            frame = self.lean_chunks.stored_frame(span) if span.ticks.stop - 1 in ticks else None
            if frame is not None:
                yield frame

    def _replay_deliveries(self, watch: SignalWatch, before: range) -> None:
        """Show `watch` the last Frames of `before`. A simulation cannot run backward, so if that is too few, all."""
        recent = before[-max(1, round(_LOOK_BACK_SECONDS / self.layout.timestep)) :]
        for ticks in (recent, before):
            held: Sequence[Any] = ()
            for frame in self._lean_frames(ticks):
                held = watch.update(frame)
            if ticks == before or all(value is not None for value in held):
                return

    def _blocks(
        self, start: float | None, end: float | None, decoded: bool
    ) -> Iterator[tuple[Batch | None, list[Frame]]]:
        """The window in blocks: of a full trace its chunks, with their Frames if `decoded`; of a lean one Frames."""
        if self.detail == "full":
            for batch in self._batches(start, end):
                yield batch, self._decode(batch) if decoded else []
            return
        frames = self.frames(start, end)
        while block := list(itertools.islice(frames, _FRAMES_PER_BLOCK)):
            yield None, block

    def _decode(self, batch: Batch) -> list[Frame]:
        decode, buffer = self._chunks.codec.decode, batch.buffer
        with self._chunks.reporting(batch.ticks):
            return [decode(buffer[start:stop]) for start, stop in batch.spans]


def _gather(batch: Batch, signal: Signal) -> NDArray[np.float64]:
    """Copy one signal out of each frame's bytes, without decoding the frames."""
    buffer, low = batch.buffer, VALUES_OFFSET + 8 * signal.start
    high = low + 8 * signal.size
    joined = b"".join([buffer[start + low : start + high] for start, _ in batch.spans])
    return np.frombuffer(joined, np.float64).reshape(len(batch.spans), signal.size)


def _slice(frames: list[Frame], signal: Signal) -> NDArray[np.float64]:
    return np.array([frame.values[signal.start : signal.start + signal.size] for frame in frames])


def _stack(held: tuple[Any, ...], signal: Signal) -> NDArray[np.float64]:
    """One row for each held value, with NaN where nothing had been delivered."""
    nothing = math.nan if signal.scalar else np.full(signal.size, math.nan)
    rows = [nothing if value is None else value for value in held]
    return np.array(rows, np.float64).reshape(len(rows), signal.size)
