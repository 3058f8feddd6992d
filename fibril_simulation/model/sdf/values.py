"""Read the text of SDF elements as numbers, booleans and poses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from fibril_simulation.model.poses import Pose
from fibril_simulation.model.xml_tree import Node

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def text(node: Node, path: str, default: str = "") -> str:
    """The text of the element at `path`, with no space around it."""
    return (node.findtext(path) or "").strip() or default


def boolean(node: Node, path: str, default: bool = False) -> bool:
    found, word = node.first(path), text(node, path).lower()
    if found is None or not word:
        return default
    if word not in _BOOLEANS:
        raise found.error(f"<{found.tag}> must be true or false, not {word!r}")
    return _BOOLEANS[word]


def numbers(node: Node, path: str, default: Sequence[float], counts: Sequence[int] = ()) -> list[float]:
    """The finite numbers of the element at `path`. There are as many as in `default`, or one of `counts`."""
    found, words = node.first(path), text(node, path).split()
    if found is None or not words:
        return list(default)
    try:
        values = [float(word) for word in words]
    except ValueError:
        values = []
    if len(values) not in (len(default), *counts) or not all(map(math.isfinite, values)):
        expected = "a number" if len(default) == 1 else f"{len(default)} numbers with spaces between them"
        hint = "; a decimal mark is a point, and commas separate nothing" if "," in "".join(words) else ""
        raise found.error(f"<{found.tag}> must be {expected}, not {' '.join(words)!r}{hint}")
    return values


def number(node: Node, path: str, default: float) -> float:
    return numbers(node, path, (default,))[0]


def colour(node: Node, path: str) -> tuple[float, ...] | None:
    """RGBA from 0 to 1, or None if the element is missing."""
    if not text(node, path):
        return None
    values = [*numbers(node, path, (0, 0, 0, 1), counts=(3,)), 1.0][:4]
    # Gazebo reads a value above 1 as one of 255.
    return tuple(min(max(each / 255 if each > 1 else each, 0.0), 1.0) for each in values)


def written_pose(node: Node) -> tuple[Pose, str]:
    """The element's `<pose>`, and the name of the frame that it is given in. The name is empty for the default."""
    pose = node.first("pose")
    if pose is None:
        return Pose(), ""
    frame = (pose.get("relative_to") or pose.get("frame") or "").strip()
    rotation_format = pose.get("rotation_format", "euler_rpy")
    if rotation_format == "quat_xyzw":
        x, y, z, *turn = numbers(pose, ".", (0, 0, 0, 0, 0, 0, 1))
        norm = math.hypot(*turn)
        if not norm:
            raise pose.error("the quaternion of this <pose> is zero; for no rotation, write 0 0 0 1")
        return Pose((x, y, z), (turn[3] / norm, turn[0] / norm, turn[1] / norm, turn[2] / norm)), frame
    if rotation_format != "euler_rpy":
        raise pose.error(f"rotation_format must be euler_rpy or quat_xyzw, not {rotation_format!r}")
    values = numbers(pose, ".", (0,) * 6)
    in_degrees = _BOOLEANS.get(pose.get("degrees", "").strip().lower(), False)
    return Pose.from_rpy(values[:3], [math.radians(each) if in_degrees else each for each in values[3:]]), frame
