import pytest
from cart import RADIUS, TRACK, WHEEL_DELAY, cart_manifest, drive
from real_bags import RobotClock, odometry, write_bag
from runs import cli, write_manifest

from fibril_simulation.manifest.parameters import read_parameters

MOCAP = {"mocap": {"type": "pose", "site": "centre", "rate": 25}}
GEOMETRY = {
    "radius": {"keys": ["body:l.radius", "body:r.radius"], "bounds": [0.04, 0.06]},
    "body:l.track_width": {"bounds": [0.2, 0.4]},
}


def calibrate(folder, recordings, fit, writes=False, **keys):
    """`writes` asks for the parameter set and its plot, which takes as long as a small fit."""
    file = write_manifest(folder, name="c.yaml", manifest="simulation.yaml", recordings=recordings, fit=fit, **keys)
    output = ["--output", folder / "fitted.yaml"] if writes else []
    return cli("calibrate", file, *output, "--json", "--jobs=1")


def test_a_drive_with_every_flaw_of_a_real_bag_gives_the_wheels_radius_track_and_delay(tmp_path):
    """Stamps run ahead and drift, speeds are in m/s, a wheel's count jumps, and the model's world has a wall."""
    cart_manifest(tmp_path, **MOCAP)
    clock = RobotClock(skew=0.77, drift=1e-3, latency=0.001, jitter=0.01)
    write_bag(tmp_path / "bag", *drive(10, 0.053, 0.28, speed_unit=RADIUS, slip_at=5), clock)
    result = calibrate(tmp_path, ["bag"], GEOMETRY | {"wheel_delay": WHEEL_DELAY}, writes=True)
    found = result.json["parameters"]
    for name, truth in (("radius", 0.053), ("body:l.track_width", 0.28), ("wheel_delay", 0.02)):
        assert found[name]["value"] == pytest.approx(truth, rel=0.005) and found[name]["identifiable"], name
    assert "device:joint_states.velocity[l] is left out" in result.err and "in m/s, not rad/s" in result.err
    assert "Fitting, runs made: 8 after" in result.err
    (seen,) = result.json["clocks"]
    assert (seen["skew"], seen["drift"]) == (pytest.approx(0.77, abs=0.003), pytest.approx(1e-3, rel=0.1))
    errors = {each["signal"]: each["held_out"] for each in result.json["errors"]}
    assert (
        errors["device:mocap.position[x]"]["after"] < 0.0015 < errors["device:imu.angular_velocity[z]"]["before"] / 20
    )
    written = read_parameters(tmp_path / "fitted.yaml").values
    assert [written[key] for key in WHEEL_DELAY["keys"]] == [0.02, 0.02]
    assert cli("check", tmp_path / "simulation.yaml", "--parameters", tmp_path / "fitted.yaml").status == 0


def test_a_window_takes_its_own_part_and_a_gyro_alone_cannot_tell_radius_from_track(tmp_path):
    cart_manifest(tmp_path)
    early, late = drive(7, delay=0.06), drive(7, delay=0.02)
    commands, measurements = (
        late[0],
        [each for each in early[1] if each[0] < 3] + [each for each in late[1] if each[0] >= 3],
    )
    write_bag(tmp_path / "bag", commands, measurements, RobotClock(skew=-0.3))
    result = calibrate(tmp_path, [{"path": "bag", "from": 3.2, "to": 6.5}], GEOMETRY | {"wheel_delay": WHEEL_DELAY})
    found = result.json["parameters"]
    assert found["wheel_delay"]["value"] == 0.02 and result.json["systematic"] == []
    assert (found["radius"]["identifiable"], found["radius"]["confounded_with"]) == (False, ["body:l.track_width"])
    refused = calibrate(tmp_path, [{"path": "bag", "from": 20}], GEOMETRY)
    assert refused.status == 2 and "between `from` and `to`" in refused.err and "it lasts 6.96 s" in refused.err


def test_slow_motors_look_like_a_larger_wheel_so_the_interval_also_holds_what_the_odometry_shows(tmp_path):
    """One of the odometry's samples is wild, as when a real driver's angle wraps."""
    cart_manifest(tmp_path)
    commands, measurements = drive(3, delay=0, motor_gain=0.9)
    write_bag(tmp_path / "bag", commands, [*measurements, (1.5, "/base/odom", odometry(-140))])
    held = write_manifest(tmp_path, name="held.yaml", **{"controllers.base.encoder": "joint_states"})
    fit = {"controllers.base.wheel_radius": {"bounds": [0.04, 0.07]}}
    fit["controllers.base.wheel_separation"] = {"bounds": [0.2, 0.4]}
    found = calibrate(tmp_path, ["bag"], fit, parameter_set=held, holdout=0).json["parameters"]
    for each, truth in zip(found.values(), (RADIUS, TRACK), strict=True):
        assert each["interval"][0] < truth < each["interval"][1] and "% slower than it is told" in each["note"]
    radius = found["controllers.base.wheel_radius"]
    assert radius["value"] == pytest.approx(RADIUS / 0.9, rel=0.02)
    assert float(radius["note"].split()[-1]) == pytest.approx(RADIUS, rel=0.02)


def test_with_no_file_it_fits_what_the_bag_determines_and_says_what_to_record(tmp_path):
    manifest = cart_manifest(tmp_path)
    bag = write_bag(tmp_path / "bag", *drive(4.5, radius=0.053), RobotClock(skew=0.2))
    status, said, _ = cli("calibrate", manifest, "--bag", bag, "--jobs=1")
    (tmp_path / "p.yaml").write_text(said.partition("plot of the fit):\n")[2])
    written = read_parameters(tmp_path / "p.yaml").values
    assert status == 0 and written["actuators.left.transport.delay"] == 0.02
    assert written["body:l.radius"] == pytest.approx(0.053, rel=0.01) and "body:l.track_width" not in written
    assert written["controllers.base.wheel_separation"] == pytest.approx(TRACK, rel=0.01)
    assert "If this file is a Manifest, add --bag BAG" in cli("calibrate", manifest).err
    assert "track_width: record straight parts and turns with the base's true pose" in said
    assert "assumes that track_width is as in the Manifest" in said and not list(tmp_path.glob("*.png"))
