"""Starting rclpy, and turning our descriptions of topics into its own."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fibril_simulation.errors import InputError

try:
    import rclpy
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
except ImportError as error:
    raise InputError(f"this needs ROS 2 ({error}); source it, or run `make setup` and use .venv/bin") from error

if TYPE_CHECKING:
    from fibril_simulation.manifest.ros import Qos


@contextmanager
def ros_node(name: str, arguments: Sequence[str] = ()) -> Iterator[Any]:
    """A node in a context of its own, which leaves signals to the caller: rclpy would shut down before we had."""
    context = rclpy.Context()
    try:
        rclpy.init(args=list(arguments), context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(name, context=context, automatically_declare_parameters_from_overrides=True)
    except Exception as error:
        raise InputError(f"ROS cannot start with these arguments: {error}") from error
    try:
        yield node
    finally:
        node.destroy_node()
        context.try_shutdown()


def interface(name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Imu`."""
    module, _, member = name.replace("/", ".").rpartition(".")
    try:
        return getattr(importlib.import_module(module), member)
    except ImportError as error:
        raise InputError(f"this needs the ROS package {name.partition('/')[0]} ({error}); install it") from error


def qos_profile(qos: Qos) -> Any:
    reliability = ReliabilityPolicy[(qos.reliability or "reliable").upper()]
    return QoSProfile(depth=qos.depth, reliability=reliability, durability=DurabilityPolicy[qos.durability.upper()])
