"""Keeping tracks and skid-steered wheels on the ground.

MuJoCo's convex contact lifts whatever slides, so a skid turn would hop and turn far too little. Under the elliptic
cone that lift is known before the solver runs, and is taken off each contact's reference acceleration.
"""

from __future__ import annotations

import math

import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.timing import Task


class Skidding(Task):
    """Runs in every tick, after the drivers."""

    name, due = "the contacts of what skids", 0

    def __init__(self, episode_state: EpisodeState) -> None:
        self._data = episode_state.data
        self._geoms = frozenset(
            np.flatnonzero(np.isin(episode_state.model.geom_bodyid, list(episode_state.skidding))).tolist()
        )

    def run(self, tick: int) -> None:
        contacts, reference = self._data.contact, self._data.efc_aref
        wanted = reference.tolist()
        about = (
            contacts.geom.tolist(),
            contacts.efc_address.tolist(),
            contacts.dim.tolist(),
            contacts.friction[:, 0].tolist(),
        )
        for geoms, row, dimension, friction in zip(*about, strict=True):
            if row >= 0 and dimension >= 3 and not self._geoms.isdisjoint(geoms):
                reference[row] = wanted[row] - friction * math.hypot(wanted[row + 1], wanted[row + 2])
