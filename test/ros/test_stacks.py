"""The node beside programs such as teams run."""

import math
import random
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP
from live import live, nanoseconds
from runs import cli, write_manifest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from fibril_simulation import Trace

PENDULUM = '<mujoco><worldbody><body><joint name="j" axis="0 1 0"/><geom pos="0.2 0 0" size="0.03"/></body></worldbody></mujoco>'


def test_in_lockstep_a_client_that_sleeps_at_random_gives_the_same_trace(tmp_path):
    lockstep = {"input": "m/command", "period": 0.01, "timeout": 30}
    devices = {"joint_states": {"type": "encoder", "rate": 100, "noise": {"stddev": 0.01}}}
    manifest = write_manifest(tmp_path, PENDULUM, actuators={"m": {"joint": "j"}}, devices=devices, lockstep=lockstep)
    (tmp_path / "scenario.yaml").write_text("duration: 0.5")
    for seed in (1, 2):
        with live(
            tmp_path, manifest=manifest, scenario="scenario.yaml", trace_path=f"{seed}.mcap", use_sim_time=True
        ) as node:
            efforts, naps = node.publisher("m/command", "std_msgs/msg/Float64"), random.Random(seed)

            def control(state, efforts=efforts, naps=naps):
                time.sleep(naps.uniform(0, 0.03))
                efforts.publish(Float64(data=-state.position[0] - 0.05 * state.velocity[0]))

            node.node.create_subscription(JointState, "joint_states", control, 10)
            node.until(lambda: node.process.poll() is not None)
            assert node.process.returncode == 0
    assert cli("trace", "compare", tmp_path / "1.mcap", tmp_path / "2.mcap").status == 0
    with Trace(tmp_path / "1.mcap") as trace:
        assert [tick for tick, _ in trace.inputs()] == list(range(1, 250, 5))


def test_kiss_icp_follows_the_true_path_from_the_point_cloud_topic(tmp_path):
    robot = {"manifest": "example:rover", "profile": "sensors", "devices": {"camera": None}}
    manifest = write_manifest(tmp_path, robots={"r": robot | {"controllers": {"base": {"timeout": 0}}}})
    with live(tmp_path, manifest=manifest, use_sim_time=True, start_paused=True) as node:
        clouds, truth = (
            node.listen("r/points", "sensor_msgs/msg/PointCloud2"),
            node.listen("r/ground_truth", "nav_msgs/msg/Odometry"),
        )
        commands = node.publisher("r/cmd_vel", "geometry_msgs/msg/Twist")
        node.call("resume")
        node.send_until(commands, Twist(linear=Vector3(x=0.5), angular=Vector3(z=0.6)), lambda: len(clouds) >= 55)
    config = load_config(None)
    config.data.max_range, config.data.min_range, config.data.deskew, config.mapping.voxel_size = 12, 0, False, 0.25
    icp, true = KissICP(config), {nanoseconds(each.header.stamp): each.pose.pose for each in truth}
    clouds = [each for each in clouds if nanoseconds(each.header.stamp) in true]
    for cloud in clouds:
        points = np.frombuffer(cloud.data, np.float32).reshape(-1, cloud.point_step // 4)[:, :3].astype(float)
        icp.register_frame(points[np.isfinite(points[:, 0])], np.array([]))
    poses = [true[nanoseconds(each.header.stamp)] for each in clouds]
    path = np.array([complex(each.position.x, each.position.y) for each in poses])
    heading = 2 * math.atan2(poses[0].orientation.z, poses[0].orientation.w)
    length, moved = np.abs(np.diff(path)).sum(), (path[-1] - path[0]) * np.exp(-1j * heading)
    assert length > 1
    assert abs(complex(*icp.last_pose[:2, 3]) - moved) == pytest.approx(0, abs=0.05 * length)
