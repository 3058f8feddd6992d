"""`fibril_sim run`."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.outcomes import say_outcomes
from fibril_simulation.cli.output import print_json, say, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.cli.trace import read_trace
from fibril_simulation.errors import InputError, RunError

if TYPE_CHECKING:
    from fibril_simulation.engine.plan import Plan
    from fibril_simulation.frame import Frame
    from fibril_simulation.host.schedule import Timed
    from fibril_simulation.manifest.scenario import Scenario


def run(
    manifest: options.OptionalManifestArgument = None,
    steps: Annotated[int | None, typer.Option(metavar="N", min=0, help="How many ticks to run.")] = None,
    duration: Annotated[float | None, typer.Option(metavar="S", help="How many simulated seconds to run.")] = None,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the run here.")] = None,
    scenario: options.ScenarioOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The episode seed, over the Manifest's.")] = None,
    inputs_from: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Take the inputs, and every default, from this recorded run.")
    ] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Show the run in a browser, in real time.")] = False,
    port: options.PortOption = 8080,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a Manifest with no ROS, as fast as it goes. Exits 1 if the run or an expectation fails."""
    from fibril_simulation.host.schedule import scenario_inputs
    from fibril_simulation.manifest.scenario import load_scenario
    from fibril_simulation.run import replay, running

    if manifest is None and inputs_from is None:
        raise InputError("name a Manifest (try example:rover), or a trace with --inputs-from")
    if steps is not None and duration is not None:
        raise InputError("--steps and --duration cannot be combined; choose one")
    script = load_scenario(scenario) if scenario else None
    loaded = options.manifest_from(manifest, profile, parameters, assignments, scenario=script, trace=inputs_from)
    with ExitStack() as stack:
        inputs: Iterable[Timed]
        if inputs_from is None:
            plan = options.plan_from(loaded, seed)
            inputs, length = scenario_inputs(script, plan) if script else (), running.default_steps(script, plan)
        else:
            recorded = stack.enter_context(read_trace(inputs_from))
            plan = options.plan_from(loaded, recorded.provenance.episode_seed if seed is None else seed)
            inputs, length = replay.recorded_inputs(recorded, plan), replay.recorded_steps(recorded, plan)
        if duration is not None:
            length = running.steps_in(duration, plan)
        length = length if steps is None else steps
        watchers: list[Callable[[Frame], object]] = []
        if viewer:
            from fibril_simulation.view.live import PacedViewer

            shown = stack.enter_context(PacedViewer(plan, port))
            print(f"The viewer is at {shown.url}", file=sys.stderr, flush=True)
            watchers.append(shown.show)
        _run(plan, inputs, length, script, running.trace_path(loaded, trace), watchers, as_json)


def _run(
    plan: Plan,
    inputs: Iterable[Timed],
    steps: int,
    scenario: Scenario | None,
    path: Path | None,
    watchers: list[Callable[[Frame], object]],
    as_json: bool,
) -> None:
    from fibril_simulation.run import expectations, running
    from fibril_simulation.trace.writer import TraceWriter

    expected = expectations.Expectations(scenario, plan.layout)
    observers = [*watchers, expected.observe] if expected else watchers
    with ExitStack() as stack:
        writer = stack.enter_context(TraceWriter(path, plan.trace_header())) if path else None
        if writer:
            observers.append(writer.write)
            if writer.moved_aside:
                warn(f"{path} existed, and is now {writer.moved_aside}")
        started, failure = time.perf_counter(), None
        try:
            with progress_bar("Running", steps) as progress:
                running.run(plan, inputs, steps, [*observers, *_interruption(stack)] if writer else observers, progress)
        except RunError as error:
            failure = error
        elapsed, outcomes = time.perf_counter() - started, expected.outcomes()
        if writer and outcomes:
            writer.note(expectations.NOTE, expectations.as_note(outcomes))
        if writer and failure:
            writer.note("failure", {"message": str(failure)})

    seconds = plan.layout.time_of(steps)
    if as_json:
        summary = {"steps": steps, "duration": seconds, "seed": plan.provenance.episode_seed, "trace": path}
        print_json({**summary, "failure": failure and str(failure), "expectations": outcomes})
    else:
        if not failure:
            say(f"Ran {steps} steps ({seconds} s) in {elapsed:.2f} s, {seconds / elapsed:.1f} times real time")
        if writer:
            say(f"Recorded {writer.frames} frames to {path}")
        say_outcomes(outcomes, path)
    if failure:
        raise failure
    if not all(each.passed for each in outcomes):
        raise typer.Exit(1)


def _interruption(stack: ExitStack) -> list[Callable[[Frame], object]]:
    """An observer that acts on SIGINT and SIGTERM between frames, so that the trace is closed whole."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        stack.callback(signal.signal, number, signal.signal(number, lambda number, _frame: caught.append(number)))

    def check(frame: Frame) -> None:
        if caught:
            raise RunError(f"stopped by {signal.Signals(caught[0]).name} at tick {frame.tick} ({frame.time} s)")

    return [check]
