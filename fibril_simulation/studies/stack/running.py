"""One run with a stack. The simulator's node runs it in a process of its own, in a private ROS domain."""

from __future__ import annotations

import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.errors import RunError
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.run.result import RunResult
from fibril_simulation.studies.stack.domains import private_ros_environment
from fibril_simulation.studies.stack.process import Stack, last_lines

_NODE = "fibril_simulation.ros.stack_run"


@dataclass(frozen=True)
class StackRun:
    """What the node is told, and the files in `folder` by which it answers."""

    stack: Stack
    manifest: Manifest
    scenario: Scenario | None
    seed: int
    steps: int
    ends_at_verdict: bool
    folder: Path

    @property
    def trace(self) -> Path:
        return self.folder / "run.mcap"

    @property
    def stack_log(self) -> Path:
        return self.folder / "stack.log"

    @property
    def result_file(self) -> Path:
        return self.folder / "result.pickle"


def run_with_stack(run: StackRun) -> RunResult:
    """Start the node, which starts the stack, and wait for both to end."""
    node_log = run.folder / "node.log"
    with private_ros_environment() as environment, node_log.open("wb") as output:
        environment.setdefault("ROS_LOG_DIR", str(run.folder / "ros-log"))
        node = subprocess.run(
            [sys.executable, "-P", "-m", _NODE], input=pickle.dumps(run), stdout=output, stderr=output, env=environment
        )
    if not run.result_file.exists():
        problem = f"the simulator's node exited with status {node.returncode}:\n{last_lines(node_log)}"
        return RunResult((), RunError(problem))
    result: RunResult = pickle.loads(run.result_file.read_bytes())
    return result
