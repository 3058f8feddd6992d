"""An rclpy client that drives the rover and reads all of its topics."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.executors import SingleThreadedExecutor

from fibril_simulation.ros.context import interface, ros_node

ROVER_TOPICS = {
    "joint_states": "sensor_msgs/msg/JointState",
    "imu": "sensor_msgs/msg/Imu",
    "scan": "sensor_msgs/msg/LaserScan",
    "odom": "nav_msgs/msg/Odometry",
    "/tf": "tf2_msgs/msg/TFMessage",
}


class Client:
    def __init__(self, node: Any) -> None:
        self.node, self._executor = node, SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self.timing: dict[str, str] = {}
        """The values in the node's newest message on `/diagnostics`."""

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while not until() and time.monotonic() < end:
            self._executor.spin_once(timeout_sec=0.05)

    def drive_rover(self) -> None:
        """Start driving the rover in a circle, and return when each of its topics has delivered a message."""
        heard: set[str] = set()
        for topic, type in ROVER_TOPICS.items():
            self.node.create_subscription(interface(type), topic, lambda _, topic=topic: heard.add(topic), 10, raw=True)
        self.node.create_subscription(
            interface("diagnostic_msgs/msg/DiagnosticArray"), "/diagnostics", self._on_diagnostics, 10
        )
        twist = interface("geometry_msgs/msg/Twist")()
        twist.linear.x, twist.angular.z = 0.2, 0.8
        commands = self.node.create_publisher(twist.__class__, "cmd_vel", 10)
        self.node.create_timer(0.05, lambda: commands.publish(twist))
        self.spin(30, lambda: len(heard) == len(ROVER_TOPICS))
        if len(heard) < len(ROVER_TOPICS):
            raise RuntimeError(f"only {heard} delivered a message")

    def _on_diagnostics(self, report: Any) -> None:
        self.timing = {each.key: each.value for status in report.status for each in status.values}


@contextmanager
def client() -> Iterator[Client]:
    with ros_node("benchmark") as node:
        yield Client(node)
