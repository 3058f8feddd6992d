import math

import numpy as np
import pytest
from bench_rig import FIT, TRUTH, bench_manifest, measure, table
from live import live
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from runs import cli, example, write_manifest
from std_msgs.msg import Float64

from fibril_simulation import InputError, compile_plan, load_manifest
from fibril_simulation.studies.calibration.tables import read_table

ENCODER = {
    "joint_states": {
        "type": "encoder",
        "joints": ["j"],
        "rate": 100,
        "noise": {"stddev": 0.001},
        "fields": {"velocity": {"noise": {"stddev": 0.02}}},
    }
}


def calibrate(folder, recordings, fit=FIT, devices=None, **keys):
    bench_manifest(folder, devices=devices)
    file = write_manifest(
        folder, name="calibration.yaml", manifest="simulation.yaml", recordings=recordings, fit=fit, **keys
    )
    return cli("calibrate", file, "--output", folder / "fitted.yaml", "--json", "--jobs=1")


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
    result = calibrate(tmp_path, ["a.csv", "b.csv"], FIT | {"body:bystander.mass": {"initial": 2, "bounds": [1, 5]}})
    found = result.json["parameters"]
    assert_recovers(found)
    idle = found["body:bystander.mass"]
    assert (idle["identifiable"], idle["value"], idle["interval"]) == (
        False,
        pytest.approx(4.18879),
        [1, 5],
    ) and "no effect" in idle["note"]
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
    status, said, _ = cli("calibrate", file, "--output", tmp_path / "p.yaml", *sets)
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
        (FIT, "b.csv", "did you mean 'a.csv'"),
        (FIT, ".", "cannot read this as a bag"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, fit, recording, message):
    (tmp_path / "a.csv").write_text(table(measure(0, seconds=0.5)))
    result = calibrate(tmp_path, [recording], fit)
    assert result.status == 2 and message in result.err and not list(tmp_path.glob("*fitted*"))


CLEAN = "time,m/command,joint:j.position\n" + "".join(f"0.{i}5,{i % 2},-0.00{i + 1}\n" for i in range(8))
SAVED = {
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": CLEAN.replace(",", ";").replace("0.", "0,").encode(),
    "title and gaps": ("振り子の実験, 2026\n\n" + CLEAN.replace("\n", ",\n,,,\n")).encode("cp932"),
    "upper case and quotes": "".join(
        f'"{line}"\n' for line in CLEAN.upper().replace(",", '", "').splitlines()
    ).encode(),
    "exponents": CLEAN.replace("-0.001", "-1e-3").encode(),
    "milliseconds": (
        "time (ms),m/command,joint:j.position\n" + "".join(f"{i}50,{i % 2},-0.00{i + 1}\n" for i in range(8))
    ).encode(),
    "newest first": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]).encode(),
}


def read(folder, content):
    (folder := folder / "計測 1").mkdir(exist_ok=True)
    (folder / "t.csv").write_bytes(content)
    recording = read_table(folder / "t.csv", compile_plan(load_manifest(bench_manifest(folder))), pytest.fail)
    (series,) = recording.series.values()
    return (
        [(round(time, 6), each) for time, each in recording.inputs],
        series.times.round(6).tolist(),
        series.values.tolist(),
    )


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == read(tmp_path, CLEAN.encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("j.position", "j.positon"), "t.csv:1: joint:j.positon: .*did you mean 'joint:j.position'"),
        (CLEAN.replace("-0.003", "oops"), "t.csv:4: joint:j.position: 'oops' is not a number"),
        (CLEAN.replace(",", ";").replace("-0.003", "1,234"), "one kind of decimal mark"),
        (CLEAN.replace("0.", "0,"), "more cells than the header"),
        (CLEAN.replace("time", "t"), "found no header"),
        (CLEAN.replace("0.75", "1e12"), r"time \(ms\)"),
    ],
)
def test_an_ambiguous_table_names_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content.encode())


def test_a_bases_command_is_read_from_a_column_for_each_part_and_holds(tmp_path):
    (tmp_path / "t.csv").write_text(
        "time,base/command.vx,base/command.wz,body:base_link.position[x]\n0,0.3,,0\n1,,1,0\n2,,,0\n3,,,0\n4,,,0\n"
    )
    inputs = list(read_table(tmp_path / "t.csv", example("rover"), pytest.fail).inputs)
    assert (inputs[0][1].value, inputs[-1][1].value) == ({"vx": 0.3}, {"vx": 0.3, "wz": 1})
    assert np.diff([time for time, _ in inputs]).max() < 0.03
