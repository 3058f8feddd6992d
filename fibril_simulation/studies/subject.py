"""What experiment and calibration files share: the Manifest that they are about."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.document import SourceLocations, read_document
from fibril_simulation.manifest.parameters import ParameterSet, read_parameters
from fibril_simulation.manifest.settings import Settings
from fibril_simulation.outputs import user_path


class StudySettings(Settings):
    """The keys that every study's file has."""

    manifest_profile: str | None = None
    parameter_set: str | None = None
    """A file of parameters that hold in every run."""


S = TypeVar("S", bound=StudySettings)


@dataclass(frozen=True)
class Overrides:
    """The options of the command line, which override a study's file."""

    profile: str | None = None
    parameters: ParameterSet = field(default_factory=ParameterSet)


@dataclass(frozen=True)
class StudyFile:
    """A study's file, with the profile and the parameters that hold in all of its runs."""

    path: Path
    places: SourceLocations
    profile: str | None
    parameters: ParameterSet

    def beside(self, name: str) -> Path:
        """The path of a file that the study names, which is relative to the study's own file."""
        return self.path.parent / user_path(resolve_manifest(name))


def read_study(path: Path, kind: str, schema: type[S], overrides: Overrides) -> tuple[S, StudyFile]:
    """Read and validate a study's file. `kind` is what the user calls it, such as "experiment"."""
    path = resolve_manifest(path)
    data, places = read_document(path, kind)
    with places.blaming():
        settings = schema.parse(data)
    own = read_parameters(settings.parameter_set and path.parent / resolve_manifest(settings.parameter_set))
    return settings, StudyFile(path, places, overrides.profile or settings.manifest_profile, own | overrides.parameters)
