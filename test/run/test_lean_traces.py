"""A lean trace gives the same answers as a full one, and never shows a Frame that it could not check."""

import dataclasses
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from runs import assert_replays, cli, plan_of, run, write_manifest

from fibril_simulation import ExternalInput, Trace
from fibril_simulation.engine.columns import ValueGatherer
from fibril_simulation.record import freeze
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.setup import set_up_run
from fibril_simulation.trace.codec import FrameCodec
from fibril_simulation.trace.lean_writer import LeanTraceWriter

STORED = Path(__file__).parent / "format_2.mcap"

MODEL = """<mujoco><option timestep="0.001"/><worldbody><light pos="0 0 3"/><geom name="floor" type="plane" size="3 3 1"/>
<body name="cart" pos="0 0 0.5"><joint name="rail" type="slide" axis="1 0 0" range="-1 0.1"/><geom size="0.1" mass="1"/>
  <site name="eye" pos="0.2 0 0"/></body>
<body name="ball" pos="1 0 0.5"><freejoint/><geom name="ball" size="0.1"/></body></worldbody></mujoco>"""
KEYS = {
    "actuators": {
        "push": {
            "joint": "rail",
            "driver": {"type": "servo", "mode": "effort", "max_effort": 2, "timeout": 0.1},
            "transport": {"loss": 0.1, "delay": 0.002},
        }
    },
    "devices": {
        "encoder": {"type": "encoder", "rate": 100, "noise": {"stddev": 0.01}, "loss": 0.1, "jitter": 0.015},
    },
    "domains": {"low": {"type": "zone", "bodies": ["ball"], "min": [0.5, -0.5, 0], "max": [1.5, 0.5, 0.3]}},
}
SCENARIO = {
    "duration": 1.33,
    "inputs": [
        {"at": 0.05, "until": 0.5, "input": "push/command", "value": 5},
        {"at": 0.3, "until": 1.0, "input": "device:encoder/fault", "value": "dropout"},
        {"at": 1.05, "input": "reset"},
    ],
    "expect": [{"at": 0.9, "signal": "joint:rail.position", "max": 0}],
}


def record_both(folder, *arguments):
    for detail in ("full", "lean"):
        result = cli("run", *arguments, "--trace", folder / f"{detail}.mcap", "--trace-detail", detail)
        assert (folder / f"{detail}.mcap").exists(), result.err
    return folder / "full.mcap", folder / "lean.mcap"


def encoded(frames):
    frames = list(frames)
    codec = FrameCodec(frames[0].layout)
    return [codec.encode(frame) for frame in frames]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lean")
    (folder / "scenario.yaml").write_text(json.dumps(SCENARIO))
    return record_both(folder, write_manifest(folder, MODEL, **KEYS), "--scenario", folder / "scenario.yaml")


def test_python_gets_the_same_frames_in_any_order(traces):
    with Trace(traces[0]) as full, Trace(traces[1]) as lean:
        for window in ((0.95, 1.1), (0.2, 0.2), (None, None), (0, 0), (1.3, None)):
            assert encoded(lean.frames(*window)) == encoded(full.frames(*window))
        assert all(a.tick == b.tick + 700 for a, b in zip(lean.frames(0.7), lean.frames(), strict=False))
        for start in (None, 0.95, 1.2):  # At 0.95 s the encoder's last value is from long before.
            ours, theirs = (
                each.signals(["device:encoder.position", "body:ball.position"], start) for each in (lean, full)
            )
            np.testing.assert_equal(tuple(ours), tuple(theirs))
        assert (list(lean.inputs()), list(lean.logs()), lean.notes) == (
            list(full.inputs()),
            list(full.logs()),
            full.notes,
        )
        assert list(lean.incidents()) == list(full.incidents())
        assert {"command_lost", "sample_lost", "sample_late", "saturation", "joint_limit", "watchdog"} == {
            each.type for each in lean.incident_totals
        }
        assert [frame.tick for frame in lean.stored_frames()] == [*range(0, 1330, 200), 1330]
        assert lean.disagreement is None


@pytest.mark.parametrize(
    "command",
    [
        "trace query",
        "trace query --json --from 0.25 --to 1.1",
        "trace query --csv --input push/command --event entry --event sample_lost",
        "trace query --from 0.9 --every 0.1 --signal device:encoder.position --contact ball --device encoder --domain low",
        "replay --json --set actuators.push.driver.max_effort=1 --trace",
    ],
)
def test_commands_give_the_same_answers(traces, command):
    full, lean = (cli(*command.split(), path) for path in traces)
    assert full == lean
    assert full.status != 2


def test_info_differs_only_in_the_detail_and_compare_finds_nothing(traces):
    full, lean = (cli("trace", "info", path, "--json", "--verify").json for path in traces)
    assert lean == full | {"detail": "lean"}
    assert cli("trace", "compare", *traces, "--json").json["frames"] == 1331


def test_expand_writes_the_full_trace_or_a_window(traces, tmp_path):
    assert cli("trace", "expand", traces[1], "--output", tmp_path / "all.mcap").status == 0
    assert cli("trace", "expand", traces[1], "--from", 0.5, "--to", 0.7, "--output", tmp_path / "part.mcap").status == 0
    with Trace(traces[0]) as full, Trace(tmp_path / "all.mcap") as whole, Trace(tmp_path / "part.mcap") as part:
        assert (whole.detail, whole.complete, whole.notes) == ("full", True, full.notes)
        assert encoded(whole.frames()) == encoded(full.frames())
        assert encoded(part.frames()) == encoded(full.frames(0.5, 0.7))
    assert "lacks the earlier inputs" in cli("replay", "--trace", tmp_path / "part.mcap").err
    assert cli("trace", "expand", traces[1], "--from", 9, "--output", tmp_path / "none.mcap").status == 2
    assert cli("trace", "expand", traces[1], "--output", traces[1]).status == 2


def test_recording_makes_a_full_frame_only_where_one_is_stored(tmp_path, monkeypatch):
    made = []
    values = ValueGatherer.values
    monkeypatch.setattr(ValueGatherer, "values", lambda *arguments: made.append(1) or values(*arguments))
    manifest = write_manifest(tmp_path, MODEL, **KEYS, trace={"path": "run.mcap", "detail": "lean"})
    assert cli("run", manifest, "--duration", 1).status == 0
    assert len(made) == 6
    assert_replays(tmp_path / "run.mcap")


@pytest.mark.parametrize(
    "device",
    [
        {"type": "camera", "site": "eye", "width": 64, "height": 48, "noise": {"stddev": 2}},
        {"type": "lidar_3d", "site": "eye", "rate": 10, "delay": 0.001, "noise": {"stddev": 0.01}},
    ],
    ids=["camera", "lidar_3d"],
)
def test_it_is_thirty_times_smaller_with_images_and_scans(tmp_path, device):
    full, lean = record_both(tmp_path, write_manifest(tmp_path, MODEL, devices={"eye": device}), "--duration", 3)
    assert full.stat().st_size > 30 * lean.stat().st_size
    assert cli("trace", "compare", full, lean, "--json").json["frames"] == 3001


def test_a_live_run_keeps_its_stream_its_stamps_and_its_last_ticks(tmp_path):
    plan = plan_of(tmp_path, MODEL, **KEYS)
    setup = set_up_run(plan, live=True, trace=tmp_path / "run.mcap", trace_detail="lean")
    live = LiveRun(setup, real_time_factor=0, paused=False, warn=lambda _: None, on_trace_error=pytest.fail)
    with live:
        while live.host.tick < 700:
            live.host.submit(ExternalInput("push/command", live.host.tick / 1000))
            live.host.wait(0.001)
    with Trace(tmp_path / "run.mcap") as trace:
        assert trace.ticks == range(live.host.tick + 1)
        assert [*trace.stored_frames()][-1].tick == live.host.tick and list(trace.inputs())
        for tick in (0, 333, live.host.tick):
            assert trace.stamps.stamp_at(tick / 1000) == pytest.approx(live.host.stamp(tick), abs=1e8, rel=0)
    assert_replays(tmp_path / "run.mcap")


def test_a_run_that_diverges_keeps_every_tick_before_and_the_input_that_did_it(tmp_path):
    scenario = tmp_path / "scenario.yaml"
    scenario.write_text("inputs: [{at: 0.333, input: 'body:ball/push', value: {force: [1.0e+9, 0, 0]}}]")
    light = MODEL.replace('name="ball" size="0.1"', 'name="ball" size="0.1" mass="1e-6"')
    full, lean = record_both(tmp_path, write_manifest(tmp_path, light, **KEYS), "--scenario", scenario)
    with Trace(full) as expected, Trace(lean) as trace:
        assert trace.failure == expected.failure and trace.failure.inputs
        assert encoded(trace.frames()) == encoded(expected.frames())


def recorded_with_another(tmp_path, **parameters):
    """A lean trace whose header is not that of its run, as if MuJoCo had changed."""
    plan = plan_of(tmp_path, MODEL, **KEYS)
    header = plan.trace_header()
    provenance = dataclasses.replace(header.provenance, mujoco_version="0.1", parameters=freeze(parameters))
    frames = run(plan, 1, (0.45, "push/command", 5), (0.451, "push/command", 5), (0.777, "push/command", 0))
    with LeanTraceWriter(tmp_path / "run.mcap", dataclasses.replace(header, provenance=provenance)) as writer:
        for frame in frames:
            writer.write(frame)
    return tmp_path / "run.mcap", frames


def test_where_simulating_disagrees_only_stored_frames_are_shown_with_the_reason(tmp_path):
    path, frames = recorded_with_another(tmp_path, **{"actuators.push.driver.max_effort": 1.9})
    with Trace(path) as trace, pytest.warns(UserWarning, match="from 0.401 s only its stored.*mujoco_version was 0.1"):
        assert encoded(trace.frames()) == encoded([*frames[:401], *frames[600::200]])
    query = cli("trace", "query", path, "--from", 0.7, "--signal", "joint:rail.position", "--input", "push/command")
    assert query.status == 0 and "does not agree" in query.err
    assert [line.split()[1] for line in query.out.splitlines()[1:] if line[4].isdigit()] == ["778", "800", "1000"]
    assert cli("replay", "--trace", path, "--json").json["divergence"]["tick"] == 600
    assert cli("trace", "expand", path, "--output", tmp_path / "full.mcap").status == 1
    assert not (tmp_path / "full.mcap").exists()


def test_other_noise_between_the_stored_frames_is_noticed(tmp_path):
    path, frames = recorded_with_another(tmp_path, **{"devices.encoder.noise.stddev": 0.02})
    with Trace(path, warn=lambda _: None) as trace:
        assert encoded(trace.frames()) == encoded(frames[::200])


def test_a_cut_or_corrupt_trace_reads_up_to_the_damage_and_repairs(traces, tmp_path):
    whole = traces[1].read_bytes()
    with traces[1].open("rb") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[2]
    middle = chunk.chunk_start_offset + chunk.chunk_length // 2
    (tmp_path / "cut.mcap").write_bytes(whole[:middle])
    (tmp_path / "corrupt.mcap").write_bytes(whole[:middle] + bytes(9) + whole[middle + 9 :])
    for name in ("cut", "corrupt"):
        assert cli("trace", "repair", tmp_path / f"{name}.mcap", "--output", tmp_path / f"{name}-2.mcap").status == 0
    for name in ("cut", "cut-2", "corrupt-2"):
        with Trace(tmp_path / f"{name}.mcap") as trace, Trace(traces[0]) as full:
            assert (trace.detail, trace.complete) == ("lean", False) and 0 < trace.duration < 1.33
            assert encoded(trace.frames()) == encoded(full.frames(None, trace.duration))
    assert cli("trace", "query", tmp_path / "corrupt.mcap").status == 2
    after = cli("trace", "query", tmp_path / "corrupt.mcap", "--from", 1.3, "--signal", "joint:rail.position", "--json")
    assert [row["tick"] for row in after.json["frames"]] == [1330] and "corrupt" in after.err


def test_a_killed_run_loses_under_half_a_second(tmp_path):
    program = """
import os, sys
from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import set_up_run
setup = set_up_run(compile_plan(load_manifest(sys.argv[1])), trace=sys.argv[2], trace_detail="lean")
run_headless(setup, [lambda frame: os.kill(os.getpid(), 9)], observe_from=1390)
"""
    command = [sys.executable, "-c", program, write_manifest(tmp_path, MODEL, **KEYS), tmp_path / "run.mcap"]
    assert subprocess.run(command).returncode == -9
    with Trace(tmp_path / "run.mcap") as trace:
        assert not trace.complete and trace.duration > 0.89 and trace.incident_totals
    assert_replays(tmp_path / "run.mcap")


def test_a_terminal_gets_a_progress_bar_and_a_pipe_gets_the_rows(traces):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fibril_simulation", "trace", "query", traces[1]]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                shown += os.read(ours, 4096)
        assert process.stdout.read().decode() == cli("trace", "query", traces[0]).out
    os.close(ours)
    assert b"Simulating" in shown


def test_an_experiment_keeps_lean_traces(tmp_path):
    (tmp_path / "scenario.yaml").write_text(json.dumps(SCENARIO))
    write_manifest(tmp_path, MODEL, **KEYS)
    study = tmp_path / "study.yaml"
    study.write_text("{manifest: simulation.yaml, scenario: scenario.yaml, trace_detail: lean}")
    for options, detail in (((), "lean"), (("--trace-detail", "full"), "full")):
        kept = cli("experiment", study, "--output", tmp_path / detail, "--row", 0, "--json", *options).json["trace"]
        assert cli("trace", "info", kept, "--json").json["detail"] == detail


def test_the_stored_trace_of_format_2_expands_and_opens_with_other_tools():
    """Never record it again: it stands for what users have stored."""
    assert_replays(STORED)
    with STORED.open("rb") as file:
        messages = [
            each.decoded_message
            for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        ]
    assert [each.tick for each in messages if hasattr(each, "tick")] == [*range(0, 1330, 200), 1330]
    spans = [each for each in messages if hasattr(each, "log")]
    assert sum(each.ticks for each in spans) == 1331
    assert ["reset", "scenario", None] in [each for span in spans for row in json.loads(span.log) for each in row[1]]


def test_stored_frames_inputs_and_events_open_without_mujoco():
    program = (
        "import sys; sys.modules['mujoco'] = None; from fibril_simulation.cli.main import main; main(sys.argv[1:])"
    )
    options = ["--signal", "joint:rail.position", "--input", "reset", "--json"]
    done = subprocess.run([sys.executable, "-c", program, "trace", "query", STORED, *options], capture_output=True)
    assert b"cannot be simulated here" in done.stderr
    assert [row["tick"] for row in json.loads(done.stdout)["frames"]] == [*range(0, 1001, 200), 1051, 1200, 1330]


def test_an_event_that_an_input_causes_in_the_tick_of_a_reset_stays_in_that_tick(tmp_path):
    inputs = [
        {"at": 0.01, "input": "reset"},
        {"at": 0.01, "input": "body:crate_0/push", "value": {"force": [1, 0, 0]}},
        {"at": 0.01, "input": "actuator:push/fault", "value": "cut"},
        {"at": 0.01, "input": "push/command", "value": 1},
    ]
    (tmp_path / "scenario.yaml").write_text(json.dumps({"duration": 0.02, "inputs": inputs}))
    keys = KEYS | {
        "objects": {"crate": {"sphere": 0.1, "spawnable": 1}},
        "domains": {"match": {"type": "competition"}},
    }
    paths = record_both(tmp_path, write_manifest(tmp_path, MODEL, **keys), "--scenario", tmp_path / "scenario.yaml")
    with Trace(paths[0]) as full, Trace(paths[1]) as lean:
        (log,) = lean.logs(0.011, 0.011)
        assert {"ignored_input", "command_lost", "match_start"} <= {event.type for event in log.events}
        assert encoded(lean.frames()) == encoded(full.frames())
