import math

import numpy as np
import pytest
from runs import assert_replays, example, plan_of, record, run, samples

from fibril_simulation import InputError
from fibril_simulation.examples import example_folder

CRAWLER = example_folder() / "models/crawler/crawler.xml"
TRACK = {"type": "track", "axis": [0, 1, 0]}
TRACKS = {"left": {"body": "track_l", "driver": TRACK}, "right": {"body": "track_r", "driver": TRACK}}
FLOOR = '<geom type="plane" size="0 0 1"/>'


def crawler(folder, world=FLOOR, actuators=None, **keys):
    (folder / "world.xml").write_text(f"<mujoco><worldbody>{world}</worldbody></mujoco>")
    keys = {"physics": {"timestep": 0.002, "integrator": "implicitfast"}} | keys
    return plan_of(folder, model=CRAWLER, world="world.xml", actuators=TRACKS | (actuators or {}), **keys)


def tracks(left, right):
    return (0, "left/command", left), (0, "right/command", right)


def column(frames, selector):
    return np.array([frame.signal(selector) for frame in frames])


def mean_velocity(frames):
    return (frames[-1].signal("body:base_link.position") - frames[0].signal("body:base_link.position")) / (
        frames[-1].time - frames[0].time
    )


@pytest.mark.parametrize("heading", [0, 0.6, math.pi / 4, 2.5, -math.pi / 2])
def test_equal_commands_drive_straight_at_any_heading(tmp_path, heading):
    frames = run(crawler(tmp_path, pose={"rpy": [0, 0, heading]}), 1, *tracks(1, 1))
    assert mean_velocity(frames[250:]) == pytest.approx([math.cos(heading), math.sin(heading), 0], abs=0.002)


def test_opposite_commands_turn_right_on_the_spot_smoothly_and_on_the_ground(tmp_path):
    plan = crawler(tmp_path)
    frames = run(plan, 3, *tracks(1, -1))
    turning = column(frames[250:], "joint:base_joint.velocity[rz]")
    assert turning.mean() < -1 and turning.std() < 0.02 * abs(turning.mean())
    assert np.abs(column(frames, "body:base_link.position")[:, :2]).max() < 0.1
    assert column(frames, "body:base_link.position[z]").max() < 0.0805
    assert min(frame.contacts["wrench"][:, 0].sum() for frame in frames[250:]) > 0.8 * 16 * 9.81
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_a_slow_turn_does_not_creep_and_a_fast_one_matches_its_odometry():
    plan = example("crawler", {"controllers.base.timeout": 0})
    slow = run(plan, 3, (0, "base/command", {"wz": 0.05}))[250:]
    assert np.linalg.norm(mean_velocity(slow)) < 0.002
    assert slow[-1].signal("joint:base_joint.velocity[rz]") == pytest.approx(0.05, rel=0.1)
    fast = run(plan, 2, (0, "base/command", {"wz": 1}))
    w, _, _, z = fast[-1].signal("body:base_link.quaternion")
    assert samples(fast, "base/odom", "output")[-1][1].data[2] == pytest.approx(2 * math.atan2(z, w), rel=0.05)


def test_it_holds_on_a_slope_of_thirty_degrees(tmp_path):
    slope = {"timestep": 0.002, "gravity": [-9.81 / 2, 0, -9.81 * math.sqrt(0.75)]}
    frames = run(crawler(tmp_path, physics=slope), 2)
    assert np.linalg.norm(mean_velocity(frames[250:])) < 0.001
    assert sum(frames[-1].block("force")) == pytest.approx(16 * 9.81 / 2, rel=0.01)


def test_it_climbs_a_step_as_high_as_its_end_radius_and_then_stairs(tmp_path):
    plan = example("crawler", profile="tracks")
    frames = run(plan, 13, *tracks(0.5, 0.5))
    x, y, z = column(frames, "body:base_link.position").T
    assert z[np.argmax(x > 2.6)] == pytest.approx(0.16, abs=0.002)
    assert z[np.argmax(x > 6)] == pytest.approx(0.56, abs=0.005) and abs(y).max() < 0.1
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_the_recorded_contact_forces_are_those_that_moved_it(tmp_path):
    frames = run(crawler(tmp_path), 0.2, *tracks(1, 1))[5:40]
    pushes = [sum(each["wrench"][:3] @ each["frame"].reshape(3, 3) for each in f.contacts)[0] for f in frames[1:]]
    gained = frames[-1].signal("joint:base_joint.velocity[x]") - frames[0].signal("joint:base_joint.velocity[x]")
    assert gained > 0.3 and sum(pushes) * 0.002 == pytest.approx(16 * gained, rel=0.01)
    assert [sum(frame.block("force")) for frame in frames[1:]] == pytest.approx(pushes, abs=1e-6)


def test_a_box_rides_the_conveyor_and_the_encoder_integrates_the_ramped_speed():
    frames = run(example("conveyor"), 1.5, (0, "belt/command", 0.5))
    speeds = column(frames, "actuator:belt.applied")
    assert speeds[[125, 250, 750]] == pytest.approx([0.25, 0.5, 0.5])
    assert frames[-1].signal("joint:box3_joint.velocity[x]") == pytest.approx(0.5, rel=1e-3)
    assert frames[-1].signal("device:joint_states.position[belt]") == pytest.approx(speeds.sum() * 0.002)


def test_a_crawler_rides_a_conveyor(tmp_path):
    belt = '<body name="belt" pos="0 0 -0.1"><geom type="box" size="5 1 0.1"/></body>'
    plan = crawler(tmp_path, belt, {"belt": {"body": "belt", "driver": TRACK}})
    frames = run(plan, 1, *tracks(0.2, 0.2), (0, "belt/command", -0.5))
    assert mean_velocity(frames[250:]) == pytest.approx([-0.3, 0, 0], abs=0.002)


def test_a_track_on_a_lowered_flipper_drives_the_robot(tmp_path):
    xml = f"""<mujoco><worldbody>{FLOOR}<body name="base_link" pos="0 0 0.05"><freejoint/>
      <geom type="box" size="0.2 0.2 0.05" mass="3" condim="1" priority="1"/>
      <body name="flipper" pos="0.25 0 0"><joint name="pivot" axis="0 1 0" armature="0.05"/>
        <geom type="capsule" fromto="0.2 -0.1 0 0.2 0.1 0" size="0.02" mass="0.3"/></body></body></worldbody></mujoco>"""
    pivot = {"joint": "pivot", "driver": {"type": "servo", "kp": 50, "kd": 5}}
    plan = plan_of(tmp_path, xml, actuators={"belt": {"body": "flipper", "driver": TRACK}, "pivot": pivot})
    frames = run(plan, 2.5, (0, "belt/command", 0.3), (0.5, "pivot/command", 0.4))
    assert mean_velocity(frames[100:250])[0] == pytest.approx(0, abs=1e-3)
    assert mean_velocity(frames[1000:])[0] == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize(
    ("trouble", "speed"), [(None, 1), ("cut", 0), ("limp", 0), ("jam", 0), ({"type": "weak", "factor": 0.5}, 0.5)]
)
def test_a_track_stops_on_its_watchdog_or_a_fault(tmp_path, trouble, speed):
    plan = crawler(tmp_path, actuators={"left": {"body": "track_l", "driver": TRACK | {"timeout": 0.15}}})
    inputs = [(at, "left/command", 1) for at in (0, 0.1, 0.2)] + [(0.05, "actuator:left/fault", trouble or "none")]
    assert run(plan, 0.3, *inputs)[-1].signal("actuator:left.applied") == speed


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"actuators": {"left": {"body": "track_l", "driver": TRACK | {"axis": [0, 0, 0]}}}}, "axis: the axis is zero"),
        ({"world": '<body name="b"/>', "actuators": {"b": {"body": "b", "driver": TRACK}}}, "no collision geometry"),
        ({"physics": {"integrator": "RK4"}}, "integrator: implicitfast"),
        ({"physics": {"flag": {"contact": "disable"}}}, "contact: enable"),
    ],
)
def test_what_cannot_work_is_refused_with_the_fix(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        crawler(tmp_path, **keys)


def test_the_pyramidal_cone_is_warned_of(tmp_path):
    assert "cone: elliptic" in crawler(tmp_path, physics={"cone": "pyramidal"}).warnings[-1]
