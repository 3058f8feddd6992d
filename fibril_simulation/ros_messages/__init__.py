"""ROS topics, messages and tf, with no need of ROS. These names are what an extension's own message builds on."""

from __future__ import annotations

from fibril_simulation.ros_messages.message_type import MessageEncoder, MessageType, Publication
from fibril_simulation.ros_messages.template import Template

__all__ = ["MessageEncoder", "MessageType", "Publication", "Template"]
