"""Ten minutes live and an hour headless, both recorded and then replayed. It needs 3 GB of disk."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.client import client
from benchmarks.figure import Figure, at_most
from benchmarks.processes import node_running, peak_megabytes
from fibril_simulation import Trace, replay

LIVE_SECONDS, HEADLESS_SECONDS = 600, 3600
SCENARIO = "inputs: [{until: 3600, rate: 20, input: base/command, value: {vx: 0.2, wz: 0.8}}]"


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        live, headless, scenario = (Path(folder, name) for name in ("live.mcap", "headless.mcap", "scenario.yaml"))
        with node_running(manifest="example:rover", trace_path=live) as node, client() as reader:
            reader.drive_rover()
            reader.spin(LIVE_SECONDS / 10)
            early = node.memory_info().rss / 1e6
            reader.spin(LIVE_SECONDS * 0.9)
            late, ticks = node.memory_info().rss / 1e6, int(reader.timing["tick"])
        figures = [
            at_most("Memory after ten minutes live", late, "MB", "after one", early, 1.1),
            _replayed(live, ticks),
        ]
        scenario.write_text(SCENARIO)
        command = "run", "example:rover", "--scenario", scenario, "--trace", headless, "--duration"
        short, long = (peak_megabytes(*command, seconds) for seconds in (HEADLESS_SECONDS / 60, HEADLESS_SECONDS))
        return [
            *figures,
            at_most("Memory of an hour headless", long, "MB", "a minute", short, 1.1),
            _replayed(headless, HEADLESS_SECONDS * 1000),
        ]


def _replayed(path: Path, min_ticks: int) -> Figure:
    with Trace(path) as trace:
        comparison = replay(trace)
        whole = trace.complete and comparison.equivalent and trace.frame_count > min_ticks
        return Figure(
            f"Frames of the {path.stem} run that replay exactly",
            comparison.frames if whole else 0,
            "",
            "recorded",
            trace.frame_count,
            "all",
            whole,
        )
