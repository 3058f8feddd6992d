"""The keys of a calibration file, and the calibration that it describes."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fibril_simulation.engine.plan import Plan, compile_to_inspect
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.loading import load_manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.sections import ManifestSettings
from fibril_simulation.manifest.settings import NonNegative, Number, Positive, Settings
from fibril_simulation.outputs import refuse_input_as_output
from fibril_simulation.studies.calibration.fitting import DEFAULT_HOLDOUT, FitTask
from fibril_simulation.studies.calibration.odometry import odometry_speeds
from fibril_simulation.studies.calibration.parameters import MAX_PARAMETERS, Parameter, make_parameter
from fibril_simulation.studies.calibration.recording import Window
from fibril_simulation.studies.calibration.sources import Reader, elements
from fibril_simulation.studies.subject import Overrides, StudyFile, StudySettings, read_study

MAX_RECORDINGS = 100
MIN_STRETCH_SECONDS = 0.1


class FitSettings(Settings):
    """One parameter to fit."""

    bounds: tuple[Number, Number]
    initial: Number | None = None
    """By default the Manifest's value or, if that is out of bounds, their middle."""
    keys: Annotated[tuple[str, ...], Field(min_length=1, max_length=100)] | None = None
    """The keys that all take this one value. By default, the parameter's name is its only key."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, high = self.bounds
        if not low < high:
            raise ValueError("the bounds are empty; give [low, high] with low less than high")
        if self.initial is not None and not low <= self.initial <= high:
            raise ValueError("initial must lie within the bounds")
        return self


class RecordingSettings(Settings):
    """A file, and the part of it to use. A plain path stands for the whole file."""

    path: str
    start: NonNegative = Field(0, alias="from")
    """Seconds from the start of the file."""
    to: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.to is not None and self.to <= self.start:
            raise ValueError("`to` must be later than `from`")
        return self


class CalibrationSettings(StudySettings):
    """The keys of a calibration file."""

    manifest: str
    recordings: Annotated[tuple[RecordingSettings, ...], Field(min_length=1, max_length=MAX_RECORDINGS)]
    fit: Annotated[dict[str, FitSettings], Field(min_length=1, max_length=MAX_PARAMETERS)]
    signals: tuple[str, ...] | None = None
    """What to fit to. By default every signal of a CSV, and the usual ones of a bag or a trace."""
    validation: Annotated[tuple[RecordingSettings, ...], Field(max_length=MAX_RECORDINGS)] = ()
    """Recordings that only judge the fit."""
    holdout: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """The share at the end of each recording that only judges the fit. By default 0.2, or 0 with `validation`."""
    stretch: NonNegative | None = None
    """Seconds after which the run starts again from the measured state; 0 is never. By default it is chosen."""

    @model_validator(mode="after")
    def _stretch_is_long_enough(self) -> Self:
        if self.stretch and self.stretch < MIN_STRETCH_SECONDS:
            raise ValueError(f"a stretch takes at least {MIN_STRETCH_SECONDS} s; give 0 for one stretch in all")
        return self


def load_task(path: Path, overrides: Overrides, warn: Callable[[str], None], output: Path | None = None) -> FitTask:
    """Read a calibration file with its Manifest and its recordings. Every mistake in them is refused here.

    So is an `output` that is one of those files.
    """
    try:
        settings, file = read_study(path, "calibration", CalibrationSettings, overrides)
    except InputError as error:
        if error.key in ManifestSettings.model_fields:
            error.problem += ". If this file is a Manifest, add --bag BAG"
        raise
    manifest_path = file.beside(settings.manifest)
    plan = compile_to_inspect(load_manifest(manifest_path, profile=file.profile, parameters=file.parameters))
    if output:
        recorded = [file.beside(each.path) for each in (*settings.recordings, *settings.validation)]
        refuse_input_as_output(output, [*plan.manifest.input_files, *recorded])
    parameters = _parameters(settings, file, plan)
    with file.places.blaming("signals"):
        signals = [each for selector in settings.signals or () for each in elements(plan.layout, selector)]
    keys = {key for each in parameters for key in each.keys}
    by_arrival = [each.id for each in plan.component_specs.devices if f"{each.key}.delay" in keys]
    reader = Reader(plan, signals or None, by_arrival, warn, list(odometry_speeds(plan, keys).values()))
    recordings = []
    for section, entries in (("recordings", settings.recordings), ("validation", settings.validation)):
        for index, entry in enumerate(entries):
            with file.places.blaming(f"{section}.{index}"):
                recordings.append(reader.read(file.beside(entry.path), Window(entry.start, entry.to or math.inf)))
    holdout = settings.holdout
    if holdout is None:
        holdout = 0 if settings.validation else DEFAULT_HOLDOUT
    shares = [1 - holdout] * len(settings.recordings) + [0.0] * len(settings.validation)
    return FitTask(plan, file.parameters, parameters, recordings, shares, settings.stretch)


def _parameters(settings: CalibrationSettings, file: StudyFile, plan: Plan) -> list[Parameter]:
    parameters: list[Parameter] = []
    owners: dict[str, str] = {}
    for name, entry in settings.fit.items():
        keys = entry.keys or (name,)
        for key in keys:
            if owners.setdefault(key, name) != name:
                with file.places.blaming(f"fit.{name}"):
                    raise InputError(f"{owners[key]} sets {key} too; keep it in one of them")
        places = file.places.under("fit")
        if entry.keys and (place := file.places.find(f"fit.{name}.keys")):
            places = SourceLocations(dict.fromkeys(keys, place))
        low, high = entry.bounds
        for value in (low + 1e-6 * (high - low), high):
            trial = ParameterSet(ParameterSet.of(dict.fromkeys(keys, value)).values, places)
            compile_to_inspect(plan.manifest.with_parameters(trial))
        parameters.append(make_parameter(plan, name, keys, entry.bounds, entry.initial))
    return parameters
