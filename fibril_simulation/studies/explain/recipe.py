"""The Recipe of a run, and the Changes that can be undone in it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet, apply_parameter, is_model_property
from fibril_simulation.model.edits import undo_edits
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.plain import strict
from fibril_simulation.record import Record
from fibril_simulation.run.model_differences import ModelRole, model_roles
from fibril_simulation.run.replay import recorded_manifest
from fibril_simulation.studies.explain.released_outcomes import failure_of
from fibril_simulation.studies.explain.timeline import Command, Timeline
from fibril_simulation.trace.reader import Trace

Kind = Literal["setting", "model", "seed", "fault", "input"]
Path = tuple[str | int, ...]
"""A place in a Manifest's document."""

_MAX_CHARACTERS = 80


@dataclass(frozen=True)
class Recipe:
    """All that decides a run. It refers to no file, and can be sent to a worker."""

    document: Mapping[str, Any]
    """The Manifest, with its parameters applied."""
    properties: Mapping[str, Any]
    """The parameters that are model properties."""
    models: Mapping[str, ModelFiles]
    model_rules: int
    seed: int
    timeline: Timeline
    seconds: float
    undone_edits: Mapping[ModelRole, tuple[ModelFiles, frozenset[int]]] = field(default_factory=dict)
    """For a model: its earlier version, and which of the edits since then are undone."""
    raised_limits: Mapping[str, float] = field(default_factory=dict)
    """By endpoint, a factor on the limits that the model puts on its effort."""

    @classmethod
    def of(cls, trace: Trace) -> Recipe:
        """The Recipe of a recorded run. If its simulation failed, the tick that failed is part of it."""
        manifest = recorded_manifest(trace)
        document, properties = manifest.document, {}
        for key, value in manifest.parameters.values.items():
            if is_model_property(key):
                properties[key] = value
            else:
                document = apply_parameter(document, key, value)
        failure = failure_of(trace)
        last_tick = (failure and failure.tick) or trace.ticks.stop - 1
        timeline = Timeline.of(trace.inputs(), trace.layout.timestep)
        seed, seconds = trace.provenance.episode_seed, trace.layout.time_of(last_tick)
        return cls(document, properties, manifest.models, manifest.model_rules, seed, timeline, seconds)

    def manifest(self) -> Manifest:
        document, models = self.document, dict(self.models)
        for role, key in model_roles(self.document).items():
            if role in self.undone_edits:
                earlier, undone = self.undone_edits[role]
                own_key = f"{key} of {'.'.join(role.path)}"
                models[own_key] = undo_edits(earlier, models[key], undone)
                document = with_value(document, role.path, own_key)
        return Manifest(document, models, parameters=ParameterSet.of(self.properties), model_rules=self.model_rules)

    def with_setting(self, path: Path, value: Any) -> Recipe:
        return replace(self, document=with_value(self.document, path, value))

    def with_inputs(self, removed: Iterable[Command], added: Iterable[Command] = ()) -> Recipe:
        return replace(self, timeline=self.timeline.swapped(removed, added))

    def without(self, changes: Iterable[Change]) -> Recipe:
        """This Recipe with some changes undone. Their order does not matter."""
        recipe = self
        for change in sorted(changes, key=lambda each: (each.key, each.time or 0.0, each.text)):
            recipe = change.undo(recipe)
        return recipe


@dataclass(frozen=True, eq=False)
class Change:
    """One possible cause. `time` is when it begins to act, in seconds, and None if it holds for the whole run."""

    kind: Kind
    key: str
    time: float | None
    text: str
    """What it is, such as `5 → 25`."""
    undo: Callable[[Recipe], Recipe]
    own_inputs: tuple[Command, ...] = ()
    """The inputs that undoing it removes."""
    restored_inputs: tuple[Command, ...] = ()

    @property
    def may_be_reaction(self) -> bool:
        """Whether it is a difference in what a policy or a stack commanded."""
        parts = (*self.own_inputs, *self.restored_inputs)
        return any(each.may_react and ":" not in each.id for each in parts)

    @property
    def device(self) -> str | None:
        """The ID of the Device that it concerns."""
        return self.component("device")

    def component(self, kind: str) -> str | None:
        """The ID of the "device", "actuator" or "controller" that it concerns."""
        if self.key.startswith(f"{kind}:") and self.kind != "model":
            return self.key.removeprefix(f"{kind}:").rpartition("/")[0]
        parts, prefix = self.key.split("."), ""
        while len(parts) > 2 and parts[0] == "robots":
            parts, prefix = parts[2:], f"{prefix}{parts[1]}/"
        return prefix + parts[1] if len(parts) > 1 and parts[0] == f"{kind}s" else None


def with_value(node: Any, path: Path, value: Any) -> Any:
    """A copy of a document with one place set. None removes it."""
    if not path:
        return value
    name = path[0]
    if isinstance(name, int):
        return tuple(with_value(each, path[1:], value) if index == name else each for index, each in enumerate(node))
    entries = dict(node or {})
    entries[name] = with_value(entries.get(name), path[1:], value)
    if entries[name] is None:
        del entries[name]
    return Record(entries)


def in_words(value: Any) -> str:
    """A value, short enough for a line of text."""
    if value is None:
        return "unset"
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, Mapping):
        text = "{" + ", ".join(f"{key}: {in_words(each)}" for key, each in value.items()) + "}"
    elif isinstance(value, tuple | list):
        text = "[" + ", ".join(map(in_words, value)) + "]"
    else:
        text = value if isinstance(value, str) else json.dumps(strict(value))
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]} ..."
