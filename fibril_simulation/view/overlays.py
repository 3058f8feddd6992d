"""What is drawn over the scene: lidar returns and contacts, in the world frame."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.api.registry import traits_of
from fibril_simulation.components.devices.support.rays import scan_directions
from fibril_simulation.frame import Frame
from fibril_simulation.layout import Layout

SECONDS_BEHIND = 0.25
"""After a jump in a trace, this much is read before the new time, to find each lidar's last scan."""

_MAX_POINTS = 20_000
_GRAVITY = 9.81
_MIN_BODY_RADIUS = 0.01
_ARROW_RADII = 3


class Returns:
    """The newest returns of each lidar, placed by where the lidar was when it acquired them."""

    def __init__(self, model: mujoco.MjModel, layout: Layout) -> None:
        self._lidars: dict[str, tuple[int, Array, Array]] = {}
        self._newest: dict[str, tuple[Frame, Array]] = {}
        for source in layout.devices.values():
            if traits_of(layout, source.id).scans:
                site = model.site(source.properties["site"])
                rays = scan_directions(source) @ _matrix(site.quat).T
                self._lidars[source.id] = int(site.bodyid[0]), site.pos.copy(), rays

    def follow(self, frame: Frame) -> None:
        for sample in frame.samples:
            if sample.phase == "acquired" and sample.source in self._lidars:
                self._newest = self._newest | {sample.source: (frame, sample.data)}

    def forget(self) -> None:
        self._newest = {}

    def points(self) -> Array:
        """The returns of all lidars, n × 3."""
        clouds = [np.zeros((0, 3))]
        for id, (frame, ranges) in self._newest.items():
            body, origin, rays = self._lidars[id]
            hit = np.flatnonzero(np.isfinite(ranges))
            hit = hit[:: len(hit) // _MAX_POINTS + 1]
            rotation = _matrix(frame.block("xquat").reshape(-1, 4)[body])
            clouds.append(
                (origin + rays[hit] * ranges[hit, None]) @ rotation.T + frame.block("xpos").reshape(-1, 3)[body]
            )
        return np.concatenate(clouds)


def contact_forces(model: mujoco.MjModel, frame: Frame) -> tuple[Array, Array]:
    """The point and the total force (N) between each two geoms that press on each other, each n × 3.

    It is the force on the side that can move or, if both can, on the lighter one.
    """
    contacts: Any = frame.contacts
    contacts = contacts[contacts["wrench"][:, 0] > 0]
    on_second = np.einsum("ni,nij->nj", contacts["wrench"][:, :3], contacts["frame"].reshape(-1, 3, 3))
    bodies = contacts["bodies"]
    masses = np.where(model.body_weldid[bodies] > 0, model.body_subtreemass[model.body_rootid[bodies]], np.inf)
    forces = np.where(masses[:, :1] < masses[:, 1:], -on_second, on_second)

    geoms = contacts["geoms"].astype(np.int64)
    pairs, pair_of = np.unique(geoms[:, 0] * (model.ngeom + 1) + geoms[:, 1], return_inverse=True)
    loads = contacts["wrench"][:, :1]
    sums = np.zeros((len(pairs), 7))
    np.add.at(sums, pair_of, np.column_stack((loads, loads * contacts["position"], forces)))
    return sums[:, 1:4] / sums[:, :1], sums[:, 4:]


def newtons_per_metre(model: mujoco.MjModel) -> float:
    """The scale of a model's force arrows. The weight of its first free body is somewhat longer than that body."""
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    root = free[0] if len(free) else model.body_rootid[np.argmax(model.body_weldid > 0)]
    radius = model.geom_rbound[model.body_rootid[model.geom_bodyid] == root].max(initial=_MIN_BODY_RADIUS)
    return float(model.body_subtreemass[root] * _GRAVITY / (_ARROW_RADII * radius)) or 1.0


def _matrix(quaternion: Array) -> Array:
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, np.array(quaternion))
    return matrix.reshape(3, 3)
