"""What a tick costs beyond `mj_step`, with no trace."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco

from benchmarks.figure import Figure, at_most
from benchmarks.legged import legged_plan, legged_xml
from fibril_simulation import ExternalInput, Plan, SimulationInstance, compile_plan, load_manifest

STEPS, ROUNDS = 500, 40
CRATES = 26


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for name, crates, rate, limit in (
            ("heavy", CRATES, 1000, 1.2),
            ("light", 0, 1000, 2),
            ("light", 0, 200, 1.3),
        ):
            bare = mujoco.MjModel.from_xml_string(legged_xml(crates=crates, actuators=True))
            ours, theirs = _microseconds(_ours(legged_plan(Path(folder), crates, rate)), _bare(bare))
            figures.append(at_most(f"Headless tick, {name} model, {rate} Hz", ours, "µs", "mj_step", theirs, limit))
        plans = [legged_plan(Path(folder), 0, 1000, copies) for copies in (10, 1)]
    ten, ten_bare, one, one_bare = _microseconds(*(run for plan in plans for run in (_ours(plan), _bare(plan.model))))
    figures.append(at_most("Our own cost a tick, 10 robots", ten - ten_bare, "µs", "1 robot", one - one_bare, 5))

    crawler = compile_plan(load_manifest("example:crawler", parameters={"controllers.base.timeout": 0}))
    (tick,) = _microseconds(_ours(crawler, ExternalInput("base/command", {"vx": 0.2, "wz": 0.5})))
    return [*figures, at_most("A tick of the turning crawler", tick, "µs", "real time", crawler.timestep * 1e6, 0.1)]


def _ours(plan: Plan, *inputs: ExternalInput) -> Callable[[], None]:
    instance = SimulationInstance(plan)
    instance.advance(STEPS, inputs)
    return lambda: instance.advance(STEPS)


def _bare(model: mujoco.MjModel) -> Callable[[], None]:
    data, step = mujoco.MjData(model), mujoco.mj_step

    def run() -> None:
        for _ in range(STEPS):
            step(model, data)

    run()
    return run


def _microseconds(*runs: Callable[[], None]) -> list[float]:
    """For a step. The runs take turns, so that a busy spell touches all alike, and each one's best round counts."""
    best = [float("inf")] * len(runs)
    for _ in range(ROUNDS):
        for index, run in enumerate(runs):
            start = time.perf_counter()
            run()
            best[index] = min(best[index], time.perf_counter() - start)
    return [each / STEPS * 1e6 for each in best]
