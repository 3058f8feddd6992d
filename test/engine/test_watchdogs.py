import logging

import pytest
from runs import assert_replays, cli, plan_of, record, run, write_manifest

from fibril_simulation import ExternalInput, SimulationInstance, Trace, replay

WHEELS = "".join(f'<body pos="{i} 0 0"><joint name="{name}"/><geom size="0.1"/></body>' for i, name in enumerate("lr"))
XML = f"<mujoco><worldbody>{WHEELS}</worldbody></mujoco>"
BASE = {"type": "diff_drive", "left": ["l"], "right": ["r"], "wheel_radius": 1, "wheel_separation": 1}


def wheels(timeout=0, **endpoint):
    driver = {"type": "servo", "mode": "velocity", "timeout": timeout}
    return {name: {"joint": name, "driver": driver, **endpoint} for name in "lr"}


def timeouts(frames):
    return [(frame.time, event.domain) for frame in frames for event in frame.events if event.type == "watchdog"]


def test_a_group_does_not_keep_its_drivers_watchdogs_fed(tmp_path):
    plan = plan_of(tmp_path, XML, actuators=wheels(0.1), controllers={"all": {"type": "joint_group"}})
    only_left = [(at, "all/command", {"l": 2}) for at in (0.08, 0.16)]
    frames = run(plan, 0.4, (0, "all/command", [2, 2]), *only_left)
    assert timeouts(frames) == [(0.102, "actuator:r"), (0.262, "actuator:l")]
    assert frames[100].qvel == pytest.approx([2, 0], abs=1e-3)
    assert frames[-1].qvel == pytest.approx([0, 0], abs=1e-3)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_a_trajectory_feeds_watchdogs_only_while_it_is_under_way(tmp_path):
    group = {"type": "joint_group", "timeout": 0.1}
    plan = plan_of(tmp_path, XML, actuators=wheels(0.05), controllers={"all": group})
    move = {"joints": ["l"], "points": [{"time": 0.3, "velocities": [3]}]}
    frames = run(plan, 0.5, (0, "all/command", move), (0, "all/command", {"r": 1}))
    assert timeouts(frames)[:3] == [(0.052, "actuator:r"), (0.352, "actuator:l"), (0.402, "controller:all")]


def test_a_groups_own_stop_gets_through_a_transport_that_lost_it(tmp_path):
    plan = plan_of(tmp_path, XML, actuators=wheels(), controllers={"all": {"type": "joint_group", "timeout": 0.1}})
    cut = (0.05, "actuator:l/fault", "cut"), (0.2, "actuator:l/fault", "none")
    frames = run(plan, 0.3, (0, "all/command", [2, 2]), *cut)
    assert frames[99].qvel == pytest.approx([2, 0], abs=1e-3)
    assert frames[-1].qvel == pytest.approx([0, 0], abs=1e-3)


def test_a_watchdog_acts_once_for_each_silence_and_not_before_the_first_command(tmp_path):
    plan = plan_of(tmp_path, XML, actuators=wheels(), controllers={"base": BASE | {"timeout": 0.1}})
    frames = run(plan, 0.8, *((at, "base/command", {"vx": 1}) for at in (0.2, 0.3, 0.6)))
    assert timeouts(frames) == [(0.402, "controller:base"), (0.702, "controller:base")]
    assert frames[201].events[0].data == {"id": "base", "timeout": 0.1}


@pytest.mark.parametrize("traced", [False, True])
def test_run_logs_a_timeout_with_or_without_a_trace(tmp_path, traced):
    (tmp_path / "scenario.yaml").write_text("duration: 0.2\ninputs: [{at: 0, input: l/command, value: 1}]")
    trace = ("--trace", tmp_path / "run.mcap") if traced else ()
    manifest = write_manifest(tmp_path, XML, actuators=wheels(0.1))
    result = cli("run", manifest, "--scenario", tmp_path / "scenario.yaml", *trace)
    assert result.status == 0
    assert result.err.count("at 0.102 s, the watchdog of actuator:l timed out, after 0.1 s without a command") == 1
    if traced:
        assert "actuator:l" in cli("trace", "query", tmp_path / "run.mcap", "--event", "watchdog").out


def test_a_watchdog_that_keeps_acting_is_in_every_frame_and_does_not_flood_the_log(tmp_path, caplog):
    with caplog.at_level(logging.WARNING), SimulationInstance(plan_of(tmp_path, XML, actuators=wheels(0.002))) as sim:
        frames = [sim.step([ExternalInput("l/command", 1)] * (tick % 2 == 0), detail=False) for tick in range(100)]
    assert len(timeouts(frames)) == 50
    assert len(caplog.messages) == 20 and "20 times so far" in caplog.messages[-1]


def test_a_missing_engine_event_is_a_difference_if_both_runs_record_its_type(tmp_path):
    plan = plan_of(tmp_path, XML, actuators=wheels(0.01))
    frames = [frame._replace(events=()) for frame in run(plan, 0.02, (0, "l/command", 1))]
    with Trace(record(tmp_path / "run.mcap", plan, frames)) as trace:
        assert replay(trace).divergence.field == "event:watchdog"
