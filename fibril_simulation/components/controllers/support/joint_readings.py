"""What encoders have delivered about single joints. Controllers judge their goals by this."""

from __future__ import annotations

import math
from typing import NamedTuple

from fibril_simulation.components.api.context import ControllerContext
from fibril_simulation.components.api.episode_state import EndpointPort, Mailbox
from fibril_simulation.components.api.registry import device_traits
from fibril_simulation.components.drivers.support.feedback import encoder_index

_FIELDS = ("position", "velocity", "effort")


class JointReading(NamedTuple):
    """Each number is NaN until the encoder has delivered it."""

    position: float
    velocity: float
    effort: float


class JointSensor:
    """One joint's part of an encoder. Where a delivered number is NaN, the last good one holds."""

    def __init__(self, mailbox: Mailbox, label: str) -> None:
        self._mailbox = mailbox
        self.encoder = mailbox.source.id
        self.indices = [encoder_index(mailbox, field, label, "encoder") for field in _FIELDS]
        """Where the position, the velocity and the effort lie in the encoder's data."""
        self._last = JointReading(math.nan, math.nan, math.nan)

    def read(self) -> JointReading:
        if self._mailbox.data is not None:
            pairs = zip(self._mailbox.data[self.indices].tolist(), self._last, strict=True)
            self._last = JointReading(*(old if math.isnan(new) else new for new, old in pairs))
        return self._last


def joint_sensor(context: ControllerContext, port: EndpointPort, encoder: str | None) -> JointSensor | None:
    """The sensor of an endpoint's joint: in the named encoder, or else in the first that has it. None if it has not."""
    label = port.joint or port.id
    if encoder is None:
        mailboxes = [each for each in context.devices() if device_traits(each.source.type).measures_joints]
    else:
        mailboxes = [context.device(encoder, "encoder")]
    for mailbox in mailboxes:
        if label in mailbox.source.fields[0].labels:
            return JointSensor(mailbox, label)
    return None
