"""`type: omni`: three or more fixed wheels with free rollers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import Array, EndpointPort
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, Planar, drive_in_mode
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.settings import Number, Positive, Settings


class OmniWheel(Settings):
    actuator: str
    position: tuple[Number, Number]
    """Metres, in the base's frame."""
    direction: Number | None = None
    """Radians from +x in which a positive speed drives it. By default, counter-clockwise around the origin."""


class Omni(MobileBase):
    wheels: Annotated[tuple[OmniWheel, ...], Field(min_length=3)]
    wheel_radius: Positive

    def kinematics(self, context: ControllerContext) -> Kinematics:
        rows = []
        for wheel in self.wheels:
            x, y = wheel.position
            angle = math.atan2(y, x) + math.pi / 2 if wheel.direction is None else wheel.direction
            rows.append((math.cos(angle), math.sin(angle), x * math.sin(angle) - y * math.cos(angle)))
        if np.linalg.matrix_rank(rows, 1e-6) < 3:
            raise InputError(
                "these cannot drive the base every way; check their positions and directions", key="wheels"
            )
        ports = drive_in_mode(context, [each.actuator for each in self.wheels], "wheels", "velocity")
        return FixedWheels(ports, np.array(rows) / self.wheel_radius)


class FixedWheels(Kinematics):
    """`speeds` has a row for each wheel: its speed for a unit of vx, of vy and of wz."""

    def __init__(self, ports: Sequence[EndpointPort], speeds: Array) -> None:
        self.ports, self._speeds, self._inverse = ports, speeds, np.linalg.pinv(speeds)

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        speeds: list[float] = (self._speeds @ twist).tolist()
        return speeds

    def motion(self, travel: Array, positions: Array) -> Planar:
        forward, left, turn = (self._inverse @ travel).tolist()
        return forward, left, turn
