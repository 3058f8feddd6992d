import pickle
import shutil
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh
from model_samples import load, started
from PIL import Image

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.hashes import compiled_model_hash
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.reading import is_model_file, read_model
from fibril_simulation.model.scene import Scene

SCENE = """
<?xml version="1.0"?><!-- not quite XML -- as published models have it -->
<mujoco model="scene">
  <compiler meshdir="../meshes" texturedir="textures"/>
  <include file="parts/arm.xml"/>
  <asset>
    <mesh file="Part.stl"/><mesh name="other" file="more/Part.stl"/>
    <texture type="2d" file="wood.png"/><material name="wood" texture="wood"/>
    <model name="tool" file="tool/tool.xml"/>
  </asset>
  <custom><text name="note"><![CDATA[a < b]]></text></custom>
  <worldbody>
    <geom type="plane" size="1 1 1" material="wood"/>
    <body pos="0 0 .3" euler="10 20 0"><freejoint/>
      <geom type="mesh" mesh="Part"/><geom type="mesh" mesh="other"/></body>
    <body pos="2 0 1"><attach model="tool" body="tip" prefix="tool_"/></body>
  </worldbody>
</mujoco>"""


def box(*extents):
    return trimesh.creation.box(extents).export(file_type="stl")


@pytest.fixture
def scene_file(write):
    write("one/meshes/Part.stl", box(0.1, 0.2, 0.3))
    write("one/meshes/more/Part.stl", box(0.3, 0.1, 0.1))
    write("one/robot/tool/assets/Part.stl", box(0.05, 0.05, 0.2))
    write(
        "one/robot/tool/tool.xml",
        '<mujoco><compiler meshdir="assets"/><asset><mesh file="Part.stl"/></asset>'
        '<worldbody><body name="tip"><joint/><geom type="mesh" mesh="Part"/></body></worldbody></mujoco>',
    )
    write("one/robot/parts/arm.xml", '<mujoco><worldbody><include file="link.xml"/></worldbody></mujoco>')
    write(
        "one/robot/parts/link.xml",
        '<any><body pos="1 0 1"><joint axis="0 1 0"/><geom size=".1" pos=".2 0 0"/></body></any>',
    )
    Image.new("RGB", (4, 4), "brown").save(write("one/robot/textures/wood.png", b""))
    return write("one/robot/scene.xml", SCENE)


def test_an_mjcf_compiles_and_steps_as_mujoco_would_have_it_with_its_files_gone(scene_file, tmp_path):
    plain = mujoco.MjModel.from_xml_path(str(scene_file))
    files = pickle.loads(pickle.dumps(read_model(scene_file)))
    shutil.rmtree(tmp_path / "one")
    model, data = started(Scene([Placement(files)]))
    assert compiled_model_hash(model) == compiled_model_hash(plain)
    expected = mujoco.MjData(plain)
    mujoco.mj_step(plain, expected, 300)
    mujoco.mj_step(model, data, 300)
    assert data.qpos.tobytes() == expected.qpos.tobytes()


def test_hashes_ignore_where_files_lie_and_name_the_asset_that_changed(scene_file, tmp_path, write):
    first = read_model(scene_file)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    moved = (tmp_path / "two/robot").rename(tmp_path / "two/renamed") / "scene.xml"
    assert read_model(moved) == first
    assert read_model(moved.rename(moved.with_name("b.xml"))).digest() == first.digest()
    write("one/meshes/more/Part.stl", box(0.3, 0.1, 0.2))
    changed = read_model(scene_file)
    assert changed.digest() != first.digest()
    assert dict(changed.asset_hashes().items() - first.asset_hashes().items()).keys() == {"_up/meshes/more/Part.stl"}
    assert compiled_model_hash(load(scene_file)[0]) != compiled_model_hash(Scene([Placement(first)]).compile())


def test_the_compiled_hash_sees_options_and_arrays(scene_file):
    model, _ = load(scene_file)
    hashes = [compiled_model_hash(model)]
    for array in (model.opt.gravity, model.dof_damping, model.vis.rgba.fog):
        array[0] += 1
        hashes.append(compiled_model_hash(model))
    assert len(set(hashes)) == 4


def test_an_mjb_loads_alone_and_refuses_a_pose(scene_file, tmp_path, write):
    plain = mujoco.MjModel.from_xml_path(str(scene_file))
    mujoco.mj_saveModel(plain, str(tmp_path / "scene.MJB"))
    assert compiled_model_hash(load(tmp_path / "scene.MJB")[0]) == compiled_model_hash(plain)
    with pytest.raises(InputError, match="already compiled"):
        load(tmp_path / "scene.MJB", position=(1, 0, 0))


def test_a_broken_mjb_is_named_and_leaves_no_log(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="bad.mjb: not an MJB"):
        load(write("bad.mjb", b"nonsense" * 100))
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists()


@pytest.mark.parametrize(
    "text",
    [
        '<mujoco><include file="{folder}/inner.xml"/></mujoco>',
        '<mujoco><include file="inner.xml"/></mujoco>',
        '<mujoco><asset><mesh file="{folder}/box.stl"/></asset></mujoco>',
        '<mujoco><compiler meshdir="{folder}"/><asset><mesh file="box.stl"/></asset></mujoco>',
        '<mujoco><asset><model file="{folder}/inner.xml"/></asset></mujoco>',
        '<robot><link name="a"><visual><geometry><mesh filename="{folder}/box.stl"/></geometry></visual></link></robot>',
    ],
)
def test_model_files_never_reach_the_disk(text, write, tmp_path, monkeypatch):
    write("inner.xml", "<mujoco><worldbody/></mujoco>")
    write("box.stl", box(1, 1, 1))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no file"):
        Scene([Placement(ModelFiles("m.xml", {"m.xml": text.format(folder=tmp_path).encode()}))]).compile()


def test_a_texture_by_reference_is_embedded_and_an_mjb_with_one_is_refused(write, tmp_path):
    Image.new("RGB", (4, 4), "brown").save(tmp_path / "t.png")
    path = write(
        "m.xml", '<mujoco><compiler passthrough="textures"/><asset><texture type="2d" file="t.png"/></asset></mujoco>'
    )
    assert np.array_equal(load(path)[0].tex_data[:3], [165, 42, 42])
    mujoco.mj_saveModel(mujoco.MjModel.from_xml_path(str(path)), str(tmp_path / "m.mjb"))
    with pytest.raises(InputError, match="textures are files elsewhere"):
        load(tmp_path / "m.mjb")


@pytest.mark.parametrize("name", ["../m.xml", "/m.xml", ""])
def test_names_stay_inside_the_model(name):
    with pytest.raises(InputError, match="relative name"):
        ModelFiles(name, {name: b""})


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (
            '<mujoco>\n<include file="main.xml"/></mujoco>',
            "inner.xml:2: a cycle of includes: main.xml -> inner.xml -> main.xml",
        ),
        ('<mujoco><asset><model file="inner.xml"/></asset></mujoco>', "a cycle of includes"),
        ('<mujoco>\n\n<include file="gone.xml"/></mujoco>', "inner.xml:3: no file 'gone.xml'"),
        ("<mujoco>\n<worldbody></mujoco>", "inner.xml:2: not well-formed XML: mismatched tag"),
        ('<mujoco><worldbody>\n\n<geom sise="1"/></worldbody></mujoco>', "inner.xml:3: .*sise"),
        ('<mujoco><worldbody>\n<geom size="1" material="x"/></worldbody></mujoco>', "inner.xml:2: .*material 'x'"),
        ('<!DOCTYPE m [<!ENTITY a "b">]><mujoco/>', "entities are not supported"),
        ("<mujoco>" + "<body>" * 500, "nested up to 400"),
        ("", "inner.xml:1: not well-formed"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_fault_is_named_with_its_file_and_line(inner, message, write):
    write("inner.xml", inner)
    with pytest.raises(InputError, match=message):
        load(write("main.xml", '<mujoco><include file="inner.xml"/></mujoco>'))


def test_what_is_no_model_is_refused(write, tmp_path):
    assert is_model_file(tmp_path / "a.urdf.XACRO") and not is_model_file(tmp_path / "a.yaml")
    with pytest.raises(InputError, match="no such file"):
        read_model(tmp_path / "gone.xml")
    with pytest.raises(InputError, match="starts with <sdf>"):
        read_model(write("a.xml", "<sdf/>"))


def test_gathering_an_mjcf_imports_no_mujoco(scene_file):
    code = (
        "import sys, pathlib; from fibril_simulation.model.reading import read_model;"
        "read_model(pathlib.Path(sys.argv[1])); sys.exit('mujoco' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, scene_file], check=False).returncode == 0


SECRET = b"not for a bug report"
TEXTURE = '<texture name="t" type="2d" file="secret.png"/>'


@pytest.mark.parametrize(
    "content",
    [
        '<asset><texture type="2d" builtin="flat" width="2" height="2" file="secret.png"/></asset>',
        '<asset><texture name="t" builtin="flat" width="2" height="2" fileup="secret.png"/></asset>',
        '<asset><texture file="wood.png" fileleft="secret.png"/></asset>',
        f'<compiler discardvisual="true"/><asset>{TEXTURE}<mesh file="secret.stl"/></asset>',
        '<asset><model name="spare" file="spare.xml"/></asset>',
        '<worldbody><frame file="secret.png"/></worldbody>',
        '<worldbody><flexcomp name="f" count="2 2 1" dim="2" rigid="true" file="secret.stl"/></worldbody>',
    ],
)
def test_a_file_that_mujoco_never_reads_is_not_kept(content, write):
    for name in ("secret.png", "secret.stl"):
        write(name, SECRET)
    write("spare.xml", f"<mujoco><!-- {SECRET.decode()} --><asset>{TEXTURE}</asset></mujoco>")
    write("box.stl", box(1, 1, 1))
    Image.new("RGB", (4, 4), "brown").save(write("wood.png", b""))
    used = '<asset><mesh file="box.stl"/></asset><worldbody><geom type="mesh" mesh="box"/></worldbody>'
    path = write("m.xml", f"<mujoco>{content}{used}</mujoco>")
    assert not any(SECRET in each for each in read_model(path).files.values())
    assert compiled_model_hash(load(path)[0]) == compiled_model_hash(mujoco.MjModel.from_xml_path(str(path)))


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16", "UTF-8"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.xml", '<mujoco><worldbody><body name="Träger"/></worldbody></mujoco>'),
        ("m.urdf", '<robot name="r"><link name="Träger"/></robot>'),
        ("m.xacro", '<robot name="r" xmlns:xacro="x"><xacro:include filename="inner.xacro"/></robot>'),
    ],
)
def test_xml_is_read_in_the_encoding_that_it_declares(name, text, encoding, write):
    declaration = f'<?xml version="1.0" encoding="{encoding}"?>\r\n<!-- größer -->'
    write("inner.xacro", f'{declaration}<robot><link name="Träger"/></robot>'.encode(encoding))
    assert load(write(name, (declaration + text).encode(encoding)))[0].body(1).name == "Träger"


@pytest.mark.parametrize("start", ['\ufeff<?xml version="1.0"?>', '\n<?xml version="1.0" encoding="Shift_JIS"?>'])
def test_what_mujoco_accepts_around_the_xml_is_accepted(start, write):
    path = write("m.xml", f'{start}<mujoco><worldbody><body name="R & D &amp; more"/></worldbody></mujoco>')
    assert load(path)[0].body(1).name == "R & D & more"
