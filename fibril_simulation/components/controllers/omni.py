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
from fibril_simulation.portable_math import dot, matrix_product, matrix_times_vector, pseudo_inverse, symmetric_eigen


class OmniWheel(Settings):
    """One wheel of an omni base."""

    actuator: str
    position: tuple[Number, Number]
    """Metres, in the base's frame."""
    direction: Number | None = None
    """Radians from +x in which a positive speed drives it. By default, counter-clockwise around the origin."""


class Omni(MobileBase):
    """A base on omni wheels, which can move in any direction."""

    wheels: Annotated[tuple[OmniWheel, ...], Field(min_length=3)]
    wheel_radius: Positive

    def moves_sideways(self) -> bool:
        return True

    def kinematics(self, context: ControllerContext) -> Kinematics:
        rows = []
        for wheel in self.wheels:
            x, y = wheel.position
            angle = math.atan2(y, x) + math.pi / 2 if wheel.direction is None else wheel.direction
            rows.append((math.cos(angle), math.sin(angle), x * math.sin(angle) - y * math.cos(angle)))
        squared_singular_values, _ = symmetric_eigen(matrix_product(np.transpose(rows), rows))
        if squared_singular_values[0] < 1e-12:
            raise InputError(
                "these cannot drive the base every way; check their positions and directions", key="wheels"
            )
        ports = drive_in_mode(context, [each.actuator for each in self.wheels], "wheels", "velocity")
        return FixedWheels(ports, [each.position for each in self.wheels], np.array(rows) / self.wheel_radius)


class FixedWheels(Kinematics):
    """Wheels that are not steered. `speeds` has a row for each: its speed for a unit of vx, of vy and of wz."""

    def __init__(self, ports: Sequence[EndpointPort], places: Sequence[tuple[float, float]], speeds: Array) -> None:
        self.ports = ports
        self.wheel_positions = {port.id: place for port, place in zip(ports, places, strict=True)}
        self._speeds = speeds
        self._inverse = pseudo_inverse(speeds).tolist()
        self._last_twist: Planar | None = None
        self._last_commands: list[float] = []

    def commands(self, twist: Planar, positions: Array | None) -> Sequence[float]:
        if twist != self._last_twist:
            self._last_twist = twist
            self._last_commands = matrix_times_vector(self._speeds, twist).tolist()
        return self._last_commands

    def motion(self, travel: Array, positions: Array) -> Planar:
        wheels = travel.tolist()
        forward, left, turn = [dot(row, wheels) for row in self._inverse]
        return forward, left, turn
