import model_samples as urdf
import numpy as np
import pytest
from runs import assert_replays, plan_of, record, run, samples, write_manifest
from world_samples import DRIVEN_ROVER, FORWARD, ROVER, link, model, rover_in, sdf

from fibril_simulation import ExternalInput, SimulationInstance, compile_plan, load_manifest
from fibril_simulation.errors import InputError
from fibril_simulation.model.parking import is_absent

CRATE = {"box": [0.4, 0.4, 0.4], "mass": 1}
PERSON = {"cylinder": {"radius": 0.25, "height": 1.7}}


def at(x, y, *z):
    return {"pose": {"position": [x, y, *z]}}


def track(frames, body):
    return np.array([frame.signal(f"body:{body}.position") for frame in frames])


def test_shapes_and_models_of_every_kind_stand_on_the_floor_under_their_names(tmp_path):
    (tmp_path / "table.sdf").write_text(f"<sdf>{model('t', link(), static=False)}</sdf>")
    (tmp_path / "cart.urdf").write_text(urdf.rover())
    (tmp_path / "lamp.xml").write_text(
        '<mujoco><worldbody><geom type="plane" size="1 1 1"/><body name="foot"><freejoint/><geom type="box" size=".2 .2 .1"/>'
        '<body name="arm"><joint name="neck"/><geom size=".05" pos="0 0 .2"/></body></body></worldbody>'
        '<contact><exclude body1="foot" body2="arm"/></contact><sensor><subtreecom body="foot"/></sensor></mujoco>'
    )
    objects = {
        "table": {"model": "table.sdf", "static": True, **at(2, 0)},
        "cube": {"box": [0.04, 0.04, 0.04], "mass": 0.2, **at(2, 0, 1.05)},
        "ball": {"sphere": 0.3, **at(0, 2)},
        "pill": {"capsule": {"radius": 0.1, "height": 0.5}, "static": True, **at(0, 4)},
        "cart": {"model": "cart.urdf", "mass": 4.8, **at(0, -2)},
        "lamp": {"model": "lamp.xml", "scale": 2, **at(-2, 0)},
    }
    plan = rover_in(tmp_path, objects=objects)
    frames = run(plan, 0.5)
    heights = {"table": 0.5, "cube": 1.02, "ball": 0.3, "pill": 0.25, "cart": 0.05, "lamp": 0.2}
    assert {name: track(frames, name)[-1, 2] for name in heights} == pytest.approx(heights, abs=0.002)
    assert [plan.model.body(name).subtreemass[0] for name in ("cube", "cart")] == pytest.approx([0.2, 4.8])
    assert "joint:lamp/neck/teleport" in plan.inputs and not plan.warnings


def test_an_objects_pose_and_size_are_parameters(tmp_path):
    path = write_manifest(tmp_path, **DRIVEN_ROVER, objects={"crate": CRATE | at(1, 0)})
    changed = {"objects.crate.box.2": 1.0, "objects.crate.pose.position": [3, 0], "body:crate.mass": 5}
    plan = compile_plan(load_manifest(path, parameters=changed))
    frames = run(plan, 0.01)
    assert track(frames, "crate")[0] == pytest.approx([3, 0, 0.5]) and plan.model.body("crate").mass == 5
    assert samples(frames, "scan")[0][1].data[0] == pytest.approx(2.8)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


@pytest.mark.parametrize("static", [False, True])
def test_a_spawnable_is_absent_until_spawned_and_again_after_a_delete_or_a_reset(static, tmp_path):
    plan = rover_in(tmp_path, objects={"crate": CRATE | at(1, 0) | {"spawnable": 2, "static": static}})
    frames = run(
        plan,
        0.8,
        (0.05, "body:crate_0/teleport", {"position": [0.5, 0, 0.2]}),
        (0.15, "body:crate_0/spawn", {"position": [2, 0, 0.2]}),
        (0.25, "body:crate_1/spawn", None),
        (0.35, "body:crate_1/delete", None),
        (0.45, "reset", None),
        (0.6, "body:crate_1/spawn", {"position": [3, 0, 1]}),
    )
    ahead = [sample.data[0] for _, sample in samples(frames, "scan")]
    assert ahead[:6] == pytest.approx([np.inf, np.inf, 1.8, 0.8, 1.8, np.inf])
    assert [event.type for frame in frames for event in frame.events if "crate" in event.domain] == ["ignored_input"]
    assert np.ptp(track(frames[:70], "crate_1"), axis=0).max() < 1e-9 and is_absent(track(frames, "crate_0")[-1])
    assert track(frames, "crate_1")[-1, 2] == pytest.approx(1 if static else 1 - 9.81 * 0.2**2 / 2, abs=0.01)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_absent_objects_leave_the_robots_run_as_it_is(tmp_path):
    here = {"there": CRATE | at(0, 5) | {"static": True}}
    plans = [rover_in(tmp_path, objects=here | more) for more in ({}, {"crate": CRATE | {"spawnable": 20}})]
    alone, among = (run(plan, 0.5, *FORWARD) for plan in plans)
    assert track(among, "base_link") == pytest.approx(track(alone, "base_link"), abs=1e-6)
    assert len(among[-1].contacts) == len(alone[-1].contacts)


def test_a_walker_keeps_its_path_and_its_time_and_is_seen(tmp_path):
    path = {"points": [[2, -1.2], [2, 1.2]], "speed": 1.2, "loop": True}
    corner = {"points": [[-2, 0], [-3, 0], [-3, 1]], "delay": 1}
    frames = run(
        rover_in(tmp_path, objects={"walker": PERSON | {"path": path}, "late": PERSON | {"path": corner}}), 5.7
    )
    walked, late = track(frames, "walker"), track(frames, "late")
    assert walked[500] == pytest.approx([2, 0, 0.855], abs=0.02)
    assert samples(frames, "scan")[10][1].data[0] == pytest.approx(1.75, abs=0.01)
    assert (walked[:, 1].min(), walked[:, 1].max()) == pytest.approx((-1.2, 1.2), abs=0.03)
    assert walked[-1, 1] == pytest.approx(0.84, abs=0.1)
    assert late[500, :2] == pytest.approx([-2, 0], abs=0.005) and late[-1, :2] == pytest.approx([-3, 1], abs=0.005)


def test_a_walker_pushes_without_flinging_and_a_wall_stops_it(tmp_path):
    objects = {
        "walker": PERSON | {"path": {"points": [[0, 2], [4, 2]], "speed": 1.2}},
        "crate": CRATE | at(1, 2),
        "wall": {"box": [0.2, 2, 2], "static": True, **at(2.1, 2)},
    }
    frames = run(rover_in(tmp_path, objects=objects), 2.5)
    assert np.diff(track(frames, "crate")[:, 0]).max() / 0.002 < 1.6
    assert track(frames, "walker")[-1, 0] == pytest.approx(1.35, abs=0.04)
    contacts, walker = frames[-1].contacts, frames[-1].layout.bodies.index("walker")
    assert contacts["wrench"][(contacts["bodies"] == walker).any(axis=1), 0].sum() == pytest.approx(300, rel=0.1)


def test_a_spawned_walker_sets_out_when_it_appears(tmp_path):
    walker = PERSON | {"path": {"points": [[2, 0], [2, 3]]}, "spawnable": 1}
    walked = track(run(rover_in(tmp_path, objects={"w": walker}), 1, (0.5, "body:w_0/spawn", None)), "w_0")
    assert is_absent(walked[200]) and walked[-1, :2] == pytest.approx([2, 0.5], abs=0.02)


def test_a_placed_manifest_lends_its_objects_with_its_world_and_unused_models_are_dropped(tmp_path):
    robots = {"a": {"manifest": "example:warehouse"}, "b": {"manifest": "example:rover", **at(-1, 0)}}
    manifest = load_manifest(write_manifest(tmp_path, robots=robots))
    assert set(manifest.settings.objects) == {"person", "crate"}
    assert set(manifest.models) == {"rover.xml", "warehouse.sdf", "model.sdf"}


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ({"a": {"mass": 1}}, r"simulation.yaml:\d+: objects.a: give exactly one of box"),
        ({"a": {"box": [1, 0, 1]}}, "objects.a.box.1"),
        ({"a": {"model": "gone.sdf"}}, r"simulation.yaml:\d+: objects.a.model: no file 'gone.sdf'"),
        ({"a": CRATE | {"static": True, "path": {"points": [[0, 0], [1, 0]]}}}, "cannot follow a path"),
        ({"a": CRATE | {"path": {"points": [[0, 0], [0, 0]]}}}, "two different points"),
        ({"base_link": CRATE}, r"simulation.yaml:\d+: objects.base_link: there is a body 'base_link' already"),
        ({"a": CRATE | {"spawnable": 600}, "b": CRATE | {"spawnable": 600}}, "1000 objects at most"),
    ],
)
def test_a_bad_object_is_named(objects, message, tmp_path):
    with pytest.raises(InputError, match=message):
        rover_in(tmp_path, objects=objects)


@pytest.mark.parametrize(
    "physics", [{}, {"integrator": "RK4"}, {"integrator": "Euler", "solver": "PGS", "noslip_iterations": 2}]
)
def test_spawning_gives_the_same_run_in_single_ticks_and_in_batches(physics, tmp_path):
    plan = plan_of(tmp_path, model=ROVER, physics=physics, objects={"crate": CRATE | at(1, 0, 1) | {"spawnable": 2}})
    single, batched = SimulationInstance(plan), SimulationInstance(plan)
    for name in ("body:crate_0/spawn", "body:crate_1/delete", "body:crate_0/delete", "body:crate_1/spawn"):
        batched.advance(99, [ExternalInput(name)])
        frames = [single.step([ExternalInput(name)] if tick == 0 else []) for tick in range(100)]
        assert batched.step().values.tobytes() == frames[-1].values.tobytes()
    assert track(frames, "crate_1")[-1] == pytest.approx([1, 0, 1 - 9.81 * 0.1**2 / 2], abs=0.001)


def test_an_encoder_of_all_joints_leaves_out_those_of_objects_and_of_the_world(tmp_path):
    hinge = '<joint name="hinge" type="revolute"><parent>world</parent><child>link</child></joint>'
    (tmp_path / "w.sdf").write_text(sdf(model("door", "<pose>3 0 1 0 0 0</pose>", link(), hinge, static=False)))
    walker = PERSON | {"path": {"points": [[1, 1], [1, 2]]}}
    for world in (None, "w.sdf"):
        plan = rover_in(tmp_path, world, devices={"joints": {"type": "encoder"}}, objects={"walker": walker})
        assert plan.layout.devices["joints"].fields[0].labels == ("wheel_l", "wheel_r")
