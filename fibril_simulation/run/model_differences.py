"""How the models of two runs differ, by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from fibril_simulation.errors import InputError
from fibril_simulation.model.edits import model_edits
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.trace.compare import ProvenanceDifference, provenance_differences
from fibril_simulation.trace.header import TraceHeader

_COMPILED_FIELDS = {
    "body": ("body", ("pos", "quat", "mass", "inertia", "ipos", "gravcomp")),
    "joint": ("jnt", ("pos", "axis", "range", "stiffness")),
    "geom": ("geom", ("type", "pos", "quat", "size", "friction", "condim", "solref", "solimp", "contype", "rgba")),
    "site": ("site", ("pos", "quat", "size")),
    "actuator": ("actuator", ("gear", "gainprm", "biasprm", "ctrlrange", "forcerange")),
}
_JOINT_AXIS_FIELDS = ("damping", "frictionloss", "armature")
_OPTIONS = ("timestep", "gravity", "integrator", "cone", "impratio", "solver", "iterations")


class ModelRole(NamedTuple):
    """A place in a Manifest that names a model. `path` is its key in parts, and `prefix` goes before its names."""

    path: tuple[str, ...]
    prefix: str


def model_roles(document: Mapping[str, Any], path: tuple[str, ...] = (), prefix: str = "") -> dict[ModelRole, str]:
    """The key in `Manifest.models` of the world, and of each robot and object."""
    roles = {ModelRole((*path, key), prefix): document[key] for key in ("model", "world") if document.get(key)}
    for section in ("robots", "objects"):
        for name, entry in (document.get(section) or {}).items():
            roles |= model_roles(entry, (*path, section, name), f"{prefix}{name}/")
    return roles


def run_differences(expected: TraceHeader, actual: TraceHeader) -> list[ProvenanceDifference]:
    """Each edit of a model, and then each hash, version, asset, setting and parameter that differs."""
    found = []
    if expected.provenance.model_hash != actual.provenance.model_hash:
        old_roles = model_roles(expected.manifest)
        for role, key in model_roles(actual.manifest).items():
            # A model that is too large for its trace, or damaged, still has its hashes.
            with suppress(KeyError, InputError):
                found += _edits(expected.models[old_roles[role]], actual.models[key], role.prefix)
    return found + provenance_differences(expected.provenance, actual.provenance)


def _edits(before: ModelFiles, after: ModelFiles, prefix: str) -> list[ProvenanceDifference]:
    if not all(each.main.lower().endswith(".mjb") for each in (before, after)):
        return [ProvenanceDifference(each.key, each.before, each.after) for each in model_edits(before, after, prefix)]
    old, new = dict(_compiled_values(before)), dict(_compiled_values(after))
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return [ProvenanceDifference(key, old.get(key), new.get(key)) for key in keys]


def _compiled_values(files: ModelFiles) -> Iterator[tuple[str, Any]]:
    """The values of an MJB that its MJCF would have stated."""
    # Only an MJB needs MuJoCo to be compared.
    import numpy as np

    from fibril_simulation.model.compiler import load_binary

    model = load_binary(files)
    for option in _OPTIONS:
        yield f"option.{option}", np.asarray(getattr(model.opt, option)).tolist()
    for kind, (stem, fields) in _COMPILED_FIELDS.items():
        for field in fields:
            for index, value in enumerate(getattr(model, f"{stem}_{field}").tolist()):
                yield f"{kind}:{getattr(model, kind)(index).name or f'#{index}'}.{field}", value
    for index, axis in enumerate(model.jnt_dofadr.tolist()):
        for field in _JOINT_AXIS_FIELDS:
            yield f"joint:{model.joint(index).name or f'#{index}'}.{field}", getattr(model, f"dof_{field}")[axis].item()
