"""An rclpy client that drives the rover and reads all of its topics."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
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
        self.received: Counter[str] = Counter()
        """The number of messages, by topic."""

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while not until() and time.monotonic() < end:
            self._executor.spin_once(timeout_sec=0.05)

    def drive_rover(self) -> None:
        self.drive(["cmd_vel"], ROVER_TOPICS)

    def drive(self, command_topics: Sequence[str], topics: Mapping[str, str]) -> None:
        """Start driving in circles, and return when each of `topics`, given with its type, has delivered a message."""
        for topic, type in topics.items():
            self.node.create_subscription(interface(type), topic, partial(self._count, topic), 10, raw=True)
        self.node.create_subscription(
            interface("diagnostic_msgs/msg/DiagnosticArray"), "/diagnostics", self._on_diagnostics, 10
        )
        twist = interface("geometry_msgs/msg/Twist")()
        twist.linear.x, twist.angular.z = 0.2, 0.8
        publishers = [self.node.create_publisher(twist.__class__, topic, 10) for topic in command_topics]

        def send() -> None:
            for publisher in publishers:
                publisher.publish(twist)

        self.node.create_timer(0.05, send)
        self.spin(30, lambda: len(self.received) == len(topics))
        if silent := topics.keys() - self.received.keys():
            raise RuntimeError(f"no message came on {', '.join(sorted(silent))}")

    def _count(self, topic: str, _message: bytes) -> None:
        self.received[topic] += 1

    def _on_diagnostics(self, report: Any) -> None:
        self.timing = {each.key: each.value for status in report.status for each in status.values}


@contextmanager
def client() -> Iterator[Client]:
    with ros_node("benchmark") as node:
        yield Client(node)
