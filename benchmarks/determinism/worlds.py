"""Random worlds, as SDF, MJCF, a map or a mesh, and the objects and people in them. The robots' place is kept clear."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from benchmarks.determinism.dice import Dice, spaced


def random_world(dice: Dice, folder: Path) -> str:
    """Write a world into `folder`, and return its file's name."""
    return dice.one_of(_sdf_world, _sdf_world, _mjcf_world, _mjcf_world, _map, _mesh_world)(dice, folder)


def random_objects(dice: Dice, folder: Path, *, needs_a_loose_one: bool) -> dict[str, Any]:
    objects = {f"object{number}": _object(dice, folder, number) for number in range(dice.one_of(0, 0, 1, 1, 2))}
    if needs_a_loose_one:
        objects["payload"] = {"box": [0.05, 0.05, 0.05], "mass": 0.1, "pose": {"position": _place(dice, 0.3, 0.5)}}
    return objects


def _place(dice: Dice, nearest: float = 0.7, furthest: float = 1.5) -> list[float]:
    angle, distance = dice.uniform(0, math.tau), dice.uniform(nearest, furthest)
    return [distance * math.cos(angle), distance * math.sin(angle)]


def _object(dice: Dice, folder: Path, number: int) -> dict[str, Any]:
    size = dice.uniform(0.04, 0.12)
    shape = dice.one_of("box", "box", "sphere", "cylinder", "capsule", "mesh", "sdf")
    if shape == "mesh":
        thing: dict[str, Any] = {"model": _write_arch(dice, folder / f"object{number}.stl"), "scale": 0.3}
    elif shape == "sdf":
        (folder / f"object{number}.sdf").write_text(f'<sdf version="1.9">{_sdf_model(dice, "thing", folder)}</sdf>')
        thing = {"model": f"object{number}.sdf"}
    elif shape == "box":
        thing = {"box": [size, 2 * size, size]}
    elif shape == "sphere":
        thing = {"sphere": size}
    else:
        thing = {shape: {"radius": size, "height": 3 * size}}
    thing |= dice.maybe(mass=dice.uniform(0.2, 3), friction=dice.uniform(0.1, 1), spawnable=dice.randint(1, 2))
    role = dice.one_of("loose", "loose", "static", "person")
    if role == "person":
        path = {"points": [_place(dice, 0.5, 0.7), dice.vector(0.3, 2), _place(dice)], "speed": dice.uniform(0.5, 3)}
        return thing | {"path": path | dice.maybe(loop=True, delay=0.05, max_force=50)}
    pose = {"position": _place(dice, 0.45, 1), "rpy": [0, 0, dice.uniform(-3, 3)]}
    return thing | {"pose": pose, "static": role == "static"}


def _write_arch(dice: Dice, path: Path) -> str:
    """A concave mesh: an L-shaped wall."""
    long, thick, height = dice.uniform(0.3, 0.5), dice.uniform(0.05, 0.1), dice.uniform(0.2, 0.4)
    outline = np.array([(0, 0), (long, 0), (long, thick), (thick, thick), (thick, long), (0, long)])
    fan = np.array([(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)])
    trimesh.creation.extrude_triangulation(outline, fan, height).export(path)
    return path.name


def _sdf_model(dice: Dice, name: str, folder: Path, pose: str = "") -> str:
    size = dice.uniform(0.05, 0.15)

    def link(link_name: str, height: float) -> str:
        geometry = dice.one_of(
            f"<box><size>{2 * size} {size} {2 * size}</size></box>",
            f"<sphere><radius>{size}</radius></sphere>",
            f"<cylinder><radius>{size}</radius><length>{2 * size}</length></cylinder>",
            f"<ellipsoid><radii>{size} {size / 2} {size}</radii></ellipsoid>",
        )
        if dice.chance(0.1):
            geometry = f"<mesh><uri>{_write_arch(dice, folder / f'{name}_{dice.getrandbits(32)}.obj')}</uri></mesh>"
        friction = f"<surface><friction><ode><mu>{dice.uniform(0.2, 1)}</mu></ode></friction></surface>"
        shapes = f'<collision name="c"><geometry>{geometry}</geometry>{friction}</collision>'
        shapes += f'<visual name="v"><geometry>{geometry}</geometry></visual>' if dice.chance(0.5) else ""
        return f'<link name="{link_name}"><pose>0 0 {height} 0 0 0</pose>{shapes}</link>'

    parts = link("body", size)
    if dice.chance(0.25):
        kind = dice.one_of("revolute", "prismatic", "ball", "fixed")
        axis = "<axis><xyz>1 0 0</xyz><limit><lower>-0.2</lower><upper>0.2</upper></limit></axis>"
        parts += link("lid", 3.2 * size)
        parts += f'<joint name="hinge" type="{kind}"><parent>body</parent><child>lid</child>{axis}</joint>'
    return f'<model name="{name}"><static>{dice.one_of("true", "true", "false")}</static>{pose}{parts}</model>'


def _sdf_world(dice: Dice, folder: Path) -> str:
    models = []
    for number in range(dice.randint(1, 3)):
        pose = f"<pose>{spaced(_place(dice))} 0 0 0 {dice.uniform(-3, 3)}</pose>"
        if dice.chance(0.3):
            model = folder / "models" / f"kit{number}"
            model.mkdir(parents=True)
            (model / "model.sdf").write_text(f'<sdf version="1.9">{_sdf_model(dice, model.name, model)}</sdf>')
            models.append(f"<include><uri>model://{model.name}</uri>{pose}</include>")
        else:
            models.append(_sdf_model(dice, f"model{number}", folder, pose))
    (folder / "world.sdf").write_text(f'<sdf version="1.9"><world name="w">{"".join(models)}</world></sdf>')
    return "world.sdf"


def _mjcf_world(dice: Dice, folder: Path) -> str:
    def at(height: float) -> str:
        return f'pos="{spaced(_place(dice))} {height}"'

    things = (
        f'<geom type="box" size="0.1 0.3 0.3" {at(0.3)}/>',
        f'<body name="marker" mocap="true" {at(0.1)}><geom size="0.1"/></body>',
        f'<body name="ball" {at(0.15)}><freejoint/><geom size="0.1" mass="0.3"/></body>',
        f'<body name="bob" {at(0.5)}><joint type="ball"/><geom size="0.05" pos="0.2 0 0"/></body>',
    )
    chosen = dice.some_of(things)
    if dice.chance(0.05):
        chosen.append(f'<flexcomp name="rope" dim="1" count="4 1 1" spacing=".1 .1 .1" radius=".02" {at(0.03)}/>')
    floor = '<geom name="floor" type="plane" size="0 0 1"/>'
    (folder / "world.xml").write_text(f"<mujoco><worldbody>{floor}{''.join(chosen)}</worldbody></mujoco>")
    return "world.xml"


def _map(dice: Dice, folder: Path) -> str:
    cells = np.full((20, 20), 254, np.uint8)
    for _ in range(dice.randint(1, 6)):
        row, column = dice.randrange(20), dice.randrange(20)
        cells[row : row + dice.randint(1, 8), column : column + dice.randint(1, 8)] = dice.one_of(0, 0, 205)
    cells[0] = 0
    cells[6:14, 6:14] = 254
    image = f"map.{dice.one_of('pgm', 'png')}"
    Image.fromarray(cells).save(folder / image)
    thresholds = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    origin = [-2, -2, dice.one_of(0, 0.05)]
    (folder / "map.yaml").write_text(json.dumps({"image": image, "resolution": 0.2, "origin": origin, **thresholds}))
    return "map.yaml"


def _mesh_world(dice: Dice, folder: Path) -> str:
    """Uneven ground. The larger kind has enough triangles to collide as a height field."""
    side = dice.one_of(3, 3, 4, 24)
    steps = np.linspace(-2, 2, side)
    vertices = [(x, y, dice.uniform(0, 0.02)) for x in steps for y in steps]
    corners = [row * side + column for row in range(side - 1) for column in range(side - 1)]
    faces = [face for at in corners for face in ((at, at + side, at + side + 1), (at, at + side + 1, at + 1))]
    name = f"ground.{dice.one_of('stl', 'obj', 'ply')}"
    trimesh.Trimesh(vertices, faces).export(folder / name)
    return name
