"""One whole run, put together: its Manifest, inputs, length, expectations and trace.

`fibril_sim run`, experiments, the node and soccer all make a `RunSetup`. They give it to `headless.run_headless` or to
`live.LiveRun`, and get a `RunResult` back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.host.schedule import Timed, scenario_inputs
from fibril_simulation.layout import ticks_of
from fibril_simulation.manifest.loading import load_manifest
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.scenario import Scenario
from fibril_simulation.outputs import refuse_input_as_output, user_path
from fibril_simulation.run.expectation_checks import Outcome
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.run.replay import recorded_inputs, recorded_manifest, recorded_steps
from fibril_simulation.run.resuming import Resume
from fibril_simulation.run.running import DEFAULT_SECONDS, default_steps, steps_in
from fibril_simulation.trace.lean_writer import open_writer
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.schema import Detail
from fibril_simulation.trace.writer import TraceWriter, dated_trace_path


@dataclass(frozen=True)
class RunSetup:
    """All that one run needs. It serves once, since `inputs` and `expectations` are used up by the run."""

    plan: Plan
    inputs: Iterable[Timed]
    """The inputs that are known beforehand, in the order of their ticks."""
    steps: int | None
    """None for a live run that goes on until it is stopped."""
    expectations: Expectations
    trace: Path | None = None
    warnings: tuple[str, ...] = ()
    """Settings of this run that have no effect. The Plan has its own warnings."""
    policy: Policy | None = None
    """For a headless run."""
    ends_at_verdict: bool = False
    """End the run as soon as it is certain to pass or to fail."""
    trace_detail: Detail | None = None
    """By default, the Manifest's."""
    resume: Resume | None = None
    """The recorded part of a resumed run. `inputs` are those that come after it."""

    def open_trace(self, warn: Callable[[str], object]) -> TraceWriter | None:
        """Begin the trace, if the run has one."""
        if self.trace is None:
            return None
        detail = self.trace_detail or self.plan.manifest.settings.trace.detail
        writer = open_writer(self.trace, self.plan.trace_header(), detail)
        for warning in writer.warnings:
            warn(warning)
        return writer

    def outcomes(self) -> tuple[Outcome, ...]:
        """The expectations' results so far. If a failure has ended the run, those that were still open are left out."""
        outcomes = self.expectations.outcomes()
        if self.ends_at_verdict and self.expectations.verdict is False:
            return tuple(each for each in outcomes if each.decided)
        return tuple(outcomes)


def choose_manifest(
    path: str | Path | None,
    *,
    profile: str | None,
    parameters: ParameterSet,
    scenario: Scenario | None = None,
    recorded: Trace | None = None,
) -> Manifest:
    """The Manifest at `path`, or else the one in `recorded`, with every parameter that applies to the run.

    Later ones win: the Scenario's set-up, then the recorded parameters, then `parameters`.
    """
    set_up = scenario.parameters if scenario else ParameterSet()
    if recorded is None:
        assert path is not None
        return load_manifest(path, profile=profile, parameters=set_up | parameters)
    manifest = recorded_manifest(recorded, path, profile=profile)
    return replace(manifest, parameters=set_up | manifest.parameters | parameters)


def set_up_run(
    plan: Plan,
    *,
    scenario: Scenario | None = None,
    recorded: Trace | None = None,
    steps: int | None = None,
    live: bool = False,
    trace: str | Path | None = None,
    input_files: Iterable[str | Path | None] = (),
    policy: Policy | None = None,
    trace_detail: Detail | None = None,
    resume: Resume | None = None,
) -> RunSetup:
    """Take the inputs from `recorded`, which must stay open during the run, or else from the Scenario.

    Without `steps`, the run lasts as long as `recorded`, or as the Scenario says. A `live` run that is given no length
    goes on until it is stopped. The trace may not be one of the `input_files`, nor a file that the run reads.

    With `resume`, the Scenario's inputs and the policy act only after its tick. All times count from tick 0.
    """
    warnings = []
    if steps is None:
        steps = _planned_steps(plan, scenario, recorded, live, resume)

    inputs: Iterable[Timed] = ()
    if recorded is not None:
        inputs = recorded_inputs(recorded, plan)
        if scenario and scenario.settings.inputs:
            warnings.append(f"the Scenario's inputs are not used: the run has those of {recorded.path}")
    elif scenario is not None:
        inputs = scenario_inputs(scenario, plan)
    if resume is not None:
        _require_time_after(resume, steps, plan)
        warnings += _unused_by_resume(resume, scenario, plan)
        inputs = (timed for timed in inputs if timed[0] > resume.tick)
        if policy is not None:
            policy = replace(policy, first_tick=resume.tick)
    expectations = Expectations(scenario, plan.layout, steps, own_inputs=recorded is None)
    if resume is not None:
        expectations.skip_settled(resume.outcomes, resume.tick)
    warnings += expectations.warnings

    path = _trace_path(plan.manifest, trace)
    if path is not None:
        refuse_input_as_output(path, [*input_files, *plan.manifest.input_files, *(policy.code.paths if policy else ())])
    elif plan.manifest.settings.trace.path:
        warnings.append(plan.manifest.places.worded("trace.path", "nothing is recorded, since trace.enabled is false"))
    if path is None and trace_detail is not None:
        warnings.append("the trace's detail has no effect, since nothing is recorded; name a file to record to")
    return RunSetup(
        plan, inputs, steps, expectations, path, tuple(warnings), policy, trace_detail=trace_detail, resume=resume
    )


def _require_time_after(resume: Resume, steps: int | None, plan: Plan) -> None:
    if steps is not None and steps < resume.tick:
        end, start = plan.layout.time_of(steps), plan.layout.time_of(resume.tick)
        raise InputError(
            f"the run would end at {end} s, before it resumes at {start} s; its length counts from the start of the "
            "recorded run, so make it longer"
        )


def _unused_by_resume(resume: Resume, scenario: Scenario | None, plan: Plan) -> list[str]:
    """A warning, if the Scenario has inputs in the recorded part."""
    entries = scenario.settings.inputs if scenario else ()
    early = [each for each in entries if ticks_of(each.at, plan.timestep) < resume.tick]
    if not early:
        return []
    time = plan.layout.time_of(resume.tick)
    return [f"up to {time} s the run has the inputs of {resume.path}; {len(early)} of the Scenario's begin before that"]


def _planned_steps(
    plan: Plan, scenario: Scenario | None, recorded: Trace | None, live: bool, resume: Resume | None
) -> int | None:
    if recorded is not None:
        return recorded_steps(recorded, plan)
    if not live and resume is not None and (scenario is None or scenario.settings.duration is None):
        steps = max(resume.recorded_steps, default_steps(scenario, plan) if scenario else 0)
        return steps if steps > resume.tick else resume.tick + steps_in(DEFAULT_SECONDS, plan)
    if not live:
        return default_steps(scenario, plan)
    if scenario is None or scenario.settings.duration is None:
        return None
    return steps_in(scenario.settings.duration, plan)


def _trace_path(manifest: Manifest, given: str | Path | None) -> Path | None:
    """Where to record: the path that was given, or else as the Manifest's `trace` section says."""
    if given:
        return user_path(given)
    section = manifest.settings.trace
    if section.enabled is False:
        return None
    if section.path:
        return user_path(section.path)
    return dated_trace_path() if section.enabled else None
