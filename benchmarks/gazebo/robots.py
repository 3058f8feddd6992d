"""The two robots that both simulators run: each as one URDF, and as the Manifest with the same sensors and drive."""

from __future__ import annotations

import math
from typing import Any

IMU_RATE, ENCODER_RATE, ODOMETRY_RATE, SCAN_RATE, POSE_RATE = 200, 100, 50, 10, 10
BEAMS = 720
GYROSCOPE_NOISE, ACCELEROMETER_NOISE, RANGE_NOISE = 0.002, 0.02, 0.01
WHEEL_RADIUS, WHEEL_SEPARATION = 0.06, 0.36
LINEAR_ACCELERATION, ANGULAR_ACCELERATION = 0.5, 1.25
ARM_JOINTS = ("pan", "lift", "elbow", "roll", "wrist", "flange")
ARM_GAIN = 300
_ARM_AXES = ("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1")
_ARM_LENGTHS = (0.15, 0.4, 0.3, 0.12, 0.1, 0.06)
_ARM_MASSES = (4, 4, 2.5, 1.2, 1, 0.5)
_LAST_BEAM = math.pi - 2 * math.pi / BEAMS


def cart_urdf(*, lidar: bool) -> str:
    """A base on two wheels and a sliding caster. Its origin is on the floor, under the axle.

    The wheels are spheres. A cylinder rests on one of its rims in Gazebo, which changes the turn by a tenth.
    """
    wheel = f'<sphere radius="{WHEEL_RADIUS}"/>'
    parts = [
        _link("base_link", 6, 0.08, '<box size="0.4 0.22 0.1"/>', 'xyz="-0.06 0 0.09"'),
        _link("caster", 0.1, 1e-4, '<sphere radius="0.02"/>'),
        _joint("caster", "fixed", "base_link", "-0.22 0 0.02"),
        '<gazebo reference="caster"><mu1>0</mu1><mu2>0</mu2></gazebo>',
        f'<gazebo reference="base_link">{_imu()}{_lidar() if lidar else ""}</gazebo>',
    ]
    for side, y in (("left", WHEEL_SEPARATION / 2), ("right", -WHEEL_SEPARATION / 2)):
        parts.append(_link(side, 0.5, 8e-4, wheel))
        parts.append(_joint(side, "continuous", "base_link", f"0 {y} {WHEEL_RADIUS}", '<axis xyz="0 1 0"/>'))
    drive = _plugin(
        "DiffDrive",
        "diff-drive",
        left_joint="left_joint",
        right_joint="right_joint",
        wheel_radius=WHEEL_RADIUS,
        wheel_separation=WHEEL_SEPARATION,
        max_linear_acceleration=LINEAR_ACCELERATION,
        max_angular_acceleration=ANGULAR_ACCELERATION,
        odom_publish_frequency=ODOMETRY_RATE,
        topic="/command",
    )
    parts.append(f"<gazebo>{drive}{_pose_publisher(of_links=False)}</gazebo>")
    return _robot("cart", parts)


def cart_manifest(*, lidar: bool) -> dict[str, Any]:
    servo = {"type": "servo", "mode": "velocity", "kp": 0.7, "ki": 5, "max_effort": 5}
    noise = {
        "angular_velocity": {"noise": {"stddev": GYROSCOPE_NOISE}},
        "linear_acceleration": {"noise": {"stddev": ACCELEROMETER_NOISE}},
    }
    devices: dict[str, Any] = {
        "joint_states": {"type": "encoder", "rate": ODOMETRY_RATE},
        "imu": {"type": "imu", "site": "base_link", "rate": IMU_RATE, "fields": noise},
    }
    if lidar:
        devices["scan"] = {
            "type": "lidar",
            "site": "base_link",
            "offset": {"position": [0, 0, 0.2]},
            "rate": SCAN_RATE,
            "beams": BEAMS,
            "angle_min": -math.pi,
            "angle_max": _LAST_BEAM,
            "range_min": 0.1,
            "range_max": 12,
            "noise": {"stddev": RANGE_NOISE},
        }
    drive = {
        "type": "diff_drive",
        "left": ["left"],
        "right": ["right"],
        "wheel_radius": WHEEL_RADIUS,
        "wheel_separation": WHEEL_SEPARATION,
        "max_linear_acceleration": LINEAR_ACCELERATION,
        "max_angular_acceleration": ANGULAR_ACCELERATION,
        "encoder": "joint_states",
    }
    actuators = {side: {"joint": f"{side}_joint", "driver": servo} for side in ("left", "right")}
    return {"actuators": actuators, "devices": devices, "controllers": {"drive": drive}}


def arm_urdf() -> str:
    """Six joints, bolted to the world. The joints' own damping stands for a derivative gain."""
    parts = ['<link name="world"/>', _link("base_link", 5, 0.02, '<box size="0.2 0.2 0.05"/>', 'xyz="0 0 0.05"')]
    parts.append(_joint("base_link", "fixed", "world", "0 0 0"))
    limits = '<limit lower="-3" upper="3" effort="150" velocity="3"/><dynamics damping="20"/>'
    parent, height = "base_link", 0.08
    for name, axis, length, mass in zip(ARM_JOINTS, _ARM_AXES, _ARM_LENGTHS, _ARM_MASSES, strict=True):
        shape = f'<cylinder radius="0.04" length="{0.8 * length:g}"/>'
        parts.append(_link(name, mass, mass * (length**2 / 12 + 1e-3), shape, f'xyz="0 0 {length / 2}"'))
        parts.append(_joint(name, "revolute", parent, f"0 0 {height}", f'<axis xyz="{axis}"/>{limits}'))
        parent, height = name, length
    gains = "".join(
        f"<joint_name>{name}_joint</joint_name><position_p_gain>{ARM_GAIN}</position_p_gain>" for name in ARM_JOINTS
    )
    plugins = [
        _plugin("JointTrajectoryController", "joint-trajectory-controller", gains, topic="/command"),
        _plugin("JointStatePublisher", "joint-state-publisher", topic="/joint_states", update_rate=ENCODER_RATE),
        _pose_publisher(of_links=True),
    ]
    return _robot("arm", [*parts, f"<gazebo>{''.join(plugins)}</gazebo>"])


def arm_manifest() -> dict[str, Any]:
    servo = {"type": "servo", "kp": ARM_GAIN, "kd": 0, "max_effort": 150}
    return {
        "actuators": {name: {"joint": f"{name}_joint", "driver": servo} for name in ARM_JOINTS},
        "devices": {"joint_states": {"type": "encoder", "rate": ENCODER_RATE}},
        "controllers": {"drive": {"type": "joint_group"}},
    }


def _robot(name: str, parts: list[str]) -> str:
    return "\n".join([f'<robot name="{name}">', *parts, "</robot>"])


def _link(name: str, mass: float, inertia: float, shape: str, origin: str = "") -> str:
    placed = f"<origin {origin}/><geometry>{shape}</geometry>"
    moments = f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin {origin}/><mass value="{mass}"/>{moments}</inertial>'
    return f'<link name="{name}">{inertial}<visual>{placed}</visual><collision>{placed}</collision></link>'


def _joint(child: str, kind: str, parent: str, position: str, more: str = "") -> str:
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{child}_joint" type="{kind}">{ends}<origin xyz="{position}"/>{more}</joint>'


def _plugin(name: str, library: str, more: str = "", **settings: object) -> str:
    elements = "".join(f"<{key}>{value}</{key}>" for key, value in settings.items())
    return f'<plugin name="gz::sim::systems::{name}" filename="gz-sim-{library}-system">{elements}{more}</plugin>'


def _pose_publisher(*, of_links: bool) -> str:
    return _plugin(
        "PosePublisher",
        "pose-publisher",
        publish_link_pose=str(of_links).lower(),
        publish_model_pose=str(not of_links).lower(),
        use_pose_vector_msg="true",
        update_frequency=POSE_RATE,
    )


def _imu() -> str:
    def axes(stddev: float) -> str:
        return "".join(f'<{axis}><noise type="gaussian"><stddev>{stddev}</stddev></noise></{axis}>' for axis in "xyz")

    return f"""<sensor name="imu" type="imu"><topic>/imu</topic><update_rate>{IMU_RATE}</update_rate><imu>
      <angular_velocity>{axes(GYROSCOPE_NOISE)}</angular_velocity>
      <linear_acceleration>{axes(ACCELEROMETER_NOISE)}</linear_acceleration></imu></sensor>"""


def _lidar() -> str:
    return f"""<sensor name="scan" type="gpu_lidar"><topic>/scan</topic><update_rate>{SCAN_RATE}</update_rate>
      <pose>0 0 0.2 0 0 0</pose><lidar><scan><horizontal><samples>{BEAMS}</samples>
      <min_angle>{-math.pi}</min_angle><max_angle>{_LAST_BEAM}</max_angle></horizontal></scan>
      <range><min>0.1</min><max>12</max></range>
      <noise><type>gaussian</type><stddev>{RANGE_NOISE}</stddev></noise></lidar></sensor>"""
