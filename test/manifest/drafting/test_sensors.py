import math

import numpy as np
import pytest
from drafts import CASES, case, drafted
from runs import run, samples


def sensor(reference, type, content="", name="s"):
    return f'<gazebo reference="{reference}"><sensor name="{name}" type="{type}">{content}</sensor></gazebo>'


def readings(plan, device, seconds=0.2):
    return np.array([sample.data for _, sample in samples(run(plan, seconds), device)])


def on_box(*sensors):
    """A box that is fixed 1 m above the floor."""
    return case("imu_axes.urdf").split("<gazebo")[0] + "".join(sensors) + "</robot>"


def test_a_lidar_inside_its_housing_sees_out(tmp_path):
    draft = drafted(tmp_path, case("enclosed_lidar.urdf"), "--world", CASES / "wall.xml")
    assert draft.document["devices"]["scan"]["exclude_self"] is True
    assert readings(draft.plan(), "scan")[-1][180] == pytest.approx(0.55, abs=0.01)


def test_one_ray_is_one_range(tmp_path):
    plan = drafted(tmp_path, case("one_ray.urdf"), "--world", CASES / "wall.xml").plan()
    assert readings(plan, "tof")[-1] == pytest.approx([0.39], abs=0.005)


def test_rays_sonars_and_poses_are_read_as_declared(tmp_path):
    scan = "<scan><horizontal><samples>10</samples><resolution>2</resolution><min_angle>-1</min_angle><max_angle>1</max_angle></horizontal></scan>"
    limits = "<range><min>0.1</min><max>5</max><resolution>0.01</resolution></range><noise><mean>0.02</mean><stddev>0.03</stddev></noise>"
    sonar = "<sonar><min>0.2</min><max>4</max><radius>0.1</radius></sonar>"
    draft = drafted(tmp_path, on_box(
        sensor("box", "ray", f"<frame_id>eye</frame_id><ray>{scan}{limits}<visibility_mask>3</visibility_mask></ray>", "lidar"),
        sensor("box", "sonar", f'<pose degrees="true">0 0 -0.25 0 90 0</pose>{sonar}', "degrees"),
        sensor("box", "sonar", f'<pose rotation_format="quat_xyzw">0 0 0 0 0.5 0 0.8660254</pose>{sonar}', "quaternion"),
    ))  # fmt: skip
    devices, plan = draft.document["devices"], draft.plan(**{"devices.quaternion.field_of_view": 0})
    assert (
        devices["lidar"].items() >= {"beams": 20, "resolution": 0.01, "noise": {"stddev": 0.03, "bias": 0.02}}.items()
    )
    assert devices["degrees"]["field_of_view"] == pytest.approx(2 * math.atan(0.1 / 4), abs=1e-4)
    assert readings(plan, "degrees")[-1] == pytest.approx([0.75])
    assert readings(plan, "quaternion")[-1] == pytest.approx([1 / math.sin(math.pi / 3)])
    assert draft.topics()["scan"]["frame"] == "eye" and "<visibility_mask>" in draft.warnings


def test_an_imus_noise_and_bias_are_by_axis(tmp_path):
    plan = drafted(tmp_path, case("imu_axes.urdf")).plan(**{"physics.timestep": 0.01})
    gyro = readings(plan, "imu", 20)[:, 4:7]
    assert gyro.std(axis=0) == pytest.approx([0.001, 0.001, 0.02], rel=0.06)
    assert gyro.mean(axis=0) == pytest.approx([0, 0, 0.05], abs=0.002)


def test_an_imu_of_ros2_control_is_drafted_beside_a_gazebo_camera(tmp_path):
    assert drafted(tmp_path, case("declared_imu.urdf")).document["devices"]["imu"]["site"] == "imu_link"


def test_no_second_imu_is_drafted_beside_a_declared_one(tmp_path):
    plugin = '<gazebo><plugin name="i" filename="libgazebo_ros_imu.so"><bodyName>base_link</bodyName></plugin><plugin filename="gz-sim-imu-system" name="gz::sim::systems::Imu"/></gazebo>'
    devices = drafted(tmp_path, case("declared_imu.urdf", sensor("imu_link", "imu"), plugin)).document["devices"]
    assert [id for id, each in devices.items() if each["type"] == "imu"] == ["s"]


def test_cameras_keep_their_topics_frames_and_clipping(tmp_path):
    clip = "<camera><clip><near>0.3</near><far>4</far></clip></camera>"
    classic = "<plugin filename='libgazebo_ros_camera.so'><ros><remapping>old/image_raw:=left/image</remapping></ros><camera_name>old</camera_name><frame_name>eye_optical</frame_name></plugin>"
    more = sensor("eye", "rgbd_camera", f"<topic>rgbd</topic>{clip}", "deep"), sensor("eye", "camera", classic, "c")
    kinect = classic.replace("old/image_raw:=left/image", "old/points:=old/cloud").replace("old", "kinect")
    more += sensor("eye", "depth", kinect, "k"), sensor("eye", "depth_camera", clip, "plain")
    draft = drafted(tmp_path, case("camera_topic.urdf", *more))
    frames = {topic: each["frame"] for topic, each in draft.topics("--manifest-profile", "cameras").items()}
    for topic in ("front/image_raw", "front/camera_info", "left/image", "old/camera_info"):
        assert frames[topic] == "eye_optical"
    assert {"rgbd/image", "rgbd/depth_image", "rgbd/camera_info", "rgbd/points"} <= frames.keys()
    assert frames["kinect/cloud"] == "eye_optical" and "plain/depth/points" in frames
    assert draft.document["profiles"]["cameras"]["devices"]["deep"]["clip_far"] == 4
    assert (
        draft.document["profiles"]["cameras"]["devices"]["deep"].items() >= {"range_min": 0.3, "range_max": 4}.items()
    )


@pytest.mark.parametrize(
    ("old", "new", "wrench"),
    [
        ("", "", [0, -19.62, 0, 0, 0, -1.962]),
        ("child_to_parent", "parent_to_child", [0, 19.62, 0, 0, 0, 1.962]),
        ("<frame>child", "<frame>parent", [0, 0, -19.62, 0, 1.962, 0]),
    ],
)
def test_a_force_torque_sensor_on_a_joint_reads_the_load(tmp_path, old, new, wrench):
    draft = drafted(tmp_path, case("wrist_ft.urdf").replace(old, new))
    assert draft.document["devices"]["wrist"]["site"] == "tool" and "wrench" in draft.topics()
    assert readings(draft.plan(), "wrist")[-1] == pytest.approx(wrench, abs=1e-3)


def test_a_contact_sensor_is_a_bumper(tmp_path):
    text = case(
        "parked.urdf",
        sensor("caster", "contact", "<contact><collision>c</collision></contact>", "low"),
        sensor("base_link", "contact", name="high"),
    )
    plan = drafted(tmp_path, text).plan()
    assert [readings(plan, id)[-1][0] for id in ("low", "high")] == [1, 0]


def test_a_sensor_with_impossible_settings_is_left_out_with_a_note(tmp_path):
    draft = drafted(
        tmp_path,
        on_box(
            sensor("box", "ray", "<ray><range><min>5</min><max>1</max></range></ray>"),
            sensor("box", "thermal", name="t"),
        ),
    )
    assert "devices" not in draft.document
    assert "range_min must be less" in draft.warnings and "no Device is like a 'thermal'" in draft.path.read_text()


def test_navsat_and_gps_tags_become_gnss_devices(tmp_path):
    noise = '<noise type="gaussian"><stddev>{}</stddev></noise>'
    sensing = f"<position_sensing><horizontal>{noise.format(0.5)}</horizontal><vertical>{noise.format(2)}</vertical></position_sensing>"
    plugin = """<gazebo><plugin name="hector" filename="libhector_gazebo_ros_gps.so"><bodyName>box</bodyName>
      <topicName>old_fix</topicName><referenceLatitude>49.9</referenceLatitude><referenceLongitude>8.9</referenceLongitude>
      <gaussianNoise>0.1 0.2 0</gaussianNoise></plugin></gazebo>"""
    new = sensor(
        "box", "navsat", f"<update_rate>5</update_rate><topic>gps/fix</topic><navsat>{sensing}</navsat>", "new"
    )
    draft = drafted(tmp_path, on_box(new, sensor("box", "gps", f"<gps>{sensing}</gps>", "classic"), plugin))
    devices = draft.plan().layout.devices
    variances = {id: list(devices[id].properties["variances"].values()) for id in ("new", "classic", "old_fix")}
    assert variances == {"new": [0.25, 0.25, 4], "classic": [0.25, 0.25, 4], "old_fix": pytest.approx([0.01, 0.04, 0])}
    assert (devices["new"].rate, draft.document["ros"]["topics"]["new"]) == (5, {"topic": "gps/fix"})
    assert readings(draft.plan(), "old_fix")[-1] == pytest.approx([49.9, 8.9, 1], abs=1e-4)
