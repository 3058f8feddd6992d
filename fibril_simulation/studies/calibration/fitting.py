"""A calibration file, and the steps from it to estimates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan, compile_to_inspect
from fibril_simulation.errors import RunError
from fibril_simulation.manifest.loading import load_manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.settings import Number, Settings
from fibril_simulation.studies.calibration.prediction import Predictor, measured_joints
from fibril_simulation.studies.calibration.problem import Mask, Problem, Unknowns
from fibril_simulation.studies.calibration.recording import Recording
from fibril_simulation.studies.calibration.sources import elements, read_recording
from fibril_simulation.studies.calibration.uncertainty import Estimate, estimates, noise_of, persistence
from fibril_simulation.studies.subject import Overrides, StudyFile, StudySettings, read_study
from fibril_simulation.studies.workers import local_workers

MAX_PARAMETERS = 50
_SYSTEMATIC = 0.5
_HORIZONS = (0.05, 0.15, 0.4)


class Fitted(Settings):
    bounds: tuple[Number, Number]
    initial: Number | None = None
    """By default, halfway between the bounds."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, high = self.bounds
        if not low < high:
            raise ValueError("the bounds are empty; give [low, high] with low less than high")
        if self.initial is not None and not low <= self.initial <= high:
            raise ValueError("initial must lie within the bounds")
        return self

    @property
    def start(self) -> float:
        return sum(self.bounds) / 2 if self.initial is None else self.initial


class CalibrationSettings(StudySettings):
    manifest: str
    recordings: Annotated[tuple[str, ...], Field(min_length=1, max_length=100)]
    fit: Annotated[dict[str, Fitted], Field(min_length=1, max_length=MAX_PARAMETERS)]
    signals: tuple[str, ...] | None = None
    """What to fit to. By default every signal of a CSV, and the usual ones of a bag or a trace."""
    validation: tuple[str, ...] = ()
    """Recordings that only judge the fit."""
    holdout: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """The share at the end of each recording that only judges the fit. By default 0.2, or 0 with `validation`."""


@dataclass(frozen=True)
class Calibration:
    """`before` and `after` are each row's error. `fitted` rows steered the fit, and `held_out` ones did not."""

    parameters: Mapping[str, Estimate]
    held: ParameterSet
    problem: Problem
    recordings: list[Recording]
    before: Array
    after: Array
    fitted: Mask
    held_out: Mask
    systematic: list[str]
    """The signals whose errors do not look like noise."""


def calibrate(
    path: Path, overrides: Overrides, jobs: int, warn: Callable[[str], None], on_run: Callable[[], object]
) -> Calibration:
    settings, file = read_study(path, "calibration", CalibrationSettings, overrides)
    manifest = load_manifest(file.beside(settings.manifest), profile=file.profile, parameters=file.parameters)
    plan, keys = compile_to_inspect(manifest), list(settings.fit)
    for key, fitted in settings.fit.items():
        low, high = fitted.bounds
        for value in (fitted.start, low + 1e-6 * (high - low), high):
            compile_to_inspect(
                manifest.with_parameters(ParameterSet(ParameterSet.of({key: value}).values, file.places.under("fit")))
            )
    recordings = _recordings(settings, file, plan, warn)
    joints = [measured_joints(plan, each) for each in recordings]
    predictor = Predictor(manifest, keys, recordings, [list(each) for each in joints], plan.timestep)
    unknowns = _unknowns(settings, plan, joints)
    with local_workers(predictor, jobs) as workers:
        problem = Problem(predictor, unknowns, workers, on_run)
        if problem.diverges(unknowns.initial):
            raise RunError(
                "the physics diverges at the initial values; give ones that `fibril_sim check` does not warn of"
            )
        count, durations = len(settings.recordings), np.array([each.duration for each in recordings])
        shares = problem.times / durations[problem.recording]
        # What was on its way when a recording began is not known, so its first moments are left out.
        longest = max(
            [
                plan.timestep,
                *unknowns.high[unknowns.tick > 0],
                *(each.settings.delay for each in plan.component_specs.devices),
                *(each.endpoint.transport.delay for each in plan.component_specs.actuators),
            ]
        )
        usable = (problem.times >= longest) | (shares > 0.1)
        holdout = (0 if settings.validation else 0.2) if settings.holdout is None else settings.holdout
        rows = usable & (problem.recording < count) & (shares <= 1 - holdout)
        free = unknowns.owner < count
        point = _fit(problem, free, rows, shares)
        found = estimates(problem, keys, point, free, rows)
        point[: len(keys)] = [each.value for each in found.values()]
        point = problem.solve(point, ~free, usable & (problem.recording >= count), _spreads(problem))
        everything = np.full(len(rows), True)
        before, after = (
            problem.errors(problem.rounded(unknowns.initial), everything),
            problem.errors(problem.rounded(point), everything),
        )
    alike, noise = persistence(problem, after[rows], rows), noise_of(problem, after[rows], rows)
    wrong = (alike > _SYSTEMATIC) & (noise > 0.01 * _spreads(problem))
    systematic = list(dict.fromkeys(name for (_, name), is_wrong in zip(problem.names, wrong, strict=True) if is_wrong))
    return Calibration(found, file.parameters, problem, recordings, before, after, rows, usable & ~rows, systematic)


def _recordings(
    settings: CalibrationSettings, file: StudyFile, plan: Plan, warn: Callable[[str], None]
) -> list[Recording]:
    with file.places.blaming("signals"):
        signals = settings.signals and [
            each for selector in settings.signals for each in elements(plan.layout, selector)
        ]
    late = [each.id for each in plan.component_specs.devices if f"{each.key}.delay" in settings.fit]
    with file.places.blaming("recordings"):
        return [
            read_recording(file.beside(each), plan, signals or None, late, warn)
            for each in (*settings.recordings, *settings.validation)
        ]


def _unknowns(
    settings: CalibrationSettings, plan: Plan, joints: list[dict[str, tuple[float | None, float]]]
) -> Unknowns:
    rows = [
        (each.start, *each.bounds, each.bounds[1] - each.bounds[0], plan.timestep * key.endswith(".delay"), -1)
        for key, each in settings.fit.items()
    ]
    for recording, guesses in enumerate(joints):
        for joint, (position, velocity) in guesses.items():
            start = float(plan.scene.data.joint(joint).qpos[0]) if position is None else position
            rows += [(start, -np.inf, np.inf, 1, 0, recording), (velocity, -np.inf, np.inf, 10, 0, recording)]
    initial, low, high, scale, tick, owner = np.array(rows, float).T
    return Unknowns(initial, low, high, scale, tick, owner.astype(int))


def _spreads(problem: Problem) -> Array:
    """A stand-in for each series' noise until a fit has shown it. A signal that is nearly still must not rule."""
    spreads = np.array([problem.measured[problem.series == index].std() for index in range(len(problem.names))])
    floored: Array = 0.1 * np.maximum(spreads, max(0.05 * spreads.max(), 1e-9))
    return floored


def _fit(problem: Problem, free: Mask, rows: Mask, shares: Array) -> Array:
    initial, rough = problem.unknowns.initial, _spreads(problem)

    def cost(point: Array) -> float:
        return float(np.abs(problem.errors(point, rows) / rough[problem.series[rows]]).mean())

    point = problem.solve(initial, free, rows, rough)
    if cost(point) > 0.3 and persistence(problem, problem.errors(point, rows), rows).max() > _SYSTEMATIC:
        # A swing that is a whole turn out of step is a false minimum. The first moments alone have none.
        other = initial
        for horizon in (*_HORIZONS, 1):
            other = problem.solve(other, free, rows & (shares <= horizon), rough)
        point = min(point, other, key=cost)
    for _ in range(2):
        point = problem.solve(point, free, rows, noise_of(problem, problem.errors(point, rows), rows))
    if problem.unknowns.tick.any():
        point = problem.rounded(point)
        point = problem.solve(
            point, free & (problem.unknowns.tick == 0), rows, noise_of(problem, problem.errors(point, rows), rows)
        )
    return point
