"""The plain rclpy programs that the live node is measured against: `python -m benchmarks.peers echo|timer`."""

from __future__ import annotations

import itertools
import math
import sys
from typing import Any

import mujoco
import numpy as np
import rclpy
from geometry_msgs.msg import TransformStamped, Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, LaserScan
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from benchmarks.rover_drive import rover_plan


def echo(node: Any) -> None:
    """Answers each command at once with a joint state whose effort is that command."""
    states = node.create_publisher(JointState, "joint_states", 10)
    node.create_subscription(
        Float64, "m/command", lambda each: states.publish(JointState(name=["j"], effort=[each.data])), 10
    )


def timer(node: Any) -> None:
    """The rover's model and topics at their rates, from a 1 kHz timer, with no noise, delay or trace."""
    plan = rover_plan()
    model, data = plan.model, mujoco.MjData(plan.model)
    mujoco.mj_copyData(data, model, plan.scene.data)
    types = {"joint_states": JointState, "imu": Imu, "scan": LaserScan, "odom": Odometry, "/tf": TFMessage}
    publish = {topic: node.create_publisher(type, topic, 10).publish for topic, type in types.items()}
    wheels = [data.joint("wheel_l"), data.joint("wheel_r")]
    goal = [0.0, 0.0]
    lidar = data.site("lrf")
    angles = np.linspace(-math.pi, math.pi, 720, endpoint=False)
    rays = np.column_stack((np.cos(angles), np.sin(angles), np.zeros(720)))
    hits, ranges = np.zeros(720, np.int32), np.zeros(720)
    ticks = itertools.count()

    def command(twist: Any) -> None:
        goal[:] = ((twist.linear.x + side * 0.15 * twist.angular.z) / 0.05 for side in (-1, 1))

    def stamped(message: Any, frame: str) -> Any:
        message.header.stamp, message.header.frame_id = node.get_clock().now().to_msg(), frame
        return message

    def transform(parent: str, child: str) -> Any:
        message, body = stamped(TransformStamped(child_frame_id=child), parent), data.body(child)
        at, turn = message.transform.translation, message.transform.rotation
        (at.x, at.y, at.z), (turn.w, turn.x, turn.y, turn.z) = body.xpos.tolist(), body.xquat.tolist()
        return message

    def tick() -> None:
        for wheel, speed in zip(wheels, goal, strict=True):
            wheel.qfrc_applied[0] = max(-0.5, min(0.5 * (speed - wheel.qvel[0]), 0.5))
        mujoco.mj_step(model, data)
        count = next(ticks)
        if count % 5 == 0:
            imu = stamped(Imu(), "imu")
            turn, rate, push = imu.orientation, imu.angular_velocity, imu.linear_acceleration
            turn.w, turn.x, turn.y, turn.z = data.qpos[3:7].tolist()
            rate.x, rate.y, rate.z, push.x, push.y, push.z = data.sensordata[:6].tolist()
            publish["imu"](imu)
        if count % 10 == 0:
            states = JointState(
                name=["wheel_l", "wheel_r"], position=data.qpos[7:9].tolist(), velocity=data.qvel[6:8].tolist()
            )
            odometry = stamped(Odometry(child_frame_id="base_link"), "odom")
            odometry.pose.pose.position.x, odometry.pose.pose.position.y = data.qpos[:2].tolist()
            publish["joint_states"](stamped(states, ""))
            publish["odom"](odometry)
            publish["/tf"](TFMessage(transforms=[transform("odom", "base_link")]))
        if count % 50 == 0:
            publish["/tf"](TFMessage(transforms=[transform("base_link", each) for each in ("wheel_l", "wheel_r")]))
        if count % 100 == 0:
            turned = (rays @ lidar.xmat.reshape(3, 3).T).ravel()
            mujoco.mj_multiRay(model, data, lidar.xpos, turned, None, True, -1, hits, ranges, None, 720, 12)
            publish["scan"](stamped(LaserScan(ranges=ranges.tolist()), "lrf"))

    node.create_subscription(Twist, "cmd_vel", command, 10)
    node.create_timer(0.001, tick)


if __name__ == "__main__":
    rclpy.init()
    peer = rclpy.create_node("peer")
    set_up = {"echo": echo, "timer": timer}[sys.argv[1]]
    set_up(peer)
    rclpy.spin(peer)
