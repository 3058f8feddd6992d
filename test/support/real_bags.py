"""Writes rosbag2 files as a real robot's recorder would, with rosbags alone."""

from dataclasses import dataclass

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH = 1_773_480_413 * 10**9


@dataclass(frozen=True)
class RobotClock:
    """The robot's stamps against the recorder's clock, and how late its messages arrive. All in seconds."""

    skew: float = 0
    drift: float = 0
    latency: float = 0
    jitter: float = 0


def _new(name, *values):
    return STORE.types[name](*values)


def _header(stamp):
    seconds, nanoseconds = divmod(EPOCH + round(stamp * 1e9), 10**9)
    return _new("std_msgs/msg/Header", _new("builtin_interfaces/msg/Time", seconds, nanoseconds), "")


def _vector(values):
    return _new("geometry_msgs/msg/Vector3", *map(float, values))


def number(value):
    return lambda stamp: _new("std_msgs/msg/Float64", float(value))


def twist(vx, wz):
    return lambda stamp: _new("geometry_msgs/msg/Twist", _vector((vx, 0, 0)), _vector((0, 0, wz)))


def joint_state(names, position, velocity=(), effort=()):
    arrays = [np.array(each, float) for each in (position, velocity, effort)]
    return lambda stamp: _new("sensor_msgs/msg/JointState", _header(stamp), list(names), *arrays)


def imu(rates, acceleration=(0, 0, 9.81)):
    level, unknown = _new("geometry_msgs/msg/Quaternion", 0, 0, 0, 1), np.zeros(9)
    parts = level, unknown, _vector(rates), unknown, _vector(acceleration), unknown
    return lambda stamp: _new("sensor_msgs/msg/Imu", _header(stamp), *parts)


def pose(position):
    point, level = _new("geometry_msgs/msg/Point", *position), _new("geometry_msgs/msg/Quaternion", 0, 0, 0, 1)
    return lambda stamp: _new(
        "geometry_msgs/msg/PoseStamped", _header(stamp), _new("geometry_msgs/msg/Pose", point, level)
    )


def odometry(vx):
    zero, unknown = _vector((0, 0, 0)), np.zeros(36)
    place = _new("geometry_msgs/msg/PoseWithCovariance", pose((0, 0, 0))(0).pose, unknown)
    speed = _new("geometry_msgs/msg/Twist", _vector((vx, 0, 0)), zero)
    motion = _new("geometry_msgs/msg/TwistWithCovariance", speed, unknown)
    return lambda stamp: _new("nav_msgs/msg/Odometry", _header(stamp), "", place, motion)


def scan(ranges, angle_min=-1.0, angle_max=1.0):
    geometry = angle_min, angle_max, (angle_max - angle_min) / (len(ranges) - 1), 0, 0.1, 0, 30
    arrays = np.array(ranges, np.float32), np.zeros(0, np.float32)
    return lambda stamp: _new("sensor_msgs/msg/LaserScan", _header(stamp), *geometry, *arrays)


def write_bag(path, commands, measurements, clock=None, seed=0):
    """Each entry is `(true time, topic, message of a stamp)`. Commands are sent from the recorder's own computer."""
    clock, random = clock or RobotClock(), np.random.default_rng(seed)
    logged = [(time, topic, make(time)) for time, topic, make in commands]
    for time, topic, make in measurements:
        arrival = time + clock.latency + random.uniform(0, clock.jitter)
        logged.append((arrival, topic, make(time + clock.skew + clock.drift * time)))
    with Writer(path, version=8) as bag:
        connections = {}
        for arrival, topic, message in sorted(logged, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=STORE)
            bag.write(
                connections[topic], EPOCH + round(arrival * 1e9), STORE.serialize_cdr(message, message.__msgtype__)
            )
    return path
