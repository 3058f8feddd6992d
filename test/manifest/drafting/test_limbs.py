import re

import pytest
from drafts import case, drafted, frames_at, tilt
from runs import plan_of, run

from fibril_simulation import compile_plan, load_manifest

MOTORS = "<actuator>" + "".join(
    f'<motor joint="{name}" gear="2" ctrlrange="-50 50"/>' for name in ("hip", "knee", "ankle")
)


def test_an_arm_with_no_world_link_is_fixed_and_its_wrist_is_no_wheel(tmp_path):
    draft = drafted(tmp_path, case("loose_arm.urdf"))
    assert draft.document["base"] == "fixed"
    assert frames_at(draft.plan(), [1], {"wrist_roll/command": 0.5})[0].qpos == pytest.approx([0, 0.5], abs=0.005)


@pytest.mark.parametrize("named", [True, False])
def test_a_quadruped_stands_in_a_pose_that_is_found_for_it(tmp_path, named):
    text = case("legs.urdf")
    if not named:
        text = text.replace("hip", "a").replace("knee", "b").replace("thigh", "c").replace("shin", "d")
    draft = drafted(tmp_path, text)
    first, last = frames_at(draft.plan(), [0.001, 3])
    assert tilt(last) < 1 and last.qpos[2] == pytest.approx(first.qpos[2], abs=0.005) and last.qpos[2] > 0.25
    assert draft.warnings == ""


@pytest.mark.parametrize(
    ("interfaces", "mode"), [("position velocity effort kp kd", "impedance"), ("effort", "position")]
)
def test_legs_that_ros2_control_drives_by_effort_or_gains_still_stand(tmp_path, interfaces, mode):
    tags = "".join(f'<command_interface name="{name}"/>' for name in interfaces.split())
    joints = (
        f'<joint name="{leg}_{name}">{tags}</joint>' for leg in ("fl", "fr", "rl", "rr") for name in ("hip", "knee")
    )
    draft = drafted(tmp_path, case("legs.urdf", "<ros2_control>", *joints, "</ros2_control>"))
    assert draft.document["actuators"]["fl_knee"]["driver"]["mode"] == mode
    last = frames_at(draft.plan(), [0.5])[0]
    assert tilt(last) < 1 and last.qpos[2] > 0.25


def test_a_bare_quadruped_stands_too(tmp_path):
    (tmp_path / "legs.urdf").write_text(case("legs.urdf"))
    assert tilt(frames_at(compile_plan(load_manifest(tmp_path / "legs.urdf")), [1])[0]) < 1


def test_a_tall_robot_gets_gains_that_hold_it_up(tmp_path):
    draft = drafted(tmp_path, case("stander.xml"))
    assert frames_at(draft.plan(), [3])[0].qpos[2] == pytest.approx(0.9, abs=0.005) and draft.warnings == ""


def test_an_mjcf_of_motors_with_no_floor_gets_one_and_stands_on_it(tmp_path):
    text = re.sub('<geom type="plane".*?>', "", case("stander.xml")).replace('pos="0 0 0.9"', "")
    draft = drafted(tmp_path, text.replace("</mujoco>", f"{MOTORS}</actuator></mujoco>"))
    assert draft.document["actuators"]["knee"]["driver"]["max_effort"] == 100
    last = frames_at(draft.plan(), [1], {"hip/command": 0.05})[0]
    assert last.qpos[2] == pytest.approx(0.9, abs=0.005) and last.qpos[7] == pytest.approx(0.05, abs=0.01)
    robots = {name: {"manifest": draft.path, "pose": {"position": [x, 0]}} for name, x in (("a", 1), ("b", -1))}
    first = run(plan_of(tmp_path, name="two.yaml", robots=robots), 0.002)[0]
    assert [*first.signal("body:a/torso.position"), *first.signal("body:b/torso.position")] == pytest.approx(
        [1, 0, 0.9, -1, 0, 0.9]
    )


@pytest.mark.parametrize("control", [' ctrl="0.7"', ""])
def test_an_unnamed_actuator_is_an_endpoint_that_starts_at_its_keyframe(tmp_path, control):
    plan = drafted(tmp_path, case("unnamed.xml").replace(' ctrl="0.7"', control)).plan()
    frames = run(plan, 1.5, (0.5, "j/command", 0.2))
    assert [frames[at].qpos[0] for at in (0, 250, -1)] == pytest.approx([0.7, 0.7, 0.2], abs=1e-3)


def test_a_fixed_arm_does_not_start_inside_a_worlds_floor(tmp_path):
    text = (
        case("too_weak.urdf")
        .replace('xyz="0 0 1" rpy="0 0 0"', 'xyz="0 0 0.1" rpy="0 0.5 0"')
        .replace('effort="2"', 'effort="20"')
    )
    (tmp_path / "floor.xml").write_text('<mujoco><worldbody><geom type="plane" size="1 1 1"/></worldbody></mujoco>')
    draft = drafted(tmp_path, text, "--world", tmp_path / "floor.xml")
    assert draft.document["joints"]["j"]["initial_position"] < -0.3 and draft.warnings == ""


def test_an_arm_of_which_only_the_last_joint_is_declared_is_held_up(tmp_path):
    tags = '<ros2_control><joint name="wrist_roll"><command_interface name="position"/></joint></ros2_control>'
    assert list(drafted(tmp_path, case("loose_arm.urdf", tags)).document["actuators"]) == ["pan", "wrist_roll"]


def test_two_arms_that_start_inside_each_other_are_moved_apart(tmp_path):
    arms = "".join(
        f'<body pos="{x} 0 1"><joint name="{name}" axis="0 0 1"/><geom type="capsule" fromto="0 0 0 {-1.2 * x} 0 0" size="0.02"/></body>'
        for name, x in (("a", 0.3), ("b", -0.3))
    )
    assert drafted(tmp_path, f"<mujoco><worldbody>{arms}</worldbody></mujoco>").warnings == ""
