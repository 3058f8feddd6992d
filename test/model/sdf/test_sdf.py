import io

import mujoco
import numpy as np
import pytest
import tifffile
import trimesh
from model_samples import started
from PIL import Image
from scipy.spatial.transform import Rotation
from world_samples import link, mesh, model, ray, room, rover_in, sdf

from fibril_simulation.errors import InputError
from fibril_simulation.model.reading import read_world
from fibril_simulation.model.scene import Scene
from fibril_simulation.model.sdf.resources import PATH_VARIABLES

BALL = "<sphere><radius>0.1</radius></sphere>"
FLOOR = "<include><uri>model://ground_plane</uri></include>"
DOWN = (0, 0, -1)


@pytest.fixture(autouse=True)
def no_gazebo(monkeypatch, tmp_path):
    for name in (*PATH_VARIABLES, "GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def load(write):
    return lambda *content, name="w.sdf", **keys: started(Scene([], read_world(write(name, sdf(*content, **keys)))))


def model_file(*content, **keys):
    return f'<sdf version="1.9">{model(*content, **keys)}</sdf>'


def png(pixels):
    content = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(content, "png")
    return content.getvalue()


def matrix(x, y, z, *rpy):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), (x, y, z)
    return pose


def test_poses_follow_frames_includes_and_placement_frames(load, write):
    arm = link(BALL, "hand", '<pose relative_to="tip">0 0 .2 .1 0 0</pose>')
    write(
        "arm/model.sdf",
        model_file("arm", "<pose>9 9 9 0 0 0</pose>", '<frame name="tip"><pose>1 0 0 0 .4 0</pose></frame>', arm),
    )
    _, data = load(
        '<frame name="b" attached_to="a"><pose rotation_format="quat_xyzw">0 1 0 0 0 1 1</pose></frame>',
        '<frame name="a"><pose degrees="true">1 2 3 10 20 30</pose></frame>',
        '<include><uri>arm</uri><name>one</name><pose relative_to="b">0 0 1 0 0 0</pose></include>',
        '<include><uri>arm</uri><name>two</name><placement_frame>tip</placement_frame><pose frame="">5 0 0 0 0 1</pose></include>',
        "<include><uri>arm</uri></include>",
        model("outer", '<pose relative_to="one::tip"/>', model("inner", "<pose>0 3 0 0 0 0</pose>", link(BALL))),
    )
    one = matrix(1, 2, 3, *np.radians([10, 20, 30])) @ matrix(0, 1, 0, 0, 0, np.pi / 2) @ matrix(0, 0, 1, 0, 0, 0)
    tip, hand = matrix(1, 0, 0, 0, 0.4, 0), matrix(0, 0, 0.2, 0.1, 0, 0)
    expected = {
        "one/hand/c": one @ tip @ hand,
        "two/hand/c": matrix(5, 0, 0, 0, 0, 1) @ hand,
        "arm/hand/c": matrix(9, 9, 9, 0, 0, 0) @ tip @ hand,
        "outer/inner/link/c": one @ tip @ matrix(0, 3, 0, 0, 0, 0),
    }
    for name, pose in expected.items():
        assert data.geom(name).xpos == pytest.approx(pose[:3, 3], abs=1e-8)
        assert data.geom(name).xmat == pytest.approx(pose[:3, :3].ravel(), abs=1e-8)


@pytest.mark.parametrize(
    ("uri", "folder", "variable"),
    [
        ("model://shelf", "far/away/shelf", "GZ_SIM_RESOURCE_PATH"),
        ("model://shelf/", "far/away/Shelf", "GAZEBO_MODEL_PATH"),
        ("model://shelf", "pkg/models/shelf", None),
        ("file://models/shelf", "pkg/models/shelf", None),
        ("package://pkg/things/shelf", "pkg/things/shelf", None),
        ("https://fuel.gazebosim.org/1.0/Some One/models/Big%20Shelf", "home/.gz/fuel/fuel.gazebosim.org/some one/models/big shelf/10", None),
        ("https://fuel.ignitionrobotics.org/1.0/a/models/Shelf/2", "far/away/fuel.gazebosim.org/a/models/shelf/2", "GZ_FUEL_CACHE_PATH"),
    ],
)  # fmt: skip
def test_a_model_is_found_where_gazebo_finds_it(uri, folder, variable, load, write, tmp_path, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "far/away"))
    write("home/.gz/fuel/fuel.gazebosim.org/some one/models/big shelf/9/model.sdf", "outdated")
    versions = '<sdf version="1.10">new.sdf</sdf><sdf version="1.9">old.sdf</sdf>'
    write(f"{folder}/model.config", f"<model><author>R & D</author>{versions}</model>")
    own = f"{uri}/files" if uri.startswith("https") else "model://shelf"
    write(f"{folder}/new.sdf", model_file("shelf", link(mesh(f"{own}/meshes/box.stl"))))
    write(f"{folder}/meshes/BOX.STL", trimesh.creation.box((1, 1, 3)).export(file_type="stl"))
    compiled, data = load(f"<include><uri> {uri} </uri></include>", name="pkg/worlds/w.world")
    assert ray(compiled, data, (0.1, 0.2, 5), DOWN) == pytest.approx(3.5)


@pytest.mark.parametrize(("version", "inner_falls"), [("1.6", False), ("1.9", True)])
def test_static_models_stay_and_others_fall(version, inner_falls, load):
    impossible = "<inertial><mass>3</mass><inertia><ixx>1</ixx><iyy>1</iyy><izz>9</izz></inertia></inertial>"
    compiled, data = load(
        FLOOR,
        model("fixed", "<pose>0 0 1 0 0 0</pose>", link(BALL)),
        model("free", "<pose>1 0 1 0 0 0</pose>", link(BALL, extra=impossible), static=False),
        model("wrapper", "<pose>2 0 1 0 0 0</pose>", model("inner", link(BALL)), static=False),
        model("holder", "<pose>3 0 1 0 0 0</pose>", model("inner", link(BALL), static=False)),
        version=version,
    )
    mujoco.mj_step(compiled, data, 800)
    heights = [data.body(name).xpos[2] for name in ("fixed", "free", "wrapper", "holder")]
    assert heights == pytest.approx([1, 0.1, 1, 0.1 if inner_falls else 1], abs=0.002)
    assert (compiled.body("free").mass, compiled.body("free").inertia[2]) == pytest.approx((3, 0.4 * 3 * 0.01))


def test_a_joint_swings_about_its_own_frame_up_to_its_limit(load):
    hinge = (
        '<joint name="hinge" type="revolute"><parent>world</parent><child>flap</child><pose>-0.5 0 0 0 0 0</pose>'
        "<axis><xyz>0 1 0</xyz><limit><lower>0</lower><upper>0.5</upper></limit></axis></joint>"
    )
    compiled, data = load(model("door", "<pose>0 0 2 0 0 0</pose>", link(BALL, "flap"), hinge, static=False))
    mujoco.mj_step(compiled, data, 1000)
    assert data.body("door/flap").xpos == pytest.approx((0.5 * np.cos(0.5) - 0.5, 0, 2 - 0.5 * np.sin(0.5)), abs=0.003)


def test_the_state_moves_and_scales_models(load):
    state = '<state><model name="a"><pose>4 0 0 0 0 0</pose><scale>1 1 3</scale></model></state>'
    compiled, data = load(model("a", link()), state)
    assert [ray(compiled, data, (x, 0, 5), DOWN) for x in (0, 4)] == pytest.approx([-1, 3.5])


def test_the_lesser_friction_acts(load):
    ice = link("<plane/>", collision="<surface><friction><ode><mu>0.05</mu></ode></friction></surface>")
    compiled, data = load(model("ice", ice), model("box", "<pose>0 0 0.5 0 0 0</pose>", link(), static=False))
    data.qvel[0] = 1
    mujoco.mj_step(compiled, data, 500)
    assert data.qvel[0] == pytest.approx(1 - 0.05 * 9.81, abs=0.02)


@pytest.mark.parametrize("kind", ["dae", "obj", "stl", "glb"])
def test_a_scaled_mesh_is_hit_by_rays_on_its_true_surface(kind, load, tmp_path):
    room().export(tmp_path / f"room.{kind}")
    compiled, data = load(model("room", link(mesh(f"room.{kind}", "<scale>2 -1 1</scale>"))))
    assert [ray(compiled, data, (0, y, 0.5), (1, 0, 0)) for y in (0.29, 0.31)] == pytest.approx([5, 2], abs=1e-5)


@pytest.mark.parametrize("kind", ["dae", "obj", "glb", "pbr", "script"])
def test_textures_reach_the_compiled_model(kind, load, write, tmp_path):
    red = png([[[200, 0, 0]] * 4] * 4)
    write("materials/textures/red.png", red)
    write(
        "materials/scripts/a.material",
        "material Mine/Red\n{\n technique { pass { texture_unit {\n texture red.png\n} } } }",
    )
    write("meshes/a.mtl", "newmtl red\nmap_Kd ../materials/textures/red.png\n")
    obj = write(
        "meshes/a.obj", "mtllib a.mtl\nusemtl red\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    )
    skin = trimesh.visual.TextureVisuals(uv=[[0, 0], [1, 0], [0, 1]], image=Image.open(io.BytesIO(red)))
    trimesh.Trimesh(np.eye(3), [[0, 1, 2]], visual=skin).export(obj.with_suffix(".glb"))
    write("meshes/a.dae", TEXTURED_DAE)
    material = {
        "pbr": "<pbr><metal><albedo_map>materials/textures/red.png</albedo_map></metal></pbr>",
        "script": "<script><uri>materials/scripts</uri><uri>materials/textures</uri><name>Mine/Red</name></script>",
    }.get(kind)
    geometry = "<box/>" if material else mesh(f"meshes/a.{kind}")
    visual = f"<visual><geometry>{geometry}</geometry><material>{material or ''}</material></visual>"
    compiled, _ = load(model("m", f'<link name="l">{visual}</link>'))
    texture = compiled.mat_texid[compiled.geom_matid[0], int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    assert compiled.tex_data[compiled.tex_adr[texture] :][:3].tolist() == [200, 0, 0]
    assert material or compiled.mesh_texcoordnum[0] >= 3


TEXTURED_DAE = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/></asset>
<library_images><image id="i"><init_from>C:\\art\\RED.png</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON><technique sid="t"><phong>
  <diffuse><texture texture="i" texcoord="uv"/></diffuse></phong></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="pa" count="9">0 0 0 100 0 0 0 100 0</float_array><technique_common>
    <accessor source="#pa" count="3" stride="3"><param name="X"/><param name="Y"/><param name="Z"/></accessor>
  </technique_common></source>
  <source id="u"><float_array id="ua" count="6">0 0 1 0 0 1</float_array><technique_common>
    <accessor source="#ua" count="3" stride="2"><param name="S"/><param name="T"/></accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles count="1" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
    <input semantic="TEXCOORD" source="#u" offset="0"/><p>0 1 2</p></triangles></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s">
  <node id="low"><instance_geometry url="#g"><bind_material><technique_common>
    <instance_material symbol="m" target="#m"/></technique_common></bind_material></instance_geometry></node>
  <node id="n" name="high"><translate>0 0 200</translate><instance_geometry url="#g"><bind_material><technique_common>
    <instance_material symbol="m" target="#m"/></technique_common></bind_material></instance_geometry></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


@pytest.mark.parametrize(("submesh", "distance"), [("high", 3), ("low", 5)])
def test_a_submesh_is_chosen_by_its_node_in_the_files_unit(submesh, distance, load, write):
    write("a.dae", TEXTURED_DAE)
    compiled, data = load(model("m", link(mesh("a.dae", f"<submesh><name>{submesh}</name></submesh>"))))
    assert [ray(compiled, data, (x, 0.1, 5), DOWN) for x in (0.8, 1.2)] == pytest.approx([distance, -1])


@pytest.mark.parametrize("name", ["h.png", "h.tif"])
def test_a_heightmaps_top_row_is_north_and_its_brightest_pixel_is_highest(name, load, write, tmp_path):
    rows = [[100] * 3, [50] * 3, [20] * 3]
    write("h.png", png(rows))
    tifffile.imwrite(tmp_path / "h.tif", np.array(rows, float), photometric="minisblack")
    heightmap = f"<heightmap><uri>{name}</uri><size>4 8 2</size><pos>0 0 -1</pos></heightmap>"
    compiled, data = load(model("hill", link(heightmap)))
    assert [5 - ray(compiled, data, (0.3, y, 5), DOWN) for y in (2, -2)] == pytest.approx([0.5, -0.3], abs=1e-5)


def test_xacro_lights_and_the_list_of_what_is_ignored(write):
    text = sdf(
        '<xacro:arg name="high" default="1"/><plugin name="a"/><plugin name="b"/><actor name="c"/>',
        '<light type="spot"><pose>0 0 $(arg high) 0 0 0</pose><direction>1 0 0</direction></light>',
        "<include><uri>https://fuel.gazebosim.org/1.0/OpenRobotics/models/Sun</uri></include>",
        "<gravity>0 0 -1.6</gravity>",
    )
    world = read_world(write("w.sdf", text.replace("<sdf", '<sdf xmlns:xacro="x"')), arguments={"high": "3"})
    compiled = Scene([], world).compile()
    assert world.warnings == ("ignored: <actor>, <plugin> (2)",)
    assert compiled.light_pos[:, 2].tolist() == [3, 10] and compiled.light_dir[0].tolist() == [1, 0, 0]
    assert compiled.opt.gravity[2] == -1.6


def test_an_argument_is_unused_only_if_neither_the_robot_nor_the_world_uses_it(write, tmp_path):
    write("w.sdf", sdf('<xacro:arg name="headless" default="1"/>').replace("<sdf", '<sdf xmlns:xacro="x"'))
    (warning,) = rover_in(tmp_path, "w.sdf", xacro_args={"headless": 0, "typo": 1}).warnings
    assert "'typo' is unused" in warning


def test_a_missing_visual_mesh_is_an_error_though_the_link_collides(write):
    visual = f"<visual><geometry>{mesh('gone.dae')}</geometry></visual>"
    with pytest.raises(InputError, match=r"w.sdf:2: no mesh 'gone.dae'"):
        read_world(write("w.sdf", sdf(model("m", link(extra=visual)))))


def test_a_model_with_the_name_of_a_robots_link_is_renamed(tmp_path, write):
    write("w.sdf", sdf(FLOOR, model("base_link", "<pose>3 0 0.5 0 0 0</pose>", link())))
    plan = rover_in(tmp_path, "w.sdf")
    assert plan.model.body("world/base_link").pos[0] == 3 and "named 'world/base_link'" in plan.warnings[0]


def test_a_missing_texture_is_a_warning_with_its_file_and_line(write):
    material = "<material><pbr><metal><albedo_map>gone.png</albedo_map></metal></pbr></material>"
    visual = f"<visual><geometry><box/></geometry>{material}</visual>"
    (warning,) = read_world(write("site/w.sdf", sdf(model("m", link(extra=visual))))).warnings
    assert warning.endswith("gone.png (site/w.sdf:2)")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<include>\n<uri>model://gone</uri></include>", "w.sdf:3: no model 'model://gone'.*GZ_SIM_RESOURCE_PATH"),
        ('<a xmlns:xacro="x"><xacro:arg name="a" default="1"/></a>\n<include><uri>gone</uri></include>', "w.sdf:3: no model"),
        ("<include><uri>https://fuel.gazebosim.org/1.0/Us/models/Big Depot</uri></include>", "w.sdf:2: .*'Big Depot' in .*/.gz/fuel/fuel.gazebosim.org/us/models/big depot/1"),
        ("<include><uri>a.sdf</uri></include>", "a.sdf:2: a cycle of includes: .*a.sdf -> .*a.sdf"),
        ("<include><uri>0.sdf</uri></include>", "up to 10,000 models and includes"),
        (model("m", link(mesh("gone.stl"))), "w.sdf:2: no mesh 'gone.stl'"),
        (model("m", link(mesh("bad.dae"))), "w.sdf:2: the collision mesh .*bad.dae: not readable as DAE"),
        (model("m", link("<heightmap><uri>gone.png</uri></heightmap>")), "w.sdf:2: no heightmap 'gone.png'"),
        ('<frame name="a" attached_to="b"/>\n<frame name="b"><pose relative_to="a"/></frame>', "w.sdf:2: a cycle of frames: a -> b -> a"),
        (model("m", '\n<pose relative_to="tabel"/>', link()) + '<frame name="table"/>', "w.sdf:3: no frame 'tabel'.*did you mean 'table'"),
        (model("m", "\n<pose>0,5 0 0 0 0 0</pose>", link()), "w.sdf:3: <pose> must be 6 numbers"),
        (model("m", link("<box><size>1 -1 1</size></box>")), "w.sdf:2: a box cannot have a negative size"),
    ],
    ids=lambda text: text[-25:],
)  # fmt: skip
def test_bad_input_is_named_with_its_file_and_line(content, message, load, write):
    write("a.sdf", model_file("a", "\n<include><uri>a.sdf</uri></include>"))
    write("bad.dae", "nonsense")
    for level in range(6):
        write(f"{level}.sdf", model_file("a", f"<include><uri>{level + 1}.sdf</uri></include>" * 10 * (level < 5)))
    with pytest.raises(InputError, match=message):
        load(content)
