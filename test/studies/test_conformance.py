from runs import cli, write_manifest

REAL = {
    "devices.front_lrf.beams": 541,
    "devices.front_lrf.angle_min": -2.356,
    "devices.front_lrf.angle_max": 2.356,
    "devices.imu.rate": 50,
    "devices.joint_states.joints": ["wheel_r", "wheel_l"],
    "controllers.base.odometry_rate": 20,
    "ros.topics.imu": {"topic": "imu/data", "frame_id": "imu_link", "qos": {"reliability": "best_effort"}},
    "ros.topics.joint_states.fields": ["position"],
    "ros.topics.base/odom.child_frame_id": "base_link",
}


def bag_of(folder, *options):
    cli("run", "example:rover", "--duration=1", *options, "--trace", folder / "real.mcap")
    cli("trace", "export", folder / "real.mcap", "--output", folder / "bag")
    return folder / "bag"


def test_each_mismatch_is_found_and_the_suggested_changes_mend_them_all(tmp_path):
    bag = bag_of(tmp_path, "--parameters", write_manifest(tmp_path, name="real.yaml", **REAL))
    result = cli("conform", "example:rover", "--bag", bag, "--json")
    assert result.status == 1
    assert {(each["topic"], each["what"]) for each in result.json["mismatches"]} == {
        *(("/imu/data", what) for what in ("name", "frame_id", "reliability", "rate")),
        *(("/scan", what) for what in ("beams", "angle_min", "angle_max")),
        *(("/joint_states", what) for what in ("joint names", "fields")),
        *(("/odom", what) for what in ("child_frame_id", "rate")),
    }
    said = cli("conform", "example:rover", "--bag", bag / "bag.mcap").out
    (tmp_path / "fix.yaml").write_text(said.partition("parameter set:\n")[2].partition("\n\n")[0])
    mended = cli("conform", "example:rover", "--bag", bag, "--parameters", tmp_path / "fix.yaml", "--json")
    assert (mended.status, mended.json["compared"]) == (0, ["/imu/data", "/joint_states", "/odom", "/scan"])


def test_a_sensor_that_only_one_side_has_is_a_mismatch_unless_ignored(tmp_path):
    bag = bag_of(tmp_path, "--set=ros.topics.imu.enabled=false")
    options = "conform", "example:rover", "--bag", bag, "--set=ros.topics.front_lrf.enabled=false", "--json"
    found = {each["topic"]: each["fix"] or each["advice"] for each in cli(*options).json["mismatches"]}
    assert found["/imu"] == {"ros.topics.imu.enabled": False} and "add a Device of type lidar" in found["/scan"]
    assert cli(*options, "--ignore=imu", "--ignore=/scan").status == 0


def test_a_stamped_command_topic_is_found_in_an_sqlite_bag(tmp_path):
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_typestore

    with Writer(tmp_path / "bag", version=8) as bag:
        connection = bag.add_connection(
            "/cmd_vel", "geometry_msgs/msg/TwistStamped", typestore=get_typestore(Stores.ROS2_JAZZY)
        )
        bag.write(connection, 1, b"")
    assert (
        cli("conform", "example:rover", "--bag", tmp_path / "bag", "--json").json["fix"][
            "ros.topics.base/command.stamped"
        ]
        is True
    )
    refused = cli("conform", "example:chain", "--bag", tmp_path / "bag")
    assert refused.status == 2 and "no topic matches" in refused.err
