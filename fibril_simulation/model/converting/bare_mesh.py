"""A mesh file by itself, as a world or as an object."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from fibril_simulation.model.converting.builder import Y_UP, Builder, Look
from fibril_simulation.model.converting.world_meshes import MeshUse, visual_pieces
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.poses import Pose
from fibril_simulation.portable_math import Array

_LARGEST_PLAUSIBLE = 1500.0  # m


def convert_mesh_world(path: Path) -> ModelFiles:
    """A fixed body that is named as the file is. Lengths are metres, and z is up."""
    builder, use = Builder(path, "mesh"), MeshUse(path)
    extent, pose = _extent(use), Pose()
    # glTF says that y is up, but many files for robots have z up. A world is wider than it is high.
    if path.suffix.lower() in (".glb", ".gltf") and extent[1] < extent[2]:
        pose = Y_UP
        builder.warnings.append("its y axis is taken as up, as glTF says; to turn it yourself, place it under objects")
    if extent.max() > _LARGEST_PLAUSIBLE:
        remedy = "if it is in millimetres, place it under objects with scale: 0.001 and static: true"
        builder.warnings.append(f"it is {extent.max():.0f} m across; {remedy}")
    body = builder.world.add("body", {"name": builder.unique("body", path.stem)})
    builder.add_visual_mesh(body, use, pose, Look())
    builder.add_collision_mesh(body, use, pose, terrain=True)
    builder.light_evenly()
    return builder.finish()


def convert_mesh_object(path: Path, scale: float) -> ModelFiles:
    """One body in the file's own units. Its collision pieces are made to suit the size that `scale` will give it."""
    builder = Builder(path, "mesh")
    body = builder.world.add("body", {"name": "mesh"})
    body.add("freejoint")
    builder.add_visual_mesh(body, MeshUse(path), Pose(), Look())
    builder.add_collision_mesh(body, MeshUse(path, (scale, scale, scale)), Pose(), terrain=False, unit=scale)
    return builder.finish()


def _extent(use: MeshUse) -> Array:
    lines = [line for piece in visual_pieces(use) for line in piece.content.splitlines() if line.startswith(b"v ")]
    vertices = np.array([line.split()[1:] for line in lines] or [[b"0"] * 3], float)
    return np.asarray(np.ptp(vertices, axis=0))
