"""`python -m benchmarks [NAME...]` prints each figure beside its baseline, as rows of docs/performance.md.

Each benchmark has a process of its own, so one that fails or hangs does not stop the others.
"""

from __future__ import annotations

import subprocess
import sys
import time
from contextlib import suppress

import psutil

USUAL = (
    "headless",
    "trace_codec",
    "live",
    "real_time",
    "lean_traces",
    "lockstep",
    "soccer",
    "worlds",
    "start_up",
    "experiments",
    "testing",
    "scenarios",
    "trace_scale",
    "viewer",
    "gazebo",
    "determinism",
)
LONG = ("calibration", "coverage", "endurance", "explaining", "lockstep_repeats")
_USUAL_TIMEOUT_SECONDS = 900


def main() -> None:
    if unknown := set(sys.argv[1:]) - {*USUAL, *LONG}:
        sys.exit(f"no benchmark {min(unknown)}; choose from {', '.join((*USUAL, *LONG))}")
    print("| Measure | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    times, failures = [], []
    for name in sys.argv[1:] or USUAL:
        start = time.monotonic()
        if problem := _run(name):
            failures.append(name)
            print(f"| The benchmark `{name}` {problem} | | | | **failed** |", flush=True)
        times.append(f"{name} {time.monotonic() - start:.0f} s")
    print(f"Time taken: {', '.join(times)}", file=sys.stderr)
    if failures:
        sys.exit(f"Failed: {', '.join(failures)}")


def _run(name: str) -> str | None:
    """Run one benchmark, which prints its own rows. Returns how it failed, if it did."""
    with subprocess.Popen([sys.executable, "-m", "benchmarks.rows", name]) as process:
        try:
            status = process.wait(_USUAL_TIMEOUT_SECONDS if name in USUAL else None)
        except subprocess.TimeoutExpired:
            benchmark = psutil.Process(process.pid)
            for each in (benchmark, *benchmark.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            return f"was stopped after {_USUAL_TIMEOUT_SECONDS} s"
    return f"ended with status {status}" if status else None


if __name__ == "__main__":
    main()
