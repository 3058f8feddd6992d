"""`type: mecanum`: four wheels with rollers at 45 degrees."""

from __future__ import annotations

import numpy as np

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.controllers.omni import FixedWheels
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase, drive_in_mode
from fibril_simulation.manifest.settings import Positive

# The signs of each wheel's speed for a move to the left, and for a turn to the left.
_WHEELS = {"front_left": (-1, -1), "front_right": (1, 1), "rear_left": (1, -1), "rear_right": (-1, 1)}


class Mecanum(MobileBase):
    """A mecanum base. Seen from above, the top rollers must form an X."""

    front_left: str
    front_right: str
    rear_left: str
    rear_right: str
    wheel_radius: Positive
    wheel_separation: Positive
    """Metres between the left and right wheels."""
    wheelbase: Positive
    """Metres between the front and rear axles."""

    def moves_sideways(self) -> bool:
        return True

    def kinematics(self, context: ControllerContext) -> Kinematics:
        ports = [drive_in_mode(context, [getattr(self, key)], key, "velocity")[0] for key in _WHEELS]
        lever = (self.wheel_separation + self.wheelbase) / 2
        rows = [(1, left, turn * lever) for left, turn in _WHEELS.values()]
        x, y = self.wheelbase / 2, self.wheel_separation / 2
        return FixedWheels(ports, [(x, y), (x, -y), (-x, y), (-x, -y)], np.array(rows) / self.wheel_radius)
