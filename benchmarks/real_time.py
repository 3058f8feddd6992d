"""Whether the node keeps real time under heavy loads in the warehouse: ten rovers, a 3D lidar, and a depth camera."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.client import client
from benchmarks.figure import Figure, at_most
from benchmarks.live import SECONDS, real_time_figure
from benchmarks.processes import cpu_percent, node_running
from fibril_simulation import SimulationInstance, compile_plan, load_manifest
from fibril_simulation.layout import ticks_of

WINDOWS = 3
RATE = 10
"""Hertz, of every lidar and of the camera."""
_TICK_MICROSECONDS = 1000
_WAREHOUSE = Path(__file__).parents[1] / "models/warehouse/warehouse.sdf"
_NOISE = {"stddev": 0.01}
_LIDAR = {"type": "lidar_3d", "site": "lidar_top", "channels": 32, "beams": 1024, "exclude_self": True, "noise": _NOISE}
_CAMERA = {"type": "camera", "site": "camera", "width": 640, "height": 480, "color": False, "depth": True}


@dataclass(frozen=True)
class _Measurement:
    """Medians over the windows. `messages` are those that the client got in a second, on all of its topics."""

    cpu_percent: float
    lateness_p99: float
    messages: float
    real_time: Figure


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _ten_rovers(folder)
        yield from _slow_device(folder, "a 32 × 1024 lidar", _LIDAR | {"delay": 0.05}, "slow", "PointCloud2")
        yield from _slow_device(
            folder, "a 640 × 480 depth camera", _CAMERA | {"delay": 0.08}, "slow/depth/image_raw", "Image"
        )


def _ten_rovers(folder: Path) -> Iterator[Figure]:
    places = [[-4.5 + 1.4 * (number // 2), -1.2 + 1.6 * (number % 2), 0] for number in range(10)]
    robots = {f"r{number}": {"pose": {"position": place}} for number, place in enumerate(places)}
    topics = {f"{name}/scan": "sensor_msgs/msg/LaserScan" for name in robots}
    measured = _run_live("ten rovers", _write_manifest(folder, robots), list(robots), topics)
    yield measured.real_time
    yield at_most("CPU with ten rovers", measured.cpu_percent, "%", "two cores", 200, 1)
    yield _messages_figure("Scans received from ten rovers", measured, RATE * len(robots))


def _slow_device(folder: Path, name: str, device: Mapping[str, Any], topic: str, message: str) -> Iterator[Figure]:
    manifest = _write_manifest(folder, {"r": {"devices": {"slow": {**device, "rate": RATE}}}})
    reading = _microseconds_a_period(manifest)
    measured = _run_live(name, manifest, ["r"], {f"r/{topic}": f"sensor_msgs/msg/{message}"})
    yield measured.real_time
    late = measured.lateness_p99
    yield Figure(
        f"Tick lateness with {name}, p99", late, "µs", "one reading", reading, "< one tick", late < _TICK_MICROSECONDS
    )
    yield _messages_figure(f"Messages received from {name}", measured, RATE)


def _messages_figure(name: str, measured: _Measurement, rate: float) -> Figure:
    # A window can end just before a message, and so hold one fewer.
    return Figure(name, measured.messages, "/s", "the rate", rate, "≥ 0.97×", measured.messages >= 0.97 * rate)


def _write_manifest(folder: Path, robots: Mapping[str, Mapping[str, Any]]) -> Path:
    rovers = {name: {"manifest": "example:rover", **settings} for name, settings in robots.items()}
    path = folder / "simulation.yaml"
    path.write_text(json.dumps({"world": str(_WAREHOUSE), "physics": {"timestep": 0.001}, "robots": rovers}))
    return path


def _microseconds_a_period(manifest: Path) -> float:
    """How long the longest tick of a period takes if it waits for the slow Device, in the median period."""
    plan = compile_plan(load_manifest(manifest))
    longest = []
    with SimulationInstance(plan) as instance:
        for _ in range(RATE):
            times = [time.perf_counter()]
            for _ in range(ticks_of(1 / RATE, plan.timestep)):
                instance.step()
                times.append(time.perf_counter())
            longest.append(np.diff(times).max())
    return float(np.median(longest) * 1e6)


def _run_live(name: str, manifest: Path, robots: Sequence[str], topics: Mapping[str, str]) -> _Measurement:
    """Drive each robot in a circle, with a lean trace on, and read `topics`."""
    trace = manifest.with_name("run.mcap")
    windows = []
    with node_running(manifest=manifest, trace_path=trace, trace_detail="lean") as node, client() as reader:
        reader.drive([f"{robot}/cmd_vel" for robot in robots], topics)
        reader.spin(2)
        for _ in range(WINDOWS):
            received = reader.received.total()
            load = cpu_percent(node, lambda: reader.spin(SECONDS))
            messages = (reader.received.total() - received) / SECONDS
            windows.append((load, float(reader.timing["lateness_p99_us"]), messages))
    real_time = real_time_figure(f"Time simulated with {name}", trace)
    trace.unlink()
    load, lateness, messages = np.median(windows, axis=0)
    return _Measurement(load, lateness, messages, real_time)
