"""What `fibril_sim init` does: draft a Manifest, try it, mend it, and write it."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.errors import InputError
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.document import merge
from fibril_simulation.manifest.drafting.cameras import CAMERA_PROFILE
from fibril_simulation.manifest.drafting.draft import Draft, Keys
from fibril_simulation.manifest.drafting.findings import Verdict
from fibril_simulation.manifest.drafting.inferring import BaseKind, draft_manifest
from fibril_simulation.manifest.drafting.mending import mend
from fibril_simulation.manifest.drafting.ros2_control import hardware_block
from fibril_simulation.manifest.drafting.writing import manifest_text
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.model.expansion import share_arguments
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.reading import is_model_file, read_model, read_world
from fibril_simulation.outputs import output_file
from fibril_simulation.record import freeze

_MAX_MENDINGS = 3


@dataclass(frozen=True)
class ModelSources:
    """The files that a Manifest names, and what is needed to read them."""

    model: Path
    world: Path | None
    packages: Mapping[str, Path]
    xacro_args: Mapping[str, str]


Judge = Callable[[Manifest], Verdict]
"""Compiles a Manifest and runs its trial. That takes the engine, which lies above this layer."""


def write_first_manifest(
    sources: ModelSources, output: Path, base: BaseKind | None, judge: Judge
) -> tuple[Draft, Verdict, str]:
    """Write a new file, or none at all if anything fails.

    Return the draft as written, the verdict on it, and the XML that its `ros2_control` profile needs in the URDF.
    """
    if is_model_file(output):
        raise InputError("a Manifest is YAML; choose an --output that ends in .yaml", file=output)
    with output_file(output, if_exists="refuse") as written:
        paths = {"model": resolve_manifest(sources.model)}
        models = {"model": read_model(paths["model"], packages=sources.packages, arguments=sources.xacro_args)}
        if sources.world:
            paths["world"] = resolve_manifest(sources.world)
            world = read_world(paths["world"], packages=sources.packages, arguments=sources.xacro_args)
            models["model"], models["world"] = share_arguments(models["model"], world)
        draft = draft_manifest(models["model"], base, has_world="world" in models)
        draft, verdict = _prove(draft, models, judge)

        files: Keys = {key: _seen_from(written.path, path) for key, path in paths.items()}
        if sources.packages:
            files["packages"] = {name: _seen_from(written.path, folder) for name, folder in sources.packages.items()}
        if sources.xacro_args:
            files["xacro_args"] = dict(sources.xacro_args)
        draft.document = files | draft.document
        title = f"{paths['model'].name} for fibril_simulation. Units are SI; `fibril_sim check` shows what this runs."
        notes = [*draft.notes, *verdict.problems]
        written.partial.write_text(manifest_text(draft, title, notes), encoding="utf-8")
    return draft, verdict, hardware_block(draft, models["model"])


def _prove(draft: Draft, models: Mapping[str, ModelFiles], judge: Judge) -> tuple[Draft, Verdict]:
    """Try the draft and mend it, a few times over. Return the first version that has the fewest findings."""
    tried = [(draft, _try(draft, models, judge))]
    for _ in range(_MAX_MENDINGS):
        last, verdict = tried[-1]
        mended = copy.deepcopy(last)
        mend(mended, verdict.findings, verdict.timestep)
        if mended.document == last.document:
            break
        try:
            tried.append((mended, _try(mended, models, judge)))
        except InputError:
            # Not every remedy fits every model: an MJB cannot be edited, and a body may have no name.
            break
    return min(tried, key=lambda each: _badness(each[1]))


def _badness(verdict: Verdict) -> tuple[bool, bool, int, int]:
    """A trial ends early when the run diverges or the robot falls, so those outweigh any number of other findings."""
    kinds = [finding.kind for finding in verdict.findings]
    return "diverges" in kinds, "falls" in kinds, len(verdict.problems), len(kinds)


def _try(draft: Draft, models: Mapping[str, ModelFiles], judge: Judge) -> Verdict:
    """Judge the draft with its cameras. A Device whose tags give impossible settings is left out, with a note."""
    while True:
        document = merge(freeze(draft.document), freeze(draft.get("profiles", CAMERA_PROFILE) or {}))
        try:
            return judge(Manifest(freeze({**{key: key for key in models}, **document}), models))
        except InputError as error:
            section, id, *_ = [*error.key.split("."), ""]
            if section != "devices" or id not in document["devices"]:
                raise
            draft.remove_device(id)
            draft.notes.append(f"the sensor {id!r} is left out: {error.key}: {error.problem}")


def _seen_from(output: Path, path: Path) -> str:
    """A path for the Manifest: relative if the two files share a project, so that it can be moved, else absolute."""
    # The file itself may be a link made by `colcon build --symlink-install`, and must not be resolved.
    folder, target = output.parent.resolve(), path.parent.resolve() / path.name
    shared = Path(os.path.commonpath([folder, target]))
    return os.path.relpath(target, folder) if len(shared.parts) > 2 or shared == folder else str(target)
