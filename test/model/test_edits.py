import mujoco
import pytest
from runs import cli, write_manifest

from fibril_simulation.model.edits import model_edits, undo_edits
from fibril_simulation.model.files import ModelFiles

ROOM = """<mujoco><option timestep="0.002"/>
<default><default class="soft"><geom solref="0.02 1"/></default></default>
<worldbody>
  <geom name="wall" type="box" pos="4.1 0 0.5" size="0.05 1 0.5"/>
  <geom size="0.1" pos="1 1 0"/><geom size="0.2" pos="2 2 0"/>
  <body name="cart"><joint name="rail" type="slide"/><inertial pos="0 0 0" mass="2" diaginertia="1 1 1"/></body>
</worldbody>
<actuator><motor name="drive" joint="rail" gear="3"/></actuator></mujoco>"""
URDF = """<robot name="r"><link name="base"><inertial><mass value="2"/></inertial></link>
<joint name="knee" type="revolute"><limit effort="5"/><dynamics damping="0.1"/></joint></robot>"""


def files(text, name="model.xml", **others):
    return ModelFiles(name, {name: text.encode(), **{f"{key}.xml": each.encode() for key, each in others.items()}})


def edits(before, after):
    return [(each.key, each.before, each.after) for each in model_edits(before, after)]


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (ROOM, "4.1 0", "4.09 0", [("geom:wall.pos", (4.1, 0, 0.5), (4.09, 0, 0.5))]),
        (ROOM, "4.1 0", "41e-1   0.0", []),
        (ROOM, "<worldbody>", "<!-- a room -->\r\n<worldbody>", []),
        (ROOM, 'mass="2"', 'mass="3"', [("body:cart.mass", 2, 3)]),
        (ROOM, 'gear="3"', "", [("actuator:drive.gear", 3, None)]),
        (ROOM, "0.002", "0.004", [("option.timestep", 0.002, 0.004)]),
        (ROOM, "0.02 1", "0.03 1", [("default:soft.geom.solref", (0.02, 1), (0.03, 1))]),
        (ROOM, 'size="0.2"', 'size="0.3"', [("body:world.geom[2].size", 0.2, 0.3)]),
        (ROOM, '<geom size="0.1" pos="1 1 0"/>', "", [("body:world.geom[1]", "present", "absent")]),
        (ROOM, "<worldbody>", '<worldbody><geom name="rock" size="1"/>', [("geom:rock", "absent", "present")]),
        (ROOM, '"wall"', '"fence"', [("geom:fence.name", "wall", "fence")]),
        (URDF, 'value="2"', 'value="3"', [("body:base.mass", 2, 3)]),
        (URDF, '"0.1"', '"0.2"', [("joint:knee.damping", 0.1, 0.2)]),
        (URDF, '"5"', '"1"', [("joint:knee.limit.effort", 5, 1)]),
    ],
)
def test_an_edit_is_named_and_can_be_undone(text, old, new, expected):
    before, after = files(text), files(text.replace(old, new), "renamed.xml")
    assert edits(before, after) == expected
    assert edits(before, undo_edits(before, after, {0})) == []
    assert edits(after, undo_edits(before, after, ())) == []


def test_one_edit_of_several_is_undone_in_an_included_file():
    main = '<mujoco><include file="{}.xml"/></mujoco>'
    before = files(main.format("a"), a=ROOM)
    after = files(main.format("b"), b=ROOM.replace("4.1", "4.09").replace('gear="3"', 'gear="4"'))
    assert [key for key, *_ in edits(before, after)] == ["geom:wall.pos", "actuator:drive.gear"]
    undone = undo_edits(before, after, {0})
    model = mujoco.MjModel.from_xml_string(undone.files[undone.main].decode(), {"b.xml": undone.files["b.xml"]})
    assert (model.geom("wall").pos[0], model.actuator("drive").gear[0]) == (4.1, 4)


@pytest.mark.parametrize("is_binary", [False, True])
def test_compare_and_replay_name_what_changed_in_a_model(tmp_path, is_binary):
    for name, text in (("good", ROOM), ("bad", ROOM.replace("4.1", "4.09"))):
        if is_binary:
            mujoco.mj_saveModel(mujoco.MjModel.from_xml_string(text), str(tmp_path / "model.mjb"))
        manifest = write_manifest(tmp_path, model="model.mjb") if is_binary else write_manifest(tmp_path, text)
        assert cli("run", manifest, "--duration", 0.01, "--trace", tmp_path / f"{name}.mcap").status == 0
    named = {"key": "geom:wall.pos", "expected": [4.1, 0, 0.5], "actual": [4.09, 0, 0.5]}
    for command in (
        ("trace", "compare", tmp_path / "good.mcap", tmp_path / "bad.mcap"),
        ("replay", manifest, "--trace", tmp_path / "good.mcap"),
    ):
        assert cli(*command, "--json").json["provenance_differences"][0] == named
        assert any("geom:wall.pos" in line and "4.09" in line for line in cli(*command).out.splitlines())
