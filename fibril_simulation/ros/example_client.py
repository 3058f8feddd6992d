"""A client such as a team would write: it drives the rover by `cmd_vel`, and reads `odom` and `scan`."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import LaserScan

from fibril_simulation.ros.context import ros_node

_LEGS = ((1.5, 0.4, 0.0), (1.5, 0.0, 1.0), (1.0, 0.4, 0.0), (0.5, 0.0, 0.0))
"""The parts of the drive: for each, its seconds, its m/s and its rad/s."""
_PATIENCE_SECONDS = 60


def main() -> None:
    with ros_node("example_client", sys.argv) as node:
        latest: dict[str, Any] = {}
        node.create_subscription(Odometry, "odom", lambda message: latest.update(odom=message), 10)
        node.create_subscription(LaserScan, "scan", lambda message: latest.update(scan=message), 10)
        commands = node.create_publisher(Twist, "cmd_vel", 10)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)

        give_up = time.monotonic() + _PATIENCE_SECONDS
        while len(latest) < 2 or not commands.get_subscription_count():
            if time.monotonic() > give_up:
                sys.exit("error: nothing publishes odom and scan; is the node running?")
            executor.spin_once(timeout_sec=0.1)

        twist = Twist()
        node.create_timer(0.05, lambda: commands.publish(twist))
        for seconds, speed, turn_rate in _LEGS:
            twist.linear.x, twist.angular.z = speed, turn_rate
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                executor.spin_once(timeout_sec=0.05)
            pose = latest["odom"].pose.pose
            yaw = math.degrees(2 * math.atan2(pose.orientation.z, pose.orientation.w))
            place = f"x {pose.position.x:5.2f} m, y {pose.position.y:5.2f} m, yaw {yaw:3.0f} deg"
            print(f"  odom: {place}   scan: nearest {min(latest['scan'].ranges):.2f} m", flush=True)


if __name__ == "__main__":
    main()
