"""The Navigator as a ROS node. It answers each scan with one message on each command topic, as lockstep needs."""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist, Vector3
from navigator import Navigator
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64


class NavigationNode(Node):
    def __init__(self):
        super().__init__("navigation")
        self.navigator = Navigator()
        self.speed = None
        self.base = self.create_publisher(Twist, "cmd_vel", 10)
        self.tray = self.create_publisher(Float64, "tray_angle", 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, 10)

    def on_scan(self, scan):
        time = scan.header.stamp.sec + scan.header.stamp.nanosec * 1e-9
        speed, angle = self.navigator.decide(time, scan.ranges)
        if speed != self.speed:
            self.speed = speed
            self.get_logger().info(f"speed {speed} m/s, with the wall at {min(scan.ranges):.2f} m")
        self.base.publish(Twist(linear=Vector3(x=speed)))
        self.tray.publish(Float64(data=angle))


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(NavigationNode())
