"""The node at 1 kHz with its trace on: lateness, CPU, and the time from a command to its joint state."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from benchmarks.client import client
from benchmarks.figure import Figure, at_most
from benchmarks.processes import cpu_percent, module_running, node_running
from fibril_simulation import Trace

SECONDS = 4.2
"""The node reports the lateness of about its last 4,000 ticks."""
WINDOWS = 5
_CALM_MICROSECONDS = 300
_MEAN_WAIT_MICROSECONDS = 1000
"""Half a period of the 500 Hz encoder."""
ROTOR = """<mujoco><option timestep="0.001"/>
  <worldbody><body><joint name="j" damping="1"/><geom size="1"/></body></worldbody></mujoco>"""


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return [*_rover(Path(folder)), *_latency(Path(folder))]


def _rover(folder: Path) -> list[Figure]:
    sleeper = np.median([_sleep_loop() for _ in range(WINDOWS)], axis=0)
    lateness, loads = [], []
    if sleeper[1] > _CALM_MICROSECONDS:
        print(
            f"warning: a bare sleep is {sleeper[1]:.0f} µs late at p99, so the live figures say little", file=sys.stderr
        )
    with node_running(manifest="example:rover", trace_path=folder / "run.mcap") as node, client() as reader:
        reader.drive_rover()
        reader.spin(2)
        for _ in range(WINDOWS):
            loads.append(cpu_percent(node, lambda: reader.spin(SECONDS)))
            lateness.append([float(reader.timing[f"lateness_{each}_us"]) for each in ("p50", "p99")])
    with module_running("benchmarks.peers", "timer") as peer, client() as reader:
        reader.drive_rover()
        plain = cpu_percent(peer, lambda: reader.spin(2 * SECONDS))
    median, tail = np.median(lateness, axis=0)
    load = float(np.mean(loads))
    return [
        at_most("Tick lateness, p50", median, "µs", "a sleep loop", sleeper[0], 1.5),
        at_most("Tick lateness, p99", tail, "µs", "a sleep loop", sleeper[1], 2),
        at_most("CPU of the live rover", load, "%", "an rclpy timer node", plain, 0.4),
        at_most("CPU of the live rover", load, "%", "one core", 100, 0.6),
        real_time_figure("Time simulated by the live rover", folder / "run.mcap"),
    ]


def real_time_figure(name: str, path: Path) -> Figure:
    """The simulated time of a live trace, beside the wall time between its first and last stamps."""
    with Trace(path) as trace:
        (first, start), (last, end) = trace.stamps.marks[0], trace.stamps.marks[-1]
        simulated, wall = (last - first) * trace.layout.timestep, (end - start) / 1e9
    return Figure(name, simulated, "s", "wall time", wall, "≥ 0.999×", simulated >= 0.999 * wall)


def _sleep_loop() -> Any:
    """The p50 and p99 lateness, in µs, of a loop that only sleeps."""
    deadline, lateness = time.monotonic(), []
    for _ in range(round(SECONDS * 1000)):
        deadline += 0.001
        time.sleep(max(deadline - time.monotonic(), 0))
        lateness.append(time.monotonic() - deadline)
    return np.percentile(lateness, (50, 99)) * 1e6


def _latency(folder: Path) -> list[Figure]:
    (folder / "rotor.xml").write_text(ROTOR)
    manifest = {
        "model": "rotor.xml",
        "actuators": {"m": {"joint": "j"}},
        "devices": {"joint_states": {"type": "encoder", "rate": 500}},
    }
    (folder / "rotor.yaml").write_text(json.dumps(manifest))
    with node_running(manifest=folder / "rotor.yaml", trace_path=folder / "rotor.mcap"):
        ours = _round_trip()
    with module_running("benchmarks.peers", "echo"):
        bare = _round_trip()
    name = "Command to joint state, less the wait for the encoder"
    return [at_most(name, ours - _MEAN_WAIT_MICROSECONDS, "µs", "an rclpy echo", bare, 1.2)]


def _round_trip() -> float:
    """The median µs from a command to its joint state. Each command's value is unique, and returns as the effort."""
    sent: dict[float, float] = {}
    trips: list[float] = []
    with client() as own:
        commands = own.node.create_publisher(Float64, "m/command", 10)

        def send() -> None:
            value = time.monotonic() % 1
            sent[value] = time.perf_counter()
            commands.publish(Float64(data=value))

        def receive(state: Any) -> None:
            if (start := sent.pop(state.effort[0], None)) is not None:
                trips.append(time.perf_counter() - start)

        own.node.create_subscription(JointState, "joint_states", receive, 10)
        # A little off 500 Hz, so that commands meet the encoder in every phase.
        own.node.create_timer(0.002013, send)
        own.spin(60, lambda: len(trips) > 4000)
    return float(np.median(trips[500:]) * 1e6)
