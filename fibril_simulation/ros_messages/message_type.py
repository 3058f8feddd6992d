"""The base of every ROS message type: how to write it from a Device's value, and how to read it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.layout import Source
from fibril_simulation.manifest.ros import Topic

Encode = Callable[[int, NDArray[Any]], bytes]
"""Makes a serialised message from a stamp in nanoseconds and a Sample's data."""

EXACT_VARIANCE = 1e-6
"""Published for a field that has no noise. Filters divide by a variance, and ROS takes 0 to mean "unknown"."""


@dataclass(frozen=True)
class Publication:
    """A request to publish one Device or output. `settings` is its entry in the Manifest's `ros.topics`."""

    source: Source
    settings: Topic
    frame: str
    child_frame: str = ""
    """The frame whose pose the message gives, if it gives one."""
    prefix: str = ""
    """Of the placed robot whose Manifest has `settings`."""

    def variance(self, field_name: str, exact: float = EXACT_VARIANCE) -> float:
        """Of one sample of a Device's field. It is never 0: a field with no noise gets `exact`."""
        return float(np.max(self.source.properties["variances"][field_name])) or exact

    def covariance(self, field_name: str, exact: float = EXACT_VARIANCE) -> NDArray[np.float64]:
        """The 3 × 3 covariance of a field with three axes, whose noise may differ."""
        variances = np.broadcast_to(self.source.properties["variances"][field_name], 3)
        return np.diag(np.where(variances > 0, variances, exact))

    def chosen_fields(self) -> Collection[str]:
        """The fields that the entry's `fields` selects; by default all."""
        known = self.source.spans
        if self.settings.fields is None:
            return known
        for name in self.settings.fields:
            if name not in known:
                raise InputError(no_such("field", name, known), key="fields")
        return self.settings.fields


@dataclass(frozen=True)
class MessageEncoder:
    """`facts` are what stays the same in every message. `fibril_sim conform` compares them with a bag's."""

    encode: Encode
    facts: Mapping[str, Any] = field(default_factory=dict)


class MessageType:
    """One ROS message type. A subclass defines `encoder` to publish it, and `decode` to take it as a command.

    The `message` that a method is given may be rclpy's or rosbags'.
    """

    name: ClassVar[str]
    """Such as `sensor_msgs/msg/Imu`."""
    required_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that a Device must have to be published as this."""
    has_header: ClassVar[bool] = True
    from_hardware: ClassVar[bool] = False
    """A topic of this type in a real robot's bag is taken to be a sensor's."""
    definition: ClassVar[str] = ""
    """The text of the `.msg` file, for a type that is not part of ROS. `trace export` puts it into the bag."""

    def fits(self, source: Source) -> bool:
        """Whether this can carry the value of a Device or an output."""
        return all(name in source.spans for name in self.required_fields)

    def keys(self, source: Source) -> tuple[str, ...]:
        """The keys of a `ros.topics` entry that `encoder` reads, besides those that every topic has."""
        return ()

    def encoder(self, publication: Publication) -> MessageEncoder:
        raise InputError(f"{self.name} can only be received; choose another type", key="type")

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        """The value of an input. Raises InputError for a malformed message."""
        raise InputError(f"{self.name} is no command")

    def facts(self, message: Any) -> dict[str, Any]:
        """The counterpart of `MessageEncoder.facts`, from a real robot's message."""
        return {}

    def readings(self, message: Any) -> dict[str, float]:
        """The numbers in a real robot's message, by field and element, such as `position[elbow]`."""
        return {}


def vector_readings(message: Any, fields: Iterable[str]) -> dict[str, float]:
    """The x, y and z of each named member of a message."""
    return {f"{name}[{axis}]": getattr(getattr(message, name), axis) for name in fields for axis in "xyz"}


def float32_fact(value: float) -> float:
    """A float32 without the false digits that it gains as a float64."""
    return float(f"{value:.7g}")
