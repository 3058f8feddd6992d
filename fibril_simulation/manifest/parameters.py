"""Parameter sets: flat mappings from a Manifest path or a model property to a value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.document import SourceLocations, parse_yaml, read_document
from fibril_simulation.record import Record, flatten, freeze

MAX_PARAMETERS = 10_000

_NAMED_SECTIONS = ("actuators", "devices", "controllers", "domains", "robots", "objects")
_FILE_KEYS = ("model", "world", "packages", "xacro_args", "profiles", "manifest", "profile")


@dataclass(frozen=True)
class ParameterSet:
    """Values by dotted key, and where each was written. In `a | b`, the values of `b` win."""

    values: Record = field(default_factory=Record)
    places: SourceLocations = field(default_factory=SourceLocations)

    def __post_init__(self) -> None:
        if len(self.values) > MAX_PARAMETERS:
            file, _ = self.places.find(next(iter(self.values))) or (None, None)
            raise InputError(f"a parameter set may hold {MAX_PARAMETERS:,} keys at most; use fewer", file=file)

    @classmethod
    def of(cls, values: Mapping[str, Any], origin: str = "parameters") -> ParameterSet:
        """Flatten a mapping into a parameter set. Errors name `origin` as its file."""
        flat = Record(flatten(freeze(values)))
        return cls(flat, SourceLocations(dict.fromkeys(flat, (origin, None))))

    def __or__(self, later: ParameterSet) -> ParameterSet:
        return ParameterSet(Record(self.values | later.values), self.places | later.places)


def read_parameters(path: str | Path | None = None, assignments: Iterable[str] = ()) -> ParameterSet:
    """Read the file of `--parameters`, then apply each `KEY=VALUE` of `--set`."""
    parameters = ParameterSet()
    if path:
        data, places = read_document(resolve_manifest(path), "parameter set")
        flat = Record(flatten(data))
        parameters = ParameterSet(flat, SourceLocations({key: at for key in flat if (at := places.find(key))}))
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"{assignment!r} is not KEY=VALUE, such as actuators.arm.driver.kp=20", file="--set")
        parameters |= ParameterSet.of({key: parse_yaml(text, "--set")[0]}, "--set")
    return parameters


def is_model_property(key: str) -> bool:
    """True for a key such as `body:payload.mass`, and false for a path in the Manifest."""
    return ":" in key.partition(".")[0]


def changes_a_run(key: str) -> bool:
    """False for a key of the `trace` section, or of any robot's `ros` section."""
    return not re.match(r"(robots\.[^.]+\.)*(trace|ros)(\.|$)", key)


def apply_parameter(document: Any, key: str, value: Any) -> Any:
    """A copy of a Manifest's data with one dotted path set."""
    try:
        return _set(document, key.split("."), value, owner="", is_robot=True)
    except InputError as error:
        error.key = key
        raise


def _set(node: Any, path: list[str], value: Any, owner: str, is_robot: bool) -> Any:
    """A copy of `node` with `path` set. `owner` is the key that holds `node`."""
    if not path:
        return value
    name, rest = path[0], path[1:]
    if is_robot and name in _FILE_KEYS:
        raise InputError(f"{name} chooses files, so it cannot be a parameter; put it in a profile")
    if isinstance(node, tuple):
        if name not in map(str, range(len(node))):
            raise InputError(f"{owner} is a list; choose an index from 0 to {len(node) - 1}")
        items = list(node)
        items[int(name)] = _set(items[int(name)], rest, value, name, is_robot=False)
        return tuple(items)
    if not isinstance(node, Mapping | None):
        raise InputError(f"{owner} is a single value and has no key {name!r}")
    node = node or {}
    if is_robot and name in _NAMED_SECTIONS and rest and rest[0] not in (node.get(name) or {}):
        raise InputError(no_such("ID", rest[0], node.get(name) or {}, where=name))
    return Record({**node, name: _set(node.get(name), rest, value, name, is_robot=owner in ("robots", "objects"))})
