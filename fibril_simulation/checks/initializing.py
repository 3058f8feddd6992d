"""Write a first Manifest for a model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from fibril_simulation.checks.hazards import find_hazards
from fibril_simulation.engine.plan import compile_plan
from fibril_simulation.errors import InputError
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.drafting.draft import Draft
from fibril_simulation.manifest.drafting.inferring import draft_manifest
from fibril_simulation.manifest.drafting.writing import manifest_text
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.model.reading import is_model_file, read_model
from fibril_simulation.outputs import output_file
from fibril_simulation.record import freeze


def write_first_manifest(
    model: Path,
    output: Path,
    *,
    world: Path | None = None,
    base: Literal["free", "fixed"] | None = None,
    packages: Mapping[str, Path],
    xacro_args: Mapping[str, str],
) -> tuple[Draft, list[str]]:
    """Draft a Manifest and, once it has compiled, write it to a new file. Returns it, and the warnings."""
    if os.path.lexists(output):
        raise InputError("this file exists; remove it, or choose another --output", file=output)
    if is_model_file(output):
        raise InputError("a Manifest is YAML; choose an --output that ends in .yaml", file=output)
    paths = {key: resolve_manifest(path) for key, path in (("model", model), ("world", world)) if path}
    models = {"model": read_model(paths["model"], packages=packages, arguments=xacro_args)}
    if world:
        models["world"] = read_model(paths["world"], packages=packages)
    draft = draft_manifest(models["model"], base)
    body = ({"base": base} if base else {}) | draft.document
    plan = compile_plan(Manifest(freeze({key: key for key in models} | body), models))

    sources: dict[str, Any] = {key: _seen_from(output, path) for key, path in paths.items()}
    if packages:
        sources["packages"] = {name: _seen_from(output, folder) for name, folder in packages.items()}
    if xacro_args:
        sources["xacro_args"] = dict(xacro_args)
    draft = replace(draft, document=sources | body)
    header = [f"{paths['model'].name} for fibril_simulation. Units are SI; `fibril_sim check` shows what this runs."]
    with output_file(output, if_exists="refuse") as manifest:
        manifest.partial.write_text(manifest_text(draft, header), encoding="utf-8")
    return draft, [*find_hazards(plan), *draft.omissions]


def _seen_from(output: Path, path: Path) -> str:
    """Relative where the two share a project, so that it can be moved or committed; otherwise absolute."""
    # The file itself may be a link of `colcon build --symlink-install`, which is to stay one.
    folder, target = output.parent.resolve(), path.parent.resolve() / path.name
    shared = Path(os.path.commonpath([folder, target]))
    return os.path.relpath(target, folder) if len(shared.parts) > 2 or shared == folder else str(target)
