import math

import pytest
from drafts import CASES, case, drafted, drive, frames_at, tilt
from model_samples import inertial, joint, link, robot, rover, shape
from runs import assert_replays, cli, record, run, samples

TYRE = shape('<cylinder radius="0.05" length="0.03"/>', extra='<origin rpy="1.5707963 0 0"/>')
LIGHT = inertial(0.2, 'ixx="2e-4" iyy="2e-4" izz="2e-4"')
BODY = link("base", inertial(4, 'ixx="0.05" iyy="0.05" izz="0.08"'), shape('<box size="0.3 0.1 0.02"/>'))
CORNERS = {"fl": (0.15, 0.1), "fr": (0.15, -0.1), "rl": (-0.15, 0.1), "rr": (-0.15, -0.1)}


def wheel(name, parent="base", xyz="0 0 0", extra=""):
    return link(name, LIGHT, TYRE) + joint(name, "continuous", parent, name, xyz, f'<axis xyz="0 1 0"/>{extra}')


def hub(name, x, y, limit=None, axis="0 0 1"):
    limits = f'<limit lower="-{limit}" upper="{limit}" effort="5" velocity="9"/>' if limit else ""
    return link(name, LIGHT) + joint(
        name, "revolute" if limit else "continuous", "base", name, f"{x} {y} 0", f'<axis xyz="{axis}"/>{limits}'
    )


def four_wheels(steered, limit, *more):
    parts = [
        hub(f"{name}_steer", x, y, limit) + wheel(name, f"{name}_steer")
        if name in steered
        else wheel(name, xyz=f"{x} {y} 0")
        for name, (x, y) in CORNERS.items()
    ]
    return robot(BODY, *parts, *more)


def commanded(**modes):
    joints = (
        f'<joint name="{name}"><command_interface name="{mode}"/><state_interface name="{mode}"/></joint>'
        for name, mode in modes.items()
    )
    return f"<ros2_control>{''.join(joints)}</ros2_control>"


def assert_follows(plan, seconds=1.0, **twist):
    """The body turns as it is told, and the odometry says the same."""
    frames = run(plan, seconds, *((at / 4, "base/command", twist) for at in range(int(4 * seconds))))
    odometry = samples(frames, "base/odom", "output")[-1][1].data[3:]
    assert frames[-1].qvel[5] == pytest.approx(twist["wz"], abs=0.03)
    assert odometry == pytest.approx([twist.get(key, 0) for key in ("vx", "vy", "wz")], abs=0.03)


def test_a_car_whose_steered_wheels_have_no_joint_to_roll_on_is_a_base(tmp_path):
    upright = '<axis xyz="0 0 1"/><limit lower="-0.7" upper="0.7" effort="5" velocity="9"/>'
    parts = [
        link(name, LIGHT, TYRE) + joint(name, "revolute", "base", name, f"{x} {y} 0", upright)
        if x > 0
        else wheel(name, xyz=f"{x} {y} 0")
        for name, (x, y) in CORNERS.items()
    ]
    draft = drafted(tmp_path, robot(BODY, *parts))
    assert (draft.document["controllers"]["base"]["steer"], draft.warnings) == (["fl", "fr"], "")
    assert_follows(draft.plan(**{"pose.rpy": [0, 0, 1]}), vx=0.4, wz=0.5)


def test_an_mjcf_whose_velocity_actuators_have_a_gear_follows_its_command(tmp_path):
    wheels = "".join(
        f'<body pos="0 {y} 0"><joint name="{name}" axis="0 1 0"/><geom type="cylinder" size=".06 .01" zaxis="0 1 0"/></body>'
        for name, y in (("l", 0.15), ("r", -0.15))
    )
    body = (
        '<geom type="box" size=".1 .1 .01" pos="-.04 0 0"/><geom size=".02" pos="-.15 0 -.04" condim="1" priority="1"/>'
    )
    motors = "".join(f'<velocity joint="{name}" gear="-3" kv="0.01" forcerange="-1 1"/>' for name in "lr")
    text = f'<mujoco><worldbody><body pos="0 0 .06"><freejoint/>{body}{wheels}</body></worldbody><actuator>{motors}</actuator></mujoco>'
    draft = drafted(tmp_path, text)
    assert draft.document["actuators"]["l"]["driver"]["max_effort"] == 3
    assert_follows(draft.plan(), vx=0.2, wz=0.5)


def test_a_car_drives_both_hinges_within_their_limits(tmp_path):
    draft = drafted(tmp_path, case("car.urdf"))
    base = draft.document["controllers"]["base"]
    assert (base["type"], base["steer"], draft.warnings) == ("ackermann", ["fl_steer", "fr_steer"], "")
    assert_follows(draft.plan(), vx=0.3, wz=0.5)
    tightest = drive(draft.plan(), 0.6, vx=0.1, wz=3)
    assert tightest.signal("joint:fl_steer.position") == pytest.approx(0.6, abs=0.01)
    assert tightest.signal("joint:fr_steer.position") == pytest.approx(
        math.atan(0.2 / (0.2 / math.tan(0.6) + 0.26)), abs=0.01
    )


@pytest.mark.parametrize(
    ("steered", "limit", "tags", "type"),
    [
        (("fl", "fr"), 0.7, commanded(fl="velocity", fr="velocity"), "ackermann"),
        (("rl", "rr"), 0.7, "", "ackermann"),
        (tuple(CORNERS), 0.6, "", "swerve"),
    ],
    ids=["front-wheel drive", "rear steering", "four-wheel steering"],
)
def test_other_cars_turn_as_told(tmp_path, steered, limit, tags, type):
    draft = drafted(tmp_path, four_wheels(steered, limit, tags))
    assert (draft.document["controllers"]["base"]["type"], draft.warnings) == (type, "")
    assert_follows(draft.plan(), vx=0.3, wz=0.4)


def test_steered_twin_wheels_are_a_swerve_base_even_if_named_casters(tmp_path):
    parts = [
        hub(f"{name}_caster", x, 2 * y)
        + "".join(wheel(name + side, f"{name}_caster", f"0 {at} 0") for side, at in (("a", 0.03), ("b", -0.03)))
        for name, (x, y) in list(CORNERS.items())
    ]
    draft = drafted(tmp_path, robot(BODY, *parts))
    assert draft.warnings == ""
    assert_follows(draft.plan(), vx=0.1, vy=0.2, wz=0.3)


def test_a_tricycle_has_a_base_that_turns_on_the_spot(tmp_path):
    draft = drafted(tmp_path, case("tricycle.urdf"))
    assert {"cmd_vel", "odom"} <= draft.topics().keys()
    assert cli("check", draft.path, "--json").json["warnings"] == []
    assert_follows(draft.plan(), vx=0.3, wz=0.5)
    # The wheels scrub, so the rate of a single tick scatters by as much as the tolerance.
    turning = frames_at(draft.plan(), [0.8, 0.9, 1.0, 1.1, 1.2], {"base/command": {"wz": 0.5}})
    assert sum(frame.qvel[5] for frame in turning) / 5 == pytest.approx(0.5, abs=0.02)


def test_mecanum_wheels_with_no_rollers_strafe_and_replay(tmp_path):
    plan = drafted(tmp_path, case("mecanum.urdf")).plan()
    assert drive(plan, 2, vy=0.3).qpos[:2] == pytest.approx([0, 0.58], abs=0.01)
    assert_follows(plan, 0.5, vx=0.2, vy=-0.1, wz=0.6)
    assert_replays(record(tmp_path / "run.mcap", plan, run(plan, 0.05, (0, "base/command", {"vy": 0.3}))))


def test_a_wall_stops_a_base_that_strafes(tmp_path):
    draft = drafted(tmp_path, case("mecanum.urdf"), "--world", CASES / "wall.xml")
    last = drive(draft.plan(**{"pose.rpy": [0, 0, -math.pi / 2]}), 1.3, vy=0.5)
    assert last.qpos[0] == pytest.approx(0.55 - 0.145, abs=0.01) and tilt(last) < 3


def test_omni_wheels_are_known_by_their_directions(tmp_path):
    parts = []
    for name, angle in (("a", 0.5), ("b", 2.6), ("c", 4.7)):
        place = f'<origin xyz="{0.15 * math.cos(angle)} {0.15 * math.sin(angle)} 0" rpy="0 0 {angle - math.pi / 2}"/>'
        parts.append(wheel(name).replace('<origin xyz="0 0 0"/>', place))
    draft = drafted(tmp_path, robot(BODY, *parts))
    assert draft.warnings == ""
    assert drive(draft.plan(), 0.5, vx=0.1, vy=0.2).qvel[:2] == pytest.approx([0.1, 0.2], abs=0.005)


def test_suspension_stays_passive_and_rests_on_its_spring(tmp_path):
    slide = '<axis xyz="0 0 1"/><limit lower="-0.03" upper="0.03" effort="9" velocity="1"/><dynamics damping="30"/>'
    parts = [
        link(f"{name}_arm", LIGHT) + joint(f"{name}_lift", "prismatic", "base", f"{name}_arm", f"{x} {y} 0", slide)
        + wheel(name, f"{name}_arm") + f'<gazebo reference="{name}_lift"><springStiffness>1000</springStiffness></gazebo>'
        for name, (x, y) in CORNERS.items()
    ]  # fmt: skip
    draft = drafted(tmp_path, robot(BODY, *parts))
    assert set(draft.document["actuators"]) == set(CORNERS)
    assert frames_at(draft.plan(), [0.6])[0].signal("joint:fl_lift.position") == pytest.approx(9.81 / 1000, rel=0.02)


def test_a_swivel_caster_gets_no_motor(tmp_path):
    parts = (
        wheel("l", xyz="0.1 0.1 0"),
        wheel("r", xyz="0.1 -0.1 0"),
        hub("fork", -0.15, 0),
        wheel("tail", "fork", "-0.03 0 0"),
    )
    document = drafted(tmp_path, robot(BODY, *parts)).document
    assert (list(document["actuators"]), document["controllers"]["base"]["type"]) == (["l", "r"], "diff_drive")


def test_a_drive_plugins_frames_rate_and_topics_carry_over(tmp_path):
    plugin = """<gazebo><plugin name="d" filename="libgazebo_ros_diff_drive.so"><ros><namespace>/bot</namespace></ros>
      <left_joint>left</left_joint><right_joint>right</right_joint><update_rate>25</update_rate>
      <odometry_frame>wheel_odom</odometry_frame><robot_base_frame>footprint</robot_base_frame>
      <publish_odom_tf>false</publish_odom_tf><max_wheel_torque>3</max_wheel_torque><slip>2</slip></plugin>
      <plugin name="b" filename="libbattery.so"/></gazebo>"""
    draft = drafted(tmp_path, rover(plugin))
    topics = draft.topics()
    assert (topics["bot/odom"]["frame"], topics["bot/odom"]["rate"], "bot/cmd_vel" in topics) == (
        "wheel_odom",
        25,
        True,
    )
    assert draft.document["ros"]["topics"]["base/odom"].items() >= {"child_frame_id": "footprint", "tf": False}.items()
    assert draft.document["actuators"]["left"]["driver"]["max_effort"] == 3
    assert "<slip>" in draft.warnings and "libbattery.so" in draft.warnings
