"""An indexed copy of all that can be read of a trace."""

from __future__ import annotations

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.writer import TraceWriter


@dataclass(frozen=True)
class Repair:
    """`losses` word each part that was too damaged to copy."""

    frames: int
    duration: float
    complete: bool
    losses: tuple[str, ...]
    moved_aside: Path | None


def repair_trace(source: Path, output: Path) -> Repair:
    """Copy the frames up to the first that is missing or corrupt. The copy is complete only if the source was whole."""
    losses: list[str] = []
    with Trace(source) as indexed, Trace(source, use_index=False) as walked:
        try:
            header = indexed.header
            dict(header.models)
        except DamagedTraceError:
            header = dataclasses.replace(indexed.header, models={})
            losses.append("the model files are corrupt, and were left out")
        writer = TraceWriter(output, header)
        complete = False
        try:
            duration = _copy_frames(indexed, walked, writer, losses)
            try:
                for note in indexed.notes:
                    writer.note(*note)
                for mark in indexed.stamps.marks:
                    writer.mark_stamp(*mark)
            except DamagedTraceError as error:
                losses.append(error.problem)
            whole = (indexed.complete or walked.complete) and not losses
            if not whole:
                writer.note("repair", {"source": source.name, "losses": losses})
            complete = whole
        finally:
            writer.close(complete=complete)
    return Repair(writer.frames, duration, complete, tuple(losses), writer.moved_aside)


def _copy_frames(indexed: Trace, walked: Trace, writer: TraceWriter, losses: list[str]) -> float:
    """Return the last time copied. Where the index leads astray, walking the file may still find the rest."""
    last, following = 0.0, None
    for trace in (indexed, walked):
        with suppress(DamagedTraceError):
            for frame in trace.frames(following):
                if following is not None and frame.time != following:
                    break
                writer.write(frame)
                last, following = frame.time, trace.layout.time_of(frame.tick + 1)
            if writer.frames >= indexed.frame_count:
                return last
    losses.append(f"the frames from {following or 0.0} s on were left out, since the first of them is corrupt")
    return last
