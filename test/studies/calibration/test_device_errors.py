import numpy as np
import pytest
from cart import cart_manifest
from real_bags import RobotClock, imu, joint_state, scan, write_bag
from runs import cli

from fibril_simulation.studies.calibration.noise import allan_noise, resolution_of


def test_each_devices_errors_are_measured_and_noise_only_where_the_robot_stands(tmp_path):
    random, times = np.random.default_rng(1), np.arange(0, 60, 0.02)
    moving = (times > 20) & (times < 30)
    walk = random.normal(0, 0.002 * np.sqrt(0.02), (len(times), 3)).cumsum(axis=0)
    shaking = random.normal(0, 0.3, (len(times), 3)) * moving[:, None]
    rates = np.array((0.03, -0.02, 0.05)) + walk + random.normal(0, 0.004, (len(times), 3)) + shaking
    forces = np.array((0.1, 0, 9.61)) + random.normal(0, 0.05, (len(times), 3)) + shaking
    angles = np.round(np.cumsum(moving * random.uniform(0, 0.1, len(times))) / 0.0015) * 0.0015
    kept = random.random(len(times)) > 0.1
    messages = [(t, "/imu", imu(w, a)) for t, w, a in zip(times[kept], rates[kept], forces[kept], strict=True)]
    messages += [(t, "/joint_states", joint_state("lr", (q, -q))) for t, q in zip(times[::2], angles[::2], strict=True)]
    for time, angle in zip(times[::10], angles[::10], strict=True):
        ranges = 2 + np.sin(angle) + random.normal(0, 0.02, 40)
        messages.append((time, "/scan", scan(np.where(random.random(40) < 0.05, np.nan, ranges))))
    bag = write_bag(tmp_path / "bag", [], messages, RobotClock(skew=-3, jitter=0.008))
    manifest = cart_manifest(
        tmp_path, scan={"type": "lidar", "site": "centre"}, sonar={"type": "range", "site": "centre"}
    )
    result = cli("calibrate", manifest, "--bag", bag, "--output", tmp_path / "p.yaml", "--json")
    found = {
        key.removeprefix("devices.").replace("fields.", ""): value for key, value in result.json["devices"].items()
    }
    for key, (truth, tolerance) in {
        "imu.rate": (50, 0.01),
        "imu.jitter": (0.008, 0.0005),
        "imu.loss": (0.1, 0.015),
        "imu.angular_velocity.noise.stddev": (0.004, 0.0002),
        "imu.angular_velocity.noise.drift": (0.002, 0.0004),
        "imu.angular_velocity.noise.bias": ([0.03, -0.02, 0.05], 0.003),
        "imu.angular_velocity.resolution": (0, 0),
        "imu.linear_acceleration.noise.stddev": (0.05, 0.002),
        "imu.linear_acceleration.noise.bias": ([0.1, 0, -0.2], 0.004),
        "joint_states.rate": (25, 0),
        "joint_states.loss": (0, 0),
        "joint_states.position.resolution": (0.0015, 1e-9),
        "joint_states.position.noise.stddev": (0, 0),
        "scan.rate": (5, 0.01),
        "scan.ranges.noise.stddev": (0.02, 0.001),
        "scan.ranges.dropout": (0.05, 0.01),
    }.items():
        assert found[key] == pytest.approx(truth, abs=tolerance), key
    assert "imu.linear_acceleration.noise.drift" not in found and result.json["parameters"] == {}
    assert any(each.startswith("devices.sonar: record its topic") for each in result.json["to_record"])
    assert cli("run", manifest, "--parameters", tmp_path / "p.yaml", "--duration=0.1").status == 0


def test_white_noise_is_not_taken_for_drift_even_behind_a_filter():
    random = np.random.default_rng(0)
    for _ in range(100):
        white = random.normal(0, 1, (2003, 3))
        assert allan_noise([white], 0.01).drift is None
        assert allan_noise([white[3:] + white[2:-1] + white[1:-2] + white[:-3]], 0.01).drift is None


@pytest.mark.parametrize(
    ("values", "step"),
    [
        (np.float32(0.001534) * np.cumsum([0, 0, 1, 0, 2, 5, 9, 17, 40, 77, *range(100, 160)]) + 300, 0.001534),
        (np.random.default_rng(0).normal(9.8, 0.1, 5000).astype(np.float32).astype(float), 0),
        (np.arange(100) * 0.25, None),
        (np.zeros(100), None),
    ],
)
def test_a_resolution_is_found_only_where_values_lie_on_a_grid(values, step):
    assert resolution_of([values]) == pytest.approx(step)
