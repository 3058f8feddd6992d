"""An experiment with all that its runs need, so that it can be sent to a worker, and the running of one row."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.errors import DivergedError, FibrilError, InputError, RunError
from fibril_simulation.host.schedule import Timed, scenario_inputs
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.scenario import Scenario, load_scenario
from fibril_simulation.plain import strict
from fibril_simulation.provenance import digest
from fibril_simulation.run import expectations, replay, running
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import RunSetup, choose_manifest
from fibril_simulation.studies.experiments.grid import ExperimentSettings, Grid
from fibril_simulation.studies.experiments.metrics import Meter, Metric
from fibril_simulation.studies.subject import Overrides, read_study
from fibril_simulation.trace.header import header_warnings
from fibril_simulation.trace.reader import Trace

OWN_COLUMNS = ("row", "seed", "status", "reason", "trace")


@dataclass(frozen=True)
class RowResult:
    """`status` is passed, failed (an expectation), diverged, error or crashed."""

    status: str
    reason: str
    metrics: Mapping[str, float | None]
    trace: bytes = b""


@dataclass(frozen=True)
class Experiment:
    """`recorded` is a trace's timestep and inputs."""

    manifest: Manifest
    scenario: Scenario | None
    recorded: tuple[float, tuple[Timed, ...]] | None
    duration: float
    grid: Grid
    metrics: Mapping[str, Metric]
    places: SourceLocations
    fingerprint: str = ""
    """Of all that can change a row's result."""

    def __call__(self, index: int, always_trace: bool = False) -> RowResult:
        """Run a row. One that does not pass is run again, which goes the same way, for its trace.

        If that trace cannot be written, this raises RunError: the fault is the machine's, and not the row's.
        """
        try:
            plan = self.plan(*self.grid.row(index))
            result = self._measure(plan)
        except InputError as error:
            return RowResult("error", f"{error.key}: {error.problem}", {})
        except RunError as error:
            return RowResult("error", str(error), {})
        if result.status == "passed" and not always_trace:
            return result
        try:
            trace = self._record(plan)
        except (FibrilError, OSError) as error:
            remedy = "make room in the temporary folder or set TMPDIR, and give the same command again"
            raise RunError(f"the trace of row {index} could not be written ({error}); {remedy}") from error
        reason = "; ".join(part for part in (result.reason, *header_warnings(plan.trace_header())) if part)
        return replace(result, trace=trace, reason=reason)

    def plan(self, values: Mapping[str, Any], seed: int) -> Plan:
        parameters = ParameterSet(ParameterSet.of(values).values, self.places.under("parameters"))
        return compile_plan(self.manifest.with_parameters(parameters), seed=seed)

    def watchers(self, plan: Plan) -> tuple[expectations.Expectations, dict[str, Meter]]:
        expected, meters = expectations.Expectations(self.scenario, plan.layout), {}
        names = [each.name for each in expected.outcomes()]
        for name, metric in self.metrics.items():
            with self.places.blaming(f"metrics.{name}"):
                meters[name] = Meter(metric, plan.layout, running.steps_in(self.duration, plan), names)
        return expected, meters

    def inputs(self, plan: Plan) -> Iterable[Timed]:
        if self.recorded is not None:
            return ((replay.rescaled(tick, self.recorded[0], plan), each) for tick, each in self.recorded[1])
        return scenario_inputs(self.scenario, plan) if self.scenario else ()

    def _measure(self, plan: Plan) -> RowResult:
        expected, meters = self.watchers(plan)
        steps = running.steps_in(self.duration, plan)
        result = run_headless(
            RunSetup(plan, self.inputs(plan), steps, expected),
            [meter.observe for meter in meters.values()],
            observe_from=min((meter.first for meter in meters.values()), default=steps),
        )
        if result.failure:
            status = "diverged" if isinstance(result.failure, DivergedError) else "error"
            return RowResult(status, str(result.failure), {})
        reason = "; ".join(f"{each.name}: {each.message}" for each in result.outcomes if not each.passed)
        metrics = {name: meter.value(result.outcomes) for name, meter in meters.items()}
        return RowResult("passed" if result.passed else "failed", reason, metrics)

    def _record(self, plan: Plan) -> bytes:
        """The trace of a run. It goes back as bytes, since a worker may be on another machine."""
        expected, _ = self.watchers(plan)
        steps = running.steps_in(self.duration, plan)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.mcap")
            result = run_headless(RunSetup(plan, self.inputs(plan), steps, expected, path))
            if result.trace_error:
                raise result.trace_error
            return path.read_bytes()


def load_experiment(path: Path, overrides: Overrides) -> Experiment:
    """Every mistake that can be found without a run raises InputError here."""
    settings, file = read_study(path, "experiment", ExperimentSettings, overrides)
    scenario = load_scenario(file.beside(settings.scenario)) if settings.scenario else None
    named = file.beside(settings.manifest) if settings.manifest else None
    if settings.inputs_from:
        with Trace(file.beside(settings.inputs_from)) as trace:
            manifest = choose_manifest(
                named, profile=file.profile, parameters=file.parameters, scenario=scenario, recorded=trace
            )
            plan = compile_plan(manifest, seed=trace.provenance.episode_seed)
            recorded, steps = (
                (plan.timestep, tuple(replay.recorded_inputs(trace, plan))),
                replay.recorded_steps(trace, plan),
            )
    elif named is None:
        raise InputError("name a Manifest, or a trace with inputs_from", file=file.path, key="manifest")
    else:
        manifest = choose_manifest(named, profile=file.profile, parameters=file.parameters, scenario=scenario)
        plan = compile_plan(manifest)
        recorded, steps = None, running.default_steps(scenario, plan)
    with file.places.blaming():
        grid = Grid.of(settings, plan.provenance.episode_seed)
        if taken := settings.metrics.keys() & {*OWN_COLUMNS, *grid.keys}:
            raise InputError(
                "results.csv has a column of this name already; choose another", key=f"metrics.{min(taken)}"
            )
    duration = plan.layout.time_of(steps) if settings.duration is None else settings.duration
    experiment = Experiment(manifest, scenario, recorded, duration, grid, settings.metrics, file.places)
    experiment.watchers(plan)
    experiment.inputs(plan)
    for key in grid.keys:
        for value in grid.ends(key):
            experiment.plan({key: value}, 0)
    # Nothing that a later release adds or renames may go in, or it would not resume what this one began.
    own = settings.model_dump(
        exclude_defaults=True, exclude={"manifest", "scenario", "inputs_from", "parameter_set", "manifest_profile"}
    )
    inputs = recorded and [(tick, each.id, each.value) for tick, each in recorded[1]]
    whole = {
        "plan": [plan.provenance.model_hash, plan.provenance.manifest_hash, plan.provenance.parameter_set_hash],
        "tools": [plan.provenance.mujoco_version, plan.provenance.extensions],
        "seeds": grid.seeds,
        "own": own,
        "order": grid.keys,
        "scenario": scenario and scenario.settings.model_dump(exclude_defaults=True),
        "inputs": inputs,
        "duration": duration,
    }
    return replace(experiment, fingerprint=digest(strict(whole)))
