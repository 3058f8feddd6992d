"""Making a joint follow position setpoints, whatever its endpoint's command means."""

from __future__ import annotations

import math

from fibril_simulation.components.api.episode_state import EndpointPort
from fibril_simulation.components.controllers.support.goals import Gains
from fibril_simulation.components.controllers.support.joint_readings import JointReading
from fibril_simulation.components.controllers.support.trajectory_goal import Setpoint

# A time constant of 0.1 s stays stable with the few tens of milliseconds by which a bus and an encoder are late.
_VELOCITY_GAINS = Gains(p=10)


def why_no_position_loop(port: EndpointPort, gains: Gains | None) -> str | None:
    """Why an endpoint cannot follow positions, or None if it can."""
    if port.mode in ("position", "velocity") or gains is not None:
        return None
    return f"{port.id} takes {port.mode}, so the controller needs `gains` for it, or else give it a position servo"


def command_for(port: EndpointPort, gains: Gains | None, wanted: Setpoint, reading: JointReading) -> float:
    """The endpoint's command. Until the encoder has delivered, a loop that needs it gives its feed-forward alone."""
    if port.mode == "position":
        return wanted.position
    gains = gains or _VELOCITY_GAINS
    feed_forward = wanted.velocity if port.mode == "velocity" else wanted.effort
    feedback = gains.p * (wanted.position - reading.position) + gains.d * (wanted.velocity - reading.velocity)
    return feed_forward if math.isnan(feedback) else feed_forward + feedback
