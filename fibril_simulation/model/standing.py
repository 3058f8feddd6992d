"""Find the floor under a place, in a world whose floor may be a mesh, a box or a terrain."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import mujoco
import numpy as np

from fibril_simulation.model import ground
from fibril_simulation.model.geom_rays import ray_to_geom
from fibril_simulation.model.mjcf import CONVERTED_FROM, TOPSIDE_GROUP, UNDERSIDE_GROUP
from fibril_simulation.model.placed_model import PlacedModel
from fibril_simulation.model.poses import Pose

_GEOM = mujoco.mjtGeom
_UP = np.array([0.0, 0.0, 1.0])
_HEADROOM = 0.1  # m; a surface with less above it is covered, as a ground plane is by a slab
_STEEPEST = 0.6  # rise over run; what is steeper under a robot is an obstacle, and not its floor
_NOTICEABLE_CLIMB = 0.2  # m
# Keeps a ray off the edges between triangles, which tend to lie at round numbers.
_ASIDE = (1.37e-5, 0.71e-5)


class Ground:
    """The fixed geoms of a model that can be touched. `data` must hold their poses.

    `floor` is the height of a floor that the model is about to get. An added floor has the geom -1 here.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, floor: float | None = None) -> None:
        self._model, self._data, self._floor = model, data, floor
        is_solid = (model.geom_contype | model.geom_conaffinity) != 0
        material = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_MATERIAL, ground.DEFAULT_FLOOR)
        for geom in np.flatnonzero(model.geom_matid == material) if material >= 0 else ():
            self._floor, is_solid[geom] = float(data.geom_xpos[geom, 2]), False
        self._geoms = np.flatnonzero(is_solid & (model.body_weldid[model.geom_bodyid] == 0))

    def lowest(self) -> float:
        """The height of the lowest point of all. Infinite if there is nothing."""
        model, data = self._model, self._data
        lowest_centre = data.geom_xpos[self._geoms, 2].min(initial=math.inf)
        heights = [
            data.geom_xpos[geom, 2] - model.hfield_size[model.geom_dataid[geom], 3]
            if model.geom_type[geom] == int(_GEOM.mjGEOM_HFIELD)
            else ground.lowest_point(model, data, geom, _UP)
            for geom in self._geoms
            if data.geom_xpos[geom, 2] - model.geom_rbound[geom] <= lowest_centre
        ]
        return float(min(heights, default=math.inf))

    def level(self, x: float, y: float) -> tuple[float, int] | None:
        """The height of the lowest surface with room above it, and its geom. None if there is no surface."""
        spans = self._spans(x, y)
        for _, top, geom in spans:
            is_covered = any(low < top + _HEADROOM and high > top + 1e-6 for low, high, _ in spans)
            if not is_covered:
                return top, geom
        return None

    def under(self, centre: Sequence[float], points: Iterable[Sequence[float]]) -> float | None:
        """The height of the floor for something at `centre`, raised so that none of its `points` is in a slope."""
        found = self.level(centre[0], centre[1])
        if found is None:
            return None
        highest = found[0]
        for x, y, *_ in points:
            reach = found[0] + _STEEPEST * math.hypot(x - centre[0], y - centre[1])
            highest = max([highest, *(top for _, top, _ in self._spans(x, y) if top <= reach)])
        return highest

    def obstacle(self, x: float, y: float) -> int | None:
        """The body that something at this place would stand on top of, high above the floor. Usually None."""
        found, spans = self.level(x, y), self._spans(x, y)
        if found is None or found[1] < 0 or self._model.geom_type[found[1]] == int(_GEOM.mjGEOM_HFIELD):
            return None
        return int(self._model.geom_bodyid[found[1]]) if found[0] > max(spans[0][1], 0) + _NOTICEABLE_CLIMB else None

    def _spans(self, x: float, y: float) -> list[tuple[float, float, int]]:
        """The bottom and top of each geom on a vertical line, by rising top."""
        model, data, geoms = self._model, self._data, self._geoms
        offsets, radii = data.geom_xpos[geoms, :2] - (x, y), model.geom_rbound[geoms]
        spans = []
        for geom in geoms[(np.abs(offsets).max(axis=1, initial=0) <= radii) | (radii == 0)].tolist():
            (px, py, pz), (nx, ny, nz) = data.geom_xpos[geom], data.geom_xmat[geom, 2::3]
            if model.geom_type[geom] == int(_GEOM.mjGEOM_PLANE):
                if nz > 0.5:
                    spans.append((-math.inf, float(pz - (nx * (x - px) + ny * (y - py)) / nz), geom))
                continue
            reach = model.geom_rbound[geom] + 1
            from_above = self._distance(geom, (x + _ASIDE[0], y + _ASIDE[1], pz + reach), -1)
            if from_above >= 0:
                from_below = self._distance(geom, (x + _ASIDE[0], y + _ASIDE[1], pz - reach), 1)
                spans.append((float(pz - reach + from_below), round(float(pz + reach - from_above), 6), geom))
        spans.sort(key=lambda span: span[1])
        # A surface with no underside, such as a terrain, is the ground itself. Nothing stands on a floor beneath it.
        if self._floor is not None and not (spans and self._is_prism(spans[0][2], TOPSIDE_GROUP)):
            return sorted([(-math.inf, self._floor, -1), *self._filled(spans)], key=lambda span: span[1])
        return sorted(self._filled(spans), key=lambda span: span[1])

    def _is_prism(self, geom: int, group: int) -> bool:
        return bool(self._model.geom_group[geom] == group and self._model.geom_rgba[geom, 3] == 0)

    def _distance(self, geom: int, start: tuple[float, float, float], sign: int) -> float:
        return ray_to_geom(self._model, self._data, geom, np.array(start), sign * _UP)

    def _filled(self, spans: list[tuple[float, float, int]]) -> Iterator[tuple[float, float, int]]:
        """A solid that is made of prisms is hollow. Extend each prism of its underside up to the next of its body."""
        bodies = self._model.geom_bodyid
        for index, (bottom, top, geom) in enumerate(spans):
            above = [each for each in spans[index + 1 :] if bodies[each[2]] == bodies[geom]]
            is_underside = self._is_prism(geom, UNDERSIDE_GROUP)
            yield (bottom, above[0][1], geom) if is_underside and above else (bottom, top, geom)


def missing_floor(world: PlacedModel, places: Iterable[Sequence[float]]) -> float | None:
    """The height for a floor that a world with no ground plane lacks, or None if it has a floor of its own.

    It lacks one if it is built on z = 0, or if nothing is under one of the `places` or one of its own free bodies.
    A converted world may lie wholly above z = 0, as a scan of an upper storey does. Its floor goes right under it.
    """
    model, fixed = world.alone, Ground(world.alone, world.start)
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    levels = [fixed.level(x, y) for x, y, *_ in (*places, *world.start.xpos[free])]
    if None not in levels:
        lowest = fixed.lowest()
        if lowest < -0.01:
            return None
        if world.spec.text(CONVERTED_FROM) is not None and _HEADROOM <= lowest < math.inf:
            return lowest
    return min([0.0, *(found[0] for found in levels if found is not None)])


def places_of(robot: PlacedModel) -> list[Sequence[float]]:
    """Where a robot is in the world, and then where each of its solid geoms is."""
    (x, y, z), (w, i, j, k) = robot.position.tolist(), robot.quaternion.tolist()
    pose, model = Pose((x, y, z), (w, i, j, k)), robot.alone
    solids = (model.geom_contype != 0) & (model.body_weldid[model.geom_bodyid] != 0)
    points = [robot.start.xpos[min(1, model.nbody - 1)], *robot.start.geom_xpos[solids][:100]]
    return [(pose * Pose((px, py, pz))).position for px, py, pz in points]


def stand_in(world: PlacedModel, robots: Sequence[PlacedModel], floor: float | None, warnings: list[str]) -> None:
    """Put each robot that has no height on what is under it. `floor` is a plane that the world is about to get."""
    fixed = Ground(world.alone, world.start, floor)
    for robot in robots:
        if robot.has_height:
            continue
        centre, *points = places_of(robot)
        height = fixed.under(centre, points) or 0.0
        if robot.origin.rests:
            ground.stand([robot], height, warnings)
        else:
            robot.position[2] = height
        obstacle = fixed.obstacle(centre[0], centre[1])
        if obstacle is not None:
            name, where = robot.prefix or robot.origin.placement.model.main, world.alone.body(obstacle).name
            warnings.append(f"{name} starts on top of {where!r}, at z = {height:.2f} m; give it a free place with pose")
