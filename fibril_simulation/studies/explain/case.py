"""The Case: a failed run as it is to be run again, with all that is known about it."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.host.schedule import scenario_inputs
from fibril_simulation.manifest.document import read_document
from fibril_simulation.manifest.expectations import Expectation
from fibril_simulation.manifest.scenario import Scenario, ScenarioSettings, load_scenario
from fibril_simulation.run.policy.calling import ORIGIN, Policy
from fibril_simulation.run.running import default_steps
from fibril_simulation.studies.experiments.experiment import load_experiment
from fibril_simulation.studies.experiments.grid import ExperimentSettings
from fibril_simulation.studies.explain.differences import setup_changes
from fibril_simulation.studies.explain.input_differences import input_changes
from fibril_simulation.studies.explain.recipe import Change, Recipe
from fibril_simulation.studies.explain.rerunning import Code, plan_of
from fibril_simulation.studies.explain.symptom import Symptom
from fibril_simulation.studies.explain.timeline import Timeline
from fibril_simulation.studies.stack.process import Stack
from fibril_simulation.studies.subject import Overrides
from fibril_simulation.trace.reader import Trace

_ENDED_AT_FAILURE = 0.25
"""Seconds. A trace that ends so soon after its failure was probably ended by it."""
_MIN_EXTRA_SECONDS = 1.0
_EXTRA_SHARE = 0.25


@dataclass(frozen=True)
class Given:
    """What the file of `--scenario` holds: a Scenario, or a test with its Scenario and its code."""

    scenario: Scenario | None = None
    code: Code = None
    seconds: float | None = None
    """The length of a test's runs."""


def read_given(path: str | Path, seed: int) -> Given:
    path = resolve_manifest(path)
    data, _ = read_document(path, "Scenario")
    if not data.keys() & (ExperimentSettings.model_fields.keys() - ScenarioSettings.model_fields.keys()):
        return Given(load_scenario(path))
    test = load_experiment(path, Overrides())
    return Given(test.trial_with({}, seed).scenario, test.policy or test.stack, test.duration)


@dataclass(frozen=True)
class Case:
    """`run` lasts long enough to tell a failure that is cured from one that only comes later."""

    symptom: Symptom
    run: Recipe
    run_end: float
    """Where its trace ends, in seconds."""
    reference: Recipe | None
    code: Code = None

    def reacting(self, code: Policy | Stack) -> Case:
        """The same Case, in which `code` sends its commands anew."""
        origin = ORIGIN if isinstance(code, Policy) else "ros"

        def without_code(recipe: Recipe) -> Recipe:
            return recipe.with_inputs(each for each in recipe.timeline.parts if each.origin.partition(":")[0] == origin)

        reference = without_code(self.reference) if self.reference else None
        return replace(self, run=without_code(self.run), reference=reference, code=code)

    def changes(self) -> list[Change]:
        """All that differs from the reference."""
        reference, run = self.reference, self.run
        assert reference is not None
        changes = setup_changes(reference, run, with_topics=isinstance(self.code, Stack))
        if self.symptom.ran_out_of_time and reference.seconds > run.seconds:
            text = f"{reference.seconds:g} → {run.seconds:g}"
            changes.append(Change("setting", "duration", None, text, partial(replace, seconds=reference.seconds)))
        return changes + input_changes(reference.timeline, run.timeline, self.run_end, reference.seconds)


def open_case(trace: Trace, reference: Trace | None, symptom: Symptom, given: Given) -> Case:
    """Raises InputError if a trace cannot be run again."""
    run = _recipe_of(trace)
    good = _recipe_of(reference) if reference else None
    plan = plan_of(run)
    end = run.seconds
    script = _script(given.scenario, plan)
    planned_seconds = given.seconds
    if planned_seconds is None and given.scenario is not None and given.scenario.settings.duration is not None:
        planned_seconds = plan.layout.time_of(default_steps(given.scenario, plan))

    horizon = end
    if end - symptom.failure.time <= _ENDED_AT_FAILURE and not symptom.ran_out_of_time:
        known = max(planned_seconds or 0.0, good.seconds if good else 0.0)
        horizon = max(end, known)
        target = symptom.target
        window_end = math.inf if target is None else _window_end(target)
        if known < end and window_end > end:
            horizon = min(window_end, end + max(_MIN_EXTRA_SECONDS, _EXTRA_SHARE * end))
            symptom = replace(symptom, held=tuple(_ending_by(end, each) for each in symptom.held))
    elif symptom.target is not None and end < _window_end(symptom.target) < math.inf and not symptom.ran_out_of_time:
        horizon = max(end, min(_window_end(symptom.target), planned_seconds or math.inf))

    known_spans = [*(script.spans if script else ()), *(good.timeline.spans if good else ())]
    later = good.timeline if good and good.seconds > end else script
    timeline = run.timeline.continued(end, max(horizon, good.seconds if good else 0.0), later, known_spans)
    return Case(symptom, replace(run, timeline=timeline, seconds=horizon), end, good)


def _recipe_of(trace: Trace) -> Recipe:
    if not trace.frame_count:
        raise InputError("this trace has no frame, so there is nothing to run again", file=trace.path)
    if trace.ticks.start:
        problem = "this is only a window of a run, so it cannot be run again; give the trace that it was taken from"
        raise InputError(problem, file=trace.path)
    return Recipe.of(trace)


def _script(scenario: Scenario | None, plan: Plan) -> Timeline | None:
    """The inputs that a Scenario would have gone on to send."""
    if scenario is None or not scenario.settings.inputs:
        return None
    steps = default_steps(scenario, plan)
    inputs = itertools.takewhile(lambda timed: timed[0] <= steps, scenario_inputs(scenario, plan))
    return Timeline.of(inputs, plan.timestep)


def _window_end(entry: Expectation) -> float:
    end = entry.end if entry.at is None else entry.at
    return math.inf if end is None else end


def _ending_by(end: float, entry: Expectation) -> Expectation:
    """What the run would have done after its end is a guess, so nothing but the failure is judged there."""
    return entry.model_copy(update={"end": end}) if _window_end(entry) == math.inf else entry
