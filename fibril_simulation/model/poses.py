"""Pose: a position and an orientation that can be composed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


@dataclass(frozen=True)
class Pose:
    """Metres and a unit wxyz quaternion. `a * b` is the pose `b`, given in the frame `a`, seen from outside `a`."""

    position: Vector = (0.0, 0.0, 0.0)
    quaternion: Quaternion = (1.0, 0.0, 0.0, 0.0)

    @classmethod
    def from_rpy(cls, position: Sequence[float], angles: Sequence[float]) -> Pose:
        """Turned about the fixed x, y and z axes, in that order, by angles in radians."""
        (cr, cp, cy), (sr, sp, sy) = [math.cos(each / 2) for each in angles], [math.sin(each / 2) for each in angles]
        turn = _product((cy, 0, 0, sy), _product((cp, 0, sp, 0), (cr, sr, 0, 0)))
        return cls((position[0], position[1], position[2]), turn)

    @classmethod
    def facing(cls, direction: Sequence[float]) -> Pose:
        """At the origin, and turned the shortest way so that its z axis points along a direction."""
        x, y, z = direction
        w = math.hypot(x, y, z) + z
        norm = math.hypot(w, x, y)
        return cls(quaternion=(w / norm, -y / norm, x / norm, 0.0) if norm else (0.0, 1.0, 0.0, 0.0))

    def __mul__(self, inner: Pose) -> Pose:
        (x, y, z), (dx, dy, dz) = self.position, self.rotate(inner.position)
        return Pose((x + dx, y + dy, z + dz), _product(self.quaternion, inner.quaternion))

    def inverse(self) -> Pose:
        w, x, y, z = self.quaternion
        back = Pose(quaternion=(w, -x, -y, -z))
        return Pose(back.rotate([-each for each in self.position]), back.quaternion)

    def rotate(self, vector: Sequence[float]) -> Vector:
        """A direction that is given in this frame, seen from outside it."""
        w, x, y, z = self.quaternion
        turned = _product(_product(self.quaternion, (0, vector[0], vector[1], vector[2])), (w, -x, -y, -z))
        return turned[1:]


def _product(first: Quaternion, second: Quaternion) -> Quaternion:
    (a, b, c, d), (w, x, y, z) = first, second
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )
