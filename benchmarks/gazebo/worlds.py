"""The SDF worlds that both simulators load: a walled yard, and a furnished house."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path

import trimesh

Shape = tuple[str, str]
"""A `<geometry>`'s content, and its position."""

_GROUND = """<model name="ground"><static>true</static><link name="link">
  <collision name="ground"><geometry><plane><normal>0 0 1</normal><size>50 50</size></plane></geometry></collision>
  <visual name="ground"><geometry><plane><normal>0 0 1</normal><size>50 50</size></plane></geometry></visual>
</link></model>"""


def world_sdf(elements: Sequence[str]) -> str:
    return "\n".join(['<sdf version="1.9"><world name="bench">', _GROUND, *elements, "</world></sdf>"])


def yard() -> list[str]:
    """Four walls, 16 m apart."""
    return [_model("walls", 0, 0, _walls(16, 16))]


def house(folder: Path) -> list[str]:
    """Five rooms with 40 pieces of furniture, of which 8 are meshes, and 4 loose boxes. The middle room is empty."""
    mesh = folder / "pouf.stl"
    trimesh.creation.icosphere(subdivisions=3, radius=0.25).export(mesh)
    walls = _walls(14, 10)
    for x, y in itertools.product((-1, 1), repeat=2):
        walls += [_box(0.1, 4, 2.4, 2 * x, 3 * y, 1.2), _box(4, 0.1, 2.4, 5 * x, 0.05 * y, 1.2)]
    shelf = [_box(1, 0.3, 0.02, 0, 0, 0.1 + 0.4 * level) for level in range(5)]
    shelf += [_box(0.02, 0.3, 1.8, x, 0, 0.9) for x in (-0.51, 0.51)]
    sofa = [_box(1.8, 0.8, 0.4, 0, 0, 0.2), _box(1.8, 0.2, 0.5, 0, 0.3, 0.65)]
    chair = [*_table(0.4, 0.4, 0.45), _box(0.4, 0.03, 0.45, 0, 0.18, 0.7)]
    pouf = [(f"<mesh><uri>{mesh.as_uri()}</uri></mesh>", "0 0 0.25")]
    room = [
        ("table", 4.5, 2.5, _table(1.4, 0.8, 0.75)),
        *(("chair", x, y, chair) for x, y in itertools.product((4.1, 4.9), (1.8, 3.2))),
        ("shelf", 6.2, 4.7, shelf),
        ("sofa", 3.2, 4.4, sofa),
        ("cabinet", 6.5, 1, [_box(0.5, 1, 0.9, 0, 0, 0.45)]),
        ("pouf", 2.8, 1, pouf),
        ("pouf", 1.2, 4, pouf),
    ]
    models = [_model("walls", 0, 0, walls)]
    for mirror_x, mirror_y in itertools.product((-1, 1), repeat=2):
        for name, x, y, shapes in room:
            models.append(_model(f"{name}_{len(models)}", mirror_x * x, mirror_y * y, shapes))
        box = [_box(0.3, 0.3, 0.3, 0, 0, 0.15)]
        models.append(_model(f"box_{len(models)}", mirror_x * 1.4, mirror_y * 2.5, box, static=False))
    return models


def _box(length: float, width: float, height: float, x: float, y: float, z: float) -> Shape:
    return f"<box><size>{length} {width} {height}</size></box>", f"{x:g} {y:g} {z:g}"


def _walls(length: float, width: float) -> list[Shape]:
    walls = [_box(length, 0.1, 2.4, 0, side * width / 2, 1.2) for side in (-1, 1)]
    return walls + [_box(0.1, width, 2.4, side * length / 2, 0, 1.2) for side in (-1, 1)]


def _table(length: float, width: float, height: float) -> list[Shape]:
    leg = f"<cylinder><radius>0.02</radius><length>{height}</length></cylinder>"
    corners = itertools.product((-0.45 * length, 0.45 * length), (-0.45 * width, 0.45 * width))
    return [_box(length, width, 0.03, 0, 0, height), *((leg, f"{x:g} {y:g} {height / 2}") for x, y in corners)]


def _model(name: str, x: float, y: float, shapes: Sequence[Shape], *, static: bool = True) -> str:
    elements = [
        f'<{tag} name="{tag}_{number}"><pose>{position} 0 0 0</pose><geometry>{geometry}</geometry></{tag}>'
        for number, (geometry, position) in enumerate(shapes)
        for tag in ("collision", "visual")
    ]
    if not static:
        moments = "".join(f"<{axis}>0.015</{axis}>" for axis in ("ixx", "iyy", "izz"))
        elements.append(f"<inertial><pose>0 0 0.15 0 0 0</pose><mass>1</mass><inertia>{moments}</inertia></inertial>")
    head = f"<static>{str(static).lower()}</static><pose>{x:g} {y:g} 0 0 0 0</pose>"
    return f'<model name="{name}">{head}<link name="link">{"".join(elements)}</link></model>'
