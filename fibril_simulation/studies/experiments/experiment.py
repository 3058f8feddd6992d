"""Loading an experiment, and running one of its rows."""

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
from fibril_simulation.run import replay, running
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import RunSetup, choose_manifest
from fibril_simulation.studies.experiments.grid import ExperimentSettings, Grid
from fibril_simulation.studies.experiments.metrics import Meter, Metric, meter_of
from fibril_simulation.studies.experiments.preflight import check_values
from fibril_simulation.studies.subject import Overrides, read_study
from fibril_simulation.trace.header import header_warnings
from fibril_simulation.trace.reader import Trace

OWN_COLUMNS = ("row", "seed", "status", "reason", "trace")


@dataclass(frozen=True)
class RowResult:
    """The result of one run. `status` is passed, failed (an expectation), diverged, error or crashed."""

    status: str
    reason: str
    metrics: Mapping[str, float | None]
    trace: bytes = b""


@dataclass(frozen=True)
class Experiment:
    """Everything that the runs need, so that it can be sent to a worker. Calling it runs one row."""

    manifest: Manifest
    scenario: Scenario | None
    recorded: tuple[float, tuple[Timed, ...]] | None
    """With `inputs_from`, the trace's timestep and inputs."""
    duration: float
    grid: Grid
    metrics: Mapping[str, Metric]
    places: SourceLocations
    fingerprint: str = ""
    """A hash of everything that can change a row's result."""
    warnings: tuple[str, ...] = ()

    def __call__(self, index: int, always_trace: bool = False) -> RowResult:
        """Run a row. One that does not pass is run a second time, to record its trace.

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
        """The Plan of a row that has these values of the swept keys."""
        parameters = ParameterSet(ParameterSet.of(values).values, self.places.under("parameters"))
        return compile_plan(self.manifest.with_parameters(parameters), seed=seed)

    def setup(self, plan: Plan) -> RunSetup:
        """The inputs, the length and the expectations of a row's run."""
        steps = running.steps_in(self.duration, plan)
        inputs: Iterable[Timed] = ()
        if self.recorded is not None:
            timestep, recorded_inputs = self.recorded
            inputs = ((replay.rescaled(tick, timestep, plan), each) for tick, each in recorded_inputs)
        elif self.scenario is not None:
            inputs = scenario_inputs(self.scenario, plan)
        expected = Expectations(self.scenario, plan.layout, steps, own_inputs=self.recorded is None)
        return RunSetup(plan, inputs, steps, expected, warnings=tuple(expected.warnings))

    def meters(self, setup: RunSetup) -> dict[str, Meter]:
        """A Meter for each metric, by name."""
        steps = running.steps_in(self.duration, setup.plan)
        meters = {}
        for name, metric in self.metrics.items():
            with self.places.blaming(f"metrics.{name}"):
                meters[name] = meter_of(metric, setup.plan.layout, steps, setup.expectations.names)
        return meters

    def _measure(self, plan: Plan) -> RowResult:
        setup = self.setup(plan)
        meters = self.meters(setup)
        result = run_headless(
            setup,
            [meter.observe for meter in meters.values()],
            observe_from=min((meter.first for meter in meters.values()), default=0),
        )
        if result.failure:
            status = "diverged" if isinstance(result.failure, DivergedError) else "error"
            return RowResult(status, str(result.failure), {})
        reason = "; ".join(f"{each.name}: {each.message}" for each in result.outcomes if not each.passed)
        metrics = {name: meter.value(result.outcomes) for name, meter in meters.items()}
        return RowResult("passed" if result.passed else "failed", reason, metrics)

    def _record(self, plan: Plan) -> bytes:
        """The trace of a run. It goes back as bytes, since a worker may be on another machine."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.mcap")
            result = run_headless(replace(self.setup(plan), trace=path))
            if result.trace_error:
                raise result.trace_error
            return path.read_bytes()


def load_experiment(path: Path, overrides: Overrides) -> Experiment:
    """Read an experiment's file. Every mistake that can be found without a run raises InputError here."""
    settings, file = read_study(path, "experiment", ExperimentSettings, overrides)
    scenario = load_scenario(file.beside(settings.scenario)) if settings.scenario else None
    named = file.beside(settings.manifest) if settings.manifest else None
    recorded = None
    if settings.inputs_from:
        with Trace(file.beside(settings.inputs_from)) as trace:
            manifest = choose_manifest(
                named, profile=file.profile, parameters=file.parameters, scenario=scenario, recorded=trace
            )
            plan = compile_plan(manifest, seed=trace.provenance.episode_seed)
            recorded = (plan.timestep, tuple(replay.recorded_inputs(trace, plan)))
            steps = replay.recorded_steps(trace, plan)
    elif named is None:
        raise InputError("name a Manifest, or a trace with inputs_from", file=file.path, key="manifest")
    else:
        manifest = choose_manifest(named, profile=file.profile, parameters=file.parameters, scenario=scenario)
        plan = compile_plan(manifest)
        steps = running.default_steps(scenario, plan)
    with file.places.blaming():
        grid = Grid.of(settings, plan.provenance.episode_seed)
        if taken := settings.metrics.keys() & {*OWN_COLUMNS, *grid.keys}:
            problem = "results.csv has a column of this name already; choose another"
            raise InputError(problem, key=f"metrics.{min(taken)}")
    duration = plan.layout.time_of(steps) if settings.duration is None else settings.duration
    experiment = Experiment(manifest, scenario, recorded, duration, grid, settings.metrics, file.places)
    return replace(experiment, warnings=_check(experiment, plan), fingerprint=_fingerprint(experiment, settings, plan))


def _check(experiment: Experiment, base: Plan) -> tuple[str, ...]:
    """Check the Scenario and the metrics against the Plan of each swept value, and return the warnings."""

    def checked_plan(values: Mapping[str, Any]) -> Plan:
        plan = experiment.plan(values, 0)
        experiment.meters(experiment.setup(plan))
        return plan

    setup = experiment.setup(base)
    experiment.meters(setup)
    return (*setup.warnings, *check_values(experiment.grid, base, checked_plan, experiment.places))


def _fingerprint(experiment: Experiment, settings: ExperimentSettings, plan: Plan) -> str:
    # Leave out whatever a later release adds or renames, or it could not resume a study that this one began.
    file_keys = {"manifest", "scenario", "inputs_from", "parameter_set", "manifest_profile"}
    scenario, recorded, provenance = experiment.scenario, experiment.recorded, plan.provenance
    whole = {
        "plan": [provenance.model_hash, provenance.manifest_hash, provenance.parameter_set_hash],
        "tools": [provenance.mujoco_version, provenance.extensions],
        "seeds": experiment.grid.seeds,
        "own": settings.model_dump(exclude_defaults=True, exclude=file_keys),
        "order": experiment.grid.keys,
        "scenario": scenario.settings.model_dump(exclude_defaults=True) if scenario else None,
        "inputs": [(tick, each.id, each.value) for tick, each in recorded[1]] if recorded else None,
        "duration": experiment.duration,
    }
    return digest(strict(whole))
