"""What a long trace costs: the bytes that a short query reads, and the memory of compare and replay. Linux only."""

from __future__ import annotations

import tempfile
from pathlib import Path

import psutil

from benchmarks.figure import Figure
from benchmarks.processes import peak_megabytes
from benchmarks.rover_drive import rover_frames, rover_plan
from fibril_simulation.trace.query import Query, run_query
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.writer import TraceWriter

QUERY_SECONDS = 2.0


def measure(short: float = 60.0, long: float = 600.0) -> list[Figure]:
    """`short` and `long` are the two traces' simulated seconds."""
    plan = rover_plan()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "short.mcap"), Path(folder, "long.mcap")]
        with TraceWriter(paths[0], plan.trace_header()) as first, TraceWriter(paths[1], plan.trace_header()) as second:
            for frame in rover_frames(plan, long):
                second.write(frame)
                if frame.time <= short:
                    first.write(frame)
        read, size = _bytes_read_by_query(paths[1], long / 2) / 1e6, paths[1].stat().st_size / 1e6
        name = f"Read by a {QUERY_SECONDS:g} s query of a {long:g} s trace"
        figures = [Figure(name, read, "MB", "the file", size, "< 1%", read < size / 100)]
        for command, (baseline, peak) in {
            "compare": [peak_megabytes("trace", "compare", path, path) for path in paths],
            "replay": [peak_megabytes("replay", "--trace", path) for path in paths],
        }.items():
            name = f"Memory of {command}, {long:g} s trace"
            figures.append(Figure(name, peak, "MB", f"a {short:g} s trace", baseline, "≤ 1.2×", peak <= 1.2 * baseline))
    return figures


def _bytes_read_by_query(path: Path, start: float) -> int:
    """The bytes read from opening the trace to the last row, as the kernel counts them."""
    before = psutil.Process().io_counters().read_chars
    with Trace(path) as trace:
        layout = trace.layout
        signals = (layout.columns[0].selector, *(f"device:{e.id}.{e.fields[0].name}" for e in layout.devices.values()))
        rows = sum(1 for _ in run_query(trace, Query(start, start + QUERY_SECONDS, signals=signals)))
    if rows != round(QUERY_SECONDS / layout.timestep) + 1:
        raise RuntimeError(f"the query gave {rows} rows")
    return int(psutil.Process().io_counters().read_chars - before)
