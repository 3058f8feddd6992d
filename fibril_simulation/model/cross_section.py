"""The cross-section of a scene at one height, as a grid of the cells in which a level ray would hit something."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError
from fibril_simulation.model.geom_rays import ray_to_geom
from fibril_simulation.portable_math import Array

MAX_CELLS = 80_000_000

_MARGIN = 0.5  # m around all that is in the section
_RAYS_A_CELL = 2
_STEP = 1e-4  # m past a hit, so that a surface on the border of two cells counts in the one behind it
_PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
_CONCAVE = tuple(int(getattr(mujoco.mjtGeom, f"mjGEOM_{kind}")) for kind in ("MESH", "HFIELD", "SDF"))


@dataclass(frozen=True)
class CrossSection:
    """Grids indexed by y, then x. `origin` is the corner of the first cell, and a whole number of cells from (0, 0)."""

    surfaces: NDArray[np.bool_]
    insides: NDArray[np.bool_]
    """The cells inside primitives."""
    origin: tuple[float, float]
    resolution: float

    def cell_of(self, x: float, y: float) -> tuple[int, int]:
        return math.floor((y - self.origin[1]) / self.resolution), math.floor((x - self.origin[0]) / self.resolution)


def cross_section(
    model: mujoco.MjModel, data: mujoco.MjData, height: float, resolution: float, hidden: Collection[int], places: Array
) -> CrossSection:
    """Cut all that rays can hit, but for the `hidden` bodies. The grid also covers `places` (n × 2)."""
    alpha = model.geom_rgba[:, 3].copy()
    alpha[model.geom_matid >= 0] = model.mat_rgba[model.geom_matid[model.geom_matid >= 0], 3]
    rotations = data.geom_xmat.reshape(-1, 3, 3)
    centres = data.geom_xpos + (rotations * model.geom_aabb[:, None, :3]).sum(axis=2)
    halves = model.geom_aabb[:, 3:].copy()
    is_plane = model.geom_type == _PLANE
    centres[is_plane], halves[is_plane] = data.geom_xpos[is_plane], model.geom_size[is_plane] * (1, 1, 0)
    reaches = (np.abs(rotations) * halves[:, None]).sum(axis=2)
    is_cut = np.abs(centres[:, 2] - height) <= reaches[:, 2]
    geoms = np.flatnonzero(is_cut & (alpha > 0) & ~np.isin(model.geom_bodyid, list(hidden)))
    if not len(geoms):
        raise InputError(f"nothing is at a height of {height:g} m, so the map would be empty; choose another --height")
    lows, highs = (centres - reaches)[geoms, :2], (centres + reaches)[geoms, :2]
    first = np.floor((np.vstack([lows, places]).min(axis=0) - _MARGIN) / resolution)
    columns, rows = np.ceil((np.vstack([highs, places]).max(axis=0) + _MARGIN) / resolution) - first
    if columns * rows > MAX_CELLS:
        raise InputError(f"a map may have {MAX_CELLS:,} cells, not {columns:.0f} × {rows:.0f}; raise --resolution")
    x, y = (first * resolution).round(9).tolist()
    surfaces, insides = np.zeros((2, int(rows), int(columns)), bool)
    section = CrossSection(surfaces, insides, (x, y), resolution)
    for geom, low, high in zip(geoms.tolist(), lows, highs, strict=True):
        for axis in (0, 1):
            _sweep(section, model, data, geom, axis, low, high, height)
    return section


def _sweep(
    section: CrossSection,
    model: mujoco.MjModel,
    data: mujoco.MjData,
    geom: int,
    axis: int,
    low: Array,
    high: Array,
    height: float,
) -> None:
    """Cast parallel rays along one axis through a geom, and mark their hits."""
    across, spacing = 1 - axis, section.resolution / _RAYS_A_CELL
    lines = (np.arange(math.floor(low[across] / spacing), math.ceil(high[across] / spacing)) + 0.5) * spacing
    # The middle line finds a geom that is thinner than the spacing.
    for line in (*lines.tolist(), (low[across] + high[across]) / 2):
        start = np.array([line, line, height])
        start[axis] = low[axis] - 1
        cells = [section.cell_of(x, y) for x, y, _ in _hits(model, data, geom, start, np.eye(3)[axis])]
        for cell in cells:
            section.surfaces[cell] = True
        if cells and int(model.geom_type[geom]) not in _CONCAVE:
            (row, column), (last_row, last_column) = cells[0], cells[-1]
            section.insides[row : last_row + 1, column : last_column + 1] = True


def _hits(model: mujoco.MjModel, data: mujoco.MjData, geom: int, start: Array, direction: Array) -> Iterator[Array]:
    """A point just behind each surface of a geom that a line crosses."""
    normal = np.zeros(3)
    if model.geom_type[geom] == _PLANE and (data.geom_xmat[geom, 2::3] * direction).sum() > 0:
        # A ray hits only the front of a plane.
        start, direction = start + direction * 2 * (model.geom_size[geom, :2].sum() + 1), -direction
    while (distance := ray_to_geom(model, data, geom, start, direction, normal)) >= 0:
        hit = start + distance * direction
        yield hit - _STEP * normal
        start = hit + _STEP * direction
