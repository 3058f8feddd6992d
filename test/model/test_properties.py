import mujoco
import numpy as np
import pytest

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.parameters import is_model_property
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.hashes import compiled_model_hash
from fibril_simulation.model.physics import set_physics
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.properties import get_property, set_properties
from fibril_simulation.model.scene import Scene

MODEL = """<mujoco><compiler angle="radian"/>{option}<worldbody>
  <geom name="floor" type="plane" size="0 0 1" {floor}/>
  <body name="a/arm.1" pos="0 0 .25" {body}>
    <joint name="hinge" axis="0 1 0" {joint}/><inertial {inertial}/>
    <geom name="tip" size=".05" pos=".3 0 0" {geom}/><geom size=".02" pos=".1 0 0" {geom}/>
    <geom name="skin" size=".06" contype="0" conaffinity="0"/>
  </body>
  <body name="box" pos="2 0 .1"><freejoint name="free"/><geom name="box" type="box" size=".1 .1 .1" {box}/></body>
</worldbody>{more}</mujoco>"""
INERTIAL = 'pos=".2 0 0" mass="1" diaginertia=".01 .01 .01"'


def text(**edits):
    blanks = dict.fromkeys(("option", "floor", "body", "joint", "geom", "box", "more"), "")
    return MODEL.format(**{**blanks, "inertial": INERTIAL, **edits})


def written(**edits):
    return mujoco.MjModel.from_xml_string(text(**edits))


def path_of(model):
    data = mujoco.MjData(model)
    data.qvel[1] = 1
    data.qfrc_applied[0] = 0.2  # Under gravity alone, a pendulum's mass would not show.
    states = []
    for _ in range(20):
        mujoco.mj_step(model, data, 20)
        states.append(data.qpos.copy())
    return np.array(states)


@pytest.mark.parametrize(
    ("key", "value", "edits"),
    [
        ("body:a/arm.1.mass", 4, {"inertial": 'pos=".2 0 0" mass="4" diaginertia=".04 .04 .04"'}),
        ("body:box.mass", 2, {"box": 'mass="2"'}),
        ("body:a/arm.1.inertia", (0.02, 0.03, 0.04), {"inertial": INERTIAL.replace(".01 .01 .01", ".02 .03 .04")}),
        ("body:a/arm.1.center_of_mass", (0.1, 0.2, 0.3), {"inertial": INERTIAL.replace(".2 0 0", ".1 .2 .3")}),
        ("body:a/arm.1.gravcomp", 0.5, {"body": 'gravcomp=".5"'}),
        ("body:a/arm.1.solref", (0.05, 0.5), {"geom": 'solref=".05 .5" priority="1"'}),
        ("body:a/arm.1.solimp", (0.5, 0.6, 0.01, 0.5, 2), {"geom": 'solimp=".5 .6 .01" priority="1"'}),
        ("body:a/arm.1.margin", 0.04, {"geom": 'margin=".04"'}),
        ("joint:hinge.damping", 0.3, {"joint": 'damping=".3"'}),
        ("joint:hinge.frictionloss", 0.3, {"joint": 'frictionloss=".3"'}),
        ("joint:hinge.armature", 0.3, {"joint": 'armature=".3"'}),
        ("joint:hinge.stiffness", 3, {"joint": 'stiffness="3"'}),
        ("joint:hinge.range", (-0.1, 0.2), {"joint": 'range="-.1 .2"'}),
        ("geom:floor.friction", 0.1, {"floor": 'friction=".1" priority="1"'}),
        ("geom:box.condim", 1, {"box": 'condim="1" priority="1"'}),
    ],
)
def test_a_property_acts_as_if_the_model_were_written_with_it(key, value, edits):
    model, expected = written(), written(**edits)
    set_properties(model, {key: value})
    assert is_model_property(key) and get_property(model, key) == pytest.approx(value)
    assert path_of(model) == pytest.approx(path_of(expected), abs=1e-9)
    assert model.stat.meaninertia == pytest.approx(expected.stat.meaninertia)
    assert np.abs(path_of(model) - path_of(written())).max() > 1e-4 or key == "body:box.mass"


def test_a_spring_is_set_with_its_rest_position():
    model = written()
    set_properties(model, {"joint:hinge.springref": -0.4, "joint:hinge.stiffness": 3})
    assert path_of(model) == pytest.approx(path_of(written(joint='stiffness="3" springref="-.4"')))


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"floor": 'priority="5"'},
        {"box": 'condim="1"'},
        {"more": '<contact><pair geom1="box" geom2="floor" condim="1"/></contact>'},
    ],
)
def test_friction_gives_coulombs_stopping_distance_whatever_the_other_geom_has(edits):
    model = written(**edits)
    set_properties(model, {"body:box.friction": 0.2})
    assert path_of(model)[-1, 1] - 2 == pytest.approx(1 / (2 * 0.2 * 9.81), rel=0.05)


def test_the_order_of_keys_does_not_matter():
    values = {"body:box.friction": 0.2, "geom:floor.friction": 0.9, "body:box.inertia": [1, 1, 1], "body:box.mass": 3}
    first, second = written(), written()
    set_properties(first, values)
    set_properties(second, dict(reversed(values.items())))
    assert compiled_model_hash(first) == compiled_model_hash(second)
    assert get_property(first, "body:box.inertia") == (1, 1, 1)


def test_the_mass_of_a_simple_body_can_be_moved_off_centre():
    values = {"body:box.center_of_mass": [0.3, 0, 0]}
    model = Scene([Placement(ModelFiles("m.xml", {"m.xml": text().encode()}))]).compile(values)
    set_properties(model, values)
    assert np.abs(path_of(model)[-1, 5:]).max() > 0.1
    with pytest.raises(InputError, match='simple="false"'):
        set_properties(written(), values)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("body:boxx.mass", 1, "did you mean 'box'"),
        ("body:box.mas", 1, "did you mean 'mass'"),
        ("bdy:box.mass", 1, "did you mean 'body'"),
        ("body:box", 1, "NAME.PROPERTY"),
        ("body:box.mass", 0, "above 0"),
        ("body:box.mass", float("nan"), "finite"),
        ("body:box.mass", "heavy", "not 'heavy'"),
        ("body:box.mass", True, "not True"),
        ("body:world.mass", 1, "the world has no mass"),
        ("body:box.inertia", [1, 1, 3], "no body has this inertia"),
        ("geom:skin.friction", 1, "would do nothing"),
        ("geom:box.condim", 2, "1, 3, 4 or 6"),
        ("geom:box.solref", [1, -1], "time constant"),
        ("joint:free.range", [0, 1], "not a hinge or a slide"),
        ("joint:hinge.range", [1, 0], "lower < upper"),
        ("joint:hinge.friction", 1, "frictionloss"),
    ],
)
def test_a_bad_property_names_its_key(key, value, message):
    with pytest.raises(InputError, match=message) as raised:
        set_properties(written(), {key: value})
    assert raised.value.key == key


def test_a_manifest_path_is_no_property():
    assert not is_model_property("actuators.arm.driver.kp") and not is_model_property("links.a:b.mass")


def test_physics_equals_the_same_option_in_mjcf():
    options = {"timestep": 1e-3, "integrator": "RK4", "solver": "CG", "cone": "elliptic", "jacobian": "sparse"}
    options |= {"iterations": 7, "gravity": "0 1 -2", "o_solimp": "0.1 0.2", "actuatorgroupdisable": "1 4"}
    options |= {"fricmix": "min", "solmix": "series"}
    attributes = " ".join(f'{name}="{value}"' for name, value in options.items())
    expected = written(option=f'<option {attributes}><flag warmstart="disable" energy="enable"/></option>')
    model = written(option='<option><flag gravity="disable" fwdinv="enable"/></option>')
    flags = {"warmstart": False, "energy": "Enable", "gravity": True, "fwdinv": "disable"}
    set_physics(model, {**options, "integrator": "rk4", "gravity": [0, 1, -2], "flag": flags})
    assert compiled_model_hash(model) == compiled_model_hash(expected)


def test_every_option_of_this_mujoco_can_be_set():
    model = written()
    before = compiled_model_hash(model)
    choices = {"integrator", "cone", "jacobian", "solver", "fricmix", "solmix"}
    names = {name for name in dir(model.opt) if name[0] != "_" and "able" not in name} - choices
    set_physics(model, {name: getattr(model.opt, name) for name in names})
    assert len(names) > 20 and compiled_model_hash(model) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timestep": 0}, "physics.timestep: .*above 0"),
        ({"timestep": float("inf")}, "physics.timestep: .*finite"),
        ({"timestp": 1}, "physics.timestp: .*did you mean 'timestep'"),
        ({"integrator": "implicitfst"}, "did you mean 'implicitfast'"),
        ({"iterations": 1.5}, "whole number"),
        ({"gravity": -9.81}, "3 finite numbers"),
        ({"warmstart": False}, "is a flag"),
        ({"flag": {"warmstrat": False}}, "physics.flag.warmstrat: .*did you mean 'warmstart'"),
        ({"flag": {"energy": "maybe"}}, "enable, disable"),
        ({"actuatorgroupdisable": [31]}, "0 to 30"),
    ],
)
def test_a_bad_option_names_its_key(options, message):
    with pytest.raises(InputError, match=message):
        set_physics(written(), options)
