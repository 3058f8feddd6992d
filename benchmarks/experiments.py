"""How an experiment scales with jobs, and with runs."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.processes import peak_megabytes


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:

        def study(runs: int, seconds: float, jobs: int) -> tuple[float, float]:
            """Run an experiment. Return its whole wall time, and the peak memory of its main process."""
            metrics = {"angle": {"signal": "joint:arm_joint.position", "reduce": "mean"}}
            file, start = Path(folder, "experiment.yaml"), time.perf_counter()
            file.write_text(
                json.dumps(
                    {"manifest": "example:arm", "duration": seconds, "seeds": list(range(runs)), "metrics": metrics}
                )
            )
            peak = peak_megabytes("experiment", file, "--output", Path(folder, f"{runs}-{jobs}"), "--jobs", jobs)
            return time.perf_counter() - start, peak

        one, two = (60 / study(60, 10, jobs)[0] for jobs in (1, 2))
        few, many = (study(runs, 0.05, 2)[1] for runs in (100, 1000))
    return [
        Figure("An experiment with two jobs", two, "runs/s", "one job", one, "≥ 1.8×", two >= 1.8 * one),
        at_most("Memory of 1,000 runs", many, "MB", "100 runs", few, 1.1),
    ]
