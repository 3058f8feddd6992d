"""Read the attributes of a URDF's elements, and write numbers as MJCF attributes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from fibril_simulation.model.xml_tree import Node


def required(node: Node, path: str, attribute: str, owner: str) -> str:
    """An attribute that the element at `path` must have. `owner` is for messages, as in "joint 'elbow'"."""
    found = node.first(path)
    if found is None:
        raise node.error(f'{owner} needs <{path} {attribute}="..."/>')
    text = found.get(attribute, "").strip()
    if not text:
        raise found.error(f"{owner}: <{found.tag}> needs the attribute {attribute}")
    return text


def required_numbers(node: Node, path: str, attribute: str, count: int, owner: str) -> list[float]:
    """The `count` numbers of an attribute that must be there. They are finite, except in a `<limit>`."""
    text = required(node, path, attribute, owner)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    allowed = [math.isfinite(value) or (path == "limit" and math.isinf(value)) for value in values]
    if len(values) == count and all(allowed):
        return values

    found = node.select(path)[0]
    expected = "a number" if count == 1 else f"{count} numbers with spaces between them"
    problem = f"{owner}: <{found.tag}> {attribute} must be {expected}, not {text!r}"
    if "${" in text:
        problem += "; ${...} works only in a xacro file"
    elif "," in text:
        problem += "; a decimal mark is a point, and commas separate nothing"
    raise found.error(problem)


def numbers(node: Node, path: str, attribute: str, default: Sequence[float], owner: str) -> list[float]:
    """The numbers of an optional attribute. There must be as many as in `default`."""
    found = node.first(path)
    if found is None or not found.get(attribute, "").strip():
        return list(default)
    return required_numbers(node, path, attribute, len(default), owner)


def number(node: Node, path: str, attribute: str, default: float, owner: str) -> float:
    """The number of an optional attribute."""
    return numbers(node, path, attribute, [default], owner)[0]


def as_attribute(values: Iterable[float]) -> str:
    """Numbers as the text of an attribute, with no digit lost."""
    return " ".join(repr(float(value)) for value in values)


def quaternion_of(rpy: Sequence[float]) -> list[float]:
    """The wxyz quaternion of a roll, a pitch and a yaw about the fixed axes."""
    cr, cp, cy = (math.cos(angle / 2) for angle in rpy)
    sr, sp, sy = (math.sin(angle / 2) for angle in rpy)
    return [
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    ]


def rpy_of(quaternion: Sequence[float]) -> list[float]:
    """The roll, pitch and yaw of a wxyz quaternion of any length. At a pitch of ±90°, the roll is 0."""
    length = math.hypot(*quaternion)
    w, x, y, z = (each / length for each in quaternion)
    sine = 2 * (w * y - z * x)
    if abs(sine) > 1 - 1e-12:
        return [0.0, math.copysign(math.pi / 2, sine), math.remainder(2 * math.atan2(z, w), math.tau)]
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return [roll, math.asin(sine), yaw]


def origin(node: Node, owner: str) -> tuple[list[float], list[float]]:
    """The position and wxyz quaternion of the element's `<origin>`."""
    position = numbers(node, "origin", "xyz", (0, 0, 0), owner)
    rpy = numbers(node, "origin", "rpy", (0, 0, 0), owner)
    element = node.first("origin")
    if element is None or "quat_xyzw" not in element.attrib:
        return position, quaternion_of(rpy)

    x, y, z, w = required_numbers(node, "origin", "quat_xyzw", 4, owner)
    length = math.hypot(w, x, y, z)
    if any(rpy):
        raise element.error(f"{owner}: <origin> has both rpy and quat_xyzw; keep one")
    if not length:
        raise element.error(f'{owner}: <origin> has a quaternion of length 0; no rotation is "0 0 0 1"')
    return position, [each / length for each in (w, x, y, z)]


def pose(node: Node, owner: str) -> dict[str, str]:
    """The element's `<origin>` as MJCF attributes."""
    position, quaternion = origin(node, owner)
    return {"pos": as_attribute(position), "quat": as_attribute(quaternion)}
