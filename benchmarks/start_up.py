"""How long a quick command takes."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure

_FIBRIL_SIM = ("-m", "fibril_simulation")


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.mcap")
        _milliseconds(*_FIBRIL_SIM, "run", "example:rover", "--steps=500", "--trace", path, repeats=1)
        bare = _milliseconds("-c", "import mujoco")
        commands = {"--help": ["--help"], "trace info": ["trace", "info", path]}
        return [
            Figure(
                f"`fibril_sim {name}`", _milliseconds(*_FIBRIL_SIM, *each), "ms", "`import mujoco`", bare, "none", True
            )
            for name, each in commands.items()
        ]


def _milliseconds(*arguments: object, repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times) * 1000
