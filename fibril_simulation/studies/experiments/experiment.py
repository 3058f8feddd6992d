"""Loading an experiment, and setting up the run of one of its rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fibril_simulation.engine.plan import Plan, compile_plan
from fibril_simulation.errors import InputError
from fibril_simulation.host.schedule import Timed, scenario_inputs
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.scenario import Scenario, ScenarioSettings, load_scenario
from fibril_simulation.plain import strict
from fibril_simulation.provenance import digest
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.run import replay, running
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.run.policy.code import find_policy
from fibril_simulation.run.setup import RunSetup, choose_manifest
from fibril_simulation.studies.experiments.disturbances import Disturbances
from fibril_simulation.studies.experiments.grid import ExperimentSettings, Grid
from fibril_simulation.studies.experiments.metrics import Meter, Metric, meter_of
from fibril_simulation.studies.experiments.preflight import check_values
from fibril_simulation.studies.experiments.trial import Trial
from fibril_simulation.studies.stack.process import Stack
from fibril_simulation.studies.subject import Overrides, StudyFile, read_study
from fibril_simulation.trace.reader import Trace

OWN_COLUMNS = ("row", "seed", "status", "reason", "trace")


@dataclass(frozen=True)
class Experiment:
    """Everything that the runs need, so that it can be sent to a worker."""

    path: Path
    manifest: Manifest
    scenario: Scenario | None
    recorded: tuple[float, tuple[Timed, ...]] | None
    """With `inputs_from`, the trace's timestep and inputs."""
    duration: float
    grid: Grid
    metrics: Mapping[str, Metric]
    places: SourceLocations
    policy: Policy | None = None
    stack: Stack | None = None
    disturbances: Disturbances = field(default_factory=lambda: Disturbances((), {}))
    is_test: bool = False
    """A test ends each run as soon as its verdict is certain, unless a metric needs the rest."""
    input_files: tuple[Path, ...] = ()
    """The files that it names."""
    fingerprint: str = ""
    """A hash of everything that can change a row's result, but for the code of the policy or the stack."""
    warnings: tuple[str, ...] = ()

    @property
    def has_code(self) -> bool:
        """Whether its runs include the user's own programs."""
        return self.policy is not None or self.stack is not None

    def trial(self, row: int) -> Trial:
        return self.trial_with(*self.grid.row(row))

    def trial_with(self, values: Mapping[str, Any], seed: int) -> Trial:
        """The Trial that has these values of the swept keys, and the disturbances of this seed."""
        swept = ParameterSet(ParameterSet.of(values).values, self.places.under("parameters"))
        drawn = ParameterSet.of(self.disturbances.parameters(seed))
        starts = ParameterSet(drawn.values, self.places.under("random.start"))
        scenario = self.scenario
        if inputs := self.disturbances.inputs(seed):
            scenario = scenario or Scenario(ScenarioSettings(), self.places)
            settings = scenario.settings.model_copy(update={"inputs": (*scenario.settings.inputs, *inputs)})
            scenario = replace(scenario, settings=settings)
        return Trial(self.manifest.parameters | swept | starts, seed, scenario, self.duration)

    def plan(self, trial: Trial) -> Plan:
        return compile_plan(replace(self.manifest, parameters=trial.parameters), seed=trial.seed)

    def setup(self, plan: Plan, trial: Trial) -> RunSetup:
        """The inputs, the length, the expectations and the policy of a Trial's run."""
        steps = running.steps_in(trial.duration, plan)
        inputs: Iterable[Timed] = ()
        if self.recorded is not None:
            timestep, recorded_inputs = self.recorded
            inputs = ((replay.rescaled(tick, timestep, plan), each) for tick, each in recorded_inputs)
        elif trial.scenario is not None:
            inputs = scenario_inputs(trial.scenario, plan)
        if self.policy is not None:
            with self.places.blaming("policy"):
                self.policy.check(plan)
        expected = Expectations(trial.scenario, plan.layout, steps, own_inputs=self.recorded is None)
        return RunSetup(
            plan,
            inputs,
            steps,
            expected,
            warnings=tuple(expected.warnings),
            policy=self.policy,
            ends_at_verdict=self.is_test and not self.metrics,
        )

    def meters(self, setup: RunSetup) -> dict[str, Meter]:
        """A Meter for each metric, by name."""
        assert setup.steps is not None
        meters = {}
        for name, metric in self.metrics.items():
            with self.places.blaming(f"metrics.{name}"):
                meters[name] = meter_of(metric, setup.plan.layout, setup.steps, setup.expectations.names)
        return meters


def load_experiment(
    path: Path, overrides: Overrides, *, is_test: bool = False, only_scenario: Path | None = None
) -> Experiment:
    """Read an experiment's file. Every mistake that can be found without a run raises InputError here.

    With `only_scenario` there is one row, which runs that Scenario as it is: nothing is swept, drawn or measured.
    """
    settings, file = read_study(path, "test" if is_test else "experiment", ExperimentSettings, overrides)
    if settings.trace_detail is not None:
        file = replace(file, parameters=ParameterSet.of({"trace.detail": settings.trace_detail}) | file.parameters)
    if only_scenario is None:
        scenario = load_scenario(file.beside(settings.scenario)) if settings.scenario else None
    else:
        scenario = load_scenario(only_scenario)
        kept = {"manifest", "manifest_profile", "inputs_from", "policy", "stack"}
        settings = ExperimentSettings.parse(settings.model_dump(include=kept))
    with file.places.blaming():
        _refuse_conflicts(settings)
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
    with file.places.blaming("random"):
        disturbances = Disturbances.of(settings.random, plan, duration)
    stack = None
    if settings.stack is not None:
        TopicMap(plan)  # Reports a mistake in the `ros` section now, and not in every run.
        stack = Stack(settings.stack, file.path.parent.absolute())
    experiment = Experiment(
        file.path,
        manifest,
        scenario,
        recorded,
        duration,
        grid,
        settings.metrics,
        file.places,
        _policy_of(settings, file),
        stack,
        disturbances,
        is_test,
        tuple(file.beside(name) for name in (settings.manifest, settings.scenario, settings.parameter_set) if name),
    )
    return replace(experiment, warnings=_check(experiment, plan), fingerprint=_fingerprint(experiment, settings, plan))


def _refuse_conflicts(settings: ExperimentSettings) -> None:
    if settings.policy and settings.stack:
        raise InputError("give either a policy or a stack, not both", key="stack")
    if settings.inputs_from and (settings.stack or settings.random.faults or settings.random.pushes):
        problem = "the trace gives all the inputs, so this goes with no stack, and no random faults or pushes"
        raise InputError(f"{problem}; remove one of them", key="inputs_from")
    if both := settings.random.start.keys() & settings.parameters.keys():
        raise InputError("this is under `parameters` too; remove one of them", key=f"random.start.{min(both)}")


def _policy_of(settings: ExperimentSettings, file: StudyFile) -> Policy | None:
    given = settings.policy
    if given is None:
        return None
    with file.places.blaming("policy.factory"):
        code = find_policy(given.factory, file.path.parent, given.files)
    return Policy(code, given.period, given.timeout, works_in_own_folder=True)


def _check(experiment: Experiment, base: Plan) -> tuple[str, ...]:
    """Check the Scenario and the metrics against the Plan of each swept value, and return the warnings."""

    def checked_plan(values: Mapping[str, Any]) -> Plan:
        trial = experiment.trial_with(values, experiment.grid.seeds[0])
        plan = experiment.plan(trial)
        experiment.meters(experiment.setup(plan, trial))
        return plan

    setup = experiment.setup(base, experiment.trial_with({}, experiment.grid.seeds[0]))
    experiment.meters(setup)
    if experiment.disturbances.start:
        checked_plan({})
    warnings = [*setup.warnings, *check_values(experiment.grid, base, checked_plan, experiment.places)]
    if experiment.is_test and not setup.expectations:
        remedy = "name a Scenario that has `expect` entries"
        if not experiment.has_code:
            with experiment.places.blaming("scenario"):
                raise InputError(f"nothing is expected, so this test cannot fail; {remedy}")
        warnings.append(experiment.places.worded("scenario", f"nothing is expected, so only an error fails; {remedy}"))
    return tuple(warnings)


def _fingerprint(experiment: Experiment, settings: ExperimentSettings, plan: Plan) -> str:
    # Leave out whatever a later release adds or renames, or it could not resume a study that this one began.
    file_keys = {"manifest", "scenario", "inputs_from", "parameter_set", "manifest_profile", "trace_detail"}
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
