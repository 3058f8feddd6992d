"""A resumed run is the recorded one up to a moment, and then goes its own way."""

from pathlib import Path

import pytest
from mcap.reader import make_reader
from runs import assert_replays, cli, plan_of, record, run, write_manifest

from fibril_simulation import ExternalInput, Trace, compile_plan
from fibril_simulation.frame import REWIND_CLOCK
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.run.live import LiveRun
from fibril_simulation.run.replay import recorded_manifest
from fibril_simulation.run.resuming import resume_at
from fibril_simulation.run.setup import set_up_run

MODEL = """<mujoco><option timestep="0.001" gravity="0 0 0"/><worldbody>
<body><joint name="rail" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></worldbody></mujoco>"""
SCENARIO = """
duration: 1
inputs:
  - {at: 0.1, until: 0.8, input: push/command, value: 2}
  - {at: 0.8, input: push/command, value: -1}
"""


@pytest.fixture(params=["full", "lean"])
def recorded(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encoder = {"type": "encoder", "rate": 100, "delay": 0.03, "noise": {"stddev": 0.001}}
    manifest = write_manifest(tmp_path, MODEL, actuators={"push": {"joint": "rail"}}, devices={"encoder": encoder})
    Path("first.yaml").write_text(SCENARIO)
    cli(
        "run",
        manifest,
        "--scenario",
        "first.yaml",
        "--seed",
        5,
        "--trace",
        "first.mcap",
        "--trace-detail",
        request.param,
    )
    manifest.unlink()
    return "first.mcap"


def first_difference(*paths):
    divergence = cli("trace", "compare", *paths, "--json").json["divergence"]
    return divergence and divergence["tick"]


def test_with_the_same_scenario_it_is_the_same_run(recorded):
    result = cli("run", "--resume-from", recorded, "--at", 0.45, "--scenario", "first.yaml", "--trace", "new.mcap")
    assert result.status == 0 and "does not resume from the state" not in result.err
    assert first_difference(recorded, "new.mcap") is None


def test_a_scenario_takes_over_and_its_times_count_from_the_start(recorded):
    # 2 N from 0.1 to 0.5 s leaves 0.8 m/s.
    Path("second.yaml").write_text("""
inputs: [{at: 0.5, input: push/command, value: 0}]
expect: [{at: 1.5, signal: "joint:rail.velocity", near: 0.8, tolerance: 1e-9}]
duration: 1.5
""")
    options = "--scenario", "second.yaml", "--trace", "new.mcap", "--trace-detail", "lean"
    result = cli("run", "--resume-from", recorded, "--at", 0.5, *options)
    assert (result.status, result.err) == (0, "")
    assert first_difference(recorded, "new.mcap") == 501
    assert_replays("new.mcap")


def test_a_policy_is_first_called_at_that_moment_and_sees_what_was_delivered(recorded, tmp_path):
    module = f"policy_{abs(hash(tmp_path))}"
    Path(f"{module}.py").write_text(
        "def make(seed):\n    return lambda time, seen: {'push/command': seed + time + seen['encoder']['position'][0]}"
    )
    assert (
        cli("run", "--resume-from", recorded, "--at", 0.6, "--policy", f"{module}:make", "--trace", "new.mcap").status
        == 0
    )
    with Trace("new.mcap") as trace:
        tick, first = next(each for each in trace.inputs() if each[1].origin == "policy")
        assert (tick, trace.duration) == (601, 1)
    assert first.value == pytest.approx(5.6 + (0.57 - 0.1) ** 2, abs=0.005)


def test_another_state_is_warned_of_and_bad_times_are_refused(recorded):
    changed = cli("run", "--resume-from", recorded, "--at", 0.5, "--seed", 6, "--set", "physics.gravity=[1,0,0]")
    assert "does not resume from the state in first.mcap" in changed.err
    for options in (
        ["--at", 1.1],
        ["--at", -1],
        ["--at", "nan"],
        ["--at", 0.5, "--duration", 0.4],
        ["--trace", recorded],
    ):
        assert cli("run", "--resume-from", recorded, *options).status == 2


def test_a_cut_trace_resumes_at_its_end(recorded):
    with Path(recorded).open("rb") as file:
        second_chunk = make_reader(file).get_summary().chunk_indexes[1].chunk_start_offset
    Path("cut.mcap").write_bytes(Path(recorded).read_bytes()[: second_chunk + 70])
    end = cli("trace", "info", "cut.mcap", "--json").json["duration"]
    result = cli("run", "--resume-from", "cut.mcap", "--duration", 1, "--trace", "new.mcap", "--json")
    assert result.json["resumed_at"] == end > 0
    assert first_difference(recorded, "new.mcap") > end * 1000


def test_a_released_trace_resumes(tmp_path):
    released = Path(__file__).parent / "released" / "rover.mcap"
    with Trace(released) as trace:
        end = trace.duration
    result = cli("run", "--resume-from", released, "--duration", end + 0.1, "--trace", tmp_path / "new.mcap")
    assert result.status == 0 and "does not resume" not in result.err
    assert cli("trace", "compare", released, tmp_path / "new.mcap", "--json").json["stages"] == {}


@pytest.mark.parametrize("detail", ["full", "lean"])
def test_a_live_run_waits_at_that_moment(recorded, detail):
    with Trace(recorded) as trace:
        plan = compile_plan(recorded_manifest(trace), seed=5)
        setup = set_up_run(plan, live=True, trace="new.mcap", trace_detail=detail, resume=resume_at(trace, plan, 0.455))
        live = LiveRun(setup, real_time_factor=0, paused=True, warn=pytest.fail, on_trace_error=pytest.fail)
        feed = live.host.subscribe()
        with live:
            assert live.host.latest().tick == 455
            assert live.host.stamp(455) - live.host.stamp(430) == pytest.approx(25e6, abs=10)
            live.host.commit(ExternalInput("push/command", 7))
            live.host.step(100)
    assert next(iter(feed)).tick == 455
    assert first_difference(recorded, "new.mcap") == 456
    assert_replays("new.mcap")


def test_lockstep_resumes_where_its_period_began_on_the_recorded_clock(tmp_path):
    lockstep = {"input": "push/command", "period": 0.01, "timeout": 30}
    plan = plan_of(tmp_path, MODEL, actuators={"push": {"joint": "rail"}}, lockstep=lockstep)
    first = record(tmp_path / "first.mcap", plan, run(plan, 0.3, (0.099, REWIND_CLOCK, None)))
    with Trace(first) as trace:
        resume = resume_at(trace, plan, 0.255, live=True)
        setup = set_up_run(plan, steps=280, trace=tmp_path / "new.mcap", trace_detail="lean", resume=resume)
        live = LiveRun(
            setup, real_time_factor=0, paused=False, simulated_stamps=True, warn=pytest.fail, on_trace_error=pytest.fail
        )
        feed = live.host.subscribe(lossless=True)
        with live:
            assert (live.host.status().state, live.host.now()) == ("waiting", 150_000_000)
            live.host.meet_peer()
            for frame in feed:
                if frame.tick % 10 == 0:
                    live.host.submit(ExternalInput("push/command", frame.tick), stamp=live.host.stamp(frame.tick))
    with Trace(tmp_path / "new.mcap") as trace:
        assert [(tick, each.value) for tick, each in trace.inputs()][1:] == [(251, 250), (261, 260), (271, 270)]
    assert_replays(tmp_path / "new.mcap")


@pytest.mark.parametrize(
    ("entry", "first_needed"),
    [
        ({"signal": "joint:rail.position", "max": 0.4}, 50),
        ({"signal": "joint:rail.position", "max": 9}, 50),
        ({"signal": "joint:rail.position", "min": 9, "eventually": True}, 50),
        ({"signal": "joint:rail.position", "max": 9, "to": 0.3}, 30),
        ({"signal": "joint:rail.position", "max": 0.01}, 0),
        ({"signal": "joint:rail.position", "max": 0.01, "eventually": True}, 0),
    ],
)
def test_what_the_trace_shows_to_hold_so_far_is_not_checked_again(tmp_path, entry, first_needed):
    manifest = write_manifest(tmp_path, MODEL.replace("0.001", "0.01"), actuators={"push": {"joint": "rail"}})
    push = {"at": 0.1, "input": "push/command", "value": 2}
    scenario = write_manifest(tmp_path, name="s.yaml", duration=1, inputs=[push], expect=[entry])
    path = tmp_path / "first.mcap"
    whole = cli("run", manifest, "--scenario", scenario, "--trace", path, "--json")
    resumed = cli("run", "--resume-from", path, "--at", 0.5, "--scenario", scenario, "--json")
    assert resumed.json["expectations"] == whole.json["expectations"]
    with Trace(path) as trace:
        for seed, needed in ((trace.provenance.episode_seed, first_needed), (99, 0)):
            plan = compile_plan(recorded_manifest(trace), seed=seed)
            setup = set_up_run(plan, scenario=load_scenario(scenario), resume=resume_at(trace, plan, 0.5))
            assert setup.expectations.next_needed_tick == needed
