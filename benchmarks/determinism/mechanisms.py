"""A robot as a tree of links, and its text as URDF or as MJCF."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import trimesh

from benchmarks.determinism.dice import Dice, spaced

ROOT = "base"
_MESH = "part.stl"
_RANGES = {"revolute": 1.0, "prismatic": 0.03}


@dataclass(frozen=True)
class Link:
    """A link, and the joint to its parent, which is called `NAME_joint`. A cylinder lies along y, as a wheel does."""

    name: str
    parent: str | None
    position: Sequence[float]
    shape: Literal["box", "sphere", "cylinder", "mesh"]
    size: Sequence[float]
    """Half lengths. A round shape takes the first as its radius."""
    mass: float
    joint: Literal["fixed", "continuous", "revolute", "prismatic"] = "fixed"
    axis: Sequence[float] = (0, 1, 0)
    yaw: float = 0
    mimics: str | None = None
    """The link whose joint this one follows."""


def write_urdf(dice: Dice, links: Sequence[Link], folder: Path) -> str:
    """Returns the file's name."""
    _write_mesh(dice, links, folder)
    elements = [_urdf_link(dice, link) for link in links]
    elements += [_urdf_joint(dice, link) for link in links if link.parent]
    (folder / "robot.urdf").write_text("\n".join(['<robot name="random">', *elements, "</robot>"]))
    return "robot.urdf"


def write_mjcf(dice: Dice, links: Sequence[Link], folder: Path, *, is_free: bool, sections: str) -> str:
    """Returns the file's name. Each link has a site called `NAME_site`. `sections` are actuators and sensors."""

    def body(link: Link) -> str:
        joint = "<freejoint/>" if link.name == ROOT and is_free else _mjcf_joint(dice, link)
        children = "\n".join(body(child) for child in links if child.parent == link.name)
        pose = f'pos="{spaced(link.position)}" euler="0 0 {link.yaw}"'
        site = f'<site name="{link.name}_site" size="0.06"/>'
        inertial = f'<inertial pos="0 0 0" mass="{link.mass}" diaginertia="{spaced([_inertia(link)] * 3)}"/>'
        return f'<body name="{link.name}" {pose}>{joint}{inertial}{_mjcf_geom(dice, link)}{site}{children}</body>'

    assets = f'<mesh name="part" file="{_MESH}"/>' if _write_mesh(dice, links, folder) else ""
    couplings = [f'<joint joint1="{each.name}_joint" joint2="{each.mimics}_joint"/>' for each in links if each.mimics]
    (folder / "robot.xml").write_text(
        f"""<mujoco><compiler angle="radian"/><asset>{assets}</asset>
        <worldbody>{body(links[0])}</worldbody><equality>{"".join(couplings)}</equality>{sections}</mujoco>"""
    )
    return "robot.xml"


def _write_mesh(dice: Dice, links: Sequence[Link], folder: Path) -> bool:
    if all(link.shape != "mesh" for link in links):
        return False
    trimesh.creation.cone(dice.uniform(0.02, 0.03), 0.04, sections=dice.randint(4, 8)).export(folder / _MESH)
    return True


def _inertia(link: Link) -> float:
    return link.mass * max(0.05, *link.size) ** 2


def _urdf_link(dice: Dice, link: Link) -> str:
    radius = link.size[0]
    geometry = {
        "box": f'<box size="{spaced(2 * half for half in link.size)}"/>',
        "sphere": f'<sphere radius="{radius}"/>',
        "cylinder": f'<cylinder radius="{radius}" length="{radius / 2}"/>',
        "mesh": f'<mesh filename="{_MESH}"/>',
    }[link.shape]
    roll = math.pi / 2 if link.shape == "cylinder" else 0
    shape = f'<origin rpy="{roll} 0 0"/><geometry>{geometry}</geometry>'
    moments = [f'{axes}="{_inertia(link) * dice.uniform(0.9, 1.1)}"' for axes in ("ixx", "iyy", "izz")]
    moments += [f'{axes}="{_inertia(link) * dice.uniform(-0.05, 0.05)}"' for axes in ("ixy", "ixz", "iyz")]
    inertial = f'<inertial><mass value="{link.mass}"/><inertia {" ".join(moments)}/></inertial>'
    visual = f"<visual>{shape}</visual>" if dice.chance(0.3) else ""
    return f'<link name="{link.name}">{inertial}{visual}<collision>{shape}</collision></link>'


def _urdf_joint(dice: Dice, link: Link) -> str:
    parts = f'<parent link="{link.parent}"/><child link="{link.name}"/>'
    parts += f'<origin xyz="{spaced(link.position)}" rpy="0 0 {link.yaw}"/>'
    if link.joint != "fixed":
        parts += f'<axis xyz="{spaced(link.axis)}"/>'
        parts += f'<dynamics damping="{dice.uniform(0, 0.05)}" friction="{dice.one_of(0, 0, 0.01)}"/>'
    if link.joint in _RANGES:
        reach = _RANGES[link.joint]
        parts += f'<limit lower="{-reach}" upper="{reach}" effort="10" velocity="{dice.uniform(0.5, 10)}"/>'
    if link.mimics:
        parts += f'<mimic joint="{link.mimics}_joint"/>'
    return f'<joint name="{link.name}_joint" type="{link.joint}">{parts}</joint>'


def _mjcf_geom(dice: Dice, link: Link) -> str:
    radius = link.size[0]
    shape = {
        "box": f'type="box" size="{spaced(link.size)}"',
        "sphere": f'type="sphere" size="{radius}"',
        "cylinder": f'type="{dice.one_of("cylinder", "capsule")}" size="{radius} {radius / 4}" zaxis="0 1 0"',
        "mesh": 'type="mesh" mesh="part"',
    }[link.shape]
    return f'<geom {shape} condim="{dice.one_of(3, 3, 3, 4, 6)}" friction="{dice.uniform(0.3, 1.2)}"/>'


def _mjcf_joint(dice: Dice, link: Link) -> str:
    if link.joint == "fixed":
        return ""
    kind = "slide" if link.joint == "prismatic" else "hinge"
    limits = f'range="{-_RANGES[link.joint]} {_RANGES[link.joint]}"' if link.joint in _RANGES else ""
    losses = f'damping="{dice.uniform(0, 0.05)}" frictionloss="{dice.one_of(0, 0, 0.01)}" armature="0.002"'
    return f'<joint name="{link.name}_joint" type="{kind}" axis="{spaced(link.axis)}" {limits} {losses}/>'
