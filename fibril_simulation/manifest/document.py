"""Reading a YAML file into frozen data, with the line of each key for error messages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.size_limits import (
    MAX_BYTES,
    MAX_LEVELS,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    refuse_oversized,
)
from fibril_simulation.outputs import note_input
from fibril_simulation.record import Record, freeze

_MAX_KEY_LENGTH = 500
"""A value with a longer dotted key is reported at the line of the value that holds it."""

Place = tuple[str, int | None]
"""A file, and a line in it."""


@dataclass(frozen=True)
class SourceLocations:
    """The file and line at which each dotted key was written. The key "" stands for the whole file."""

    by_key: Mapping[str, Place] = field(default_factory=dict)

    def find(self, key: str) -> Place | None:
        """The place of a key or, if it was left out, of the nearest key that holds it."""
        while key and key not in self.by_key:
            key = key.rpartition(".")[0]
        return self.by_key.get(key)

    def worded(self, key: str, problem: str) -> str:
        """The text of a warning about a key. It has the form of an error: file, line, key and problem."""
        file, line = self.find(key) or (None, None)
        return str(InputError(problem, file=file, line=line, key=key))

    def under(self, key: str) -> SourceLocations:
        """The locations of the keys inside `key`, named relative to it."""
        start = f"{key}."
        return SourceLocations(
            {each.removeprefix(start): at for each, at in self.by_key.items() if each.startswith(start)}
        )

    def moved_to(self, key: str) -> SourceLocations:
        """The same locations, for a document that is inserted at `key` of another."""
        return SourceLocations({f"{key}.{each}": at for each, at in self.by_key.items() if each})

    def __or__(self, later: SourceLocations) -> SourceLocations:
        return SourceLocations({**self.by_key, **later.by_key})

    @contextmanager
    def blaming(self, key: str = "") -> Iterator[None]:
        """Give each InputError that has no file yet its full key, file and line."""
        try:
            with within(key):
                yield
        except InputError as error:
            if error.file is None and (place := self.find(error.key)):
                error.file, error.line = place
            raise


@contextmanager
def within(key: str) -> Iterator[None]:
    """Put `key` before the key of each InputError that has no file yet."""
    try:
        yield
    except InputError as error:
        if error.file is None:
            error.key = ".".join(part for part in (key, error.key) if part)
        raise


def read_document(path: Path, kind: str) -> tuple[Record, SourceLocations]:
    """Read a YAML mapping. `kind` is what the user calls the file, such as "Manifest"."""
    note_input(path)
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read this {kind}: {error.strerror}", file=path) from error
    if len(content) > MAX_BYTES:
        raise InputError(f"a {kind} may hold {MAX_BYTES // 2**20} MiB at most; is this the right file?", file=path)
    data, lines = parse_yaml(content, str(path))
    if not isinstance(data, Record | None):
        raise InputError(f"a {kind} is made of `key: value` lines", file=path, line=1)
    places: dict[str, Place] = {key: (str(path), line) for key, line in lines.items()}
    places.setdefault("", (str(path), None))
    return data or Record(), SourceLocations(places)


def parse_yaml(content: bytes | str, file: str) -> tuple[Any, dict[str, int]]:
    """Parse YAML 1.2. Return the frozen value, and the line of each dotted key."""
    refuse_oversized(content, file)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_LEVELS
    try:
        root = yaml.compose(content)
        if root is None:
            return None, {}
        lines = _lines(root, file)
        return freeze(yaml.constructor.construct_document(root)), lines
    except MaxDepthExceededError as error:
        raise InputError(TOO_DEEP, file=file) from error
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = ", ".join(str(part) for part in (error.context, error.problem) if part)
        remedy = "check this line and the one above it"
        if "\\t" in problem:
            remedy = "indent with spaces, not tabs"
        elif isinstance(content, bytes) and "\N{NO-BREAK SPACE}".encode() in content:
            remedy += ", and replace the file's no-break spaces with plain ones"
        raise InputError(f"not valid YAML: {problem}; {remedy}", file=file, line=mark and mark.line + 1) from error
    except YAMLError as error:
        raise InputError(f"not readable as text: {str(error).splitlines()[0]}; save it as UTF-8", file=file) from error
    except (TypeError, ValueError, AssertionError, KeyError) as error:
        raise InputError(f"holds an unusable value: {error}; put dates and the like in quotes", file=file) from error


def _lines(root: Node, file: str) -> dict[str, int]:
    """The line of each dotted key. Aliases are expanded, so one that contains itself is refused here."""
    lines: dict[str, int] = {}
    waiting, count = [(root, "", 0)], 0
    while waiting:
        node, path, depth = waiting.pop()
        if isinstance(node, MappingNode):
            children = [(str(key.value) if key.id == "scalar" else "?", key, value) for key, value in node.value]
        elif isinstance(node, SequenceNode):
            children = [(str(index), value, value) for index, value in enumerate(node.value)]
        else:
            continue
        count += len(children)
        if count > MAX_VALUES or depth > MAX_LEVELS:
            raise InputError(TOO_MANY_VALUES, file=file, line=node.start_mark.line + 1)
        for name, marked, value in children:
            if isinstance(node, MappingNode) and marked.id != "scalar":
                raise InputError("a key must be a plain name", file=file, line=marked.start_mark.line + 1)
            key = path
            if name != "<<" and len(path) + len(name) < _MAX_KEY_LENGTH:
                key = f"{path}.{name}".removeprefix(".")
            lines.setdefault(key, marked.start_mark.line + 1)
            waiting.append((value, key, depth + 1))
    return lines


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Record:
    """Merge `over` into a copy of `base`. `null` removes a key, and a new `type` replaces the whole component."""
    changes_type = "type" in over and over["type"] != base.get("type")
    merged = {} if changes_type else dict(base)
    for key, value in over.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value)
        else:
            merged[key] = value
    return Record(merged)
