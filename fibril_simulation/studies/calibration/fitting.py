"""The steps from recordings and parameters to estimates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.studies.calibration.obstacles import find_obstacles
from fibril_simulation.studies.calibration.odometry import with_odometry_doubt
from fibril_simulation.studies.calibration.parameters import Parameter
from fibril_simulation.studies.calibration.prediction import PredictionRun, Predictor
from fibril_simulation.studies.calibration.problem import Mask, Problem, RunTrials
from fibril_simulation.studies.calibration.recording import Recording
from fibril_simulation.studies.calibration.rows import split_rows
from fibril_simulation.studies.calibration.searching import (
    SIGNIFICANT,
    better_beyond_intervals,
    search,
    search_within_bounds,
)
from fibril_simulation.studies.calibration.selection import choose_parameters, unseen_wheel_sizes
from fibril_simulation.studies.calibration.solver import Solution, solve
from fibril_simulation.studies.calibration.stretches import SHORT_SECONDS, Stretches, cut
from fibril_simulation.studies.calibration.uncertainty import (
    AT_A_BOUND,
    NO_EFFECT,
    Estimate,
    estimate,
    kept_as_in_manifest,
)
from fibril_simulation.studies.calibration.weighting import noise_weighting, systematic_signals
from fibril_simulation.studies.workers import local_workers

DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class FitTask:
    """What to fit to what."""

    plan: Plan
    held: ParameterSet
    """The parameters that hold in every run. They are part of `plan` already."""
    parameters: Sequence[Parameter]
    recordings: Sequence[Recording]
    fitted_shares: Sequence[float]
    """For each recording, the share at its start that is fitted. The rest only judges the fit."""
    stretch: float | None = None
    choose: bool = False
    """Whether to fit only those parameters that the recordings determine. Earlier ones are preferred."""
    hold_out_every: int = 0
    """If not 0, one of this many stretches only judges the fit."""


@dataclass(frozen=True)
class Fit:
    """`before` and `after` are each row's error, with the Manifest's values and with the fitted ones."""

    estimates: Mapping[str, Estimate]
    problem: Problem
    before: Array
    after: Array
    fitted: Mask
    """The rows that steered the fit."""
    held_out: Mask
    """The rows that only judge it."""
    systematic: list[str]
    """The signals whose errors do not look like noise."""


def fit(task: FitTask, jobs: int, warn: Callable[[str], None], on_run: Callable[[], object]) -> Fit:
    """`on_run` is called after each run of the simulation."""
    predictor = _predictor(task, warn)
    with _running(predictor, jobs, on_run) as run_trials:
        problem = Problem(predictor, task.parameters, run_trials)
        fitted, held_out = split_rows(task.plan, problem, task.fitted_shares, task.hold_out_every)
        solution, estimates = _fit_determined(task, problem, fitted)
        nothing = np.full(len(task.parameters), False)
        point, everything = solution.point, np.full(len(fitted), True)
        # A stretch that only judges the fit starts from its measured state too.
        unseen = held_out & ~np.isin(problem.stretch, problem.stretch[fitted])
        if unseen.any() and any(each.joints for each in predictor.stretches):
            point = solve(problem, point, nothing, unseen, rough=True).point
            point = solve(problem, point, nothing, unseen).point
        nominal = replace(point, values=np.full(len(nothing), math.nan))
        before, after = (
            np.full(len(fitted), math.nan) if each is None else each
            for each in problem.errors_at([nominal, point], everything)
        )
    estimates = with_odometry_doubt(task.plan, problem, estimates, solution.errors, fitted)
    named = {
        task.parameters[index].name: _with_clock_doubt(task, index, estimates[index]) for index in sorted(estimates)
    }
    return Fit(named, problem, before, after, fitted, held_out, systematic_signals(problem, solution.errors, fitted))


def _predictor(task: FitTask, warn: Callable[[str], None]) -> Predictor:
    plan = task.plan
    stretches, obstacles = [], []
    for recording, share in zip(task.recordings, task.fitted_shares, strict=True):
        stretches.append(cut(plan, recording, task.stretch, (share or 1) * recording.duration))
        obstacles.append(_obstacles(task, recording, stretches[-1], warn))
    rates = [each.settings.rate or each.settings.default_rate or math.inf for each in plan.component_specs.actuators]
    return Predictor(
        plan.manifest, task.recordings, stretches, obstacles, plan.timestep, 1 / min(rates, default=math.inf)
    )


def _obstacles(task: FitTask, recording: Recording, stretches: Stretches, warn: Callable[[str], None]) -> list[int]:
    """A short trace was made in this very world, and from its start, so there the obstacles stay."""
    is_short_trace = recording.starts_as_model and recording.start + recording.duration <= SHORT_SECONDS
    if not stretches.is_drive or is_short_trace:
        return []
    found = find_obstacles(task.plan, [*recording.series, *(key for each in task.parameters for key in each.keys)])
    if found is None:
        remedy = "if the real one did not, calibrate with a profile whose world is an empty plane"
        warn(f"the floor is no plane, so the robot drives {recording.name} in the Manifest's world; {remedy}")
    return found or []


@contextmanager
def _running(predictor: Predictor, jobs: int, on_run: Callable[[], object]) -> Iterator[RunTrials]:
    """One job runs in this process, which saves starting another."""

    def run_here(trials: Iterable[PredictionRun]) -> Iterator[tuple[PredictionRun, Array | None]]:
        for trial in trials:
            yield trial, predictor(trial)
            on_run()

    if jobs == 1:
        yield run_here
        return
    with local_workers(predictor, jobs) as workers:

        def run_in_workers(trials: Iterable[PredictionRun]) -> Iterator[tuple[PredictionRun, Array | None]]:
            for trial, future in workers.each(trials):
                yield trial, future.result()
                on_run()

        yield run_in_workers


def _fit_determined(task: FitTask, problem: Problem, rows: Mask) -> tuple[Solution, dict[int, Estimate]]:
    """Fit, put what the rows do not determine back to the Manifest's value, and fit the rest again."""
    point, free = problem.initial_point(), np.full(len(task.parameters), True)
    slopes = problem.slopes(point, free, rows, central=problem.is_drive) if task.choose else None
    settled = choose_parameters(problem, point, slopes, rows) if slopes else unseen_wheel_sizes(problem, rows)
    for index in settled:
        point, free[index] = point.with_value(index, math.nan), False
    if slopes and problem.is_drive:
        # The exact fit takes two runs a step for each parameter, so those that will not be determined go before it.
        near = solve(problem, point, free, rows, rough=True, known=slopes)
        near = solve(problem, near.point, free, rows, rough=True)
        near = solve(problem, near.point, free, rows, known=near.slopes)
        near, _ = _give_up(task, problem, near, estimate(problem, near, free, rows), free, settled, rows)
        solution = solve(problem, near.point, free, rows)
    else:
        solution = search(problem, point, free, rows)
    estimates = estimate(problem, solution, free, rows)
    if not task.choose:
        for index in [index for index, each in estimates.items() if each.note == NO_EFFECT]:
            solution = search_within_bounds(problem, solution, index, free, rows)
        estimates = estimate(problem, solution, free, rows)
    if not problem.is_drive and (better := better_beyond_intervals(problem, solution, estimates, rows)):
        solution = solve(problem, better, free, rows)
        estimates = estimate(problem, solution, free, rows)
    solution, estimates = _give_up(task, problem, solution, estimates, free, settled, rows)
    for index, each in estimates.items():
        name = task.parameters[index].name
        assumed = [task.parameters[other].name for other, held in settled.items() if name in held.confounded_with]
        estimates[index] = _with_assumptions(_at_least_bounded(each), assumed)
    return solution, settled | estimates


def _give_up(
    task: FitTask,
    problem: Problem,
    solution: Solution,
    estimates: dict[int, Estimate],
    free: Mask,
    settled: dict[int, Estimate],
    rows: Mask,
) -> tuple[Solution, dict[int, Estimate]]:
    """Move the undetermined parameters from `free` to `settled`, in place, and fit the others again."""
    while given_up := _to_give_up(task, problem, solution, estimates, rows):
        point = solution.point
        for index in given_up:
            settled[index] = kept_as_in_manifest(task.parameters[index], estimates[index])
            point, free[index] = point.with_value(index, math.nan), False
        solution = solve(problem, point, free, rows, known=solution.slopes if problem.is_drive else None)
        estimates = estimate(problem, solution, free, rows)
    return solution, estimates


def _to_give_up(
    task: FitTask, problem: Problem, solution: Solution, estimates: Mapping[int, Estimate], rows: Mask
) -> list[int]:
    """The undetermined parameters that go back to the Manifest's value."""
    undetermined = [index for index, each in estimates.items() if not each.identifiable]
    alone = [index for index in undetermined if not estimates[index].confounded_with]
    if task.choose:
        # One that runs into its wide bounds stands in for something that the model lacks.
        useless = [index for index, each in estimates.items() if each.note in (NO_EFFECT, AT_A_BOUND)]
        # Without the last of several that act together, the others may be determined.
        return (
            useless
            or [index for index in undetermined if _allows_manifest(task.parameters[index], estimates[index])][-1:]
        )
    weighting = noise_weighting(problem, solution.errors, rows)
    limit = weighting.cost(solution.errors) + SIGNIFICANT
    errors = problem.errors_at([solution.point.with_value(index, math.nan) for index in alone], rows)
    return [index for index, each in zip(alone, errors, strict=True) if weighting.cost(each) <= limit]


def _allows_manifest(parameter: Parameter, found: Estimate) -> bool:
    low, high = found.interval
    return all(value is None or low <= value <= high for value in parameter.nominal.values())


def _at_least_bounded(found: Estimate) -> Estimate:
    """For one that is still fitted although it has no effect: the measurements rule out the Manifest's value."""
    if found.note != NO_EFFECT:
        return found
    return replace(found, note="has no effect near this value, but the Manifest's value fits worse")


def _with_assumptions(found: Estimate, assumed: Sequence[str]) -> Estimate:
    """`assumed` are the parameters that act like this one, and that were left at the Manifest's values."""
    if not assumed:
        return found
    verb = "is" if len(assumed) == 1 else "are"
    return found.with_note(f"assumes that {', '.join(assumed)} {verb} as in the Manifest")


def _with_clock_doubt(task: FitTask, index: int, found: Estimate) -> Estimate:
    """Widen the interval of a transport delay by the latency that a bag's clocks may hide."""
    parameter = task.parameters[index]
    if not found.identifiable or not any(key.endswith("transport.delay") for key in parameter.keys):
        return found
    early, late = np.max([each.latency_doubt for each in task.recordings], axis=0).tolist()
    if max(early, late) < parameter.tick / 2:
        return found
    interval = (max(found.interval[0] - late, parameter.low), min(found.interval[1] + early, parameter.high))
    doubt = "its interval allows for the sensors' latency, which the bag cannot tell from clock skew"
    return replace(found, interval=interval).with_note(doubt)
