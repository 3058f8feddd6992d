"""Join robots and a world into one spec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import mujoco
import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.model import ground
from fibril_simulation.model.compiler import Compiler
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.part import Part
from fibril_simulation.model.placement import Placement, Source, open_source
from fibril_simulation.model.settings import separate_names, share_settings

_EMPTY = ModelFiles("world.xml", {"world.xml": b"<mujoco/>"})


def compose(
    sources: Sequence[Source], world: ModelFiles | None, compiler: Compiler, warnings: list[str]
) -> tuple[mujoco.MjSpec, list[Part]]:
    """The scene's spec, and the robots in it. The lead robot is the one with no prefix, or else the first."""
    prefixes = [source.placement.prefix for source in sources]
    if repeated := [prefix for prefix in prefixes if prefixes.count(prefix) > 1]:
        raise InputError(f"two robots have the prefix {repeated[0]!r}; give each a name of its own", key="robots")
    sources = sorted(sources, key=lambda source: bool(source.placement.prefix))
    setting = open_source(Placement(world or _EMPTY, base="fixed"))
    root, lead = setting.document.root, sources[0]
    if world is None:
        root.set("model", lead.document.root.get("model", "scene"))
    share_settings(root, sources, warnings)
    if not lead.placement.prefix:
        separate_names(root, lead.document.root)
    stage = Part(replace(setting, placement=Placement(world or _EMPTY)), compiler)
    parts = [Part(source, compiler) for source in sources]
    furnish = world is None and any(source.is_urdf for source in sources)
    with compiler.explained():
        _share_lights(stage, parts, furnish=furnish)
        _attach_on_one_floor(stage, parts, warnings, furnish=furnish)
    return stage.spec, parts


def _share_lights(stage: Part, parts: list[Part], *, furnish: bool) -> None:
    """Only the first of the world and the robots that has fixed lights keeps them."""
    lit = [part for part in (stage, *parts) if part.spec.worldbody.lights]
    for part in lit[1:]:
        for light in part.spec.worldbody.lights:
            part.spec.delete(light)
    if furnish and not lit:
        ground.add_light(stage.spec)


def _attach_on_one_floor(stage: Part, parts: list[Part], warnings: list[str], *, furnish: bool) -> None:
    """Only the first of the world and the robots that has ground planes keeps them, where and as it named them."""
    spec = stage.spec
    planes = {part: ground.ground_planes(part) for part in (stage, *parts)}
    keeper = next((part for part in planes if planes[part]), stage)
    poses = [np.append(keeper.start.geom_xpos[plane.id], np.zeros(4)) for plane in planes[keeper]]
    for plane, pose in zip(planes[keeper], poses, strict=True):
        mujoco.mju_mat2Quat(pose[3:], keeper.start.geom_xmat[plane.id])
    height = max((float(pose[2]) for pose in poses), default=None if furnish else 0.0)
    height = ground.stand(parts, height, warnings)
    if furnish and not poses:
        ground.add_floor(spec, height)
    if poses and not planes[keeper][0].name and any(plane.name for part in parts for plane in planes[part]):
        planes[keeper][0].name = "floor"
    names = [plane.name for plane in planes[keeper]]
    # Out of the way of a robot with no prefix, whose own plane may have the same name until it is dropped.
    for number, plane in enumerate(planes[stage]):
        plane.name = f"world/plane {number}"
    for part in parts:
        part.attach(spec)
    if keeper is not stage:
        planes[stage] = [
            ground.copy_plane(spec, plane, pose) for plane, pose in zip(planes[keeper], poses, strict=True)
        ]
    for part in parts:
        for plane in planes[part]:
            ground.drop_plane(spec, plane, names[0])
    for plane, name in zip(planes[stage], names, strict=True):
        plane.name = name
