"""The Manifest: all that is needed to compile a Plan, with no tie to the disk that it came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fibril_simulation.manifest.document import SourceLocations
from fibril_simulation.manifest.parameters import ParameterSet, apply_parameter, is_model_property
from fibril_simulation.manifest.sections import ManifestSettings, Robot
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.record import Record, flatten

_NOT_HASHED = ("trace", "ros", "model", "world")


@dataclass(frozen=True)
class Part:
    """One robot. Its IDs and model names start with `prefix` ("a/"), and its keys with `key` ("robots.a.")."""

    settings: Robot
    prefix: str = ""
    key: str = ""
    parent: Part | None = None


@dataclass(frozen=True, eq=False)
class Manifest:
    """`document` has its profile merged and its robots inlined; each `model` and `world` in it is a key of `models`.

    `parameters` lie on top of it, and only `settings` shows their effect. It pickles, and a trace embeds it.
    """

    document: Mapping[str, Any]
    models: Mapping[str, ModelFiles]
    profile: str = ""
    parameters: ParameterSet = field(default_factory=ParameterSet)
    origins: SourceLocations = field(default_factory=SourceLocations)

    def with_parameters(self, parameters: ParameterSet | Mapping[str, Any]) -> Manifest:
        """The same Manifest with further parameters over its own."""
        more = parameters if isinstance(parameters, ParameterSet) else ParameterSet.of(parameters)
        return replace(self, parameters=self.parameters | more)

    @cached_property
    def places(self) -> SourceLocations:
        return self.origins | self.parameters.places

    @cached_property
    def settings(self) -> ManifestSettings:
        document = self.document
        with self.places.blaming():
            for key, value in self.parameters.values.items():
                if not is_model_property(key):
                    document = apply_parameter(document, key, value)
            return ManifestSettings.parse(document)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """The top level, then every placed robot."""
        return tuple(_with_robots(Part(self.settings)))

    @cached_property
    def hashed_settings(self) -> Record:
        """What can change a run, by dotted key. Model files have hashes of their own."""
        return Record(flatten(_hashed(self.document)))


def _with_robots(part: Part) -> Iterator[Part]:
    yield part
    for name, robot in part.settings.robots.items():
        yield from _with_robots(Part(robot, f"{part.prefix}{name}/", f"{part.key}robots.{name}.", part))


def _hashed(document: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in document.items() if key not in _NOT_HASHED and value not in (None, {})}
    if "robots" in kept:
        kept["robots"] = {name: _hashed(robot) for name, robot in kept["robots"].items()}
    return kept
