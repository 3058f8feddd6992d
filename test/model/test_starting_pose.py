import math

import pytest
from drafts import CASES
from runs import plan_of, run

from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.errors import InputError

SCENE = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
  <body name="cube" pos="0 0 0.02"><freejoint/><geom type="box" size="0.02 0.02 0.02"/><body name="lid"/></body>
  <body name="target" mocap="true"/>
  <body name="boom" pos="1 0 1"><joint name="j" axis="0 0 1" range="-90 90" damping="1"/><geom size="0.1"/></body>
  <body pos="2 0 1"><joint name="k" axis="0 0 1"/><geom size="0.1"/></body></worldbody>
  <equality><joint joint1="k" joint2="j" polycoef="0 -2 0 0 0"/></equality>
  <actuator><position joint="j" kp="20" gear="2"/></actuator></mujoco>"""


def test_joints_and_bodies_start_where_they_are_told_and_a_reset_returns_there(tmp_path):
    links = {
        "cube": {"initial_position": [0.5, 0.2, 0.3], "initial_rpy": [0, 0, 1]},
        "target": {"initial_position": [1, 2, 3]},
    }
    frames = run(
        plan_of(tmp_path, SCENE, joints={"j": {"initial_position": 0.4}}, links=links), 0.2, (0.198, "reset", None)
    )
    for frame in (frames[0], frames[-1]):
        assert frame.qpos == pytest.approx([0.5, 0.2, 0.3, math.cos(0.5), 0, 0, math.sin(0.5), 0.4, -0.8])
        assert frame.signal("body:target.position") == pytest.approx([1, 2, 3])
    assert frames[-2].qpos[7] == pytest.approx(0.4) and frames[-2].qpos[2] < 0.2


def test_a_body_that_stood_on_the_floor_still_does(tmp_path):
    plan_of(tmp_path, SCENE)
    parameters = {"body:cube.initial_position": [0.3, 0.1], "body:cube.initial_rpy": [math.pi / 4, 0, 0]}
    plan = compile_plan(load_manifest(tmp_path / "simulation.yaml", parameters=parameters))
    assert plan.scene.data.qpos[:3] == pytest.approx([0.3, 0.1, 0.02 * math.sqrt(2)])


def test_a_crouched_robot_starts_on_the_floor_unless_it_is_given_a_height(tmp_path):
    joints = {
        f"{leg}_{name}": {"initial_position": at}
        for leg in ("fl", "fr", "rl", "rr")
        for name, at in (("hip", 1), ("knee", -2))
    }
    height = 0.42 * math.cos(1) + 0.01 * math.sin(1)
    assert plan_of(tmp_path, model=CASES / "legs.urdf", joints=joints).scene.data.qpos[2] == pytest.approx(height)
    assert (
        plan_of(tmp_path, model=CASES / "legs.urdf", joints=joints, pose={"position": [0, 0, 0.31]}).scene.data.qpos[2]
        == 0.31
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"joints": {"j": {"initial_position": 2}}}, r"simulation.yaml:\d+: joint:j.initial_position: 2 is outside"),
        ({"joints": {"jj": {"initial_position": 0}}}, "did you mean 'j'"),
        ({"joints": {"j": {"initial_postion": 0}}}, "did you mean 'initial_position'"),
        ({"links": {"boom": {"initial_rpy": [0, 0, 1]}}}, "only a free or mocap body"),
        ({"links": {"lid": {"initial_position": [0, 0, 1]}}}, "set that of 'cube'"),
        ({"exclude_contacts": [["cube", "bom"]]}, "exclude_contacts.0: no link 'bom'"),
    ],
)
def test_an_impossible_start_names_the_cause(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, SCENE, **keys)
