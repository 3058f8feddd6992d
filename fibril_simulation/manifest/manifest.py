"""The Manifest: everything that is needed to compile a Plan. It needs no file on disk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.parameters import ParameterSet, apply_parameter, is_model_property
from fibril_simulation.manifest.sections import ManifestSettings, Robot
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.provenance import MODEL_RULES
from fibril_simulation.record import Record, flatten

_NOT_HASHED = ("trace", "ros", "model", "world")


@dataclass(frozen=True)
class PlacedRobot:
    """One robot of a run: the top level of the Manifest, or an entry of `robots`.

    Its IDs and model names start with `prefix` ("a/"), and its Manifest keys with `key` ("robots.a.").
    """

    settings: Robot
    prefix: str = ""
    key: str = ""
    parent: PlacedRobot | None = None


@dataclass(frozen=True, eq=False)
class Manifest:
    """A loaded Manifest with its model files. It can be pickled, and a trace embeds it.

    `document` has its profile merged and its robots inlined. Each `model` and `world` in it is a key of `models`.
    `parameters` override the document. They leave `document` as it is, and take effect in `settings`.
    """

    document: Mapping[str, Any]
    models: Mapping[str, ModelFiles]
    profile: str = ""
    parameters: ParameterSet = field(default_factory=ParameterSet)
    origins: SourceLocations = field(default_factory=SourceLocations)
    model_rules: int = MODEL_RULES
    """To run a stored run again, the rules that it was recorded with."""
    input_files: frozenset[Path] = frozenset()
    """The files that it was loaded from. No command may write its output over one of them."""

    def with_parameters(self, parameters: ParameterSet | Mapping[str, Any]) -> Manifest:
        """The same Manifest with more parameters, which override those that it has."""
        more = parameters if isinstance(parameters, ParameterSet) else ParameterSet.of(parameters)
        return replace(self, parameters=self.parameters | more)

    @cached_property
    def places(self) -> SourceLocations:
        """Where each key was written, in the Manifest or in a parameter set."""
        return self.origins | self.parameters.places

    @cached_property
    def settings(self) -> ManifestSettings:
        """The validated document, with the parameters applied."""
        document = self.document
        with self.places.blaming():
            for key, value in self.parameters.values.items():
                if not is_model_property(key):
                    document = apply_parameter(document, key, value)
            return ManifestSettings.parse(document)

    @cached_property
    def parts(self) -> tuple[PlacedRobot, ...]:
        """The top level, then every placed robot."""
        return tuple(_with_robots(PlacedRobot(self.settings)))

    @cached_property
    def hashed_settings(self) -> Record:
        """The settings that can change a run, by dotted key. Model files have hashes of their own."""
        return Record(flatten(_hashed(self.document)))


def _with_robots(part: PlacedRobot) -> Iterator[PlacedRobot]:
    yield part
    for name, robot in part.settings.robots.items():
        yield from _with_robots(PlacedRobot(robot, f"{part.prefix}{name}/", f"{part.key}robots.{name}.", part))


def _hashed(document: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in document.items() if key not in _NOT_HASHED and value not in (None, {})}
    for section in ("robots", "objects"):
        if section in kept:
            kept[section] = {name: _hashed(entry) for name, entry in kept[section].items()}
    return kept
