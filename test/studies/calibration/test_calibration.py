import math

import numpy as np
import pytest
from bench_rig import BAG_DEVICES, FIT, TRUTH, bench_manifest, measure, table, write_bench_bag
from live import live
from real_bags import RobotClock
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from runs import cli, write_manifest
from std_msgs.msg import Float64

from fibril_simulation.manifest.parameters import read_parameters

ENCODER = {
    "joint_states": {
        "type": "encoder",
        "joints": ["j"],
        "rate": 100,
        "noise": {"stddev": 0.001},
        "fields": {"velocity": {"noise": {"stddev": 0.02}}},
    }
}


def calibrate(folder, recordings, fit=FIT, devices=None, writes=False, **keys):
    """`writes` asks for the parameter set and its plot, which takes as long as a small fit."""
    bench_manifest(folder, devices=devices)
    file = write_manifest(
        folder, name="calibration.yaml", manifest="simulation.yaml", recordings=recordings, fit=fit, **keys
    )
    output = ["--output", folder / "fitted.yaml"] if writes else []
    return cli("calibrate", file, *output, "--json", "--jobs=1")


def assert_recovers(found, truth=TRUTH, ticks=0):
    for key, value in truth.items():
        close = (
            pytest.approx(value, abs=0.002 * ticks + 1e-9) if key.endswith("delay") else pytest.approx(value, rel=0.02)
        )
        assert (found[key]["value"], found[key]["identifiable"]) == (close, True), key


def test_it_recovers_the_truth_from_plain_mujoco_and_flags_what_has_no_effect(tmp_path):
    rows = measure(1)
    rows[[100, 200, 300], 2] += 1
    (tmp_path / "a.csv").write_text(table(rows, origin=1_773_480_413))
    (tmp_path / "b.csv").write_text(table(measure(2, start=(-1, 0))))
    result = calibrate(
        tmp_path, ["a.csv", "b.csv"], FIT | {"body:bystander.mass": {"initial": 2, "bounds": [1, 5]}}, writes=True
    )
    found = result.json["parameters"]
    assert_recovers(found)
    idle = found["body:bystander.mass"]
    assert (idle["identifiable"], idle["value"], idle["interval"]) == (
        False,
        pytest.approx(4.18879),
        [1, 5],
    ) and "no effect" in idle["note"]
    assert read_parameters(tmp_path / "fitted.yaml").values["body:bystander.mass"] == pytest.approx(4.18879)
    held_out = result.json["errors"][1]["held_out"]
    assert held_out["before"] > 0.05 and held_out["after"] == pytest.approx(0.002, rel=0.25)
    assert result.json["systematic"] == [] and (tmp_path / "fitted.png").stat().st_size
    assert (
        cli("check", tmp_path / "simulation.yaml", "--parameters", tmp_path / "fitted.yaml", "--json").json[
            "actuators"
        ][0]["delay"]
        == 0.014
    )


def test_parameters_that_only_act_together_are_said_to(tmp_path):
    (tmp_path / "a.csv").write_text(table(measure(3, seconds=2)))
    bench_manifest(tmp_path)
    fit = {
        "body:bob.mass": FIT["body:bob.mass"],
        "actuators.m.driver.kf": {"initial": 0.2, "bounds": [-0.5, 2]},
        "joint:j.damping": FIT["joint:j.damping"],
        "joint:j.frictionloss": FIT["joint:j.frictionloss"],
    }
    file = write_manifest(tmp_path, name="c.yaml", manifest="simulation.yaml", recordings=["a.csv"], fit=fit)
    sets = "--set=actuators.m.driver={type: servo, mode: effort}", "--set=actuators.m.transport.delay=0.014"
    status, said, _ = cli("calibrate", file, "--jobs=2", *sets)
    (line,) = (each for each in said.splitlines() if each.startswith("body:bob.mass"))
    assert status == 0 and "NOT DETERMINED: cannot be told apart from actuators.m.driver.kf" in line


def test_a_model_that_lacks_something_is_said_to_and_validation_recordings_judge(tmp_path):
    for seed, name in enumerate("ab"):
        (tmp_path / f"{name}.csv").write_text(table(measure(seed, seconds=2)))
    result = calibrate(tmp_path, ["a.csv"], {"joint:j.damping": FIT["joint:j.damping"]}, validation=["b.csv"])
    assert "do not look like noise" in result.err
    assert [(bool(each["fitted"]), bool(each["held_out"])) for each in result.json["errors"]] == [
        (True, False),
        (False, True),
    ]


def test_a_trace_gives_a_devices_delay_and_bias(tmp_path):
    inputs = [{"at": index / 4, "input": "m/command", "value": math.sin(index * index)} for index in range(8)]
    scenario = write_manifest(tmp_path, name="s.yaml", duration=2, inputs=inputs)
    truth = {"devices.joint_states.delay": 0.016, "devices.joint_states.noise.bias": 0.05, "joint:j.damping": 0.07}
    sets = [f"--set={key}={value}" for key, value in truth.items()]
    cli(
        "run",
        bench_manifest(tmp_path, devices=ENCODER),
        "--scenario",
        scenario,
        *sets,
        "--trace",
        tmp_path / "real.mcap",
    )
    fit = {key: {"initial": 0, "bounds": [0, 0.1]} for key in truth}
    assert_recovers(calibrate(tmp_path, ["real.mcap"], fit, ENCODER).json["parameters"], truth)


def test_the_same_fit_works_from_a_bag_of_the_live_nodes_topics(tmp_path):
    """In lockstep, so that when each command acted does not depend on this machine's load."""
    store, random = get_typestore(Stores.ROS2_JAZZY), np.random.default_rng(0)
    torques = np.repeat(random.uniform(-1, 1, 30), 20)
    manifest = bench_manifest(tmp_path, devices=ENCODER, lockstep={"input": "m/command", "period": 0.01, "timeout": 30})
    write_manifest(tmp_path, name="s.yaml", duration=5, parameters=TRUTH)
    with (
        Writer(tmp_path / "bag", version=8) as bag,
        live(tmp_path, manifest=manifest, scenario="s.yaml", use_sim_time=True, real_time_factor=0) as node,
    ):
        types = {"m/command": "std_msgs/msg/Float64", "joint_states": "sensor_msgs/msg/JointState"}
        commands, states = (
            bag.add_connection(f"/robot/{topic}", type, typestore=store) for topic, type in types.items()
        )
        publisher, heard = (
            node.publisher("m/command", types["m/command"]),
            node.listen("joint_states", types["joint_states"], raw=True),
        )
        for turn in range(500):
            node.until(lambda turn=turn: len(heard) > turn)
            publisher.publish(Float64(data=torques[turn]))
            if turn >= 45:
                logged = 1_773_480_413 * 10**9 + turn * 10**7
                bag.write(states, logged, heard[turn])
                bag.write(
                    commands,
                    logged,
                    store.serialize_cdr(store.types[types["m/command"]](torques[turn]), types["m/command"]),
                )
    assert_recovers(calibrate(tmp_path, ["bag"], devices=ENCODER).json["parameters"])
    refused = calibrate(tmp_path, ["bag"], devices={"angles": ENCODER["joint_states"]})
    assert refused.status == 2 and "no topic matches the Manifest's (/angles)" in refused.err


@pytest.mark.parametrize(
    ("fit", "recording", "message"),
    [
        ({"joint:j.dampin": FIT["joint:j.damping"]}, "a.csv", "did you mean 'damping'"),
        ({"joint:j.damping": {"bounds": [1, 1]}}, "a.csv", "the bounds are empty"),
        ({"joint:j.damping": {"initial": 3, "bounds": [0, 1]}}, "a.csv", "within the bounds"),
        (
            FIT | {"both": {"keys": ["joint:j.damping"], "bounds": [0, 1]}},
            "a.csv",
            "joint:j.damping sets joint:j.damping too",
        ),
        (
            {"both": {"keys": ["joint:j.damping", "joint:k.damping"], "bounds": [0, 1]}},
            "a.csv",
            "calibration.yaml:8: joint:k.damping: no joint",
        ),
        (FIT, {"path": "a.csv", "from": 2, "to": 1}, "must be later than"),
        (FIT, "b.csv", "did you mean 'a.csv'"),
        (FIT, ".", "cannot read this as a bag"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, fit, recording, message):
    (tmp_path / "a.csv").write_text(table(measure(0, seconds=0.5)))
    result = calibrate(tmp_path, [recording], fit, writes=True)
    assert result.status == 2 and message in result.err and not list(tmp_path.glob("*fitted*"))


@pytest.mark.parametrize(
    "clock",
    [
        RobotClock(0.77, latency=0.001, jitter=0.01),
        RobotClock(-0.02),
        RobotClock(-0.4, drift=0.005),
        RobotClock(latency=0.008),
    ],
)
def test_a_clock_is_not_taken_for_delay_and_a_latency_that_may_be_skew_widens_the_interval(tmp_path, clock):
    write_bench_bag(tmp_path / "bag", measure(4, seconds=2.5), clock)
    key = "actuators.m.transport.delay"
    held = write_manifest(tmp_path, name="held.yaml", **(TRUTH | {key: 0}))
    found = calibrate(tmp_path, ["bag"], {key: FIT[key]}, BAG_DEVICES, parameter_set=held).json["parameters"][key]
    assert found["value"] == pytest.approx(TRUTH[key] + clock.latency, abs=0.0011)
    assert found["interval"][0] <= TRUTH[key] <= found["interval"][1]


def test_a_limit_is_sought_where_it_acts_and_what_never_acts_stays_out_of_the_output(tmp_path):
    rows = measure(5, seconds=2)
    strong = np.abs(rows[:, 1]) == np.abs(rows[:, 1]).max()
    limit = np.abs(rows[:, 1]).max()
    rows[strong, 1] *= 1.5
    (tmp_path / "a.csv").write_text(table(rows))
    held = write_manifest(
        tmp_path, name="held.yaml", **TRUTH, **{"actuators.m.driver": {"type": "servo", "mode": "effort"}}
    )
    fit = {key: {"bounds": [0.1, 5]} for key in ("actuators.m.driver.max_effort", "body:bystander.friction")}
    found = calibrate(tmp_path, ["a.csv"], fit, parameter_set=held, holdout=0, writes=True).json["parameters"]
    assert found["actuators.m.driver.max_effort"]["value"] == pytest.approx(limit, rel=0.01)
    assert (found["body:bystander.friction"]["value"], found["body:bystander.friction"]["fitted"]) == (1, False)
    assert "bystander" not in (tmp_path / "fitted.yaml").read_text()


def test_a_knock_that_the_model_lacks_spoils_only_its_own_stretch(tmp_path):
    first, second = measure(6, seconds=3), measure(7, seconds=3, start=(-1, 2))
    second[:, 0] += 3
    (tmp_path / "a.csv").write_text(table(np.vstack((first, second))))
    held = write_manifest(tmp_path, name="held.yaml", **{key: TRUTH[key] for key in list(TRUTH)[2:]})
    result = calibrate(tmp_path, ["a.csv"], dict(list(FIT.items())[:2]), parameter_set=held, stretch=1, holdout=1 / 6)
    assert_recovers(result.json["parameters"], dict(list(TRUTH.items())[:2]))
    assert result.json["errors"][0]["held_out"]["after"] == pytest.approx(0.002, rel=0.25)
