"""`sensor_msgs/Joy`: a base's command from a joystick. Axis 0 turns, and axis 1 drives."""

from __future__ import annotations

from typing import Any

from fibril_simulation.components.api.episode_state import InputPort
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.ros import Topic
from fibril_simulation.ros_messages.message_type import MessageType


class Joy(MessageType):
    name = "sensor_msgs/msg/Joy"

    def decode(self, message: Any, port: InputPort, settings: Topic) -> Any:
        if len(message.axes) < 2:
            raise InputError("a Joy message needs two axes")
        turn, forward = float(message.axes[0]), float(message.axes[1])
        return {"vx": forward * settings.linear_scale, "wz": turn * settings.angular_scale}
