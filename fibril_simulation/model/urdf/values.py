"""Read a URDF's attributes, and spell them for MJCF."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from fibril_simulation.model.xml_tree import Node


def required(node: Node, path: str, attribute: str, owner: str) -> str:
    """An attribute of the element at `path` that must be there. `owner` is like "joint 'elbow'"."""
    found = node.first(path)
    if found is None:
        raise node.error(f'{owner} needs <{path} {attribute}="..."/>')
    if not (text := found.get(attribute, "").strip()):
        raise found.error(f"{owner}: <{found.tag}> needs the attribute {attribute}")
    return text


def numbers(node: Node, path: str, attribute: str, default: Sequence[float] | int, owner: str) -> list[float]:
    """The finite numbers in an attribute: as many as in `default`, or else `default` of them, which must be there."""
    found = node.first(path)
    if not isinstance(default, int) and (found is None or not found.get(attribute, "").strip()):
        return list(default)
    text = required(node, path, attribute, owner)
    count = default if isinstance(default, int) else len(default)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    # Only a limit may be infinite.
    if len(values) != count or not all(math.isfinite(v) or (path == "limit" and math.isinf(v)) for v in values):
        assert found is not None
        expected = "a number" if count == 1 else f"{count} numbers with spaces between them"
        hint = "; a decimal mark is a point, and commas separate nothing" if "," in text else ""
        hint = "; ${...} works only in a xacro file" if "${" in text else hint
        raise found.error(f"{owner}: <{found.tag}> {attribute} must be {expected}, not {text!r}{hint}")
    return values


def spell(values: Iterable[float]) -> str:
    """Numbers as an attribute, to the last bit."""
    return " ".join(repr(float(value)) for value in values)


def origin(node: Node, owner: str) -> tuple[list[float], list[float]]:
    """The position and wxyz quaternion of the element's `<origin>`."""
    halves = [angle / 2 for angle in numbers(node, "origin", "rpy", (0, 0, 0), owner)]
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    quaternion = [
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    ]
    return numbers(node, "origin", "xyz", (0, 0, 0), owner), quaternion


def pose(node: Node, owner: str) -> dict[str, str]:
    """The element's `<origin>` as MJCF attributes."""
    position, quaternion = origin(node, owner)
    return {"pos": spell(position), "quat": spell(quaternion)}
