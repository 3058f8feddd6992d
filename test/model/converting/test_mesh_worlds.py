import copy
import os
import shutil
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import trimesh
from model_samples import inertial, robot, shape
from model_samples import link as link_of_urdf
from runs import assert_replays, cli, example, plan_of, record, run, samples
from scipy.spatial import ConvexHull
from world_samples import FORWARD, ROVER, link, mesh, model, posed, room, rover_in, sdf, solid

from fibril_simulation.errors import InputError
from fibril_simulation.model.converting import convex_pieces as splitting
from fibril_simulation.model.reading import read_world
from fibril_simulation.model.sleeping import skip_fixed_geoms


def hills(side=33):
    x, y = np.meshgrid(*[np.linspace(-4, 4, side)] * 2)
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array((0, 1, side + 1, 0, side + 1, side))).reshape(-1, 3)
    return trimesh.Trimesh(np.column_stack([x.ravel(), y.ravel(), 0.2 * np.sin(x.ravel()) - 1]), faces)


@pytest.mark.parametrize(("y", "floor", "reached"), [(0, 0, 2.295), (0, 0.7, 2.295), (1, -2, 0.795)])
def test_the_rover_drives_through_the_door_and_not_through_a_wall(y, floor, reached, tmp_path):
    room(floor).export(tmp_path / "room.stl")
    frames = run(rover_in(tmp_path, "room.stl", pose={"position": [0, y]}), 3, *FORWARD)
    path = np.array([frame.signal("body:base_link.position") for frame in frames])
    assert path[:, 0].max() == pytest.approx(reached, abs=0.02)
    assert np.abs(path[:300, 2] - floor - 0.05).max() < 0.002
    assert samples(frames, "scan")[0][1].data[0] == pytest.approx(1 if y else 2.5, abs=1e-5)


def test_a_trace_replays_with_neither_the_worlds_files_nor_the_cache(tmp_path, write):
    write("site/room.dae", room().export(file_type="dae"))
    write("site/w.sdf", sdf(model("room", link(mesh("room.dae")))))
    write("site/ring.stl", trimesh.creation.annulus(50, 100, 50, sections=8).export(file_type="stl"))
    ring = {"model": "ring.stl", "scale": 0.001, "mass": 0.2, "pose": {"position": [0.5, 0]}}
    plan = rover_in(tmp_path / "site", "w.sdf", objects={"ring": ring})
    frames = run(plan, 0.8, *FORWARD)
    assert frames[0].signal("body:ring.position[z]") == pytest.approx(0.025, abs=1e-4)
    assert frames[-1].signal("body:ring.position[x]") > 0.7
    trace = record(tmp_path / "run.mcap", plan, frames)
    shutil.rmtree(tmp_path / "site")
    shutil.rmtree(f"{os.environ['XDG_CACHE_HOME']}/fibril_simulation")
    assert_replays(trace)


def test_the_cache_gives_the_same_world_until_the_mesh_changes(tmp_path):
    room(0.123).export(tmp_path / "room.obj")
    first = read_world(tmp_path / "room.obj")
    assert read_world(tmp_path / "room.obj") == first
    room(0.124).export(tmp_path / "room.obj")
    assert read_world(tmp_path / "room.obj") != first


def ramp_with_a_notch():
    ramp = solid(np.array([[[1], [1]], [[1], [0]]], bool), ([0, 1, 2], [0, 1, 2], [0, 1]))
    ramp.vertices[:, 2] *= ramp.vertices[:, 0] / 10
    return ramp


def thin_wall_with_a_door():
    return solid(np.array([[[1, 1], [0, 1], [1, 1]]], bool), ([0, 0.008], [0, 2, 2.8, 5], [0, 2, 2.5]))


@pytest.mark.parametrize(
    "make", [room, ramp_with_a_notch, thin_wall_with_a_door, lambda: trimesh.creation.torus(0.5, 0.1, 16, 8)]
)
def test_the_pieces_cover_the_surface_and_stay_out_of_the_open(make):
    shape = make()
    shape.update_faces(shape.area_faces > 1e-9)
    hulls = [ConvexHull(each.corners).equations for each in splitting.convex_pieces(shape.triangles, terrain=False)]

    def depth(points):
        return np.max([-(points @ hull[:, :3].T + hull[:, 3]).max(axis=1) for hull in hulls], axis=0)

    on_surface, _ = trimesh.sample.sample_surface(shape, 300, seed=1)
    assert depth(on_surface).min() > -0.01
    around = np.random.default_rng(1).uniform(*(shape.bounds + np.array([[-0.03], [0.03]])), (1500, 3))
    taken = around[depth(around) > 0]
    # The solid angle of a closed surface tells its inside from its outside.
    a, b, c = np.moveaxis(shape.triangles - taken[:, None, None], 2, 0)
    la, lb, lc = (np.linalg.norm(each, axis=-1) for each in (a, b, c))
    below = la * lb * lc + (a * b).sum(-1) * lc + (b * c).sum(-1) * la + (c * a).sum(-1) * lb
    outside = taken[np.arctan2((a * np.cross(b, c)).sum(-1), below).sum(axis=1) < np.pi]
    assert len(taken) > 20
    assert not len(outside) or trimesh.proximity.closest_point_naive(shape, outside)[1].max() < 0.011


def test_a_convex_part_is_one_piece_even_inside_out_but_a_room_is_not():
    crate, shell = trimesh.creation.box((0.5, 0.5, 0.5)), trimesh.creation.box((4, 4, 3))
    counts = [len(splitting.convex_pieces(each.triangles[:, ::-1], terrain=False)) for each in (crate, shell)]
    assert counts == [1, 6]


def test_too_many_pieces_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_PIECES", 5)
    room(0.321).export(tmp_path / "room.stl")
    with pytest.raises(InputError, match="room.stl: it needs more than 5 convex pieces"):
        read_world(tmp_path / "room.stl")


def round_hills_with_y_up():
    shape = hills(91)
    shape.update_faces(np.hypot(*shape.triangles_center[:, :2].T) < 4)
    return shape.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))


@pytest.mark.parametrize(("make", "name"), [(hills, "hills.ply"), (round_hills_with_y_up, "hills.glb")])
def test_a_terrain_is_a_height_field_that_no_floor_cuts(make, name, tmp_path):
    make().export(tmp_path / name)
    plan = rover_in(tmp_path, name)
    assert int(mujoco.mjtGeom.mjGEOM_HFIELD) in plan.model.geom_type and plan.model.ngeom < 30
    x, _, z = run(plan, 2, *FORWARD)[-1].signal("body:base_link.position")
    assert x > 1 and z == pytest.approx(0.2 * np.sin(x) - 0.95, abs=0.01)


@pytest.mark.parametrize("world", ["wall.stl", "wall.sdf", "wall.xml"])
def test_a_world_with_no_floor_gets_one(world, tmp_path, write):
    thin_wall_with_a_door().apply_translation((2, 0, 0)).export(tmp_path / "wall.stl")
    write("wall.sdf", sdf(model("wall", link(mesh("wall.stl")))))
    write("wall.xml", '<mujoco><worldbody><geom type="box" size="1 1 1" pos="3 0 1"/></worldbody></mujoco>')
    assert run(rover_in(tmp_path, world), 0.3)[-1].signal("body:base_link.position[z]") == pytest.approx(
        0.05, abs=0.002
    )


@pytest.mark.parametrize(("world", "floor"), [("table.stl", 0), ("hills.stl", 0.5), ("slab.xml", 0.3)])
def test_with_no_ground_plane_things_stand_under_a_table_but_on_a_terrain_or_a_slab(world, floor, tmp_path, write):
    legs_and_top = np.array([[[1, 1]], [[0, 1]], [[1, 1]]], bool)
    solid(legs_and_top, ([-2, -1.9, 1.9, 2], [-2, 2], [0, 0.7, 0.8])).export(tmp_path / "table.stl")
    plateau = hills(5)
    plateau.vertices[:, 2] = 0.5 * (np.abs(plateau.vertices[:, :2]).max(axis=1) < 3)
    plateau.export(tmp_path / "hills.stl")
    write("slab.xml", '<mujoco><worldbody><geom type="box" size="3 3 .15" pos="0 0 .15"/></worldbody></mujoco>')
    write("ball.urdf", robot(link_of_urdf("ball", inertial(), shape('<sphere radius="0.2"/>'))))
    cube = {"box": [0.1, 0.1, 0.1], "pose": {"position": [1, 0.5]}}
    data = posed(plan_of(tmp_path, model="ball.urdf", world=world, objects={"cube": cube}))
    assert [data.body(name).xpos[2] - floor for name in ("ball", "cube")] == pytest.approx([0.2, 0.05], abs=1e-4)


def test_a_robot_stands_on_a_slab_over_the_ground_plane_and_is_told_of_a_pillar(tmp_path, write):
    room(0.2).export(tmp_path / "room.stl")
    pillar = model("pillar", "<pose>9 0 0.5 0 0 0</pose>", link())
    write(
        "w.sdf",
        sdf("<include><uri>model://ground_plane</uri></include>", model("room", link(mesh("room.stl"))), pillar),
    )
    for floor in (False, True):
        assert posed(rover_in(tmp_path, "w.sdf", floor=floor)).body("base_link").xpos[2] == pytest.approx(0.25)
    assert "starts on top of 'pillar'" in rover_in(tmp_path, "w.sdf", pose={"position": [9, 0]}).warnings[0]


def test_a_gltf_world_is_turned_upright_and_init_takes_it(tmp_path):
    room().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))).export(tmp_path / "room.glb")
    assert samples(run(rover_in(tmp_path, "room.glb"), 0.01), "scan")[0][1].data[:3:2] == pytest.approx(
        [2.5, 2], abs=1e-4
    )
    assert cli("init", ROVER, "--world", tmp_path / "room.glb", "--output", tmp_path / "new.yaml").status == 0
    assert "world: room.glb" in (tmp_path / "new.yaml").read_text()


@pytest.mark.parametrize("name", ["arm", "crawler", "rover"])
def test_skipping_fixed_geoms_changes_no_run(name):
    plan = example(name)
    quick = copy.copy(plan.model)
    skip_fixed_geoms(quick)
    data = mujoco.MjData(quick)
    data.qpos, data.ctrl = plan.scene.data.qpos, plan.scene.data.ctrl
    plans = plan, replace(plan, scene=replace(plan.scene, model=quick, data=data))
    usual, skipping = (run(each, 0.3) for each in plans)
    assert quick.opt.enableflags != plan.model.opt.enableflags
    for one, other in zip(usual, skipping, strict=True):
        assert one.values.tobytes() == other.values.tobytes()
        assert [each.data.tobytes() for each in one.samples] == [each.data.tobytes() for each in other.samples]


def test_a_model_that_flew_away_does_not_blind_the_default_camera(tmp_path, write):
    poses = [f"<pose>{x} 0 {z} 0 0 0</pose>" for x, z in ((2, 0), (4, 0), (6, 0), (0, 3e5))]
    write("w.sdf", sdf(*(model(f"m{index}", pose, link()) for index, pose in enumerate(poses))))
    compiled = rover_in(tmp_path, "w.sdf").model
    assert compiled.stat.center == pytest.approx([4, 0, 0]) and compiled.stat.extent < 6
