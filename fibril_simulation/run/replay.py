"""Running a trace's inputs again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fibril_simulation.engine.plan import Plan, compile_plan, compile_to_inspect
from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import Frame
from fibril_simulation.host.schedule import Timed
from fibril_simulation.layout import Layout
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.loading import load_manifest
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet, changes_a_run
from fibril_simulation.record import freeze
from fibril_simulation.run.running import frames
from fibril_simulation.trace.compare import Comparison, check_comparison, compare_frames
from fibril_simulation.trace.reader import Trace


def recorded_manifest(trace: Trace, path: str | Path | None = None, *, profile: str | None = None) -> Manifest:
    """The Manifest at `path`, or else the one in the trace, with the recorded parameter set and profile."""
    recorded = trace.provenance
    values = {key: value for key, value in recorded.parameters.items() if changes_a_run(key)}
    parameters = ParameterSet.of(values, f"{trace.path} (its parameter set)")
    if path is not None:
        manifest = load_manifest(path, profile=recorded.profile if profile is None else profile)
        return replace(manifest, parameters=parameters, model_rules=recorded.model_rules)
    if profile not in (None, recorded.profile):
        raise InputError("a trace holds only the profile that it ran with; name the Manifest too", file=trace.path)
    if not trace.header.models:
        raise InputError("its model files are not in it; name the Manifest too", file=trace.path)
    document = freeze({key: value for key, value in trace.header.manifest.items() if key != "trace"})
    origins = SourceLocations({"": (f"{trace.path} (its Manifest)", None)})
    return Manifest(document, dict(trace.header.models), recorded.profile, parameters, origins, recorded.model_rules)


def recorded_plan(trace: Trace) -> Plan:
    """The Plan that a trace was recorded with, from the trace alone."""
    return compile_plan(recorded_manifest(trace), seed=trace.provenance.episode_seed)


def inspected_plan(trace: Trace, path: str | Path | None = None) -> Plan:
    """The Plan that gives a trace's Frames their model and topics. `path` is for a trace that lacks its model."""
    plan = compile_to_inspect(recorded_manifest(trace, path))
    if _outline(plan.layout) != _outline(trace.layout):
        raise InputError(
            "this is not the model, or not the Devices, that the trace was recorded with", file=path or trace.path
        )
    return plan


def _outline(layout: Layout) -> object:
    """What two layouts must share for the Frames of one to be shown with the model of the other."""
    start, stop = layout.blocks["qpos"]
    return stop - start, tuple(layout.bodies), {id: each.size for id, each in layout.devices.items()}


def recorded_steps(trace: Trace, plan: Plan) -> int:
    """How many of the Plan's ticks the trace lasts. If its simulation failed, the tick that failed counts too."""
    if not trace.frame_count:
        raise InputError("this trace has no frame, so there is nothing to run again", file=trace.path)
    if trace.ticks.start:
        problem = f"this trace begins at {trace.layout.time_of(trace.ticks.start)} s, and lacks the earlier inputs"
        raise InputError(f"{problem}; give the trace that it was expanded from", file=trace.path)
    if trace.failure is None or trace.failure.tick is None:
        return round((trace.ticks.stop - 1) * trace.layout.timestep / plan.timestep)
    steps = round(trace.failure.tick * trace.layout.timestep / plan.timestep)
    return max(steps, rescaled(trace.failure.tick, trace.layout.timestep, plan))


def recorded_inputs(trace: Trace, plan: Plan, end: float | None = None) -> Iterator[Timed]:
    """The trace's inputs, checked against the Plan. Under another timestep they keep their times."""
    for tick, external in trace.inputs(end):
        try:
            checked = plan.check(external)
        except InputError as error:
            raise InputError(f"its input in frame {tick} does not fit this run: {error}", file=trace.path) from error
        yield rescaled(tick, trace.layout.timestep, plan), checked


def rescaled(tick: int, timestep: float, plan: Plan) -> int:
    """Convert an input's tick from a run with another `timestep` to this Plan, keeping the input's time."""
    return round((tick - 1) * timestep / plan.timestep) + 1


class Replay:
    """The Frames of a trace's inputs run again. If that run fails, they end early and `failure` says why."""

    def __init__(self, trace: Trace, plan: Plan) -> None:
        self.failure: RunError | None = None
        self._frames = frames(plan, recorded_inputs(trace, plan), recorded_steps(trace, plan))

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self._frames
        except RunError as error:
            self.failure = error


def replay(trace: Trace, plan: Plan | None = None, *, scope: str = "state", tolerance: float = 0.0) -> Comparison:
    """Run the recorded inputs with the recorded seed, and compare. By default the Plan is the trace's own."""
    check_comparison(scope, tolerance)
    plan = recorded_plan(trace) if plan is None else plan.with_seed(trace.provenance.episode_seed)
    again = Replay(trace, plan)
    return compare_frames(trace.frames(), again, scope=scope, tolerance=tolerance, expected_may_lack=trace.may_lack)
