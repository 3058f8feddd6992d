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
from fibril_simulation.model.mjcf import CONVERTED_FROM
from fibril_simulation.model.placed_model import PlacedModel
from fibril_simulation.model.placement import PlacedDocument, Placement, open_document
from fibril_simulation.model.shared_options import separate_names, share_options, yield_link_names
from fibril_simulation.model.standing import missing_floor, places_of, stand_in
from fibril_simulation.provenance import FIRST_MODEL_RULES

_EMPTY = ModelFiles("world.xml", {"world.xml": b"<mujoco/>"})
_NEAREST_SEEN = 0.1  # m


def compose(
    robots: Sequence[PlacedDocument],
    world: ModelFiles | None,
    compiler: Compiler,
    warnings: list[str],
    object_places: Sequence[Sequence[float]] = (),
) -> tuple[mujoco.MjSpec, list[PlacedModel]]:
    """Return the scene's spec and the robots in it. The lead robot is the one with no prefix, or else the first.

    `object_places` are where objects will be put, which need a floor too.
    """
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
    is_converted = root.first(f"custom/text[@name='{CONVERTED_FROM}']") is not None
    if is_converted:
        yield_link_names(root, robots, warnings)
    scene = PlacedModel(replace(world_document, placement=Placement(world or _EMPTY)), compiler)
    placed = [PlacedModel(robot, compiler) for robot in robots]
    add_defaults = world is None and (bool(object_places) or any(robot.is_urdf for robot in robots))
    with compiler.explained():
        _share_lights(scene, placed, add_defaults=add_defaults or is_converted)
        if is_converted:
            _fit_view(scene)
            _attach_in_converted_world(scene, placed, object_places, warnings)
            return scene.spec, placed
        if world is not None and _needs_ground(scene, placed, object_places):
            _attach_on_own_ground(scene, placed, object_places, warnings)
        else:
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


def _fit_view(world: PlacedModel) -> None:
    """Size the default view to the bulk of a world.

    MuJoCo clips all that is nearer than a hundredth of the extent, and a saved Gazebo world may hold a model that
    once flew kilometres away.
    """
    model = world.alone
    is_finite = model.geom_rbound > 0
    if not is_finite.any():
        return
    centres, radii = world.start.geom_xpos[is_finite], model.geom_rbound[is_finite, None]
    distances = np.abs(centres - np.median(centres, axis=0)).max(axis=1)
    is_near = distances <= 100 + 20 * np.median(distances)
    low, high = (centres - radii)[is_near].min(axis=0), (centres + radii)[is_near].max(axis=0)
    extent = max(float((high - low).max()), 1.0)
    world.spec.stat.center, world.spec.stat.extent = (low + high) / 2, extent
    world.spec.visual.map.znear = min(0.01, _NEAREST_SEEN / extent)


def _needs_ground(world: PlacedModel, robots: list[PlacedModel], object_places: Sequence[Sequence[float]]) -> bool:
    """Whether something could fall in an MJCF world, and neither it nor a robot has a ground plane."""
    if robots[0].origin.placement.rules == FIRST_MODEL_RULES or not world.alone.opt.gravity.any():
        return False
    if any(ground.ground_planes(each) for each in (world, *robots)):
        return False
    return bool(object_places) or any(map(_has_free_body, (world, *robots)))


def _has_free_body(placed: PlacedModel) -> bool:
    return bool(np.any(placed.alone.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)))


def _attach_on_own_ground(
    world: PlacedModel, robots: list[PlacedModel], object_places: Sequence[Sequence[float]], warnings: list[str]
) -> None:
    """Stand the free URDFs on the shapes of an MJCF world that has no ground plane, or on a floor that it gets."""
    floor = missing_floor(world, [*object_places, *(places_of(each)[0] for each in robots if _has_free_body(each))])
    stand_in(world, [robot for robot in robots if robot.origin.rests], floor, warnings)
    for robot in robots:
        robot.attach(world.spec)
    if floor is not None:
        ground.add_floor(world.spec, floor)


def _attach_in_converted_world(
    world: PlacedModel, robots: list[PlacedModel], object_places: Sequence[Sequence[float]], warnings: list[str]
) -> None:
    """Stand the robots on whatever the world has under them. Their own ground planes are dropped."""
    floor = None
    if not any(plane.contype for plane in ground.ground_planes(world)):
        floor = missing_floor(world, [*object_places, *(places_of(robot)[0] for robot in robots)])
    stand_in(world, robots, floor, warnings)
    for robot in robots:
        planes = ground.ground_planes(robot)
        # A temporary name for the world's floor, since the robot's may have the same.
        own_floor = world.spec.geom("floor") if planes else None
        if own_floor is not None:
            own_floor.name = "world/floor"
        robot.attach(world.spec)
        for plane in planes:
            ground.drop_plane(world.spec, plane, "floor")
        if own_floor is not None:
            own_floor.name = "floor"
    if floor is not None:
        ground.add_floor(world.spec, floor)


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
