import shutil

import pytest
import trimesh
from model_samples import inertial, link, load, robot, shape, started

from fibril_simulation.errors import InputError
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.reading import read_model
from fibril_simulation.model.scene import Scene

STL = trimesh.creation.box().export(file_type="stl")
PACKAGE = "<package><!-- <name>old</name> --><name>{}</name></package>"


def using(reference, *more):
    return robot(link("a", inertial(), shape(f'<mesh filename="{reference}"/>')), *more)


@pytest.mark.parametrize(
    "reference",
    ["package://parts/m.stl", "package:///parts/m.stl", "$(find parts)/m.stl", "file://$(find parts)/m.stl"],
)
@pytest.mark.parametrize("suffix", ["urdf", "xacro"])
@pytest.mark.parametrize("way", ["given", "ament", "enclosing", "source tree"])
def test_a_package_is_found(way, suffix, reference, write, tmp_path, monkeypatch):
    folder = {"given": "x/y", "ament": "opt/share/parts", "enclosing": "ws/src/a/bot", "source tree": "ws/src/b/c"}[way]
    write(f"{folder}/m.stl", STL)
    write("ws/src/a/bot/package.xml", PACKAGE.format("bot"))
    write(f"{folder}/package.xml", PACKAGE.format("parts"))
    if way == "ament":
        write("opt/share/ament_index/resource_index/packages/parts", "")
        monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/none:{tmp_path}/opt")
    path = write(f"ws/src/a/bot/urdf/r.{suffix}", using(reference))
    assert read_model(path, packages={"parts": tmp_path / folder} if way == "given" else {}).files["parts/m.stl"] == STL


def test_a_file_uri_and_a_path_from_the_package_are_found(write):
    mesh = write("bot/my meshes/m.stl", STL)
    for reference in (mesh.as_uri(), mesh, "../my meshes/m.stl", "my meshes/m.stl", r"..\my meshes\m.stl"):
        assert STL in read_model(write("bot/urdf/r.urdf", using(reference))).files.values()


@pytest.mark.parametrize(
    "text",
    [
        using("package://gone/m.stl"),
        using("$(find gone)/m.stl"),
        robot('<xacro:include filename="$(find gone)/a.xacro"/>'),
        robot(
            """<link name="${xacro.load_yaml('$(find gone)/a.yaml')}"/>""".replace("$(find gone)", "' + p + '")
        ).replace("<link", '<xacro:property name="p" value="$(find gone)"/><link'),
    ],
)
def test_a_missing_package_is_named_with_the_remedy(text, write):
    with pytest.raises(InputError, match="no package 'gone'.*packages: {gone: FOLDER}"):
        read_model(write("r.xacro", text))


def test_xacro_takes_arguments_and_its_result_is_the_same_anywhere(write, tmp_path):
    write("one/package.xml", PACKAGE.format("bot"))
    write("one/m.stl", STL)
    write("one/sizes.yaml", "factor: 2")
    write(
        "one/macros.xacro",
        robot('<xacro:macro name="part" params="m">' + link("a", inertial("${m}")) + "</xacro:macro>"),
    )
    text = robot(
        '<xacro:arg name="mass" default="1"/><xacro:include filename="$(find bot)/macros.xacro"/>',
        """<xacro:property name="sizes" value="${xacro.load_yaml('sizes.yaml')}"/>""",
        """<xacro:property name="mass" value="$(arg mass)"/><xacro:part m="${mass * sizes['factor']}"/>""",
        "<gazebo><a>$(find bot)/a.yaml</a><b>$(find only_for_gazebo)/b.yaml</b></gazebo>",
    )
    path = write("one/r.urdf", text)
    assert load(path)[0].body("a").mass == 2
    files = read_model(path, arguments={"mass": "3", "mas": "4"})
    assert started(Scene([Placement(files)]))[0].body("a").mass == 6
    assert files.warnings == ("no xacro argument 'mas'; did you mean 'mass'?",)
    assert b"<a>package://bot/a.yaml</a><b>package://only_for_gazebo/b.yaml</b>" in files.files[files.main]
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    assert read_model(tmp_path / "two/r.urdf") == read_model(path)


def test_xacro_may_give_an_mjcf(write):
    text = '<mujoco xmlns:xacro="x"><worldbody><geom size="${1 / 4}"/></worldbody></mujoco>'
    assert load(write("m.xacro", text))[0].geom_size[0, 0] == 0.25


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (robot('<xacro:include filename="r.xacro"/>'), "a cycle of includes: r.xacro -> inner.xacro -> r.xacro"),
        (robot('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), "a macro calls itself"),
        (robot('<link name="${nothing}"/>'), "inner.xacro: xacro: name 'nothing' is not defined"),
        (robot('<link name="$(arg kind)"/>'), "argument 'kind' has no default"),
        (robot("<xacro:wheel/>"), "unknown macro name: xacro:wheel"),
        (robot('<xacro:include filename="gone.xacro"/>'), "No such file.*gone.xacro"),
        (robot("<link>"), "inner.xacro:3: not well-formed"),
        ("<robot><xacro:wheel/></robot>", "inner.xacro:1: unbound prefix; declare it"),
        (robot(), "only defines macros"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_broken_xacro_names_the_cause(inner, message, write):
    write("inner.xacro", inner)
    with pytest.raises(InputError, match=message):
        read_model(write("r.xacro", robot('<xacro:include filename="inner.xacro"/>')))
