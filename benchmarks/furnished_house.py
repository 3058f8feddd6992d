"""A generated SDF house, of the size of the published ones: about 900 collision pieces and 150,000 triangles."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

KINDS, PIECES_OF_FURNITURE = 40, 84


def write_house(folder: Path) -> Path:
    """Write the world and its models. The space around the origin is clear."""
    _write_model(folder, "shell", _shell(), _shell(), seed=KINDS)
    for kind in range(KINDS):
        solid = _furniture(np.random.default_rng(kind))
        _write_model(folder, f"furniture_{kind}", solid, solid.subdivide().subdivide(), seed=kind)
    places = [(x, y) for x in np.arange(-7.5, 8, 1.5) for y in np.arange(-6, 6.5, 1.5) if max(abs(x), abs(y)) > 2]
    includes = [
        f"<include><uri>model://furniture_{index % KINDS}</uri><name>furniture {index}</name>"
        f"<pose>{x} {y} 0 0 0 {index}</pose></include>"
        for index, (x, y) in enumerate(places[:PIECES_OF_FURNITURE])
    ]
    includes += [f"<include><uri>model://{name}</uri></include>" for name in ("shell", "sun", "ground_plane")]
    (folder / "house.sdf").write_text(f'<sdf version="1.9"><world name="house">{"".join(includes)}</world></sdf>')
    return folder / "house.sdf"


def _box(size: tuple[float, ...], centre: tuple[float, ...]) -> trimesh.Trimesh:
    return trimesh.creation.box(size).apply_translation(centre)


def _shell() -> trimesh.Trimesh:
    """A concave outer wall, and inner walls with gaps for doors."""
    outer = trimesh.creation.annulus(10.5, 10.7, 2.5, sections=16).apply_translation((0, 0, 1.25))
    inner = [_box((0.1, 4, 2.5), (x, y, 1.25)) for x in (-3.75, 3.75) for y in (-5, 0, 5)]
    return trimesh.util.concatenate([outer, *inner])


def _furniture(random: np.random.Generator) -> trimesh.Trimesh:
    """Shelves on four legs."""
    width, depth, height = random.uniform((0.5, 0.3, 0.8), (0.9, 0.6, 1.8))
    legs = [_box((0.05, 0.05, height), (x * width, y * depth, height / 2)) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
    shelves = [_box((width, depth, 0.03), (0, 0, z)) for z in np.linspace(0.3, height - 0.05, 5)]
    return trimesh.util.concatenate([*legs, *shelves])


def _write_model(folder: Path, name: str, solid: trimesh.Trimesh, shown: trimesh.Trimesh, seed: int) -> None:
    model = folder / "models" / name
    model.mkdir(parents=True)
    grain = np.random.default_rng(seed).integers(90, 200, (64, 64, 3), np.uint8)
    texture = Image.fromarray(grain).resize((1024, 1024), Image.Resampling.BICUBIC)
    shown.visual = trimesh.visual.TextureVisuals(uv=shown.vertices[:, ::2], image=texture)
    solid.export(model / "collision.dae")
    shown.export(model / "visual.obj")
    shapes = "".join(
        f'<{tag} name="shape"><geometry><mesh><uri>model://{name}/{file}</uri></mesh></geometry></{tag}>'
        for tag, file in (("collision", "collision.dae"), ("visual", "visual.obj"))
    )
    link = f'<static>true</static><link name="link">{shapes}</link>'
    (model / "model.sdf").write_text(f'<sdf version="1.9"><model name="{name}">{link}</model></sdf>')
