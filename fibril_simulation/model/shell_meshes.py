"""Meshes that are only a surface. Older versions of MuJoCo took them as they were, so published models have them."""

from __future__ import annotations

import re

import mujoco

_SHELL_MESH = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
_SHELL_GEOM, _SOLID_GEOM = mujoco.mjtGeomInertia.mjINERTIA_SHELL, mujoco.mjtGeomInertia.mjINERTIA_VOLUME


def mend_shell_meshes(spec: mujoco.MjSpec, error: str) -> bool:
    """Edit a spec that failed to compile because of such a mesh. Returns whether anything was changed.

    A geom's `shellinertia` moves to its mesh. Any other mesh with no volume weighs nothing, unless its geom has a mass.
    """
    flat = re.search(r"mesh volume is too small: (.+?) ?\. Try", error)
    if flat is None and "inertia should be specified in the mesh" not in error:
        return False
    geoms = [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    shells = {geom.meshname for geom in geoms if geom.typeinertia == _SHELL_GEOM}
    names = shells | ({flat[1]} if flat else set())
    is_changed = bool(shells)
    for mesh in spec.meshes:
        if mesh.name in names and mesh.inertia != _SHELL_MESH:
            mesh.inertia, is_changed = _SHELL_MESH, True
    for geom in geoms:
        if geom.meshname in names - shells:
            geom.density = 0
        geom.typeinertia = _SOLID_GEOM
    return is_changed
