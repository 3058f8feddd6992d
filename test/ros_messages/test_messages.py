"""Our own CDR is read back by rosbags, and by rclpy."""

import math
import re

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.typesys import Stores, get_typestore
from runs import cli, example, plan_of, run, write_manifest

from fibril_simulation import InputError
from fibril_simulation.ros.context import interface
from fibril_simulation.ros_messages.topics import TF_STATIC, TopicMap

STORE = get_typestore(Stores.ROS2_JAZZY)
SCENE = """<mujoco><worldbody><light pos="0 0 3"/>
  <body name="target" pos="2 0.4 1.3" gravcomp="1"><freejoint/><geom size="0.15"/></body>
  <body name="stand" pos="0 0 0.5"><body pos="0 0 0.2"><body name="head" pos="0 0 0.3">
    <joint name="pan" springref="10" stiffness="9" damping="1"/><geom size="0.01"/><site name="eye" pos="0.1 0 0" euler="0 -5 0"/>
  </body></body></body></worldbody></mujoco>"""


def heard(plan, seconds=0.1, *inputs):
    wire, topics = TopicMap(plan, clock=True), {}
    sent = [each for frame in run(plan, seconds, *inputs) for each in wire.messages(frame, lambda tick: 10**9 + tick)]
    for channel, data in [(TF_STATIC, wire.static_message(0)), *sent]:
        message = STORE.deserialize_cdr(data, channel.type)
        assert bytes(STORE.serialize_cdr(message, channel.type)) == data
        topics.setdefault(channel.topic, []).append(deserialize_message(data, interface(channel.type)))
    assert topics.keys() <= {each.topic for each in wire.publications}
    return topics


def parents(topics):
    """Each frame's newest transform. None may have two parents."""
    edges = [each for message in topics["/tf_static"] + topics.get("/tf", []) for each in message.transforms]
    assert len({(each.header.frame_id, each.child_frame_id) for each in edges}) == len(
        {each.child_frame_id for each in edges}
    )
    return {each.child_frame_id: each for each in edges}


def into_root(tree, frame, points):
    while frame in tree:
        at, turn, frame = tree[frame].transform.translation, tree[frame].transform.rotation, tree[frame].header.frame_id
        twice = 2 * np.cross([turn.x, turn.y, turn.z], points)
        points = points + turn.w * twice + np.cross([turn.x, turn.y, turn.z], twice) + [at.x, at.y, at.z]
    return frame, points


@pytest.fixture(scope="module")
def rover():
    return heard(example("rover", profile="sensors"), 0.2)


def test_every_device_of_the_rover_is_published_as_stacks_expect(rover):
    scan, imu, states = rover["scan"][-1], rover["imu"][-1], rover["joint_states"][-1]
    first, step, last = np.float32([scan.angle_min, scan.angle_increment, scan.angle_max])
    assert first + np.float32(len(scan.ranges) - 1) * step == last
    assert scan.ranges[round((math.pi / 2 - first) / step)] == pytest.approx(1.9, abs=0.04)
    assert scan.header.stamp.nanosec == 100 and rover["/clock"][-1].clock.nanosec == 200
    assert (imu.orientation.w, imu.linear_acceleration.z) == pytest.approx((1, 9.81), abs=0.08)
    assert (imu.angular_velocity_covariance[4], imu.linear_acceleration_covariance[8]) == pytest.approx(
        (0.002**2, 0.02**2)
    )
    assert states.name == ["wheel_l", "wheel_r"] and len(states.position) == len(states.effort) == 2
    assert rover["compass"][-1].magnetic_field.y == pytest.approx(2e-5, rel=0.01)
    assert rover["ground_truth"][-1].pose.pose.position.z == pytest.approx(0.05, abs=1e-3)
    assert rover["bumper"][-1].data is False and 0 < rover["sonar"][-1].range < 1


def test_every_frame_hangs_from_odom(rover):
    tree = parents(rover)
    used = {rover[topic][-1].header.frame_id for topic in ("scan", "imu", "points", "sonar", "camera/image_raw")}
    assert {into_root(tree, frame, np.zeros(3))[0] for frame in {*used, "base_link", "base_footprint", "wheel_l"}} == {
        "odom"
    }
    assert into_root(tree, "lrf", np.zeros(3))[1] == pytest.approx([0, 0, 0.17], abs=1e-3)
    assert rover["odom"][-1].child_frame_id == "base_footprint"


def test_depth_and_the_point_cloud_agree_with_the_true_target_through_tf(tmp_path):
    eye = {"site": "eye", "rate": 1}
    devices = {
        "cam": eye | {"type": "camera", "depth": True},
        "cloud": eye | {"type": "lidar_3d", "channels": 32, "beams": 500},
    }
    topics = heard(plan_of(tmp_path, SCENE, devices=devices), 1)
    tree, depth, cloud = parents(topics), topics["cam/depth/image_raw"][-1], topics["cloud"][-1]
    z = np.frombuffer(depth.data, np.float32).reshape(depth.height, depth.width)
    rows, columns = np.nonzero(np.isfinite(z))
    pixels = np.column_stack((columns, rows, np.ones(len(rows))))
    seen = pixels @ np.linalg.inv(topics["cam/depth/camera_info"][-1].k.reshape(3, 3)).T * z[rows, columns, None]
    hits = np.frombuffer(cloud.data, np.float32).reshape(-1, cloud.point_step // 4)[:, :3]
    for message, points in ((depth, seen), (cloud, hits[np.isfinite(hits[:, 0])])):
        root, points = into_root(tree, message.header.frame_id, points)
        assert root == "world" and len(points) > 30
        assert np.linalg.norm(points - [2, 0.4, 1.3], axis=1) == pytest.approx(0.15, abs=0.003)


def test_topic_frame_qos_and_fields_follow_the_manifest():
    settings = {
        "joint_states": {"topic": "/robot_joint_states", "fields": ["velocity"]},
        "imu": {
            "fields": ["angular_velocity"],
            "frame_id": "imu_link",
            "qos": {"reliability": "best_effort", "depth": 3},
        },
        "front_lrf": {"enabled": False},
        "base/odom": {"child_frame_id": "base_link", "tf": False},
    }
    plan = example("rover", {"ros": {"topics": settings}})
    topics = heard(plan)
    states, imu = topics["/robot_joint_states"][-1], topics["imu"][-1]
    assert (len(states.position), len(states.velocity), len(states.effort)) == (0, 2, 0)
    assert (imu.orientation_covariance[0], imu.linear_acceleration_covariance[0]) == (-1, -1)
    assert "scan" not in topics and parents(topics).keys() == {"imu_link", "wheel_l", "wheel_r"}
    (qos,) = (each.qos for each in TopicMap(plan).publications if each.id == "imu")
    assert (qos.reliability, qos.depth) == ("best_effort", 3)


def test_the_tree_can_be_left_to_robot_state_publisher():
    assert parents(heard(example("rover", {"ros.tf_tree": False}))).keys() == {"base_footprint", "base_link"}


def test_placed_robots_take_their_prefix_on_topics_and_frames():
    topics = heard(example("two_rovers"))
    assert topics["b/scan"][-1].header.frame_id == "b/lrf_nose"
    assert into_root(parents(topics), "b/lrf_nose", np.zeros(3))[0] == "b/odom"


def test_events_and_states_are_json_and_a_lone_number_is_a_float():
    topics = heard(example("arm"), 0.25)
    assert topics["competition/events"][0].data == '{"type": "match_start", "time": 0.0, "data": {}}'
    assert [re.search(r'"clock": ([\d.]+)', each.data)[1] for each in topics["competition/state"]] == [
        "0.0",
        "0.1",
        "0.2",
    ]
    assert topics["pad"][-1].data == pytest.approx(0.25 * 9.81, rel=0.01)


def test_a_wrench_and_an_id_that_is_no_topic_name_are_published(tmp_path):
    devices = {"6-axis": {"type": "force_torque", "site": "eye"}, "目": {"type": "pose", "site": "eye"}}
    topics = heard(plan_of(tmp_path, SCENE, devices=devices, ros={"topics": {"目": {"type": "posestamped"}}}))
    assert topics["_6_axis"][-1].wrench.force.z < 0 and topics["u76ee"][-1].pose.position.z == pytest.approx(1)


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ({"imuu": {}}, "ros.topics.imuu: no ID 'imuu'; did you mean 'imu'"),
        ({"imu": {"topic": "a b"}}, "no ROS topic name"),
        ({"imu": {"topic": "scan"}}, "both on scan"),
        ({"imu": {"stamped": True}}, "ros.topics.imu.stamped: this does not apply"),
        ({"imu": {"fields": ["orientaton"]}}, "did you mean 'orientation'"),
        ({"base/command": {"type": "Float64"}}, "choose from geometry_msgs/msg/Twist"),
    ],
)
def test_a_wrong_ros_section_is_refused(tmp_path, topics, message):
    manifest = write_manifest(
        tmp_path,
        robots={
            "r": {"manifest": "example:rover", "ros": {"topics": {k: v or {"topic": "t"} for k, v in topics.items()}}}
        },
    )
    status, _, said = cli("run", manifest, "--steps=1")
    assert status == 2 and "simulation.yaml:" in said
    assert message in said.replace("r/", "")
    with pytest.raises(InputError):
        TopicMap(example("rover", {"ros": {"topics": {k: v or {"topic": "t"} for k, v in topics.items()}}}))
