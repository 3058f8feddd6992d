"""What holds for any URDF, in a Manifest that `init` did not write."""

import numpy as np
import pytest
from drafts import CASES, case, drafted, frames_at
from model_samples import inertial, joint, link, load, robot
from runs import plan_of, run

from fibril_simulation.errors import InputError
from fibril_simulation.model.reading import read_model


def servos(names, **driver):
    return {name: {"joint": name, "driver": {"type": "servo", **driver}} for name in names}


def two_links(joint_content="", link_content="", top=""):
    return robot(
        link("world"),
        link("a", inertial(), link_content),
        joint("j", "continuous", "world", "a", "0 0 1", joint_content),
        top,
    )


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_parked_robot_does_not_creep_down_a_slope(tmp_path, by_hand):
    gravity = [-1.7, 0, -9.66]
    if by_hand:
        wheels = servos(["left_joint", "right_joint"], kp=0.3, kd=0.03, mode="position")
        plan = plan_of(tmp_path, model=CASES / "parked.urdf", physics={"gravity": gravity}, actuators=wheels)
    else:
        plan = drafted(tmp_path, case("parked.urdf")).plan(**{"physics.gravity": gravity})
    before, after = frames_at(plan, [2, 3])
    assert abs(after.qpos[0] - before.qpos[0]) < 0.0002


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_firm_grasp_does_not_slip(tmp_path, by_hand):
    if by_hand:
        plan = plan_of(
            tmp_path, model=CASES / "gripper.urdf", world=CASES / "cube.xml", actuators=servos("lr", kp=1000, kd=5)
        )
    else:
        plan = drafted(tmp_path, case("gripper.urdf"), "--world", CASES / "cube.xml").plan()
    (last,) = frames_at(plan, [20], {"l/command": -0.02, "r/command": -0.02})
    assert last.signal("body:cube.position[z]") == pytest.approx(0.3, abs=0.001)


def test_a_floating_joint_keeps_its_height_but_does_not_start_in_the_floor(tmp_path, write):
    assert run(drafted(tmp_path, case("floating.urdf")).plan(), 0.001)[0].qpos[:3] == pytest.approx([1, 2, 0.8])
    assert load(write("low.urdf", case("floating.urdf").replace("2 0.8", "2 0.01")))[1].qpos[2] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("driver", "command"),
    [({"type": "servo", "mode": mode}, 30) for mode in ("position", "velocity", "effort")]
    + [({"type": "servo", "mode": "impedance", "kp": 5, "kd": 0}, 30)]
    + [({"type": "dc_motor", "voltage": 24, "resistance": 2, "torque_constant": 0.1}, 1)]
    + [({}, -30)],
)
@pytest.mark.parametrize("moment", [1e-4, 0.05])
def test_a_joints_speed_limit_holds_in_every_mode(tmp_path, driver, command, moment):
    text = two_links('<axis xyz="0 0 1"/><limit effort="10" velocity="2"/>').replace('"0.01"', f'"{moment}"')
    (tmp_path / "r.urdf").write_text(text)
    plan = plan_of(tmp_path, robots={"a": {"model": "r.urdf", "actuators": {"j": {"joint": "j", "driver": driver}}}})
    speeds = np.abs([frame.qvel[0] for frame in run(plan, 0.4, (0, "a/j/command", command))])
    assert speeds.max() < 2.1 and speeds[-1] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(("mode", "ki"), [("position", 0), ("position", 50), ("velocity", 200)])
def test_a_joint_that_lags_its_setpoint_does_not_catch_up_above_its_speed_limit(tmp_path, mode, ki):
    text = two_links('<axis xyz="0 0 1"/><limit effort="10" velocity="2"/>').replace('"0.01"', '"1"')
    (tmp_path / "r.urdf").write_text(text)
    plan = plan_of(tmp_path, model="r.urdf", actuators=servos("j", mode=mode, kp=20, ki=ki))
    assert 2 < max(frame.qvel[0] for frame in run(plan, 1, (0, "j/command", 30))) < 2.06


def test_a_speed_limit_takes_no_force_from_a_stalled_joint(tmp_path):
    (tmp_path / "r.urdf").write_text(case("gripper.urdf").replace('velocity="2"', 'velocity="0.1"'))
    plan = plan_of(tmp_path, model="r.urdf", actuators=servos("l", mode="effort"))
    assert frames_at(plan, [0.5], {"l/command": 8})[0].signal("joint:l.qfrc_actuator") == 8


def test_an_origin_may_be_a_quaternion(write):
    text = two_links().replace('xyz="0 0 1"', 'xyz="0 0 1" quat_xyzw="0 0 3 4"')
    assert load(write("r.urdf", text))[1].body("a").xquat == pytest.approx([0.8, 0, 0, 0.6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (two_links('<Axis xyz="0 1 0"/>'), "r.urdf:4: joint 'j': no tag 'Axis' .* did you mean 'axis'"),
        (two_links('<axis XYZ="0 1 0"/>'), "no attribute 'XYZ' .* did you mean 'xyz'"),
        (two_links("<axis>0 1 0</axis>"), "the text inside <axis> is not read"),
        (two_links('<limit efort="3"/>'), "did you mean 'effort'"),
        (two_links('<dynamics spring_stiffness="3"/>'), "no attribute 'spring_stiffness'"),
        (two_links("<pose>0 0 1 0 0 0</pose>"), "no tag 'pose'"),
        (two_links(link_content='<mass value="3"/>'), "link 'a': no tag 'mass'"),
        (two_links(link_content="<colision><geometry/></colision>"), "did you mean 'collision'"),
        (two_links(top='<Link name="b"/>'), "did you mean 'link'"),
        (two_links().replace('xyz="0 0 1"', 'euler="0 0 1"'), "no attribute 'euler'"),
        (two_links().replace('xyz="0 0 1"', 'rpy="0 0 1" quat_xyzw="0 0 0 1"'), "both rpy and quat_xyzw"),
        (two_links().replace("ixx", "Ixx"), "did you mean 'ixx'"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_move_or_weigh_something_and_is_not_understood_is_an_error(text, message, write):
    with pytest.raises(InputError, match=message):
        read_model(write("r.urdf", text))


def test_other_tools_tags_are_listed_in_one_warning(write):
    text = two_links(
        '<limit effort="1" current="30"/>', '<self_filter><box size="1 1 1"/></self_filter><origin xyz="0 0 0"/>'
    )
    assert read_model(write("r.urdf", text)).warnings == (
        "these are not URDF, and have no effect: <self_filter> in <link>, current of <limit>",
    )
