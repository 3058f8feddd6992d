"""Lean traces against full ones: their size, and the CPU of the live node that records each."""

from __future__ import annotations

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.client import client
from benchmarks.figure import Figure, at_most
from benchmarks.processes import cpu_percent, node_running
from fibril_simulation import ExternalInput, Trace, compile_plan, load_manifest
from fibril_simulation.layout import ticks_of
from fibril_simulation.record import freeze
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import set_up_run
from fibril_simulation.trace.schema import Detail

HEADLESS_SECONDS = 20.0
LIVE_SECONDS = 8.0
ROUNDS = 3
_COMMAND_PERIOD = 0.01
_MIN_SHRINKAGE = 30
_DETAILS: tuple[Detail, ...] = ("full", "lean")
_SENSORS: dict[str, dict[str, dict[str, object]]] = {
    "": {},
    ", with a camera": {"added": {"type": "camera", "site": "base_link", "depth": True}},
    ", with a 3D lidar": {"added": {"type": "lidar_3d", "site": "base_link", "noise": {"stddev": 0.01}}},
}


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        figures = []
        for label, devices in _SENSORS.items():
            full, lean = (_headless_rate(folder, detail, devices) for detail in _DETAILS)
            figures.append(_size_figure(f"Lean trace of the rover{label}", lean, full))
        return [*figures, *_live(folder)]


def _size_figure(name: str, lean: float, full: float) -> Figure:
    return Figure(name, lean, "MB/h", "a full trace", full, f"≤ 1/{_MIN_SHRINKAGE}", lean * _MIN_SHRINKAGE <= full)


def _megabytes_per_hour(path: Path) -> float:
    """The rate of a trace, which is then deleted."""
    with Trace(path) as trace:
        rate = path.stat().st_size / 1e6 * 3600 / trace.duration
    path.unlink()
    return rate


def _headless_rate(folder: Path, detail: Detail, devices: dict[str, dict[str, object]]) -> float:
    """The rover weaves, with a new command in each period."""
    manifest = load_manifest(Path("example:rover"))
    document = freeze({**manifest.document, "devices": {**manifest.document["devices"], **devices}})
    plan = compile_plan(replace(manifest, document=document))
    steps = ticks_of(HEADLESS_SECONDS, plan.timestep)
    ticks = range(1, steps, ticks_of(_COMMAND_PERIOD, plan.timestep))
    inputs = [(tick, ExternalInput("base/command", {"vx": 0.2, "wz": 0.5 + tick % 1999 / 1999})) for tick in ticks]
    setup = set_up_run(plan, steps=steps, trace=folder / "run.mcap", trace_detail=detail)
    if error := run_headless(replace(setup, inputs=inputs)).error:
        raise error
    return _megabytes_per_hour(folder / "run.mcap")


def _live(folder: Path) -> list[Figure]:
    loads: dict[Detail, list[float]] = {detail: [] for detail in _DETAILS}
    rates = {}
    for detail in _DETAILS * ROUNDS:
        path = folder / "live.mcap"
        with node_running(manifest="example:rover", trace_path=path, trace_detail=detail) as node, client() as reader:
            reader.drive_rover()
            reader.spin(1)
            loads[detail].append(cpu_percent(node, lambda: reader.spin(LIVE_SECONDS)))
        rates[detail] = _megabytes_per_hour(path)
    full, lean = (statistics.median(loads[detail]) for detail in _DETAILS)
    return [
        _size_figure("Lean trace of the live rover", rates["lean"], rates["full"]),
        at_most("CPU of the live rover, lean trace", lean, "%", "with a full trace", full, 1),
    ]
