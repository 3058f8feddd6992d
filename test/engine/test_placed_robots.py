import math

import numpy as np
import pytest
from model_samples import rover
from runs import assert_replays, cli, example, plan_of, record, run, samples, write_manifest

from fibril_simulation import ExternalInput, SimulationInstance
from fibril_simulation.signals import find_signal


def read(frame, selector):
    return find_signal(frame.layout, selector).read(frame)


@pytest.fixture(scope="module")
def two_rovers():
    plan = example("two_rovers")
    return plan, run(plan, 0.6, (0, "a/base/command", {"vx": 0.4}))


def test_only_the_commanded_copy_moves(two_rovers):
    _, frames = two_rovers
    assert read(frames[-1], "body:a/base_link.position[x]") > -0.85
    assert read(frames[-1], "body:b/base_link.position")[:2] == pytest.approx([1, 0], abs=1e-4)


@pytest.mark.parametrize("name", "ab")
def test_each_lidar_sees_the_other_rover(name, two_rovers):
    _, frames = two_rovers
    scan = samples(frames, f"{name}/front_lrf", "raw")[-1][1]
    gap = 1 - read(frames[scan.acquired_tick], "body:a/base_link.position[x]")
    # The lidar is 0.19 m ahead of one rover's centre, and the other's lens reaches 0.18 m ahead of its own.
    assert scan.data[180] == pytest.approx(gap - 0.37, abs=0.005)


def test_each_copy_has_noise_of_its_own_that_a_third_does_not_change(tmp_path):
    def noise(names):
        robots = {name: {"manifest": "example:rover", "pose": {"position": [n, 0, 0]}} for n, name in enumerate(names)}
        frames = run(plan_of(tmp_path, robots=robots), 0.02)
        phases = {name: [samples(frames, f"{name}/imu", phase) for phase in ("acquired", "raw")] for name in names}
        return {name: acquired[-1][1].data - raw[-1][1].data for name, (acquired, raw) in phases.items()}

    two, three = noise("ab"), noise("cba")
    assert np.abs(two["a"] - two["b"]).max() > 1e-3
    assert three["a"] == pytest.approx(two["a"], abs=1e-12) and three["b"] == pytest.approx(two["b"], abs=1e-12)


def test_a_run_of_several_robots_replays(two_rovers, tmp_path):
    plan, frames = two_rovers
    assert_replays(record(tmp_path / "run.mcap", plan, frames[:60]))


def test_the_example_meets_its_scenario():
    assert cli("run", "example:two_rovers", "--scenario", "example:two_rovers/scenario.yaml").status == 0


def test_groups_nest_with_their_poses_prefixes_and_properties(tmp_path):
    (tmp_path / "cart.urdf").write_text(rover())
    one = {"manifest": "cart.urdf", "pose": {"position": [1, 0]}, "links": {"base": {"mass": 5}}}
    write_manifest(tmp_path, name="team.yaml", robots={"one": one | {"joints": {"left": {"damping": 0.3}}}})
    team = {"manifest": "team.yaml", "pose": {"position": [0, 2], "rpy": [0, 0, math.pi / 2]}}
    plan = plan_of(tmp_path, robots={"blue": team, "lone": {"manifest": "cart.urdf"}})
    assert read(run(plan, 0)[0], "body:blue/one/base.position") == pytest.approx([0, 3, 0.05])
    assert [plan.model.body(f"{name}/base").mass[0] for name in ("blue/one", "lone")] == [5, 2]
    assert [plan.model.joint(f"{name}/left").damping[0] for name in ("blue/one", "lone")] == [0.3, 0]
    assert plan.layout.devices["blue/one/scan"].properties["frame"] == "blue/one/laser"
    assert {"blue/one/base/command", "lone/base/command"} <= set(plan.inputs)


def test_a_cycle_of_includes_is_named_with_its_files(tmp_path):
    write_manifest(tmp_path, name="b.yaml", robots={"back": {"manifest": "a.yaml"}})
    result = cli("check", write_manifest(tmp_path, name="a.yaml", robots={"out": {"manifest": "b.yaml"}}))
    assert result.status == 2
    assert "b.yaml:4: robots.back.manifest: a cycle of includes: a.yaml -> b.yaml -> a.yaml" in result.err


def test_a_wrong_name_in_a_placed_manifest_is_blamed_on_that_file(tmp_path):
    (tmp_path / "cart.urdf").write_text(rover())
    (tmp_path / "cart.yaml").write_text("model: cart.urdf\nlinks:\n  castor: {friction: 0}\n")
    result = cli("check", write_manifest(tmp_path, robots={"a": {"manifest": "cart.yaml"}}))
    assert result.status == 2 and "cart.yaml:3" in result.err and "did you mean 'a/caster'" in result.err


def test_encoders_that_are_read_together_give_what_each_gives_alone():
    inputs = [ExternalInput("a/base/command", {"vx": 0.4}), ExternalInput("b/base/command", {"wz": 1})]
    faults = {50: "freeze", 100: "dropout", 150: "none"}

    def delivered(parameters, detail):
        with SimulationInstance(example("two_rovers", parameters)) as instance:
            steps = (
                [ExternalInput("device:a/joint_states/fault", faults[tick])] if tick in faults else inputs
                for tick in range(200)
            )
            frames = [instance.step(each, detail=detail) for each in steps]
        return [[(tick, each.data.tolist()) for tick, each in samples(frames, f"{name}/joint_states")] for name in "ab"]

    alone = delivered({"robots.b.devices.joint_states.cutoff": 1e6}, True)
    assert delivered({}, True) == delivered({}, False) == alone and len(alone[0]) == len(alone[1]) - 5
