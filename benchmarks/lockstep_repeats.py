"""Whether lockstep runs of a stack with two command topics give one trace, while every core is kept busy."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.figure import Figure
from fibril_simulation import Trace
from fibril_simulation.studies.experiments.experiment import load_experiment
from fibril_simulation.studies.experiments.running import run_tasks, workers_for
from fibril_simulation.studies.experiments.trial_running import TrialRequest
from fibril_simulation.studies.subject import Overrides
from fibril_simulation.studies.workers import cores
from fibril_simulation.trace.compare import compare_frames

RUNS, ROW = 100, 1
BUSY_UNTIL_ORPHANED = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def measure() -> list[Figure]:
    with ExitStack() as stack:
        for _ in range(cores()):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", BUSY_UNTIL_ORPHANED]))
            stack.callback(busy.kill)
        same = runs_like_the_first(RUNS, 2 * cores())
    return [Figure("Lockstep runs with the same trace, under load", same, "", "all runs", RUNS, "1", same == RUNS)]


def runs_like_the_first(runs: int, jobs: int) -> int:
    """Run one row of the navigation example's stack many times, and count the traces that equal the first."""
    test = load_experiment(Path("example:navigation/stack_test.yaml"), Overrides(), is_test=True)
    same = 0
    with tempfile.TemporaryDirectory() as folder, workers_for(test, jobs) as workers:
        first, newest = Path(folder, "first.mcap"), Path(folder, "newest.mcap")
        for _, result in run_tasks(workers, [TrialRequest(ROW, "always")] * runs):
            if result.status not in ("passed", "failed"):
                print(result.reason, file=sys.stderr)
                continue
            newest.write_bytes(result.trace)
            if not first.exists():
                first.write_bytes(result.trace)
            with Trace(first) as reference, Trace(newest) as trace:
                same += compare_frames(reference.frames(), trace.frames()).divergence is None
    return same
