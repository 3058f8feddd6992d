"""A live match between two example strategies, with its trace on."""

from __future__ import annotations

import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.processes import cpu_percent, module_running
from fibril_simulation import Trace

SECONDS = 15


def measure() -> list[Figure]:
    flags, teams = [], ("yellow", "blue")
    with ExitStack() as stack, tempfile.TemporaryDirectory() as folder:
        # The sockets only find two free ports, and are closed before the strategies take them.
        for team in teams:
            probe = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            probe.bind(("127.0.0.1", 0))
            flags += [f"--{team}-listen=0", f"--{team}-send={probe.getsockname()[1]}"]
        stack.close()
        path = Path(folder, "match.mcap")
        with module_running("fibril_simulation", "soccer", *flags, "--play=both", "--trace", path) as match:
            time.sleep(3)
            load = cpu_percent(match, lambda: time.sleep(SECONDS))
        with Trace(path) as trace:
            simulated, wall = trace.duration, (trace.stamps.marks[-1][1] - trace.stamps.marks[0][1]) / 1e9
    return [
        at_most("CPU of a soccer match", load, "%", "one core", 100, 0.5),
        Figure(
            "Time simulated by that match", simulated, "s", "wall time", wall, "≥ 0.999×", simulated >= 0.999 * wall
        ),
    ]
