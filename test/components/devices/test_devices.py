import math

import numpy as np
import pytest
from runs import assert_replays, example, plan_of, record, run, samples

from fibril_simulation import InputError

RIG = """
<mujoco><option timestep="0.001"/><worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  <geom name="wall" type="box" pos="2.1 0 1" size="0.1 1 1"/>
  <body name="robot" pos="0 0 0.1"><freejoint/><geom name="hull" type="box" size="0.2 0.2 0.1" mass="2"/>
    <site name="nose" pos="0.2 0 0.3"/><site name="turned" euler="0 0 90"/>
    <body name="mast" pos="0.3 0 0.4"><geom size="0.01" pos="0.1 0 0" mass="0.1"/><site name="mast"/>
      <geom type="box" pos="0.2 0 -0.1" size="0.01 0.1 0.05" mass="0"/></body>
  </body>
  <body name="wheel" pos="0 -2 1"><joint name="spin"/><geom size="0.1"/></body>
</worldbody></mujoco>
"""


def read(folder, seconds=0.3, *inputs, phase="delivered", **device):
    plan = plan_of(folder, RIG, devices={"it": device})
    source = plan.layout.devices["it"]
    taken = [source.unpack(sample.data) for _, sample in samples(run(plan, seconds, *inputs), "it", phase)]
    return {field.name: np.array([each[field.name] for each in taken]) for field in source.fields}


def test_a_late_device_arrives_late_and_bears_its_capture_tick(tmp_path):
    frames = run(plan_of(tmp_path, RIG, devices={"it": {"type": "encoder", "rate": 10, "delay": 0.05}}), 0.3)
    assert [(tick, each.acquired_tick) for tick, each in samples(frames, "it")] == [(50, 0), (150, 100), (250, 200)]


def test_a_rate_that_does_not_divide_the_timestep_is_right_on_average(tmp_path):
    frames = run(plan_of(tmp_path, RIG, devices={"it": {"type": "encoder", "rate": 300}}), 1)
    ticks = [tick for tick, _ in samples(frames, "it")]
    assert len(ticks) == 301 and set(np.diff(ticks)) == {3, 4}


def test_jitter_stays_in_its_range_and_in_order_and_loss_matches(tmp_path):
    device = {"type": "encoder", "rate": 500, "delay": 0.01, "jitter": 0.005, "loss": 0.25}
    delivered = samples(run(plan_of(tmp_path, RIG, devices={"it": device}), 2), "it")
    assert {tick - each.acquired_tick for tick, each in delivered} == set(range(10, 16))
    assert (np.diff([each.acquired_tick for _, each in delivered]) > 0).all()
    assert len(delivered) == pytest.approx(745, abs=40)


def test_noise_bias_and_dropout_match_their_settings(tmp_path):
    position = read(tmp_path, 3, type="encoder", noise={"stddev": 0.02, "bias": 0.5}, dropout=0.1)["position"]
    assert np.isnan(position).mean() == pytest.approx(0.1, abs=0.02)
    assert (np.nanmean(position), np.nanstd(position)) == (pytest.approx(0.5, abs=2e-3), pytest.approx(0.02, rel=0.05))


def test_drift_is_a_random_walk_of_its_strength(tmp_path):
    position = read(tmp_path, 3, type="encoder", noise={"drift": 0.1})["position"][:, 0]
    assert np.diff(position).std() == pytest.approx(0.1 * math.sqrt(0.001), rel=0.05)
    assert np.diff(position[::100]).std() == pytest.approx(0.1 * math.sqrt(0.1), rel=0.4)


def test_resolution_and_cutoff_shape_the_acquired_value_and_leave_the_raw_one(tmp_path):
    spin = (0, "joint:spin/teleport", {"position": 0, "velocity": 4})
    acquired, raw = (
        read(tmp_path, 0.5, spin, phase=phase, type="encoder", resolution=0.25, cutoff=1)["position"]
        for phase in ("acquired", "raw")
    )
    assert set(acquired.flat) == {0, 0.25, 0.5, 0.75, 1} and raw[-1, 0] == pytest.approx(2)


def test_adding_a_noisy_device_changes_no_other(tmp_path):
    noisy = {"type": "encoder", "noise": {"stddev": 1}, "jitter": 0.003, "loss": 0.1}
    alone, both = (run(plan_of(tmp_path, RIG, devices=dict.fromkeys(ids, noisy)), 0.1) for ids in ("b", "abc"))
    before, after, other = (
        [(t, s.data[0]) for t, s in samples(*each)] for each in ((alone, "b"), (both, "b"), (both, "a"))
    )
    assert before == after != other


def test_an_imu_reads_plus_g_at_rest_and_its_sites_orientation(tmp_path):
    imu = read(tmp_path, type="imu", site="turned")
    assert imu["linear_acceleration"][-1] == pytest.approx([0, 0, 9.81], abs=0.01)
    assert imu["orientation"][-1] == pytest.approx([0.7071, 0, 0, 0.7071], abs=1e-3)


def test_the_post_on_the_rovers_left_is_at_plus_ninety_degrees():
    plan = example("rover", {"devices.front_lrf.noise.stddev": 0})
    ranges = samples(run(plan, 0.03), "front_lrf")[0][1].data
    angles = -math.pi + np.arange(720) * math.tau / 720
    assert ranges[np.isclose(angles, math.pi / 2)] == pytest.approx(1.9)
    assert ranges[np.isclose(angles, -math.pi / 2)] == pytest.approx(3.0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0.29),
        ({"range_min": 0.5}, -math.inf),
        ({"exclude_self": True}, 1.8),
        ({"exclude_self": True, "range_max": 1}, math.inf),
        ({"exclude_self": True, "field_of_view": 1.0}, 0.4 / math.sin(0.5)),
    ],
)
def test_a_range_sensor_gives_the_nearest_return_in_its_cone(tmp_path, settings, expected):
    assert read(tmp_path, 0, type="range", site="nose", **settings)["range"][0] == pytest.approx(expected)


def test_a_3d_lidars_channels_go_from_the_lowest_up(tmp_path):
    keys = {"channels": 3, "beams": 4, "elevation_min": -0.5, "elevation_max": 0.5, "exclude_self": True}
    ranges = read(tmp_path, 0, type="lidar_3d", site="nose", **keys)["ranges"][0]
    floor, none = 0.4 / math.sin(0.5), math.inf
    assert ranges == pytest.approx(
        np.array([[floor] * 4, [none, none, 1.8, none], [none, none, 1.8 / math.cos(0.5), none]])
    )


def test_a_force_torque_sensor_feels_the_weight_beyond_it(tmp_path):
    wrench = read(tmp_path, type="force_torque", site="mast")
    assert wrench["force"][-1] == pytest.approx([0, 0, -0.981], abs=2e-3)
    assert wrench["torque"][-1] == pytest.approx([0, 0.0981, 0], abs=1e-3)


def test_a_magnetometer_that_faces_north_reads_the_field_along_x(tmp_path):
    field = read(tmp_path, 0, type="magnetometer", site="turned")["magnetic_field"]
    assert field[0] == pytest.approx([2e-5, 0, -4e-5], abs=1e-12)


def test_a_bumper_closes_on_contact_and_gives_its_force(tmp_path):
    bumper = read(tmp_path, 0.8, (0, "body:robot/teleport", {"position": [0, 0, 0.2]}), type="bumper", body="robot")
    assert (bumper["pressed"][5], bumper["pressed"][-1]) == (0, 1)
    assert bumper["force"][-1] == pytest.approx(2.1 * 9.81, rel=0.01)


def test_a_pose_is_in_the_world_and_its_velocity_in_the_site(tmp_path):
    throw = (0, "body:robot/teleport", {"position": [-1, 0, 5], "linear_velocity": [1, 0, 0]})
    pose = read(tmp_path, 0.1, throw, type="pose", site="turned")
    assert pose["position"][-1] == pytest.approx([-0.9, 0, 4.95], abs=1e-3)
    assert pose["linear_velocity"][-1] == pytest.approx([0, -1, -0.981], abs=1e-3)


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({"type": "lidar", "site": "nose", "beams": 10**9}, "beams: should be less than"),
        ({"type": "lidar_3d", "site": "nose", "beams": 10**5, "channels": 128}, "500,000 at most"),
        ({"type": "camera", "site": "nose", "width": 10**6}, "width: should be less than"),
        ({"type": "encoder", "delay": 1e6}, "delay: should be less than"),
        ({"type": "encoder", "rate": 5000}, "faster than the physics"),
        ({"type": "lidar", "site": "nose", "beams": 10**5, "rate": 1000, "delay": 60}, "on their way at once"),
        ({"type": "lidar", "site": "noze"}, "did you mean 'nose'"),
        ({"type": "encoder", "belts": ["left"]}, "no endpoint with a track driver 'left'"),
        ({"type": "bumper"}, "exactly one of geom and body"),
    ],
)
def test_a_wrong_or_absurd_device_is_refused(tmp_path, device, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, RIG, devices={"it": device})


def test_a_run_with_every_device_replays(tmp_path):
    plan = example("rover", profile="sensors")
    frames = run(plan, 0.5, (0, "base/command", {"vx": 0.3, "wz": 1}), (0.3, "reset", None))
    assert {sample.source for frame in frames for sample in frame.samples} == set(plan.layout.devices)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))
