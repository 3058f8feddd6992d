"""What a policy costs, and how a test scales with jobs."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure, at_most
from fibril_simulation import ExternalInput, compile_plan, load_manifest
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.run.policy.code import find_policy
from fibril_simulation.run.setup import RunSetup

STEPS, ROUNDS, RUNS = 5000, 10, 100
COMMAND = {"vx": 0.3, "wz": 0.5}
POLICY = f"""
def make(seed):
    def policy(time, seen):
        is_clear = "front_lrf" not in seen or seen["front_lrf"]["ranges"].min() > 0.2
        return {{"base/command": {COMMAND} if is_clear else {{}}}}

    return policy
"""


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "circling.py").write_text(POLICY)
        with_policy, without = policy_cost(folder)
        one, two = (RUNS / _test_seconds(folder, jobs) for jobs in (1, 2))
    return [
        at_most("A tick of the rover with a policy at 50 Hz", with_policy, "µs", "one held command", without, 1.25),
        Figure("A test with two jobs", two, "runs/s", "one job", one, "≥ 1.8×", two >= 1.8 * one),
    ]


def policy_cost(folder: Path) -> tuple[float, float]:
    """CPU microseconds for each tick of the same untraced drive, with the policy and without. The best round counts."""
    plan = compile_plan(load_manifest("example:rover", parameters={"controllers.base.timeout": 0}))
    policy = Policy(find_policy("circling:make", folder), last_words=sys.stderr.fileno())

    def microseconds(policy: Policy | None) -> float:
        inputs = [] if policy else [(1, ExternalInput("base/command", COMMAND))]
        start = time.process_time()
        run_headless(RunSetup(plan, inputs, STEPS, Expectations(None, plan.layout), policy=policy))
        return (time.process_time() - start) / STEPS * 1e6

    with_policy, without = zip(*((microseconds(policy), microseconds(None)) for _ in range(ROUNDS)), strict=True)
    return min(with_policy), min(without)


def _test_seconds(folder: Path, jobs: int) -> float:
    scenario = {"duration": 5, "expect": [{"contact": "bumper", "occurs": False}]}
    test = {"manifest": "example:rover", "scenario": "clear.yaml", "policy": {"factory": "circling:make"}}
    (folder / "clear.yaml").write_text(json.dumps(scenario))
    (folder / "test.yaml").write_text(json.dumps(test | {"seeds": {"range": [1, RUNS]}}))
    command = [sys.executable, "-m", "fibril_simulation", "test", "test.yaml", "--output=results", f"--jobs={jobs}"]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start
