"""The tags and attributes of a URDF that are understood, and what happens to the others.

One that would move or weigh something is an error, since the robot would be wrong without it. The rest get a warning.
"""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fibril_simulation.errors import no_such
from fibril_simulation.model.xml_tree import Node


@dataclass(frozen=True)
class _Element:
    """What an element may hold. In a `strict` one, everything gives a pose, a size or a mass."""

    attributes: tuple[str, ...] = ()
    children: tuple[str, ...] = ()
    strict: bool = False


_ELEMENTS = {
    "robot": _Element(("name", "version"), ("link", "joint", "material", "gazebo", "transmission", "ros2_control")),
    "link": _Element(("name", "type"), ("inertial", "visual", "collision")),
    "inertial": _Element((), ("origin", "mass", "inertia"), strict=True),
    "mass": _Element(("value",), strict=True),
    "inertia": _Element(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), strict=True),
    "origin": _Element(("xyz", "rpy", "quat_xyzw"), strict=True),
    "visual": _Element(("name",), ("origin", "geometry", "material")),
    "collision": _Element(("name",), ("origin", "geometry", "material")),
    "geometry": _Element((), ("box", "sphere", "cylinder", "capsule", "mesh", "material")),
    "box": _Element(("size",), strict=True),
    "sphere": _Element(("radius",), strict=True),
    "cylinder": _Element(("radius", "length"), strict=True),
    "capsule": _Element(("radius", "length"), strict=True),
    "mesh": _Element(("filename", "scale")),
    "joint": _Element(
        ("name", "type", "dont_collapse"),
        ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic", "calibration", "safety_controller"),
    ),
    "axis": _Element(("xyz",), strict=True),
    "limit": _Element(("lower", "upper", "effort", "velocity")),
    "dynamics": _Element(("damping", "friction")),
    "mimic": _Element(("joint", "multiplier", "offset"), strict=True),
}
_REPEATABLE = ("link", "joint", "material", "gazebo", "transmission", "ros2_control", "visual", "collision")
# Words of URDF, SDF and MJCF that place, move or weigh something, wherever they stand.
_PHYSICAL = frozenset(
    {
        *("origin", "pose", "xyz", "rpy", "pos", "position", "quat", "quat_xyzw", "euler", "axis", "axis2", "scale"),
        *("inertial", "inertia", "mass", "density", "limit", "range", "min", "max", "dynamics", "mimic", "joint"),
        *("stiffness", "spring_stiffness", "spring_reference", "armature", "link", "collision", "loop_joint"),
        *("lower", "upper", "effort", "velocity", "damping", "friction", "geometry"),
    }
)
_LIKENESS = 0.8
_MAX_LISTED = 12


def check_vocabulary(robot: Node) -> list[str]:
    """Raise InputError for a tag or attribute that matters and is not understood. Return warnings for the others."""
    ignored = list(dict.fromkeys(_ignored(robot, "the robot")))
    ignored += [f"<{tag}> in <gazebo>" for tag in ("link", "joint") if robot.first(f"gazebo/{tag}") is not None]
    if not ignored:
        return []
    more = ", ..." if len(ignored) > _MAX_LISTED else ""
    return [f"these are not URDF, and have no effect: {', '.join(ignored[:_MAX_LISTED])}{more}"]


def _ignored(node: Node, owner: str) -> Iterator[str]:
    known = _ELEMENTS[node.tag]
    if node.tag in ("link", "joint"):
        owner = f"{node.tag} {node.get('name')!r}"
    for name, value in node.items():
        if name in known.attributes or ":" in name or name == "xmlns" or _is_zero(value):
            continue
        if _matters(name, known.attributes, known.strict):
            problem = no_such("attribute", name, known.attributes, where=f"a URDF's <{node.tag}>")
            raise node.error(f"{owner}: {problem}")
        yield f"{name} of <{node.tag}>"
    if known.strict and not _is_zero(node.text or ""):
        wanted = ", ".join(known.attributes or known.children)
        raise node.error(f"{owner}: the text inside <{node.tag}> is not read; give {wanted}")

    seen = set()
    for child in node.select("*"):
        if child.tag not in known.children:
            yield from _unknown_child(node, child, owner)
        elif child.tag in seen and child.tag not in _REPEATABLE:
            yield f"the second <{child.tag}> of {owner}"
        elif child.tag in _ELEMENTS:
            yield from _ignored(child, owner)
        seen.add(child.tag)


def _unknown_child(node: Node, child: Node, owner: str) -> Iterator[str]:
    known = _ELEMENTS[node.tag]
    says_nothing = not len(child) and all(map(_is_zero, (child.text or "", *child.attrib.values())))
    if says_nothing or (node.tag, child.tag) == ("robot", "mujoco"):
        return
    if _matters(child.tag, known.children, known.strict):
        raise child.error(f"{owner}: {no_such('tag', child.tag, known.children, where=f'a <{node.tag}> of a URDF')}")
    yield f"<{child.tag}> in <{node.tag}>"


def _matters(name: str, known: Collection[str], strict: bool) -> bool:
    """Whether an unknown word is physical, or is a misspelling of a known one that is."""
    word = name.lower()
    misspelt = difflib.get_close_matches(word[:100], _PHYSICAL.intersection(known), n=1, cutoff=_LIKENESS)
    return strict or word in _PHYSICAL or bool(misspelt)


def _is_zero(text: str) -> bool:
    try:
        return not any(float(word) for word in text.split())
    except ValueError:
        return False
