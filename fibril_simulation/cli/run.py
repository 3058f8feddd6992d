"""`fibril_sim run`."""

from __future__ import annotations

import shlex
import sys
import time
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
from fibril_simulation.run.forking import Attempt, in_child_process
from fibril_simulation.run.stopping import deferred_stop

if TYPE_CHECKING:
    from fibril_simulation.engine.plan import Plan
    from fibril_simulation.run.policy.calling import Policy
    from fibril_simulation.run.setup import RunSetup
    from fibril_simulation.run.stepping import Observer
    from fibril_simulation.view.viewer.live import PacedViewer

_STANDARD_ERROR = 2


def run(
    context: typer.Context,
    manifest: options.OptionalManifestArgument = None,
    steps: Annotated[int | None, typer.Option(metavar="N", min=0, help="How many ticks to run.")] = None,
    duration: Annotated[float | None, typer.Option(metavar="S", help="How many simulated seconds to run.")] = None,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the run here.")] = None,
    trace_detail: options.TraceDetailOption = None,
    scenario: options.ScenarioOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The episode seed, over the Manifest's.")] = None,
    inputs_from: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Take the inputs, and every default, from this recorded run.")
    ] = None,
    resume_from: Annotated[
        Path | None, typer.Option(metavar="TRACE", help="Run this recorded run's inputs up to --at, and carry on.")
    ] = None,
    at: Annotated[
        float | None, typer.Option(metavar="S", help="The simulated time to resume at; by default the trace's end.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="MODULE:FACTORY", help="A Python function that controls the robot.")
    ] = None,
    policy_period: Annotated[
        float | None, typer.Option(metavar="S", help="Simulated seconds between the policy's calls; by default 0.02.")
    ] = None,
    policy_timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Wall seconds that one call may take; by default 10.")
    ] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Show the run in a browser, in real time.")] = False,
    port: options.PortOption = 8080,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a Manifest with no ROS, as fast as it goes. Exits 1 if the run or an expectation fails."""
    owns_process = context.obj
    # This comes before the imports, since NumPy's starts threads. A viewer's inputs could not be given again.
    attempt = context.with_resource(in_child_process()) if policy and owns_process and not viewer else None

    from fibril_simulation.manifest.scenario import load_scenario
    from fibril_simulation.run.answer_log import AnswerLog
    from fibril_simulation.run.resuming import resume_at
    from fibril_simulation.run.running import steps_in
    from fibril_simulation.run.setup import set_up_run

    source = inputs_from or resume_from
    if manifest is None and source is None:
        raise InputError("name a Manifest (try example:rover), or a trace with --inputs-from or --resume-from")
    if inputs_from and resume_from:
        raise InputError("--inputs-from and --resume-from cannot be combined; choose one")
    if at is not None and resume_from is None:
        raise InputError("--at needs --resume-from; name the trace to resume")
    if steps is not None and duration is not None:
        raise InputError("--steps and --duration cannot be combined; choose one")
    script = load_scenario(scenario) if scenario else None
    with ExitStack() as stack:
        recorded = stack.enter_context(read_trace(source)) if source else None
        if recorded is not None and seed is None:
            seed = recorded.provenance.episode_seed
        loaded = options.manifest_from(manifest, profile, parameters, assignments, scenario=script, recorded=recorded)
        plan = options.plan_from(loaded, seed)
        setup = set_up_run(
            plan,
            scenario=script,
            recorded=recorded if inputs_from else None,
            resume=resume_at(recorded, plan, at) if recorded and resume_from else None,
            steps=steps if duration is None else steps_in(duration, plan),
            trace=trace,
            input_files=(manifest, scenario, parameters, source),
            trace_detail=trace_detail.value if trace_detail else None,
            policy=_policy_from(policy, policy_period, policy_timeout, plan),
        )
        for warning in setup.warnings:
            warn(warning)
        observers: list[Observer] = []
        if attempt is not None and attempt.death:
            setup, end_at_failure = _after_death(setup, attempt)
            observers.append(end_at_failure)
        elif attempt is not None:
            setup = stack.enter_context(AnswerLog(attempt.folder).keeping(setup))
        page = None
        if viewer:
            from fibril_simulation.view.viewer.live import PacedViewer

            page = stack.enter_context(PacedViewer(setup, str(manifest or source), port))
            print(f"The viewer is at {page.url}", file=sys.stderr, flush=True)
            page.wait_for_page()
            observers.append(page.show)
        _run_and_report(setup, observers, page, as_json)


def _after_death(setup: RunSetup, attempt: Attempt) -> tuple[RunSetup, Observer]:
    """The run that a policy has ended in compiled code, made again from its answers, so that its trace is whole."""
    from fibril_simulation.run.answer_log import AnswerLog

    answers = AnswerLog(attempt.folder)
    if not answers.has_begun:
        raise RunError(f"the run could not begin: {attempt.death}")
    answers.remove_unfinished_trace()
    return answers.repeating(setup, answers.cause_of_death(setup, attempt.death))


def _policy_from(factory: str | None, period: float | None, timeout: float | None, plan: Plan) -> Policy | None:
    from fibril_simulation.run.policy.calling import DEFAULT_PERIOD, DEFAULT_TIMEOUT, Policy
    from fibril_simulation.run.policy.code import find_policy

    if factory is None:
        if period is not None or timeout is not None:
            raise InputError("--policy-period and --policy-timeout need --policy; add it, or remove them")
        return None
    try:
        policy = Policy(
            find_policy(factory, Path.cwd()),
            DEFAULT_PERIOD if period is None else period,
            DEFAULT_TIMEOUT if timeout is None else timeout,
            last_words=_STANDARD_ERROR,
        )
        policy.check(plan)
    except InputError as error:
        error.key = f"--policy-{error.key}" if error.key else "--policy"
        raise
    return policy


def _run_and_report(setup: RunSetup, observers: list[Observer], page: PacedViewer | None, as_json: bool) -> None:
    from fibril_simulation.run.event_log import showing_engine_log
    from fibril_simulation.run.headless import run_headless

    first_shown = setup.resume.tick if setup.resume else 0
    started = time.perf_counter()
    with deferred_stop() as stop, progress_bar("Running", setup.steps) as progress, showing_engine_log(warn):
        result = run_headless(
            setup,
            observers,
            observe_from=first_shown,
            live_inputs=page.take_inputs if page else None,
            stop=stop,
            progress=progress,
            warn=warn,
        )
    elapsed = time.perf_counter() - started
    if page:
        page.error = result.error

    seconds = setup.plan.layout.time_of(setup.steps or 0)
    if as_json:
        summary = {
            "steps": setup.steps,
            "duration": seconds,
            "seed": setup.plan.provenance.episode_seed,
            "trace": setup.trace,
            "resumed_at": setup.plan.layout.time_of(setup.resume.tick) if setup.resume else None,
            "failure": str(result.error) if result.error else None,
            "expectations": result.outcomes,
        }
        print_json(summary)
    else:
        if result.failure is None:
            say(f"Ran {setup.steps} steps ({seconds} s) in {elapsed:.2f} s, {seconds / elapsed:.1f} times real time")
        if setup.trace:
            say(f"Recorded {result.recorded_frames} frames to {setup.trace}")
        say_outcomes(result.outcomes, setup.trace)
        if setup.trace and not all(each.passed for each in result.outcomes):
            say(f"To learn why: {shlex.join(('fibril_sim', 'explain', str(setup.trace)))}")
    if result.failure and result.trace_error and result.failure is not result.trace_error:
        warn(str(result.trace_error))
    if result.error:
        raise result.error
    if not result.passed:
        raise typer.Exit(1)
