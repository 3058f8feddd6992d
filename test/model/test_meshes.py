import io
import sys

import collada
import numpy as np
import pytest
import trimesh
from model_samples import inertial, link, load, robot, shape, started

from fibril_simulation.errors import InputError
from fibril_simulation.model.placement import Placement
from fibril_simulation.model.reading import read_model
from fibril_simulation.model.scene import Scene

BOX = trimesh.creation.box((0.1, 0.2, 0.4))


def with_mesh(file, tag="collision", scale="1 1 1"):
    return robot(link("a", inertial(), shape(f'<mesh filename="{file}" scale="{scale}"/>', tag)))


def corners(model, data, name):
    """The least and greatest corner of a mesh geom in the world."""
    geom, mesh = data.geom(name), model.geom(name).dataid[0]
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    placed = vertices @ geom.xmat.reshape(3, 3).T + geom.xpos
    return np.array([placed.min(axis=0), placed.max(axis=0)])


def two_coloured_boxes_in_millimetres():
    document = collada.Collada()
    document.assetInfo.unitname, document.assetInfo.unitmeter, document.assetInfo.upaxis = "mm", 0.001, "Y_UP"
    nodes = []
    for name, colour, x in (("red", (1, 0, 0, 1), 0), ("blue", (0, 0, 1, 1), 500)):
        effect = collada.material.Effect(f"{name}-effect", [], "phong", diffuse=colour)
        material = collada.material.Material(f"{name}-material", name, effect)
        source = collada.source.FloatSource(f"{name}-points", BOX.vertices.ravel() * 1000, ("X", "Y", "Z"))
        geometry = collada.geometry.Geometry(document, name, name, [source])
        inputs = collada.source.InputList()
        inputs.addInput(0, "VERTEX", f"#{name}-points")
        geometry.primitives.append(geometry.createTriangleSet(BOX.faces.ravel(), inputs, "paint"))
        document.effects.append(effect)
        document.materials.append(material)
        document.geometries.append(geometry)
        child = collada.scene.GeometryNode(geometry, [collada.scene.MaterialNode("paint", material, [])])
        nodes.append(collada.scene.Node(f"{name}-node", [child], [collada.scene.TranslateTransform(x, 0, 0)]))
    document.scene = collada.scene.Scene("scene", nodes)
    document.scenes.append(document.scene)
    document.write(text := io.BytesIO())
    return text.getvalue()


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae", "glb", "ply"])
def test_each_format_keeps_its_size_under_a_mirroring_scale(kind, write):
    name = f"Box.{kind[:3].upper()}"
    write(name, BOX.copy().apply_translation((0, 1, 0)).export(file_type=kind))
    model, data = load(write("r.urdf", with_mesh(name, scale="2 -1 0.5")), base="fixed")
    assert corners(model, data, "a_collision") == pytest.approx(
        np.array([[-0.1, -1.1, -0.1], [0.1, -0.9, 0.1]]), abs=1e-6
    )


def test_collada_keeps_its_unit_its_nodes_and_each_colour(write):
    write("two.dae", two_coloured_boxes_in_millimetres())
    model, data = load(write("r.urdf", with_mesh("two.dae", "visual")), base="fixed")
    found = {tuple(model.geom(name).rgba): corners(model, data, name) for name in ("a_visual", "a_visual_2")}
    assert found[1, 0, 0, 1] == pytest.approx(BOX.bounds, abs=1e-6)
    assert found[0, 0, 1, 1] == pytest.approx(BOX.bounds + np.array([0.5, 0, 0]), abs=1e-6)


def test_glb_keeps_its_colour_and_a_plain_mesh_takes_the_urdfs(write):
    painted = BOX.copy()
    painted.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=[0, 255, 0, 255])
    )
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    for mesh, kind, expected in (
        (painted, "glb", [0, 1, 0, 1]),
        (BOX, "glb", [1, 0, 0, 1]),
        (BOX, "obj", [1, 0, 0, 1]),
    ):
        write(f"m.{kind}", mesh.export(file_type=kind))
        text = robot(link("a", inertial(), shape(f'<mesh filename="m.{kind}"/>', "visual", red)))
        assert load(write("r.urdf", text))[0].geom("a_visual").rgba.tolist() == expected


def test_a_conversion_is_cached_until_the_mesh_or_its_material_changes(write, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write("m.obj", "mtllib m.mtl\nusemtl paint\n" + BOX.export(file_type="obj"))
    write("m.mtl", "newmtl paint\nKd 1 0 0\n")
    path = write("r.urdf", with_mesh("m.obj", "visual"))
    first = read_model(path)
    with monkeypatch.context() as without_extra:
        without_extra.setitem(sys.modules, "trimesh", None)
        assert read_model(path) == first
        assert started(Scene([Placement(first)]))[0].geom("a_visual").rgba.tolist() == [1, 0, 0, 1]
    next((tmp_path / "cache").rglob("*.zip")).write_bytes(b"cut off")
    assert read_model(path) == first
    write("m.mtl", "newmtl paint\nKd 0 0 1\n")
    assert load(path)[0].geom("a_visual").rgba.tolist() == [0, 0, 1, 1]


def test_equal_file_names_in_two_folders_do_not_clash(write):
    write("visual/part.stl", BOX.export(file_type="stl"))
    write("collision/part.stl", BOX.copy().apply_scale(2).export(file_type="stl"))
    shapes = [shape(f'<mesh filename="{tag}/part.stl"/>', tag) for tag in ("visual", "collision")]
    model, data = load(write("r.urdf", robot(link("a", inertial(), *shapes))), base="fixed")
    assert corners(model, data, "a_visual") == pytest.approx(BOX.bounds, abs=1e-6)
    assert corners(model, data, "a_collision") == pytest.approx(2 * BOX.bounds, abs=1e-6)


@pytest.mark.parametrize("tag", ["visual", "collision"])
@pytest.mark.parametrize("faces", [[[0, 1, 2]], [[0, 1, 2], [2, 1, 3]]])
def test_a_flat_mesh_loads(tag, faces, write):
    write("flat.stl", trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], faces).export(file_type="stl"))
    model, data = load(write("r.urdf", with_mesh("flat.stl", tag)), base="fixed")
    assert corners(model, data, f"a_{tag}") == pytest.approx(np.array([[0, 0, 0], [1, 1, 0]]), abs=1e-3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("<COLLADA", "not readable as DAE"),
        ("version https://git-lfs.github.com", "git lfs pull"),
    ],
)
def test_a_bad_visual_mesh_is_a_warning_and_a_bad_collision_mesh_an_error(content, cause, write):
    if content:
        write("m.dae", content)
    files = read_model(write("r.urdf", with_mesh("m.dae", "visual")))
    assert "m.dae" in files.warnings[0] and cause in files.warnings[0]
    assert Scene([Placement(files)]).compile().body("a").mass == 1
    with pytest.raises(InputError, match=f"r.urdf:2: link 'a': collision mesh m.dae.*{cause}"):
        read_model(write("r.urdf", with_mesh("m.dae")))
