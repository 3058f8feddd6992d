"""Keeping tracks and skid-steered wheels on the ground.

MuJoCo's contact model lifts whatever slides, so a robot would hop in a skid turn, and turn far too little. With the
elliptic cone the lift is known before the solver runs, so it is subtracted from each contact's reference acceleration.
"""

from __future__ import annotations

import math

import numpy as np

from fibril_simulation.components.api.episode_state import EpisodeState
from fibril_simulation.engine.timing import Task


class Skidding(Task):
    """Removes the lift from the contacts of skidding bodies. It runs in every tick, after the drivers."""

    name = "the skidding correction"
    due = 0

    def __init__(self, state: EpisodeState) -> None:
        self._data = state.data
        skids = np.isin(state.model.geom_bodyid, list(state.skidding))
        self._geoms = frozenset(np.flatnonzero(skids).tolist())

    def run(self, tick: int) -> None:
        contacts, reference = self._data.contact, self._data.efc_aref
        original = reference.tolist()
        for geoms, row, dimension, friction in zip(
            contacts.geom.tolist(),
            contacts.efc_address.tolist(),
            contacts.dim.tolist(),
            contacts.friction[:, 0].tolist(),
            strict=True,
        ):
            if row >= 0 and dimension >= 3 and not self._geoms.isdisjoint(geoms):
                reference[row] = original[row] - friction * math.hypot(original[row + 1], original[row + 2])
