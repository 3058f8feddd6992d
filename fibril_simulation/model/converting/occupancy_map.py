"""A Nav2 map as a world: read as `nav2_map_server` reads it, with a wall on each occupied cell."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.converting.builder import MAX_GEOMS, Builder, placed, spell
from fibril_simulation.model.converting.images import open_image
from fibril_simulation.model.files import ModelFiles, read_file
from fibril_simulation.model.poses import Pose

WALL_HEIGHT = 2.0
MAX_MAP_FILE_BYTES = 64 * 1024

_REQUIRED = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_MODES = ("trinary", "scale", "raw")
_BOOLEANS = {"true": True, "yes": True, "on": True, "y": True, "false": False, "no": False, "off": False, "n": False}
_RAW_OCCUPIED = 100


def convert_map(path: Path) -> ModelFiles:
    """A fixed body `walls`, in the map's frame. Free and unknown cells are open."""
    keys, builder = _MapKeys(path), Builder(path, "map")
    builder.warnings += [f"ignored, as by Nav2: the key {key!r}" for key in keys.unknown]
    resolution = keys.number("resolution")
    if resolution <= 0:
        raise keys.error("resolution", "should be above 0: it is the side of a pixel, in metres")
    x, y, yaw = keys.origin()
    if yaw:
        builder.warnings.append(f"the walls are turned by the origin's yaw, {yaw:g}, which AMCL and costmaps ignore")
    rectangles = _rectangles(_occupied_cells(keys)[::-1])
    if len(rectangles) > MAX_GEOMS:
        problem = f"its walls need more than {MAX_GEOMS:,} boxes; remove speckles, and check negate and the thresholds"
        raise keys.error("image", problem)
    if not rectangles:
        builder.warnings.append("no cell is occupied, so there are no walls; check negate and occupied_thresh")
    body = builder.world.add("body", {"name": "walls", **placed(Pose.from_rpy((x, y, 0), (0, 0, yaw)))})
    for left, right, bottom, top in rectangles:
        size = (right - left) * resolution / 2, (top - bottom) * resolution / 2, WALL_HEIGHT / 2
        centre = (left + right) * resolution / 2, (bottom + top) * resolution / 2, WALL_HEIGHT / 2
        builder.add_geom(body, {"type": "box", "size": spell(size), "rgba": "0.85 0.84 0.8 1"}, Pose(centre))
    builder.light_evenly()
    return builder.finish()


class _MapKeys:
    """The keys of a map's YAML file, with their lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = read_file(path)
        if len(content) > MAX_MAP_FILE_BYTES:
            raise InputError(f"a map's YAML file may have up to {MAX_MAP_FILE_BYTES >> 10} KiB", file=path)
        try:
            root = YAML(typ="safe", pure=True).compose(content)
        except (YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or "it is not UTF-8 text, or it is nested too deeply"
            raise InputError(f"not valid YAML: {problem}", file=path, line=mark and mark.line + 1) from error
        if not isinstance(root, MappingNode):
            raise InputError(f"a Nav2 map has the keys {', '.join(_REQUIRED)}", file=path, line=1)
        self._values: dict[str, Any] = {}
        self._lines: dict[str, int] = {}
        for key, value in root.value:
            name = str(key.value) if isinstance(key, ScalarNode) else "?"
            is_repeated = name in self._lines
            self._values[name], self._lines[name] = value, key.start_mark.line + 1
            if is_repeated:
                raise self.error(name, "is given twice; remove one")
        self.unknown = [key for key in self._values if key not in (*_REQUIRED, "mode")]
        if missing := [key for key in _REQUIRED if key not in self._values]:
            if self.unknown:
                problem = no_such("map key", self.unknown[0], missing)
                raise self.error(self.unknown[0], f"{problem} ({missing[0]} is missing)")
            raise self.error(missing[0], f"is missing; a Nav2 map has the keys {', '.join(_REQUIRED)}")

    def error(self, key: str, problem: str) -> InputError:
        return InputError(problem, file=self.path, line=self._lines.get(key, 1), key=key)

    def text(self, key: str, default: str = "") -> str:
        node = self._values.get(key)
        if node is None:
            return default
        if not isinstance(node, ScalarNode) or not node.value:
            raise self.error(key, "should be a single value")
        return str(node.value)

    def number(self, key: str) -> float:
        return self._finite(key, self.text(key))

    def origin(self) -> list[float]:
        node = self._values["origin"]
        items = node.value if isinstance(node, SequenceNode) else []
        if len(items) != 3 or not all(isinstance(each, ScalarNode) for each in items):
            raise self.error("origin", "should be three numbers: [x, y, yaw] of the lower left corner")
        return [self._finite("origin", each.value) for each in items]

    def negate(self) -> bool:
        text = self.text("negate").lower()
        if text not in _BOOLEANS and not text.isdecimal():
            raise self.error("negate", f"should be 0, 1, true or false, not {text!r}")
        return _BOOLEANS[text] if text in _BOOLEANS else int(text) != 0

    def _finite(self, key: str, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not abs(number) < 1e9:
            raise self.error(key, f"should be a number such as 0.05, not {text!r}")
        return number


def _occupied_cells(keys: _MapKeys) -> NDArray[np.bool_]:
    """The cells that Nav2 gives an occupancy of 100. The top row is first."""
    mode, negate = keys.text("mode", "trinary").lower(), keys.negate()
    if mode not in _MODES:
        raise keys.error("mode", no_such("mode", mode, _MODES))
    occupied, free = keys.number("occupied_thresh"), keys.number("free_thresh")
    for key, threshold in (("occupied_thresh", occupied), ("free_thresh", free)):
        if not 0 <= threshold <= 1:
            raise keys.error(key, f"should be from 0 to 1, not {threshold:g}")
    path = keys.path.parent / os.path.expanduser(keys.text("image"))
    try:
        image = open_image(read_file(path), path)
    except InputError as error:
        raise keys.error("image", str(error)) from error
    if image.mode.startswith("I"):
        grey = (np.asarray(image) // 257).astype(np.uint8)  # 16 bits
    else:
        grey = np.asarray(image.convert("RGBA").convert("L") if image.mode == "P" else image.convert("L"))
    if mode == "raw":
        return np.asarray(grey == _RAW_OCCUPIED)
    # Nav2 compares in single precision, which decides a grey that lies just on a threshold.
    levels = np.arange(256, dtype=np.float32) / np.float32(255)
    chance = levels if negate else np.float32(1) - levels
    cells = ((chance >= np.float32(occupied)) & (chance > np.float32(free)))[grey]
    if "A" in image.mode or "transparency" in image.info:
        cells &= np.asarray(image.convert("RGBA"))[:, :, 3] == 255
    return np.asarray(cells)


def _rectangles(cells: NDArray[np.bool_]) -> list[tuple[int, int, int, int]]:
    """Cover the cells with rectangles (left, right, bottom, top), by joining equal runs of successive rows."""
    finished: list[tuple[int, int, int, int]] = []
    growing: dict[tuple[int, int], int] = {}
    for row, line in enumerate([*cells, np.zeros(1, bool)]):
        edges = np.flatnonzero(np.diff(line, prepend=False, append=False)).tolist()
        runs = {run: growing.pop(run, row) for run in zip(edges[::2], edges[1::2], strict=True)}
        finished += [(left, right, bottom, row) for (left, right), bottom in growing.items()]
        growing = runs
        if len(finished) > MAX_GEOMS:
            break
    return finished
