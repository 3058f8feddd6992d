"""Making the random run of a seed, and recording it in each way that the product can."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from benchmarks.determinism.dice import Dice
from benchmarks.determinism.manifests import PROFILE, random_parameters, write_manifest
from benchmarks.determinism.scenarios import write_scenario
from fibril_simulation import Plan, RunError, SimulationHost, Trace, compile_plan, load_manifest
from fibril_simulation.errors import DivergedError
from fibril_simulation.manifest.scenario import Scenario, load_scenario
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.recorder import Recorder
from fibril_simulation.run.replay import recorded_plan
from fibril_simulation.run.resuming import resume_at
from fibril_simulation.run.setup import set_up_run
from fibril_simulation.trace.schema import Detail

DETAILS: tuple[Detail, ...] = ("full", "lean")


@dataclass(frozen=True)
class RandomRun:
    plan: Plan
    scenario: Scenario


def random_run(seed: int, folder: Path) -> RandomRun:
    """Write the run's model, world, Manifest and Scenario into `folder`, and load them."""
    dice = Dice(seed)
    folder.mkdir(parents=True)
    path = write_manifest(dice, folder)
    manifest = load_manifest(path, **dice.maybe(profile=PROFILE, parameters=random_parameters(dice, path)))
    plan = compile_plan(manifest, **dice.maybe(seed=dice.getrandbits(63)))
    return RandomRun(plan, load_scenario(write_scenario(dice, plan, folder)))


def record_headless(run: RandomRun, detail: Detail, path: Path) -> None:
    _allow_divergence(run_headless(set_up_run(run.plan, scenario=run.scenario, trace=path, trace_detail=detail)).error)


def record_resumed(dice: Dice, run: RandomRun, earlier: Path, path: Path) -> list[str]:
    """Resume from that trace alone at a random time, and go on with the Scenario. Returns the run's warnings."""
    warnings: list[str] = []
    with Trace(earlier) as trace:
        plan = recorded_plan(trace)
        resume = resume_at(trace, plan, dice.uniform(0, trace.duration))
        setup = set_up_run(plan, scenario=run.scenario, resume=resume, trace=path, trace_detail=dice.choice(DETAILS))
        _allow_divergence(run_headless(setup, warn=warnings.append).error)
    return warnings


def record_on_host(dice: Dice, run: RandomRun, path: Path, *, submits: bool) -> None:
    """Record through a Host that is stepped, watched and resumed at random.

    If this thread `submits` the inputs, each lands in whichever tick comes next. Otherwise the Host has their ticks.
    """
    setup = set_up_run(run.plan, scenario=run.scenario, trace=path, trace_detail=dice.choice(DETAILS))
    inputs = list(setup.inputs)
    host = SimulationHost(
        run.plan, inputs=() if submits else inputs, steps=setup.steps, real_time_factor=0, paused=True
    )
    writer = setup.open_trace(print)
    assert writer is not None
    recorder = Recorder(host, writer)
    feed = host.subscribe(lossless=True, detail_every=dice.one_of(0, 0, 7), idle_every=[1])
    unsent = inputs if submits else []
    with host:
        try:
            host.step(dice.randint(1, 10))
        except RunError:
            _allow_divergence(host.error)
        host.resume()
        for frame in feed:
            while unsent and unsent[0][0] <= frame.tick + dice.randint(0, 100):
                host.submit(unsent.pop(0)[1])
    recorder.finish()
    _allow_divergence(recorder.error or host.error)


def _allow_divergence(error: Exception | None) -> None:
    """Random settings may be unstable. Any other error is a fault of the product."""
    if error is not None and not isinstance(error, DivergedError):
        raise error
