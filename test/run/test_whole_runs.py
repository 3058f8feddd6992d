"""What a whole run records, keeps from a trace, and warns of."""

import json
import os

import pytest
from runs import cli, plan_of, write_manifest

from fibril_simulation import (
    ExternalInput,
    RunError,
    SimulationHost,
    SimulationInstance,
    Trace,
    TraceWriter,
    replay,
)
from fibril_simulation.checks import stiffness
from fibril_simulation.run.recorder import Recorder
from fibril_simulation.trace import header

SLIDER = """<mujoco><option timestep="0.001" gravity="0 0 0"/><worldbody>
<body name="cart"><joint name="slide" type="slide" axis="1 0 0"/><geom size="0.1" mass="0.001"/></body>
</worldbody></mujoco>"""
MOTOR = {"motor": {"joint": "slide", "driver": {"type": "servo", "mode": "effort"}}}
FATAL = ExternalInput("motor/command", 1e9)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_input_that_makes_the_physics_diverge_is_recorded_and_does_it_again(tmp_path):
    manifest = write_manifest(tmp_path, SLIDER, actuators=MOTOR)
    scenario = write_manifest(tmp_path, name="s.yaml", inputs=[{"at": 0.01, "input": FATAL.id, "value": FATAL.value}])
    first = cli("run", manifest, "--scenario", scenario, "--trace", "bad.mcap", "--json")
    assert first.status == 1 and "diverged" in first.json["failure"]
    rows = cli("trace", "query", "bad.mcap", "--input", FATAL.id, "--signal", "joint:slide.position", "--json")
    assert [(row["tick"], row["inputs"][0]["value"]) for row in rows.json["frames"] if row["inputs"]] == [(11, 1e9)]
    assert all("motor/command = 1e+09" in cli("trace", view, "bad.mcap").out for view in ("info", "query"))
    assert cli("trace", "repair", "bad.mcap", "--output", "copy.mcap").status == 0
    for trace in ("bad.mcap", "copy.mcap"):
        again = cli("run", "--inputs-from", trace, "--json")
        assert (again.status, again.json["failure"]) == (1, first.json["failure"])
    replayed = cli("replay", "--trace", "bad.mcap", "--json").json
    assert replayed["equivalent"] and replayed["failure"] == first.json["failure"]
    assert cli("run", "--inputs-from", "bad.mcap", "--set", "physics.timestep=0.002").status == 1
    assert cli("run", "--inputs-from", "bad.mcap", "--set", "body:cart.mass=1000").status == 0


def test_a_host_and_a_program_of_ones_own_record_that_input_too(tmp_path):
    plan = plan_of(tmp_path, SLIDER, actuators=MOTOR)
    host = SimulationHost(plan, inputs=[(1, FATAL)], real_time_factor=0)
    recorder = Recorder(host, TraceWriter("live.mcap", host.plan.trace_header()))
    with host:
        assert host.wait(60)
    recorder.finish()

    def own_program():
        with SimulationInstance(plan) as run, TraceWriter("own.mcap", plan.trace_header()) as trace:
            trace.write(run.first_frame)
            trace.write(run.step([FATAL]))

    with pytest.raises(RunError, match="diverged"):
        own_program()
    for path in ("live.mcap", "own.mcap"):
        with Trace(path) as trace:
            assert list(trace.inputs()) == [(1, FATAL)] and replay(trace).equivalent


def test_a_parameter_set_lies_over_the_recorded_parameters(tmp_path):
    manifest = write_manifest(tmp_path, SLIDER, actuators=MOTOR)
    recorded = ("--set", "body:cart.mass=3", "--set", "joint:slide.damping=1")
    assert cli("run", manifest, "--steps", 2, "--trace", "bad.mcap", *recorded).status == 0
    (tmp_path / "other.yaml").write_text(json.dumps({"joint:slide.damping": 2}))
    assert cli("run", "--inputs-from", "bad.mcap", "--parameters", "other.yaml", "--trace", "new.mcap").status == 0
    with Trace("new.mcap") as trace:
        assert trace.provenance.parameters == {"body:cart.mass": 3, "joint:slide.damping": 2}
    (tmp_path / "other.yaml").write_text("{}")
    assert cli("replay", "--trace", "bad.mcap", "--parameters", "other.yaml").err == ""


@pytest.mark.parametrize(
    ("section", "recorded", "warned"),
    [
        ({"path": "keep.mcap"}, ["keep.mcap"], False),
        ({"path": "~run.mcap", "enabled": True}, ["~run.mcap"], False),
        ({"path": "keep.mcap", "enabled": False}, [], True),
        ({}, [], False),
    ],
)
def test_a_trace_path_records_unless_it_is_switched_off(tmp_path, section, recorded, warned):
    result = cli("run", write_manifest(tmp_path, SLIDER, trace=section), "--steps", 1)
    assert (result.status, "nothing is recorded" in result.err) == (0, warned)
    assert [path.name for path in tmp_path.glob("*.mcap")] == recorded
    assert all(cli("trace", "info", name).status == 0 for name in recorded)


def test_a_trace_with_a_large_model_replays_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(header, "MAX_PLAIN_BYTES", 10)
    result = cli("run", write_manifest(tmp_path, SLIDER), "--steps", 1, "--trace", "run.mcap")
    (tmp_path / "model.xml").unlink()
    assert (result.status, result.err, cli("replay", "--trace", "run.mcap").status) == (0, "", 0)


def test_a_run_gives_checks_warning_of_a_gain_that_will_chatter(tmp_path, monkeypatch):
    servo = {"motor": {"joint": "slide", "driver": {"type": "servo", "mode": "position", "kp": 1e5, "kd": 0.01}}}
    manifest = write_manifest(tmp_path, SLIDER, actuators=servo)
    (warning,) = [each for each in cli("check", manifest, "--json").json["warnings"] if "driver.k" in each]
    monkeypatch.setattr(stiffness, "_QUICK_TRIAL_SECONDS", 1000)
    assert warning in cli("run", manifest, "--steps", 1).err
    monkeypatch.setattr(stiffness, "_QUICK_TRIAL_SECONDS", -1)
    assert "will chatter; `fibril_sim check` says which" in cli("run", manifest, "--steps", 1).err


def test_an_input_of_the_command_is_refused_as_its_output(tmp_path):
    manifest = write_manifest(tmp_path, SLIDER)
    assert cli("run", manifest, "--steps", 1, "--trace", "run.mcap").status == 0
    fit = {"body:cart.mass": {"bounds": [0.1, 1]}}
    study = write_manifest(tmp_path, name="fit.yaml", manifest=manifest.name, recordings=["run.mcap"], fit=fit)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments in (
        ("run", manifest, "--trace", manifest.name),
        ("calibrate", study, "--output", manifest),
        ("run", "--inputs-from", "run.mcap", "--trace", "./run.mcap"),
        ("trace", "repair", "run.mcap", "--output", "missing/../run.mcap"),
    ):
        result = cli(*arguments)
        assert result.status == 2 and "also an input" in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("arguments", [("export", "-o", "bag"), ("plot", "-o", "a.png"), ("render", "-o", "a.gif")])
def test_a_window_with_no_frame_is_refused_and_leaves_nothing(tmp_path, arguments):
    assert (
        cli("run", write_manifest(tmp_path, SLIDER, actuators=MOTOR), "--steps", 5, "--trace", "run.mcap").status == 0
    )
    before = os.listdir()
    for window in (("--from", 9), ("--from", 0.0012, "--to", 0.0018), ("--to", -1)):
        result = cli("trace", *arguments, "run.mcap", *window)
        assert result.status == 2 and "no frame in that window" in result.err
    assert os.listdir() == before


def test_an_experiment_leaves_other_files_of_its_names_alone(tmp_path):
    write_manifest(tmp_path, SLIDER)
    study = write_manifest(tmp_path, name="study.yaml", manifest="simulation.yaml", duration=0.01)
    for number, name in enumerate(("summary.json", "summary.png", "journal.jsonl", "traces/row-0.mcap")):
        own = tmp_path / str(number) / name
        own.parent.mkdir(parents=True)
        own.write_text("mine")
        result = cli("experiment", study, "--output", number)
        assert result.status == 2 and name in result.err
        assert [path.read_text() for path in (tmp_path / str(number)).rglob("*.*")] == ["mine"]
