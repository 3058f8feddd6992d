import pytest
import trimesh
from drafts import CASES, case, drafted, drive
from model_samples import inertial, joint, link, robot, shape
from runs import cli, run, samples, write_manifest

from fibril_simulation.examples import example_names


def warnings(path, *settings):
    return cli("check", path, "--json", *(f"--set={each}" for each in settings)).json["warnings"]


def test_init_and_check_say_what_a_weak_joint_would_need(tmp_path):
    draft = drafted(tmp_path, case("too_weak.urdf"))
    (warning,) = warnings(draft.path)
    assert warning.startswith("holding 'j' takes 3.92 N m; its limit is 2")
    assert warning in draft.warnings and warning in draft.path.read_text()


@pytest.mark.parametrize(
    ("name", "setting", "phrase"),
    [
        ("stander.xml", "actuators.ankle.driver={type: servo, kp: 117, kd: 5}", "torso falls over"),
        ("enclosed_lidar.urdf", "devices.scan.exclude_self=false", "'scan' does not see out"),
        ("parked.urdf", "controllers.base.wheel_separation=0.13", "rad/s when it is told 0.5"),
        ("parked.urdf", "controllers.base.reversed=[left_joint, right_joint]", "drives forward at -0.15 m/s"),
        ("loose_arm.urdf", "joints.pan.frictionloss=1000", "'pan' does not follow a command"),
    ],
)
def test_check_runs_the_trial(tmp_path, name, setting, phrase):
    path = drafted(tmp_path, case(name)).path
    assert phrase in warnings(path, setting)[0]


def test_init_mends_a_link_that_drags(tmp_path):
    # Its nose is clear of the floor at first, and comes down because the mass is ahead of the axle.
    nose = link("nose", inertial(6), shape('<sphere radius="0.02"/>')) + joint(
        "n", "fixed", "base_link", "nose", "0.3 0 -0.015"
    )
    draft = drafted(tmp_path, case("parked.urdf", nose))
    assert draft.document["links"]["nose"] == {"friction": 0} and draft.warnings == ""
    assert drive(draft.plan(), 1, wz=0.5).qvel[5] == pytest.approx(0.5, abs=0.02)


def test_shapes_that_would_block_a_joint_pass_through_each_other(tmp_path):
    box, hinge = '<box size="0.1 0.1 0.1"/>', '<axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="5" velocity="2"/>'
    parts = [link(name, inertial(), shape(box) if name != "mid" else "") for name in ("base", "mid", "tip")]
    parts += (
        joint("a", "revolute", "base", "mid", extra=hinge),
        joint("b", "revolute", "mid", "tip", "0.101 0 0", hinge),
    )
    draft = drafted(tmp_path, robot(*parts))
    assert (draft.document["exclude_contacts"], draft.warnings) == ([["base", "tip"]], "")


def test_a_failed_init_leaves_no_file(tmp_path):
    (tmp_path / "world.xml").write_text('<mujoco><worldbody><body name="boom"/></worldbody></mujoco>')
    result = cli("init", CASES / "too_weak.urdf", "--world", tmp_path / "world.xml", "--output", tmp_path / "a/s.yaml")
    assert result.status == 2 and [each.name for each in tmp_path.iterdir()] == ["world.xml"]


def test_check_gives_each_robots_mass_apart_from_the_scenery(tmp_path):
    robots = {
        "a": {"manifest": CASES / "parked.urdf", "pose": {"position": [1, 0]}},
        "b": {"manifest": CASES / "too_weak.urdf"},
    }
    path = write_manifest(tmp_path, world=CASES / "cube.xml", robots=robots)
    summary = cli("check", path, "--json").json
    assert {each["id"]: each["mass"] for each in summary["robots"]} == pytest.approx({"a": 3.45, "b": 2})
    assert summary["scenery_mass"] == pytest.approx(0.2)


@pytest.mark.parametrize("name", example_names())
def test_the_examples_pass_the_trial(name):
    assert warnings(f"example:{name}") == []


def test_init_rounds_wheels_whose_meshes_have_corners(tmp_path):
    trimesh.creation.cylinder(radius=0.05, height=0.06, sections=8).export(tmp_path / "wheel.stl")
    text = case("parked.urdf").replace('<cylinder radius="0.05" length="0.03"/>', '<mesh filename="wheel.stl"/>')
    draft = drafted(tmp_path, text)
    assert (draft.document["round_wheels"], draft.warnings) == (["left", "right"], "")
    assert draft.plan().model.body_mass.sum() == pytest.approx(3.45)
    assert drive(draft.plan(), 1, vx=0.3, wz=0.5).qvel[5] == pytest.approx(0.5, abs=0.005)


def test_init_lets_a_camera_see_through_its_glass(tmp_path):
    glass = link("glass", shape('<box size="0.01 0.1 0.1"/>', "visual")) + joint(
        "g", "fixed", "eye", "glass", "0.03 0 0"
    )
    draft = drafted(tmp_path, case("camera_topic.urdf", glass))
    assert draft.document["profiles"]["cameras"]["devices"]["cam0"]["clip_near"] == 0.03
    small = {
        "devices.cam0.width": 8,
        "devices.cam0.height": 8,
        "devices.cam0.depth": True,
        "devices.cam0.range_min": 0.01,
    }
    for near, sees_sky in ((0.01, False), (0.03, True)):
        plan = draft.plan("cameras", **small, **{"devices.cam0.clip_near": near})
        depth = plan.layout.devices["cam0"].unpack(samples(run(plan, 0.11), "cam0")[0][1].data)["depth"]
        assert (depth[2, 4] > 100) == sees_sky
