"""What a tick costs beyond `mj_step`, with no trace."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco

from benchmarks.figure import Figure, at_most
from benchmarks.legged import legged_plan
from fibril_simulation import ExternalInput, Plan, SimulationInstance, compile_plan, load_manifest

STEPS, ROUNDS = 500, 40
CASES = ((75, 1000, 1.2), (10, 1000, 1.5), (10, 200, 1.3))
"""The µs of a bare step, the rate of drivers and encoders, and the target."""


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name:

        def pair(crates: int, rate: float, copies: int = 0) -> list[Callable[[], None]]:
            ours, plain = (legged_plan(Path(name), crates, each, copies) for each in (rate, None))
            return [_ours(ours), _bare(plain.model)]

        # Crates are added until a bare step costs what the case asks for on this machine.
        no_crates, thirty_crates = _microseconds(*(pair(crates, 1000)[1] for crates in (0, 30)))
        cost_of_a_crate = (thirty_crates - no_crates) / 30
        for cost, rate, limit in CASES:
            crates = max(round((cost - no_crates) / cost_of_a_crate), 0)
            ours, theirs = _microseconds(*pair(crates, rate))
            figures.append(
                at_most(f"Headless tick, {cost} µs model, {rate} Hz", ours, "µs", "`mj_step`", theirs, limit)
            )
        ten, ten_bare, one, one_bare = _microseconds(*pair(0, 1000, 10), *pair(0, 1000, 1))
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
    """The time of one step of each run, in its best round. The runs take turns, so that load affects all alike."""
    best = [float("inf")] * len(runs)
    for _ in range(ROUNDS):
        for index, run in enumerate(runs):
            start = time.perf_counter()
            run()
            best[index] = min(best[index], time.perf_counter() - start)
    return [each / STEPS * 1e6 for each in best]
