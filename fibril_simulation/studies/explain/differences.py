"""The Changes from a reference to a run, in its settings, its model and its seed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from fibril_simulation.errors import InputError
from fibril_simulation.model.edits import model_edits
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.properties import get_property
from fibril_simulation.record import flatten
from fibril_simulation.run.model_differences import ModelRole, model_roles
from fibril_simulation.studies.explain.recipe import Change, Kind, Path, Recipe, in_words, with_value
from fibril_simulation.studies.explain.rerunning import plan_of

_SECTIONS = ("actuators", "devices", "controllers", "domains", "robots", "objects")
_GROUPS = ("physics", "transport", "noise", "pose", "fields", "links", "joints")
"""Mappings whose keys are all optional. So each key is a change of its own, also where one run has no such mapping."""
_PROPERTY_SECTIONS = {"links": "body", "joints": "joint"}

_Difference = tuple[Path, Any, Any]


def setup_changes(reference: Recipe, run: Recipe, *, with_topics: bool) -> list[Change]:
    """All that differs before the first tick. Only a stack notices the `ros` section, so it counts `with_topics`."""
    changes = [
        *_model_changes(reference, run),
        *_property_changes(reference, run),
        *_setting_changes(reference, run, with_topics),
    ]
    if reference.model_rules != run.model_rules:
        text = f"{reference.model_rules} → {run.model_rules} (another release built the model)"
        changes.append(Change("model", "model_rules", None, text, partial(replace, model_rules=reference.model_rules)))
    if reference.seed != run.seed:
        text = f"{reference.seed} → {run.seed}"
        changes.append(Change("seed", "seed", None, text, partial(replace, seed=reference.seed)))
    return changes


def _from_to(before: Any, after: Any) -> str:
    return f"{in_words(before)} → {in_words(after)}"


def _model_changes(reference: Recipe, run: Recipe) -> Iterator[Change]:
    earlier_keys = model_roles(reference.document)
    for role, key in model_roles(run.document).items():
        if role in earlier_keys:
            earlier = reference.models[earlier_keys[role]]
            for index, edit in enumerate(model_edits(earlier, run.models[key], role.prefix)):
                undo = partial(_undo_edit, role, earlier, index)
                yield Change("model", edit.key, None, _from_to(edit.before, edit.after), undo)


def _undo_edit(role: ModelRole, earlier: ModelFiles, index: int, recipe: Recipe) -> Recipe:
    _, undone = recipe.undone_edits.get(role, (earlier, frozenset()))
    return replace(recipe, undone_edits={**recipe.undone_edits, role: (earlier, undone | {index})})


def _property_changes(reference: Recipe, run: Recipe) -> Iterator[Change]:
    models = cache(lambda is_reference: plan_of(reference if is_reference else run).model)

    def shown(key: str, is_reference: bool) -> Any:
        """The parameter or, where it is unset, the model's own value."""
        value = (reference if is_reference else run).properties.get(key)
        with suppress(InputError):
            return get_property(models(is_reference), key) if value is None else value
        return None

    for key in {**reference.properties, **run.properties}:
        before = reference.properties.get(key)
        if before != run.properties.get(key):
            text = _from_to(shown(key, is_reference=True), shown(key, is_reference=False))
            yield Change("model", key, None, text, partial(_set_property, key, before))


def _set_property(key: str, value: Any, recipe: Recipe) -> Recipe:
    return replace(recipe, properties=with_value(recipe.properties, (key,), value))


def _setting_changes(reference: Recipe, run: Recipe, with_topics: bool) -> Iterator[Change]:
    # A model that both runs have is compared by its edits. One that only the reference has comes back with its files.
    document, own_keys = reference.document, model_roles(run.document)
    models = {}
    for role, key in model_roles(reference.document).items():
        name = own_keys.get(role)
        if name is None:
            name = f"{key} (of the reference)"
            models[name] = reference.models[key]
        document = with_value(document, role.path, name)

    def undo(group: Sequence[_Difference], recipe: Recipe) -> Recipe:
        for path, before, _ in group:
            recipe = recipe.with_setting(path, before)
        return replace(recipe, models={**recipe.models, **models})

    for group in _differences((), document, run.document):
        path, before, after = _narrowed(*group[0])
        _, own_path = _in_robot(path)
        if path == ("seed",) or own_path[0] == "trace" or (own_path[0] == "ros" and not with_topics):
            continue
        yield Change(*_kind_and_key(path), None, _from_to(before, after), partial(undo, group))


def _differences(path: Path, before: Any, after: Any) -> Iterator[list[_Difference]]:
    """Groups of differences, each of which can be undone without the others."""
    if before == after:
        return
    is_group = any(name in _GROUPS for name in path[-1:]) or path[-2:-1] in (("fields",), ("links",), ("joints",))
    if is_group or (path and path[-1] in _SECTIONS):
        before, after = ({} if each is None else each for each in (before, after))
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        names = list({**before, **after})
        if before.get("type") != after.get("type"):
            # The keys that only one of the two types takes go with the type.
            tied = ["type", *(name for name in names if name != "type" and (name in before) != (name in after))]
            yield [((*path, name), before.get(name), after.get(name)) for name in tied]
            names = [name for name in names if name not in tied]
        for name in names:
            yield from _differences((*path, name), before.get(name), after.get(name))
    elif _are_like_lists_of_mappings(before, after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _differences((*path, index), old, new)
    else:
        yield [(path, before, after)]


def _are_like_lists_of_mappings(before: Any, after: Any) -> bool:
    if not (isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after)):
        return False
    return all(isinstance(each, Mapping) for each in (*before, *after))


def _narrowed(path: Path, before: Any, after: Any) -> _Difference:
    """A mapping that only one run has, and that holds one value, is called by the key of that value."""
    lone = after if before is None else before
    if None in (before, after) and isinstance(lone, Mapping) and len(leaves := list(flatten(lone))) == 1:
        [(key, value)] = leaves
        return ((*path, key), None, value) if before is None else ((*path, key), value, None)
    return path, before, after


def _in_robot(path: Path) -> tuple[str, Path]:
    """The prefix of the robot that a place belongs to, and the place within that robot."""
    prefix = ""
    while len(path) > 2 and path[0] == "robots":
        prefix, path = f"{prefix}{path[1]}/", path[2:]
    return prefix, path


def _kind_and_key(path: Path) -> tuple[Kind, str]:
    prefix, own_path = _in_robot(path)
    if len(own_path) == 3 and own_path[0] in _PROPERTY_SECTIONS:
        return "model", f"{_PROPERTY_SECTIONS[str(own_path[0])]}:{prefix}{own_path[1]}.{own_path[2]}"
    return "model" if own_path in (("model",), ("world",)) else "setting", ".".join(map(str, path))
