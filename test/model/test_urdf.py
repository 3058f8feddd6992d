import mujoco
import numpy as np
import pytest
from model_samples import inertial, joint, link, load, robot, rover, shape, started
from scipy.spatial.transform import Rotation

from fibril_simulation.errors import InputError
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.properties import set_properties
from fibril_simulation.model.reading import read_model
from fibril_simulation.model.scene import Scene

LIMIT = '<limit lower="-1" upper="2" effort="7" velocity="1"/>'
TILTED = '<origin xyz="0.1 0.2 0.3" rpy="0.3 -0.5 1.1"/>'
FULL = 'ixx="0.03" iyy="0.04" izz="0.05" ixy="0.004" ixz="-0.003" iyz="0.002"'


def test_a_rover_rests_on_the_floor_with_its_declared_mass_and_every_link(write):
    model, data = load(write("r.urdf", rover()))
    assert model.body_mass.sum() == pytest.approx(2.4, abs=1e-12)
    assert model.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST and model.nlight == 1
    assert data.body("laser").xpos == pytest.approx([0.1, 0, 0.15])
    mujoco.mj_step(model, data, 500)
    assert data.qpos[:3] == pytest.approx([0, 0, 0.05], abs=1e-3) and np.abs(data.qvel).max() < 1e-3


def test_the_dynamics_are_those_of_mujocos_own_importer(write):
    text = robot(
        link("world"),
        link("a", inertial(2, FULL, TILTED)),
        link("b", inertial(1, origin=TILTED)),
        joint(
            "turn", "revolute", "world", "a", extra=LIMIT + '<axis xyz="0 1 1"/><dynamics damping=".2" friction=".1"/>'
        ),
        f'<joint name="slide" type="prismatic"><parent link="a"/><child link="b"/>{TILTED}{LIMIT}</joint>',
    ).replace(LIMIT + "</joint>", LIMIT + '<axis xyz="1 0 0"/></joint>')
    model, data = load(write("r.urdf", text))
    plain = mujoco.MjModel.from_xml_string(text)
    plain.opt.integrator = model.opt.integrator
    expected = mujoco.MjData(plain)
    mujoco.mj_step(model, data, 300)
    mujoco.mj_step(plain, expected, 300)
    assert data.qpos == pytest.approx(expected.qpos, abs=1e-5) and np.abs(data.qpos).min() > 0.1
    assert model.jnt_actfrcrange.tolist() == [[-7, 7]] * 2 and model.jnt_actfrclimited.all()
    assert model.jnt_range.tolist() == [[-1, 2]] * 2


def test_a_turned_inertia_tensor_carries_over(write):
    model, data = load(write("r.urdf", robot(link("a", inertial(2, FULL, TILTED)))))
    turn = Rotation.from_euler("xyz", [0.3, -0.5, 1.1]).as_matrix()
    tensor = [[0.03, 0.004, -0.003], [0.004, 0.04, 0.002], [-0.003, 0.002, 0.05]]
    axes = data.body("a").ximat.reshape(3, 3)
    assert axes @ np.diag(model.body("a").inertia) @ axes.T == pytest.approx(turn @ tensor @ turn.T)


def test_visuals_keep_their_colour_and_do_not_collide(write):
    visual = shape(tag="visual", extra='<material name="red"/>')
    text = robot('<material name="red"><color rgba="1 0 0 1"/></material>', link("a", inertial(), visual, shape()))
    model, _ = load(write("r.urdf", text))
    seen, solid = model.geom("a_visual"), model.geom("a_collision")
    assert (seen.rgba.tolist(), seen.group, seen.contype, seen.conaffinity) == ([1, 0, 0, 1], 2, 0, 0)
    assert (solid.group, solid.contype) == (3, 1)


def test_a_mimic_joint_follows_under_load_from_a_start_inside_the_limits(write):
    text = robot(
        *(link(name, inertial()) for name in ("base", "a", "b")),
        joint("a", "revolute", "base", "a", extra='<limit lower="0.2" upper="1"/>'),
        joint("b", "continuous", "base", "b", extra='<mimic joint="a" multiplier="-2" offset="0.1"/>'),
    )
    model, data = load(write("r.urdf", text), base="fixed")
    assert data.qpos == pytest.approx([0.2, -0.3])
    data.qfrc_applied[0] = 1
    mujoco.mj_step(model, data, 500)
    assert data.qpos[0] == pytest.approx(1, abs=0.01) and data.qpos[1] == pytest.approx(
        0.1 - 2 * data.qpos[0], abs=1e-3
    )


def test_ros2_controls_initial_values_are_a_keyframe_and_its_tags_are_kept(write):
    control = (
        '<ros2_control><joint name="right"><state_interface name="position"><param name="initial_value">0.5</param>'
        "</state_interface></joint></ros2_control>"
    )
    kept = [control, "<gazebo><sensor:camera>x</sensor:camera></gazebo>", "<transmission><type>t</type></transmission>"]
    path = write("r.urdf", rover(*kept))
    assert all(each.encode() in read_model(path).files["r.urdf"] for each in kept)
    assert load(path, keyframe="initial")[1].qpos == pytest.approx([0, 0, 0.05, 1, 0, 0, 0, 0, 0.5])


@pytest.mark.parametrize("base", ["fixed", "free"])
def test_links_that_overlap_at_rest_do_not_fight_but_others_still_collide(base, write):
    text = robot(
        *(link(name, inertial(), shape()) for name in ("base", "a", "b", "far")),
        joint("a", "continuous", "base", "a", "0.02 0 0"),
        joint("b", "continuous", "a", "b", "0.02 0 0"),
        joint("far", "prismatic", "b", "far", "0.5 0 0", LIMIT),
    )
    model, data = load(write("r.urdf", text), base=base, position=(0, 0, 1))
    assert data.ncon == 0
    data.joint("far").qpos = -0.5
    mujoco.mj_forward(model, data)
    assert data.ncon == 2


def test_the_base_follows_the_world_link_unless_stated(write):
    path = write("r.urdf", rover(link("world"), joint("mount", "fixed", "world", "footprint", "0 0 1")))
    assert load(path)[0].nv == 2
    model, data = load(path, base="free")
    assert model.nv == 8 and data.body("base").xpos[2] == pytest.approx(0.05)
    assert load(path, prefix="a/")[0].body("a/world").id > 0


@pytest.mark.parametrize(("kind", "freedoms"), [("planar", 3), ("floating", 6), ("spherical", 3)])
def test_joints_of_several_axes(kind, freedoms, write):
    text = robot(link("a", inertial()), link("b", inertial()), joint("j", kind, "a", "b", extra='<axis xyz="0 0 1"/>'))
    model, data = load(write("r.urdf", text), base="fixed")
    assert model.nv == freedoms and data.qacc[2] == pytest.approx(-9.81 if kind == "floating" else 0)


def test_the_default_floor_makes_room_for_a_hanging_robot(write):
    text = robot(link("a", inertial(), shape(extra='<origin xyz="0 0 -1"/>')), joint("j", "continuous", "world", "a"))
    scene = Scene([Placement(read_model(write("r.urdf", text)))])
    assert started(scene)[1].ncon == 0 and "floor lies at -1.05" in scene.warnings[0]


@pytest.mark.parametrize("how", ["property", "gazebo"])
def test_a_caster_slides(how, write):
    def coast(tags, values):
        model, data = load(write("r.urdf", rover(*tags)))
        set_properties(model, values)
        mujoco.mj_step(model, data, 100)
        data.qvel[[0, 6, 7]] = 0.5, 10, 10
        mujoco.mj_step(model, data, 500)
        return data.qvel[0]

    assert coast([], {}) < 0.05
    tags = ['<gazebo reference="caster"><mu1>0</mu1></gazebo>'] if how == "gazebo" else []
    assert coast(tags, {} if tags else {"body:caster.friction": 0}) > 0.48


@pytest.mark.parametrize(
    ("content", "mass", "warning"),
    [
        (inertial(1, 'ixx="1" iyy="0.1" izz="0.1"'), 1, "impossible inertia"),
        (inertial(1, 'ixx="0" iyy="0" izz="0"'), 1, "impossible inertia"),
        (inertial(0), 1e-6, "declares no mass"),
        ("", 4000 / 3 * np.pi * 0.05**3, "no link declares a mass"),
    ],
)
def test_what_mujoco_would_refuse_is_mended_with_a_warning(content, mass, warning, write):
    scene = Scene([Placement(read_model(write("r.urdf", robot(link("a", content, shape())))))])
    assert scene.compile().body_mass.sum() == pytest.approx(mass) and warning in scene.warnings[0]


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        ([joint("j", "fixed", "base", "amr")], "r.urdf:4: joint 'j': no link 'amr'; did you mean 'arm'"),
        ([], "r.urdf:3: links 'base' and 'arm' are not connected"),
        ([link("arm")], "r.urdf:4: two links are named 'arm'"),
        ([joint("j", "fixed", "base", "arm"), joint("k", "fixed", "arm", "base")], "form a loop"),
        ([joint("j", "fixed", "base", "arm"), joint("k", "fixed", "base", "arm")], "child of both 'j' and 'k'"),
        ([joint("j", "revolve", "base", "arm")], "did you mean 'revolute'"),
        ([joint("j", "fixed", "base", "arm", "0,5 0 0")], "r.urdf:4: joint 'j': <origin> xyz .* decimal mark"),
        ([joint("j", "fixed", "base", "arm", "nan 0 0")], "must be 3 numbers"),
        ([joint("j", "continuous", "base", "arm", extra='<axis xyz="0 0 0"/>')], "axis of length 0"),
        ([joint("j", "revolute", "base", "arm", extra='<limit lower="1"/>')], "above its upper limit"),
        ([joint("j", "continuous", "base", "arm", extra='<mimic joint="x"/>')], "no moving joint 'x'"),
        ([joint("j", "continuous", "base", "arm", extra='<mimic joint="j"/>')], "in a cycle"),
        (['<joint name="j" type="fixed"><child link="arm"/></joint>'], "joint 'j' needs <parent"),
        (["<link>"], "r.urdf:5: not well-formed XML"),
    ],
)
def test_a_broken_urdf_names_the_cause(elements, message, write):
    with pytest.raises(InputError, match=message):
        read_model(write("r.urdf", robot(link("base", inertial()), link("arm", inertial()), *elements)))


def test_the_longest_chain_loads_and_a_longer_one_is_refused(write):
    def chain(count):
        links = [link(f"l{n}", inertial()) for n in range(count)]
        return write(
            "r.urdf", robot(*links, *(joint(f"j{n}", "fixed", f"l{n}", f"l{n + 1}") for n in range(count - 1)))
        )

    assert load(chain(300))[0].nbody == 301
    with pytest.raises(InputError, match="up to 300 links"):
        read_model(chain(301))
