"""Lockstep periods a second, against a bare rclpy ping-pong with the same peer and the same messages."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from benchmarks.client import client
from benchmarks.figure import Figure
from benchmarks.live import ROTOR
from benchmarks.processes import module_running, node_running

WARM_UP_PERIODS = 200
PERIODS = 3000
TARGET = 0.5


def measure() -> list[Figure]:
    with module_running("benchmarks.peers", "echo"):
        bare = _periods_a_second(serves_first=True)
    manifest = {
        "model": "rotor.xml",
        "actuators": {"m": {"joint": "j"}},
        "devices": {"joint_states": {"type": "encoder", "rate": 500}},
        "lockstep": {"input": "m/command", "period": 0.002, "timeout": 10},
        "ros": {"clock_rate": 100},
    }
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "rotor.xml").write_text(ROTOR)
        (Path(folder) / "rotor.yaml").write_text(json.dumps(manifest))
        with node_running(manifest=Path(folder) / "rotor.yaml", use_sim_time="true", real_time_factor=0.0):
            ours = _periods_a_second(serves_first=False)
    name = "Lockstep, two ticks a period"
    return [Figure(name, ours, "periods/s", "an rclpy ping-pong", bare, f"≥ {TARGET:g}×", ours >= TARGET * bare)]


def _periods_a_second(serves_first: bool) -> float:
    """Answer each joint state with a command. The echo sends nothing until it gets one."""
    times: list[float] = []
    with client() as peer:
        commands = peer.node.create_publisher(Float64, "m/command", 10)

        def answer(_state: Any) -> None:
            times.append(time.monotonic())
            commands.publish(Float64(data=0.1))

        states = peer.node.create_subscription(JointState, "joint_states", answer, 10)
        if serves_first:
            peer.spin(30, lambda: commands.get_subscription_count() and states.get_publisher_count())
            peer.spin(1)
            commands.publish(Float64(data=0.1))
        peer.spin(120, lambda: len(times) > WARM_UP_PERIODS + PERIODS)
    if len(times) <= WARM_UP_PERIODS + PERIODS:
        raise RuntimeError(f"only {len(times)} periods passed")
    return PERIODS / (times[WARM_UP_PERIODS + PERIODS] - times[WARM_UP_PERIODS])
