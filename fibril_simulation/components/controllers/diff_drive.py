"""`type: diff_drive`: wheels on the left and on the right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.manifest.settings import Positive

Side = Annotated[tuple[str, ...], Field(min_length=1)]


class DiffDrive(MobileBase):
    """A differential drive. It ignores a command's `vy`."""

    left: Side
    right: Side
    wheel_radius: Positive
    wheel_separation: Positive

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return TwoSides(context, self.left, self.right, self.wheel_radius, self.wheel_separation)


class TwoSides(Kinematics):
    """The kinematics of a base whose left and right sides are each driven at one speed."""

    def __init__(self, context: ControllerContext, left: Side, right: Side, radius: float, separation: float) -> None:
        self.ports = [
            *drive_in_mode(context, left, "left", "velocity"),
            *drive_in_mode(context, right, "right", "velocity"),
        ]
        self._left_count, self._right_count = len(left), len(right)
        self._radius, self._separation = radius, separation
        sides = [separation / 2] * len(left) + [-separation / 2] * len(right)
        self.wheel_positions = {port.id: (0, y) for port, y in zip(self.ports, sides, strict=True)}

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        forward, turn = twist[0], twist[2] * self._separation / 2
        left, right = (forward - turn) / self._radius, (forward + turn) / self._radius
        return [left] * self._left_count + [right] * self._right_count

    def motion(self, travel: Array, positions: Array) -> Planar:
        wheels = travel.tolist()
        left = self._radius * sum(wheels[: self._left_count]) / self._left_count
        right = self._radius * sum(wheels[self._left_count :]) / self._right_count
        return (left + right) / 2, 0.0, (right - left) / self._separation
