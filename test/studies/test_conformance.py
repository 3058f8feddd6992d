import math

import numpy as np
import pytest
from cart import RADIUS, cart_manifest, drive
from real_bags import RobotClock, joint_state, scan, write_bag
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


def test_a_real_robots_clock_units_and_scans_are_reported(tmp_path):
    random, (commands, messages) = np.random.default_rng(0), drive(8, speed_unit=RADIUS)
    for turn in range(80):
        ranges = random.uniform(1, 2, 100 if turn < 60 else 98 + turn % 5)
        ranges[:10], ranges[10:12] = np.nan, 0
        messages.append((turn / 10, "/scan", scan(ranges)))
    bag = write_bag(tmp_path / "bag", commands, messages, RobotClock(skew=0.77, drift=-1e-3, jitter=0.002))
    manifest = cart_manifest(
        tmp_path, scan={"type": "lidar", "site": "centre", "beams": 100, "angle_min": -1, "angle_max": 1}
    )
    result = cli("conform", manifest, "--bag", bag, "--json").json
    found = {each["what"]: each for each in result["mismatches"]}
    assert found["velocity against position of l"]["bag"] == pytest.approx(RADIUS, rel=0.03)
    assert "in m/s, not rad/s" in found["velocity against position of r"]["advice"]
    assert found["varying beams"]["bag"] == [98, 102] and "beams" not in found
    assert (found["share of NaN in ranges"]["bag"], found["share of 0 in ranges"]["bag"]) == (0.1, 0.02)
    (clock,) = result["clocks"]
    assert (clock["skew"], clock["drift"]) == (pytest.approx(0.77, abs=0.001), pytest.approx(-1e-3, rel=0.05))
    said = cli(
        "conform", manifest, "--bag", bag, "--parameters", write_manifest(tmp_path, name="fix.yaml", **result["fix"])
    ).out
    assert "run 0.770 s ahead of the recorder's clock (skew), and lose" in said and "NaN" not in said


@pytest.mark.parametrize(
    ("position_unit", "speed_unit", "cause"),
    [
        (1, 1, None),
        (1, -1, "wrong sign"),
        (1, 9.549, "rpm"),
        (57.3, 1, "positions seem to be in degrees"),
        (1, 0, "are zero"),
    ],
)
def test_velocities_are_checked_against_positions_that_may_wrap(tmp_path, position_unit, speed_unit, cause):
    times = np.arange(0, 4, 0.04)
    angles = position_unit * ((3 * times**2) % math.tau if position_unit == 1 else 3 * times**2)
    messages = [
        (t, "/joint_states", joint_state("l", [q], [speed_unit * 6 * t])) for t, q in zip(times, angles, strict=True)
    ]
    result = cli("conform", cart_manifest(tmp_path), "--bag", write_bag(tmp_path / "bag", [], messages), "--json")
    advice = [each["advice"] for each in result.json["mismatches"] if each["what"].startswith("velocity against")]
    assert [cause in each for each in advice] == ([True] if cause else []) and result.json["clocks"] == []
