"""Starting rclpy, and finding its classes for message types and QoS."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fibril_simulation.errors import InputError
from fibril_simulation.plain import printable

try:
    import rclpy
    from rclpy.node import Node
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
except ImportError as error:
    raise InputError(f"this needs ROS 2 ({error}); source it, or run `make setup` and use .venv/bin") from error

if TYPE_CHECKING:
    from fibril_simulation.manifest.ros import Qos


class _PrintableLogger:
    """A node's logger, which spells out control characters: a name from a file or a peer must not drive a terminal."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger

    def __getattr__(self, name: str) -> Any:
        return getattr(self._logger, name)

    # rclpy allows one severity for each calling line, so these cannot share a helper.
    def info(self, text: str) -> None:
        self._logger.info(printable(text))

    def warning(self, text: str) -> None:
        self._logger.warning(printable(text))

    def error(self, text: str) -> None:
        self._logger.error(printable(text))


class _Node(Node):  # type: ignore[misc]
    def get_logger(self) -> _PrintableLogger:
        return _PrintableLogger(super().get_logger())


@contextmanager
def ros_node(name: str, arguments: Sequence[str] = ()) -> Iterator[Any]:
    """A node in a context of its own. Signals are left to the caller, who closes the trace before ROS shuts down."""
    context = rclpy.Context()
    try:
        rclpy.init(args=list(arguments), context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = _Node(name, context=context, automatically_declare_parameters_from_overrides=True)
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


def missing_package(package: str, *kinds: str) -> str | None:
    """Why an interface package's "msg", "srv" or "action" cannot be imported, with the remedy; None if all can."""
    try:
        for kind in kinds:
            importlib.import_module(f"{package}.{kind}")
    except ImportError as error:
        return f"the ROS package {package} is missing ({error}); install it, or run `make setup`"
    return None


def qos_profile(qos: Qos) -> Any:
    """The Manifest's QoS settings as rclpy's."""
    reliability = ReliabilityPolicy[(qos.reliability or "reliable").upper()]
    return QoSProfile(depth=qos.depth, reliability=reliability, durability=DurabilityPolicy[qos.durability.upper()])
