import copy

import mujoco
import numpy as np
import pytest
from model_samples import load, rover, started

from fibril_simulation.errors import InputError
from fibril_simulation.model.hashes import compiled_model_hash
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.reading import read_model
from fibril_simulation.model.scene import Scene

QUARTER_TURN = (np.sqrt(0.5), 0, 0, np.sqrt(0.5))
ROBOT = """<mujoco>
  <option timestep="0.004"><flag energy="enable"/></option>
  <size memory="3M"/><visual><global offwidth="800"/></visual>
  <default><geom density="500"/><default class="part"><geom rgba="1 0 0 1"/></default></default>
  <asset><material name="paint" rgba="0 1 0 1"/></asset>
  <worldbody>
    <light name="sun"/><geom name="floor" type="plane" size="0 0 1" material="paint" friction="0.7"/>
    <body name="target" mocap="true" pos="0 0 2"/>
    <body name="trunk" pos="0.5 0 0.1"><freejoint/><geom name="foot" type="box" size=".1 .1 .1" class="part"/>
      <body name="arm" pos="0 0 .2"><joint name="arm" range="-90 90"/><geom size=".05"/></body>
    </body>
  </worldbody>
  <contact><pair geom1="foot" geom2="floor" friction="0.3 0.3"/></contact>
  <actuator><general name="motor" joint="arm" dyntype="filter" dynprm="0.1"/></actuator>
  <sensor><distance name="height" geom1="foot" geom2="floor" cutoff="9"/></sensor>
  <keyframe>
    <key name="home" time="3" qpos="1 0 2 1 0 0 0 0.3" qvel="1 0 0 0 0 2 4" ctrl="5" act="6" mpos="1 0 7"/>
  </keyframe>
</mujoco>"""
WORLD = """<mujoco>
  <option timestep="0.001" gravity="0 0 -3"/>
  <default><geom density="2000"/><default class="part"><geom rgba="0 0 1 1"/></default></default>
  <asset><material name="paint" rgba="1 1 0 1"/></asset>
  <worldbody>
    <light name="sun"/><geom name="floor" type="plane" size="0 0 1" pos="0 0 -1" material="paint"/>
    <body name="crate" pos="3 3 0"><freejoint/><geom name="crate" type="box" size=".1 .1 .1" class="part"/></body>
  </worldbody>
  <keyframe><key name="stacked" qpos="4 4 1 1 0 0 0"/></keyframe>
</mujoco>"""


@pytest.fixture
def robot(write):
    return read_model(write("robot.xml", ROBOT))


@pytest.fixture
def world(write):
    return read_model(write("world.xml", WORLD))


def test_a_lone_robot_starts_from_its_keyframe_at_time_zero(robot):
    _, data = started(Scene([Placement(robot, keyframe="home")]))
    assert (data.time, data.qpos[7], data.qvel[6], data.ctrl[0], data.act[0]) == (0, 0.3, 4, 5, 6)


@pytest.mark.parametrize("prefix", ["", "a/"])
def test_an_unknown_keyframe_gives_the_nearest(prefix, robot):
    with pytest.raises(InputError, match="did you mean 'home'") as raised:
        started(Scene([Placement(robot, prefix, keyframe="hom")]))
    assert raised.value.key == "keyframe"


def test_each_copy_has_its_own_names_pose_and_keyframe_on_one_floor(robot):
    scene = Scene(
        [
            Placement(robot, "a/", position=(0, 5, 0)),
            Placement(robot, "a/b/", position=(10, 0, 1), quaternion=QUARTER_TURN, keyframe="home"),
        ]
    )
    model, data = started(scene)
    assert data.qpos[:8] == pytest.approx([0.5, 5, 0.1, 1, 0, 0, 0, 0])
    assert data.qpos[8:] == pytest.approx([10, 1, 3, *QUARTER_TURN, 0.3])
    assert data.qvel == pytest.approx([0] * 7 + [0, 1, 0, 0, 0, 2, 4])
    assert (data.ctrl.tolist(), data.act.tolist()) == ([0, 5], [0, 6])
    assert data.mocap_pos == pytest.approx(np.array([[0, 5, 2], [10, 1, 8]]))
    assert model.joint("a/b/arm").range == pytest.approx([-np.pi / 2, np.pi / 2])
    assert np.sum(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) == 1 and model.nlight == 1
    assert data.geom("floor").xpos.tolist() == [0, 0, 0] and model.geom("floor").friction[0] == 0.7
    assert model.npair == 2 and data.sensor("a/b/height").data == pytest.approx(2.9)
    assert (model.opt.timestep, model.narena, model.vis.global_.offwidth) == (0.004, 3 << 20, 800)
    assert scene.warnings == ()


def test_a_pose_moves_the_robot_and_not_its_floor(robot):
    _, data = started(Scene([Placement(robot, position=(1, 2, 3))]))
    assert data.body("trunk").xpos == pytest.approx([1.5, 2, 3.1]) and data.geom("floor").xpos.tolist() == [0, 0, 0]


def test_a_robot_in_a_world_keeps_its_options_defaults_and_keyframes(robot, world):
    model, data = started(Scene([Placement(robot, keyframe="home")], world))
    assert (model.opt.timestep, model.opt.gravity[2]) == (0.004, -3)
    assert model.opt.enableflags == mujoco.mjtEnableBit.mjENBL_ENERGY
    assert (model.body("trunk").mass, model.body("crate").mass) == pytest.approx((4, 16))
    assert (model.geom("foot").rgba[0], model.geom("crate").rgba[2]) == (1, 1)
    assert model.mat_rgba[model.geom("floor").matid[0]].tolist() == [1, 1, 0, 1]
    assert data.body("crate").xpos.tolist() == [3, 3, 0] and data.body("trunk").xpos.tolist() == [1, 0, 2]
    assert data.sensor("height").data == pytest.approx(2.9) and model.npair == 1
    assert model.key("stacked").qpos[:10].tolist() == [4, 4, 1, 1, 0, 0, 0, 0.5, 0, 0.1]


def test_the_unprefixed_robots_options_win_and_the_others_are_told(robot, write):
    other = read_model(write("other.xml", ROBOT.replace("0.004", "0.003")))
    scene = Scene([Placement(robot, "a/", position=(0, 1, 0)), Placement(other)])
    assert scene.compile().opt.timestep == 0.003 and "a/ runs without its timestep='0.004'" in scene.warnings[0]


def test_a_urdf_rests_on_the_worlds_floor_unless_given_a_height(world, write):
    files = read_model(write("r.urdf", rover()))
    placements = [
        Placement(files),
        Placement(files, "a/", position=(1, 0)),
        Placement(files, "b/", position=(2, 0, -1)),
    ]
    scene = Scene(placements, world)
    _, data = started(scene)
    assert [data.body(f"{p}base").xpos[2] for p in ("", "a/", "b/")] == pytest.approx([-0.95, -0.95, -1])
    assert scene.warnings == ("b/ starts inside the floor; it would rest on it at z = -0.9500 m",)


def test_two_rovers_share_the_default_floor_and_only_the_driven_one_moves(write):
    files = read_model(write("r.urdf", rover('<gazebo reference="caster"><mu1>0</mu1></gazebo>')))
    model, data = started(Scene([Placement(files, "a/"), Placement(files, "b/", position=(0, 1))]))
    data.joint("a/left").qfrc_applied = data.joint("a/right").qfrc_applied = 0.02
    mujoco.mj_step(model, data, 500)
    assert data.body("a/base").xpos[0] > 0.1 and data.body("b/base").xpos == pytest.approx([0, 1, 0.05], abs=1e-3)


def test_the_spec_can_be_edited_and_compiled_again(robot, world):
    scene = Scene([Placement(robot, "a/", position=(0, 1, 0), keyframe="home")], world)
    assert compiled_model_hash(scene.compile()) == compiled_model_hash(scene.compile())
    scene.spec.body("a/arm").add_site(name="added")
    scene.spec.add_actuator(name="added", target="a/arm", trntype=mujoco.mjtTrn.mjTRN_JOINT)
    model = copy.copy(scene.compile())
    data = scene.initial_data(model)
    assert model.nsite == 1 and data.ctrl.tolist() == [5, 0] and data.qpos[7:10].tolist() == [1, 1, 2]


def test_a_name_that_robot_and_world_share_is_refused(robot, write):
    with pytest.raises(InputError, match="repeated name 'trunk'"):
        started(Scene([Placement(robot)], read_model(write("w.xml", WORLD.replace('"crate"', '"trunk"')))))


def test_base_must_agree_with_an_mjcf(write):
    path = write("robot.xml", ROBOT)
    assert load(path, base="free")[0].nq == 8
    with pytest.raises(InputError, match="base: .*remove its <freejoint/>"):
        load(path, base="fixed")


@pytest.mark.parametrize(("attributes", "mass"), [("", 1), ('shellinertia="true" mass="2"', 3)])
def test_a_mesh_with_no_volume_weighs_only_what_its_geom_states(attributes, mass, write):
    sheet = '<mesh name="sheet" vertex="0 0 0 1 0 0 1 1 0 0 1 0" face="0 1 2 0 2 3"/>'
    geoms = f'<geom size="1" mass="1"/><geom type="mesh" mesh="sheet" contype="0" conaffinity="0" {attributes}/>'
    text = f"<mujoco><asset>{sheet}</asset><worldbody><body><freejoint/>{geoms}</body></worldbody></mujoco>"
    assert load(write("r.xml", text))[0].body_mass[1] == pytest.approx(mass)
