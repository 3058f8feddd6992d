"""Writes an indexed copy of all that can be read of a trace."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.outputs import output_file
from fibril_simulation.trace.lean_writer import LeanTraceWriter
from fibril_simulation.trace.mcap_input import DamagedTraceError
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.writer import TraceWriter


@dataclass(frozen=True)
class Repair:
    """What a repair copied. `losses` describes each part that was too damaged to copy."""

    frames: int
    duration: float
    complete: bool
    losses: tuple[str, ...]
    moved_aside: Path | None


def repair_trace(source: Path, output: Path) -> Repair:
    """Copy the frames up to the first that is missing or corrupt. The copy is complete only if the source was whole."""
    losses: list[str] = []
    with Trace(source) as trace, output_file(output, if_exists="move_aside") as copy:
        try:
            header = trace.header
            dict(header.models)  # Reading the files checks them.
        except DamagedTraceError:
            header = dataclasses.replace(trace.header, models={})
            losses.append("the model files are corrupt, and were left out")
        writer_type = LeanTraceWriter if trace.detail == "lean" else TraceWriter
        writer = writer_type(copy.partial, header)
        complete = False
        try:
            duration = _copy_frames(trace, writer, losses)
            try:
                for note in trace.notes:
                    writer.note(*note)
                for mark in trace.stamps.marks if trace.detail == "full" else ():
                    writer.mark_stamp(*mark)
            except DamagedTraceError as error:
                losses.append(error.problem)
            whole = trace.complete and not losses
            if not whole:
                writer.note("repair", {"source": source.name, "losses": losses})
            complete = whole
        finally:
            writer.close(complete=complete)
    return Repair(writer.frames, duration, complete, tuple(losses), copy.moved_aside)


def _copy_frames(trace: Trace, writer: TraceWriter, losses: list[str]) -> float:
    """Copy frames until one is corrupt, and return the time of the last that was copied."""
    last = 0.0
    try:
        if isinstance(writer, LeanTraceWriter):
            for span in trace.lean_chunks.spans(trace.ticks):
                trace.lean_chunks.logs(span)  # Raises if they are corrupt.
                writer.copy(span)
                last = trace.layout.time_of(span.ticks.stop - 1)
            trace.require_undamaged()
        else:
            for frame in trace.frames():
                writer.write(frame)
                last = frame.time
    except DamagedTraceError:
        lost = f"the frames after {last} s were" if writer.frames else "every frame was"
        losses.append(f"{lost} left out, since the first of them is corrupt")
    return last
