"""Feedback for drivers and controllers: the true state of joints, or what an encoder delivers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import Array, Mailbox, reader
from fibril_simulation.components.drivers.support.motors import Motors
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.document import within


def encoder_index(encoder: Mailbox, field: str, label: str, key: str) -> int:
    """Where in an encoder's data a joint's (or a belt's) "position" or "velocity" lies."""
    source = encoder.source
    labels = next((each.labels for each in source.fields if each.name == field), ())
    if label not in labels:
        raise InputError(f"{source.id} does not measure the {field} of {label}; name an encoder that has it", key=key)
    return int(source.spans[field].start) + labels.index(label)


class Feedback:
    """The measured state of a group of endpoints: the true one, or that of the encoder which an endpoint names.

    `position()` and `velocity()` may return views, so copy a result to keep it. Until an encoder has delivered, and
    while it reads NaN, the last good value holds.
    """

    def __init__(self, endpoints: Sequence[Endpoint[Any]], motors: Motors, encoders: Sequence[str | None]) -> None:
        self.position: Callable[[], Array] = reader(motors.positions, motors.position_index)
        self.velocity: Callable[[], Array] = reader(motors.velocities, motors.velocity_index)
        if any(encoders):
            self.position = _through_encoders(self.position, "position", endpoints, encoders)
            self.velocity = _through_encoders(self.velocity, "velocity", endpoints, encoders)


def _through_encoders(
    read_true: Callable[[], Array], field: str, endpoints: Sequence[Endpoint[Any]], encoders: Sequence[str | None]
) -> Callable[[], Array]:
    # For each encoder: its mailbox, the endpoints that it serves, and where their values lie in its data.
    by_encoder: dict[str, tuple[Mailbox, list[int], list[int]]] = {}
    for index, (endpoint, name) in enumerate(zip(endpoints, encoders, strict=True)):
        if name is None:
            continue
        if endpoint.joint < 0:
            raise endpoint.refuse("an encoder measures a joint, and this actuator is not on one", "driver.encoder")
        with within(endpoint.context.key):
            mailbox = endpoint.context.device(name, "driver.encoder")
            _, indices, offsets = by_encoder.setdefault(mailbox.source.id, (mailbox, [], []))
            joint = endpoint.context.model.joint(endpoint.joint).name
            offsets.append(encoder_index(mailbox, field, joint, "driver.encoder"))
            indices.append(index)
    reads = [(mailbox, np.array(indices), np.array(offsets)) for mailbox, indices, offsets in by_encoder.values()]
    held = read_true().copy()

    def measure() -> Array:
        values = read_true().copy()
        for mailbox, indices, offsets in reads:
            if mailbox.data is not None:
                delivered = mailbox.data[offsets]
                held[indices] = np.where(np.isnan(delivered), held[indices], delivered)
            values[indices] = held[indices]
        return values

    return measure
