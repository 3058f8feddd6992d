"""Running a Recipe: with its own inputs alone, with a policy, or with a stack."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Timed
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.expectations import Expectation
from fibril_simulation.manifest.scenario import Scenario, ScenarioSettings, TimedInput
from fibril_simulation.run.expanding import Trace
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.run.result import RunResult
from fibril_simulation.run.running import steps_in
from fibril_simulation.run.setup import RunSetup
from fibril_simulation.studies.explain.happenings import Happening, Witness
from fibril_simulation.studies.explain.recipe import Recipe, with_value
from fibril_simulation.studies.explain.timeline import Interval, Timeline
from fibril_simulation.studies.stack.process import Stack
from fibril_simulation.studies.stack.running import StackRun, run_with_stack
from fibril_simulation.studies.workers import WorkerDiedError, Workers, local_workers
from fibril_simulation.trace.spans import checksum_of, delivered_data

Code = Policy | Stack | None
"""The user's program, which reacts to a run."""


@dataclass(frozen=True)
class Rerun:
    """A request for one run."""

    recipe: Recipe
    expect: tuple[Expectation, ...]
    code: Code
    ends_at_verdict: bool
    witness_until: float
    """Seconds."""


@dataclass(frozen=True)
class Result:
    """How a Rerun ended."""

    outcomes: tuple[Outcome, ...] = ()
    error: str | None = None
    """Why the run ended early."""
    is_possible: bool = True
    """False if the Recipe cannot be run at all, as when a setting needs a Device that is undone."""
    happenings: tuple[Happening, ...] = ()
    last_positions: bytes = b""
    samples_checksum: int = 0
    """Of all that the Devices delivered."""

    @property
    def failed(self) -> list[Outcome]:
        return [each for each in self.outcomes if not each.passed]


def scenario_of(expect: Sequence[Expectation], inputs: Sequence[TimedInput] = ()) -> Scenario:
    settings = ScenarioSettings().model_copy(update={"expect": tuple(expect), "inputs": tuple(inputs)})
    return Scenario(settings, SourceLocations())


def plan_of(recipe: Recipe) -> Plan:
    """Compile a Recipe. A property of a part that its model lacks is left out."""
    while True:
        try:
            plan = compile_plan(recipe.manifest(), seed=recipe.seed)
        except InputError as error:
            if error.key not in recipe.properties or not error.problem.startswith("no "):
                raise
            recipe = replace(recipe, properties=with_value(recipe.properties, (error.key or "",), None))
        else:
            _raise_model_limits(plan, recipe)
            return plan


def _raise_model_limits(plan: Plan, recipe: Recipe) -> None:
    """No one else has this Plan yet, so its model may still be written to."""
    if not recipe.raised_limits:
        return
    model = plan.model
    for name, endpoint in zip(plan.layout.endpoints, plan.endpoints(), strict=True):
        factor = recipe.raised_limits.get(name, 1)
        if endpoint.joint >= 0:
            model.jnt_actfrcrange[endpoint.joint] *= factor
        if endpoint.actuator >= 0:
            model.actuator_forcerange[endpoint.actuator] *= factor
            model.actuator_ctrlrange[endpoint.control] *= factor


def rerun(request: Rerun) -> Result:
    try:
        plan = plan_of(request.recipe)
        steps = steps_in(request.recipe.seconds, plan)
        expected = Expectations(scenario_of(request.expect), plan.layout, steps, own_inputs=False)
    except (InputError, RunError) as error:
        return Result(error=str(error), is_possible=False)
    witness = Witness(plan.layout, request.witness_until)
    last_frame: Frame | None = None
    checksum = 0

    def observe(frame: Frame) -> None:
        nonlocal last_frame, checksum
        witness.observe(frame)
        last_frame = frame
        if frame.samples:
            checksum = checksum_of(delivered_data(frame), checksum)

    if isinstance(request.code, Stack):
        result = _with_stack(request, request.code, plan, steps, observe)
    else:
        inputs = _fitting_inputs(request.recipe.timeline, plan)
        setup = RunSetup(plan, inputs, steps, expected, policy=request.code, ends_at_verdict=request.ends_at_verdict)
        result = run_headless(setup, [observe])
    error_text = str(result.error) if result.error else None
    positions = b"" if last_frame is None else last_frame.qpos.tobytes()
    return Result(result.outcomes, error_text, True, witness.happenings(), positions, checksum)


def _fitting_inputs(timeline: Timeline, plan: Plan) -> Iterator[Timed]:
    """An input to a part that this run lacks goes nowhere."""
    for tick, external in timeline.inputs(plan.timestep):
        with suppress(InputError):
            yield tick, plan.check(external)


def _with_stack(request: Rerun, stack: Stack, plan: Plan, steps: int, observe: Callable[[Frame], None]) -> RunResult:
    entries = []
    for part in sorted(request.recipe.timeline.parts, key=lambda each: (each.at, each.order)):
        if part.id in plan.inputs and part.at < plan.layout.time_of(steps - 1):
            until = part.until if isinstance(part, Interval) and part.until < math.inf else None
            entries.append(TimedInput(at=part.at, until=until, input=part.id, value=part.value))
    scenario = scenario_of(request.expect, entries)
    with tempfile.TemporaryDirectory(prefix="fibril-run-", ignore_cleanup_errors=True) as folder:
        seed, ends_at_verdict = request.recipe.seed, request.ends_at_verdict
        run = StackRun(stack, plan.manifest, scenario, seed, steps, ends_at_verdict, Path(folder))
        result = run_with_stack(run)
        with suppress(InputError), Trace(run.trace) as trace:
            for frame in trace.frames():
                observe(frame)
    return result


class Runner:
    """Runs Reruns and counts them. With `workers` they run in parallel, and otherwise in this process."""

    def __init__(self, workers: Workers | None, progress: Callable[[int], object]) -> None:
        self.count = 0
        self._workers, self._progress = workers, progress

    def run(self, requests: Sequence[Rerun]) -> list[Result]:
        results = {}
        for request, result in self._each(requests):
            results[id(request)] = result
            self.count += 1
            self._progress(self.count)
        return [results[id(request)] for request in requests]

    def _each(self, requests: Sequence[Rerun]) -> Iterator[tuple[Rerun, Result]]:
        if self._workers is None:
            yield from ((request, rerun(request)) for request in requests)
            return
        for request, future in self._workers.each(requests):
            try:
                yield request, future.result()
            except WorkerDiedError as error:
                yield request, Result(error=str(error))


@contextmanager
def runner(jobs: int, has_code: bool, progress: Callable[[int], object]) -> Iterator[Runner]:
    """The user's code never runs in this process."""
    if jobs == 1 and not has_code:
        yield Runner(None, progress)
        return
    with local_workers(rerun, jobs) as workers:
        yield Runner(workers, progress)
