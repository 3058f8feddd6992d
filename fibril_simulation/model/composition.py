"""Join robots and a world into one spec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import mujoco

from fibril_simulation.errors import InputError
from fibril_simulation.model import ground
from fibril_simulation.model.compiler import Compiler
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.placed_model import PlacedModel
from fibril_simulation.model.placement import PlacedDocument, Placement, open_document
from fibril_simulation.model.shared_options import separate_names, share_options

_EMPTY = ModelFiles("world.xml", {"world.xml": b"<mujoco/>"})


def compose(
    robots: Sequence[PlacedDocument], world: ModelFiles | None, compiler: Compiler, warnings: list[str]
) -> tuple[mujoco.MjSpec, list[PlacedModel]]:
    """Return the scene's spec and the robots in it. The lead robot is the one with no prefix, or else the first."""
    prefixes = [robot.placement.prefix for robot in robots]
    if repeated := [prefix for prefix in prefixes if prefixes.count(prefix) > 1]:
        raise InputError(f"two robots have the prefix {repeated[0]!r}; give each a name of its own", key="robots")
    robots = sorted(robots, key=lambda robot: bool(robot.placement.prefix))
    lead = robots[0]
    world_document = open_document(Placement(world or _EMPTY, base="fixed"))
    root = world_document.document.root
    if world is None:
        root.set("model", lead.document.root.get("model", "scene"))
    share_options(root, robots, warnings)
    if not lead.placement.prefix:
        separate_names(root, lead.document.root)
    scene = PlacedModel(replace(world_document, placement=Placement(world or _EMPTY)), compiler)
    placed = [PlacedModel(robot, compiler) for robot in robots]
    add_defaults = world is None and any(robot.is_urdf for robot in robots)
    with compiler.explained():
        _share_lights(scene, placed, add_defaults=add_defaults)
        _attach_on_one_floor(scene, placed, warnings, add_defaults=add_defaults)
    return scene.spec, placed


def _share_lights(world: PlacedModel, robots: list[PlacedModel], *, add_defaults: bool) -> None:
    """Keep the fixed lights of one model only: the world, or else the first robot that has any."""
    lit = [each for each in (world, *robots) if each.spec.worldbody.lights]
    for each in lit[1:]:
        for light in each.spec.worldbody.lights:
            each.spec.delete(light)
    if add_defaults and not lit:
        ground.add_light(world.spec)


def _attach_on_one_floor(
    world: PlacedModel, robots: list[PlacedModel], warnings: list[str], *, add_defaults: bool
) -> None:
    """Attach the robots, and keep the ground planes of one model only: the world, or else the first robot with any.

    The planes that are kept retain their names and their places in the world.
    """
    spec = world.spec
    planes = {each: ground.ground_planes(each) for each in (world, *robots)}
    owner = next((each for each in planes if planes[each]), world)
    kept = planes[owner]
    poses = [ground.plane_pose(owner, plane) for plane in kept]
    height = max((float(pose[2]) for pose in poses), default=None if add_defaults else 0.0)
    height = ground.stand(robots, height, warnings)
    if add_defaults and not kept:
        ground.add_floor(spec, height)
    robots_name_planes = any(plane.name for robot in robots for plane in planes[robot])
    if kept and not kept[0].name and robots_name_planes:
        kept[0].name = "floor"
    names = [plane.name for plane in kept]
    # Temporary names: a robot with no prefix may have a plane of the same name, until that plane is dropped.
    for number, plane in enumerate(planes[world]):
        plane.name = f"world/plane {number}"
    for robot in robots:
        robot.attach(spec)
    if owner is not world:
        kept = [ground.copy_plane(spec, plane, pose) for plane, pose in zip(kept, poses, strict=True)]
    for robot in robots:
        for plane in planes[robot]:
            ground.drop_plane(spec, plane, names[0])
    for plane, name in zip(kept, names, strict=True):
        plane.name = name
