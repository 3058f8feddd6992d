"""Our own CDR is read back by rosbags, and by rclpy."""

import math
import re

import numpy as np
import pytest
from drafts import case, drafted
from heard import heard, into_root, parents
from runs import cli, example, plan_of, write_manifest
from scipy.spatial.transform import Rotation

from fibril_simulation import InputError
from fibril_simulation.ros_messages.topics import TopicMap

SCENE = """<mujoco><worldbody><light pos="0 0 3"/>
  <body name="target" pos="2 0.4 1.3" gravcomp="1"><freejoint/><geom size="0.15"/></body>
  <body name="stand" pos="0 0 0.5"><body pos="0 0 0.2"><body name="head" pos="0 0 0.3">
    <joint name="pan" springref="10" stiffness="9" damping="1"/><geom size="0.01"/><site name="eye" pos="0.1 0 0" euler="0 -5 0"/>
  </body></body></body></worldbody></mujoco>"""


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


def test_no_published_variance_is_zero(tmp_path):
    devices = {type: {"type": type, "site": "eye", "rate": 50} for type in ("imu", "magnetometer", "pose", "range")}
    topics = {name: messages[-1] for name, messages in heard(plan_of(tmp_path, SCENE, devices=devices)).items()}
    imu, pose = topics["imu"], topics["pose"]
    matrices = [imu.orientation_covariance, imu.angular_velocity_covariance, imu.linear_acceleration_covariance]
    matrices += [topics["magnetometer"].magnetic_field_covariance, pose.pose.covariance, pose.twist.covariance]
    assert topics["range"].variance > 0
    assert all(np.diag(each.reshape(math.isqrt(each.size), -1)).min() > 0 for each in matrices)


def test_an_imus_heading_drifts_about_the_vertical_however_it_is_mounted(tmp_path):
    xml = '<mujoco><option timestep="0.01"/><worldbody><site name="s" euler="90 0 0"/></worldbody></mujoco>'
    devices = {f"imu{number}": {"type": "imu", "site": "s", "rate": 10, "yaw_drift": 0.02} for number in range(60)}
    last = [
        messages[-1]
        for name, messages in heard(plan_of(tmp_path, xml, devices=devices), 4).items()
        if name.startswith("imu")
    ]
    turns = [Rotation.from_quat([getattr(each.orientation, axis) for axis in "xyzw"]) for each in last]
    errors = np.array([(each * Rotation.from_euler("x", -90, degrees=True)).as_rotvec() for each in turns])
    assert np.abs(errors[:, :2]).max() < 1e-9 and errors[:, 2].std() == pytest.approx(0.02 * math.sqrt(4), rel=0.25)
    assert last[0].orientation_covariance[8] == pytest.approx(0.02**2 * 60, rel=1e-3)


def test_the_examples_and_init_give_an_imu_a_real_ones_error(tmp_path):
    plans = [example(name) for name in ("rover", "ackermann", "crawler", "mecanum", "omni", "swerve")]
    for plan in (*plans, drafted(tmp_path, case("imu_axes.urdf")).plan()):
        (imu,) = (each for each in plan.layout.devices.values() if "angular_velocity" in each.spans)
        assert imu.properties["yaw_drift"] > 0 and imu.properties["variances"]["orientation"] == 0.005**2


def test_images_take_other_encodings_and_depth_can_be_a_cloud(tmp_path):
    devices = {
        name: {"type": "camera", "site": "eye", "rate": 1, "depth": True, "width": 64, "height": 48} for name in "ab"
    }
    settings = {
        "b/depth/image_raw": {"encoding": "16UC1"},
        "b/image_raw": {"encoding": "bgr8"},
        "b/depth/points": {"enabled": True},
    }
    topics = heard(plan_of(tmp_path, SCENE, devices=devices, ros={"topics": settings}), 1)
    metres, millimetres = np.frombuffer(topics["a/depth/image_raw"][-1].data, "<f4"), topics["b/depth/image_raw"][-1]
    assert (millimetres.encoding, millimetres.step) == ("16UC1", 128) and 0 < np.isfinite(metres).sum() < len(metres)
    assert np.frombuffer(millimetres.data, "<u2") == pytest.approx(np.nan_to_num(metres * 1000, posinf=0), abs=0.5)
    rgb, bgr = (np.frombuffer(topics[f"{name}/image_raw"][-1].data, np.uint8).reshape(-1, 3) for name in "ab")
    assert (rgb == bgr[:, ::-1]).all() and "a/depth/points" not in topics
    cloud = topics["b/depth/points"][-1]
    points = read_points(cloud)[np.isfinite(metres)]
    _, in_world = into_root(parents(topics), cloud.header.frame_id, np.column_stack([points[axis] for axis in "xyz"]))
    assert np.linalg.norm(in_world - [2, 0.4, 1.3], axis=1) == pytest.approx(0.15, abs=0.004)


def read_points(cloud):
    names, offsets = [each.name for each in cloud.fields], [each.offset for each in cloud.fields]
    formats = [{each.UINT16: "<u2", each.FLOAT32: "<f4"}[each.datatype] for each in cloud.fields]
    return np.frombuffer(
        cloud.data, np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step})
    )


def test_a_3d_lidars_cloud_has_intensity_ring_and_time(rover):
    points = read_points(rover["points"][-1])
    hits = points[np.isfinite(points["x"])]
    elevations = np.arctan2(hits["z"], np.hypot(hits["x"], hits["y"]))
    assert elevations == pytest.approx(np.linspace(-0.1, 0.4, 16)[hits["ring"]], abs=1e-5)
    assert hits["intensity"].min() > 0 and not points["time"].any()


def test_conform_compares_an_images_encoding(tmp_path):
    devices = {"cam": {"type": "camera", "site": "eye", "rate": 50, "depth": True, "width": 8, "height": 6}}
    manifest, key = write_manifest(tmp_path, SCENE, devices=devices), "ros.topics.cam/depth/image_raw.encoding"
    assert cli("run", manifest, "--duration=0.1", f"--set={key}=16UC1", "--trace", tmp_path / "run.mcap").status == 0
    assert cli("trace", "export", tmp_path / "run.mcap", "--output", tmp_path / "bag").status == 0
    assert cli("conform", manifest, "--bag", tmp_path / "bag", "--json").json["fix"] == {key: "16UC1"}
