"""Write the Nav2 map of a world, as a perfect SLAM run would find it."""

from __future__ import annotations

import copy
import json
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.model.cross_section import CrossSection, cross_section
from fibril_simulation.outputs import output_file
from fibril_simulation.portable_math import Array

# The greys that Nav2's map_saver writes.
_OCCUPIED, _UNKNOWN, _FREE = 0, 205, 254
_HEADING = "# Made by fibril_sim map"


def write_map(plan: Plan, output: Path, inputs: list[Path | None], height: float | None, resolution: float) -> str:
    """Write `output` and an image beside it. Returns a sentence that says what was written.

    The map's frame is the world's. `height` is above z = 0; by default it is that of the first lidar.
    """
    model, data = plan.model, copy.copy(plan.scene.data)
    mujoco.mj_kinematics(model, data)
    lidars = _lidar_sites(plan)
    if height is None and not lidars:
        raise InputError("the Manifest has no lidar to take the height from; give --height in metres")
    height = float(data.site_xpos[lidars[0], 2]) if height is None else height
    robots = _robot_roots(plan, lidars)
    left_out = [*robots, *(each.body for each in plan.scene.objects if each.is_spawnable or each.path)]
    hidden = np.flatnonzero(np.isin(model.body_rootid, left_out)).tolist()
    places = (data.site_xpos[lidars] if lidars else data.xpos[robots or [0]])[:, :2]
    with output_file(output, (".yaml", ".yml"), inputs=inputs) as description:
        section = cross_section(model, data, height, resolution, hidden, places)
        greys = _greys(section, places)[::-1]
        image_path = description.path.with_suffix(".pgm")
        replaces_own = _names_image(description.path, image_path)
        with output_file(image_path, if_exists="replace" if replaces_own else "other_name") as image:
            image.partial.write_bytes(b"P5\n%d %d\n255\n" % greys.shape[::-1] + greys.tobytes())
        description.partial.write_text(_description(section, image.path.name, height), encoding="utf-8")
    rows, columns = greys.shape
    return f"Wrote {description.path} and {image.path}: {columns} by {rows} cells, at a height of {height:.3f} m."


def _lidar_sites(plan: Plan) -> list[int]:
    """The sites of the scanning Devices, the 2D lidars first."""
    scanners = [source for id, source in plan.layout.devices.items() if traits_of(plan.layout, id).scans]
    scanners.sort(key=lambda source: "elevations" in source.properties)
    return [plan.model.site(source.properties["site"]).id for source in scanners]


def _robot_roots(plan: Plan, lidars: list[int]) -> list[int]:
    """The root bodies of all that carries a lidar or is driven."""
    model = plan.model
    joints = [endpoint.joint for endpoint in plan.endpoints() if endpoint.joint >= 0]
    bodies = [*model.site_bodyid[lidars], *model.jnt_bodyid[joints]]
    return sorted({int(model.body_rootid[body]) for body in bodies} - {0})


def _greys(section: CrossSection, places: Array) -> NDArray[np.uint8]:
    """What is open to one of the places is free. Other cells are unknown, unless they are solid."""
    regions = import_extra("scipy.ndimage", "worlds").label(~section.surfaces)[0]
    is_free = np.isin(regions, [regions[section.cell_of(x, y)] for x, y in places]) & ~section.surfaces
    x, y = places[0]
    is_enclosed = section.insides[is_free].all() and is_free.sum() * section.resolution**2 < 4
    if is_enclosed:
        raise InputError(f"the robot starts inside something, at ({x:.2f}, {y:.2f}); give it a free place with pose")
    greys = np.full(regions.shape, _UNKNOWN, np.uint8)
    greys[section.surfaces | section.insides] = _OCCUPIED
    greys[is_free] = _FREE
    return greys


def _description(section: CrossSection, image: str, height: float) -> str:
    x, y = section.origin
    return (
        f"{_HEADING} at a height of {height:.3f} m.\n"
        f"image: {json.dumps(image, ensure_ascii=False)}\nmode: trinary\nresolution: {section.resolution}\n"
        f"origin: [{x}, {y}, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )


def _names_image(description: Path, image: Path) -> bool:
    """Whether the image belongs to an earlier map of this command, which is being replaced. Any other is kept."""
    text = description.read_text(encoding="utf-8", errors="replace") if description.is_file() else ""
    return text.startswith(_HEADING) and f"image: {json.dumps(image.name, ensure_ascii=False)}\n" in text
