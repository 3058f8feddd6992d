"""Odometry's frames: right for any place of the root link, and never with two parents."""

import itertools
import math
import re

import pytest
from drafts import case, drafted
from heard import heard, into_root, parents
from runs import cli, example, plan_of, run, write_manifest

from fibril_simulation import InputError, compile_plan, load_manifest
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.ros_messages.topics import TopicMap


def test_a_quarter_turn_about_an_offset_axle_moves_the_root_link(tmp_path):
    plan = drafted(tmp_path, case("offset_axle.urdf")).plan()
    topics = heard(plan, 2.4, *[(tenth / 10, "base/command", {"wz": 0.785 * (tenth < 20)}) for tenth in range(24)])
    root, position = into_root(parents(topics), "base_link", [0.0, 0, 0])
    assert (root, position[:2]) == ("odom", pytest.approx([0.15, -0.15], abs=0.02))
    assert topics["odom"][-1].pose.pose.position.x == position[0]
    assert topics["odom"][100].twist.twist.linear.y == pytest.approx(-0.15 * 0.785, abs=0.01)


@pytest.mark.parametrize("name", ["rover", "crawler", "ackermann", "mecanum", "omni", "swerve"])
def test_every_base_follows_a_root_link_that_is_off_its_centre(tmp_path, name):
    """The same robot gets a new root link, 0.3 m behind and 0.2 m to the left of the old one."""
    manifest = resolve_manifest(f"example:{name}")
    text = manifest.read_text()
    model = re.search(r"^model: (.*)", text, re.MULTILINE)[1]
    body = r'<body name="base_link"([^>]*)>(.*?)<freejoint[^>]*>(.*)</body>'
    moved = r'<body name="root"\1><freejoint/><body name="base_link" pos="0.3 -0.2 0">\2\3</body></body>'
    (tmp_path / "model.xml").write_text(re.sub(body, moved, (manifest.parent / model).read_text(), flags=re.DOTALL))
    (tmp_path / "m.yaml").write_text(re.sub(r"^world: .*", "", text.replace(model, "model.xml"), flags=re.MULTILINE))
    plan = compile_plan(load_manifest(tmp_path / "m.yaml"))
    inputs = [(tenth / 10, "base/command", {"vx": 0.3, "wz": 0.5}) for tenth in range(10)]
    frames = run(plan, 1, *inputs)
    x, y, yaw = next(each.data[:3] for frame in frames[::-1] for each in frame.outputs)
    # The old root link is the kinematic centre, but for the car's, which is not on the rear axle.
    wheels = (
        [f"body:{each}.position" for each in ("wheel_rl", "wheel_rr")]
        if name == "ackermann"
        else ["body:base_link.position"]
    )
    centre = sum(frames[0].signal(each) for each in wheels) / len(wheels) - frames[0].signal("body:root.position")
    lever = -complex(*centre[:2])
    expected = complex(x, y) + lever * (complex(math.cos(yaw), math.sin(yaw)) - 1)
    position = heard(plan, 1, *inputs)["odom"][-1].pose.pose.position
    assert abs(yaw) > 0.2 and complex(position.x, position.y) == pytest.approx(expected, abs=2e-3)


def cart(root, child):
    wheels = "".join(
        f'<body name="{name}" pos="0.1 {y} 0"><joint name="{name}" axis="0 1 0"/><geom size="0.05"/></body>'
        for name, y in (("l", 0.1), ("r", -0.1))
    )
    return f'<mujoco><worldbody><body name="{root}"><freejoint/><body name="{child}" pos="0.02 0 0.05"><geom size="0.03"/>{wheels}</body></body></worldbody></mujoco>'


def cart_plan(folder, links, ros):
    return plan_of(
        folder,
        cart(*links),
        actuators={name: {"joint": name, "driver": {"type": "servo", "mode": "velocity"}} for name in "lr"},
        devices={"joints": {"type": "encoder"}, "truth": {"type": "pose", "site": links[0]}},
        controllers={
            "base": {
                "type": "diff_drive",
                "left": ["l"],
                "right": ["r"],
                "wheel_radius": 0.05,
                "wheel_separation": 0.2,
                "encoder": "joints",
            }
        },
        ros=ros,
    )


@pytest.mark.parametrize(
    "links", [("base_footprint", "base_link"), ("base_link", "base_footprint"), ("chassis", "deck")]
)
def test_no_setting_gives_a_frame_two_parents(tmp_path, links):
    root, child = links
    for tf_tree, tf, given, truth in itertools.product(
        (True, False), (True, False), (None, root, child, "new"), (False, True)
    ):
        plan = cart_plan(
            tmp_path,
            links,
            {
                "tf_tree": tf_tree,
                "topics": {"base/odom": {"tf": tf, "child_frame_id": given}, "truth": {"tf": truth and tf}},
            },
        )
        topics = heard(plan, 0.06)
        edges = {(edge.header.frame_id, name) for name, edge in parents(topics).items()}
        if not tf_tree:
            edges |= {(root, child), (child, "l"), (child, "r")}
        if not tf:
            # A filter moves odometry's child frame, or the root link above it if the URDF has that frame.
            moved = topics["base/odom"][-1].child_frame_id
            edges.add(("odom", root if moved == child and not tf_tree else moved))
            assert moved == (given or root)
        tree = {name: parent for parent, name in edges}
        assert len(tree) == len(edges) and set(tree.values()) - set(tree) == {"odom"}
        assert bool(TopicMap(plan).warnings) == (truth and tf)


def test_odometry_cannot_be_of_a_moving_link():
    with pytest.raises(InputError, match="child_frame_id: wheel_l is not fixed to base_link"):
        TopicMap(example("rover", {"ros.topics.base/odom.child_frame_id": "wheel_l"}))


def test_check_warns_of_a_transform_that_is_left_out_and_lists_actions(tmp_path):
    robots = {
        "r": {
            "manifest": "example:rover",
            "devices": {"truth": {"type": "pose", "site": "base_link"}},
            "ros": {"topics": {"truth": {"tf": True}}},
        }
    }
    robots["cell"] = {"manifest": "example:arm", "profile": "actions", "pose": {"position": [0, 20, 0]}}
    summary = cli("check", write_manifest(tmp_path, robots=robots), "--json").json
    assert any("r/base_link has the parent r/base_footprint already" in each for each in summary["warnings"])
    assert [each["topic"] for each in summary["topics"] if each["direction"] == "serves"] == [
        "cell/arm_controller/follow_joint_trajectory"
    ]
