"""The Case: a failed run as it is to be run again, with all that is known about it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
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
_ENDED_AT_FAILURE_LIVE = 1.0
"""A live run goes on while another thread checks its Frames."""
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
    reacting: Case | None = None
    """The same Case, in which the test's policy or stack sends its commands anew."""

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
    script = _script(given.scenario, plan)
    end = run.seconds
    planned = given.seconds or (given.scenario.settings.duration if given.scenario else None)
    whole_length = max(planned or 0.0, good.seconds if good else 0.0)
    timeline, horizon, judged = run.timeline, end, symptom
    margin = _ENDED_AT_FAILURE_LIVE if trace.stamps.marks else _ENDED_AT_FAILURE
    is_cut_short = end - symptom.failure.time <= margin or end < (planned or 0.0) - plan.timestep
    if is_cut_short and not symptom.ran_out_of_time:
        known_intervals = [*(script.intervals if script else ()), *(good.timeline.intervals if good else ())]
        timeline = timeline.with_intervals_ended(end, known_intervals)
        horizon = max(end, whole_length)
        if whole_length < end or (whole_length > end and any(each.may_react for each in timeline.commands)):
            # What the run would have done next is a guess. So go on only briefly, and judge only the failure there.
            window_end = math.inf if symptom.target is None else _window_end(symptom.target)
            horizon = max(end, min(window_end, end + max(_MIN_EXTRA_SECONDS, _EXTRA_SHARE * end)))
            others = [each for each in symptom.others if whole_length < end or _window_end(each) <= end]
            judged = replace(symptom, held=_ending_by(end, symptom.held), others=_ending_by(end, others))

    later = good.timeline if good and good.seconds > end else script
    timeline = timeline.continued(end, max(horizon, good.seconds if good else 0.0), later)
    case = Case(judged, replace(run, timeline=timeline, seconds=horizon), end, good)
    if given.code is None:
        return case
    origin = ORIGIN if isinstance(given.code, Policy) else "ros"
    seconds = end if symptom.ran_out_of_time else max(end, planned or 0.0)
    anew = replace(_without_origin(case.run, origin), seconds=seconds)
    return replace(case, reacting=Case(symptom, anew, end, good and _without_origin(good, origin), given.code))


def _without_origin(recipe: Recipe, origin: str) -> Recipe:
    return recipe.with_inputs(each for each in recipe.timeline.parts if each.origin.partition(":")[0] == origin)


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


def _ending_by(end: float, entries: Sequence[Expectation]) -> tuple[Expectation, ...]:
    return tuple(each.model_copy(update={"end": end}) if _window_end(each) == math.inf else each for each in entries)
