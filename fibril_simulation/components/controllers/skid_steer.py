"""`type: skid_steer`: tracks, or rows of wheels, that slip sideways to turn."""

from __future__ import annotations

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.controllers.diff_drive import Side, TwoSides
from fibril_simulation.components.controllers.support.mobile_base import Kinematics, MobileBase
from fibril_simulation.manifest.settings import Positive


class SkidSteer(MobileBase):
    """A skid-steered base. It ignores a command's `vy`."""

    left: Side
    right: Side
    track_separation: Positive
    """Metres between the middles of the two sides."""
    turn_slip: Positive = 1
    """How many times slower it turns than it would with no slip. Commands and odometry both allow for this."""
    wheel_radius: Positive = 1
    """Metres, for wheels. Leave it out for tracks, whose command is in m/s already."""

    def kinematics(self, context: ControllerContext) -> Kinematics:
        return TwoSides(context, self.left, self.right, self.wheel_radius, self.track_separation * self.turn_slip)
