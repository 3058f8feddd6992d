"""The names and measures of the soccer field, which its Device, its Domain and its frontend share."""

from __future__ import annotations

import numpy as np

from fibril_simulation.components.api.episode_state import Array

TEAMS = ("yellow", "blue")
NUMBERS = (1, 2, 3, 4, 5)
ROBOTS = tuple(f"{team}{number}" for team in TEAMS for number in NUMBERS)
BALL = "ball"
SIZE = (300, 150)
"""Dots, from the corner at the world's −x and −y."""
DOTS_PER_METRE = 100
MARKER_DOTS = 10
"""How far to a robot's right its marker is."""
FRAME_SECONDS = 0.033
BENCHED = "soccer:benched"
"""The shared array that is 1 for each of ROBOTS that is left out."""


def to_dots(position: Array) -> Array:
    dots: Array = position[..., :2] * DOTS_PER_METRE + np.divide(SIZE, 2)
    return dots


def to_metres(x: float, y: float) -> tuple[float, float]:
    return (x - SIZE[0] / 2) / DOTS_PER_METRE, (y - SIZE[1] / 2) / DOTS_PER_METRE
