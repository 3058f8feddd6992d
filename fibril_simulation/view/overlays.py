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


class Returns:
    """The newest returns of each lidar, placed by where the lidar was when it acquired them."""

    def __init__(self, model: mujoco.MjModel, layout: Layout) -> None:
        self._lidars: dict[str, tuple[int, Array, Array]] = {}
        self._newest: dict[str, tuple[Frame, Array]] = {}
        self.version = 0
        """Goes up whenever the result of `points` changes."""
        for source in layout.devices.values():
            if traits_of(layout, source.id).scans:
                site = model.site(source.properties["site"])
                rays = scan_directions(source) @ _matrix(site.quat).T
                self._lidars[source.id] = int(site.bodyid[0]), site.pos.copy(), rays

    def follow(self, frame: Frame) -> None:
        for sample in frame.samples:
            if sample.phase == "acquired" and sample.source in self._lidars:
                self._newest = self._newest | {sample.source: (frame, sample.data)}
                self.version += 1

    def forget(self) -> None:
        self._newest = {}
        self.version += 1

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


def contact_lines(frame: Frame, length: float) -> Array:
    """A line along the force of each loaded contact, as n × 2 × 3 end points. The strongest has `length`."""
    contacts: Any = frame.contacts
    contacts = contacts[contacts["wrench"][:, 0] > 0]
    forces = np.einsum("ni,nij->nj", contacts["wrench"][:, :3], contacts["frame"].reshape(-1, 3, 3))
    forces *= np.where(forces[:, 2:] < 0, -length, length) / np.linalg.norm(forces, axis=1).max(initial=1e-9)
    return np.stack((contacts["position"], contacts["position"] + forces), axis=1)


def _matrix(quaternion: Array) -> Array:
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, np.array(quaternion))
    return matrix.reshape(3, 3)
