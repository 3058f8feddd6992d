"""Commands on their way to a controller: its transport, and its faults."""

import pytest
from runs import assert_replays, plan_of, record, run

from fibril_simulation import ExternalInput, InputError, SimulationInstance

CART = """<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="cart">
  <joint name="j" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></worldbody></mujoco>"""
ENCODER = {"enc": {"type": "encoder", "rate": 100}}
SLOW = {"type": "slow", "delay": 0.3}
LOSS = {"type": "loss", "chance": 0.5}


def group_plan(folder, **keys):
    return plan_of(folder, CART, actuators={"m": {"joint": "j"}}, controllers={"g": {"type": "joint_group", **keys}})


def changes(frames, signal):
    values = [frame.signal(signal) for frame in frames]
    return {tick: values[tick] for tick in range(1, len(values)) if values[tick] != values[tick - 1]}


@pytest.mark.parametrize(("subject", "signal"), [("actuator:m", "released"), ("controller:g", "command")])
def test_a_lossy_link_loses_its_share_of_commands(tmp_path, subject, signal):
    plan = group_plan(tmp_path)
    commands = [(tick / 100, "g/command", [tick / 1000]) for tick in range(1, 601)]
    frames = run(plan, 6.1, (0, f"{subject}/fault", LOSS), *commands)
    assert len(changes(frames, f"actuator:m.{signal}")) == pytest.approx(300, abs=45)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_a_controllers_transport_and_faults_delay_and_cut_its_commands_and_starve_its_watchdog(tmp_path):
    plan = group_plan(tmp_path, transport={"delay": 0.05}, timeout=0.6)
    commands = [(at, "g/command", [value]) for at, value in ((0, 1), (0.2, 2), (0.58, 3), (0.7, 4), (1.3, 5))]
    faults = [(at, "controller:g/fault", value) for at, value in ((0.1, SLOW), (0.6, "cut"), (1.2, "none"))]
    frames = run(plan, 1.5, *commands, *faults)
    assert changes(frames, "actuator:m.command") == {6: 1, 56: 2, 116: 0, 136: 5}
    assert [frame.tick for frame in frames for event in frame.events if event.type == "watchdog"] == [116]
    with SimulationInstance(plan) as instance:
        instance.advance(20, [ExternalInput("g/command", [1])])
        assert instance.step().qvel[0] == frames[21].qvel[0]


def test_a_goal_waits_for_the_end_of_a_cut_and_is_never_lost(tmp_path):
    servo = {"m": {"joint": "j", "driver": {"type": "servo"}}}
    group = {"g": {"type": "joint_group", "transport": {"loss": 1}}}
    plan = plan_of(tmp_path, CART, actuators=servo, controllers=group, devices=ENCODER)
    goal = {"goal": 1, "joints": ["j"], "points": [{"time": 0.2, "positions": [0.01]}]}
    frames = run(plan, 1, (0, "controller:g/fault", "cut"), (0.1, "g/goal", goal), (0.4, "controller:g/fault", "none"))
    assert [frame.tick for frame in frames for event in frame.events if event.type == "trajectory_started"] == [41]


def test_a_controller_has_only_the_faults_of_a_transport(tmp_path):
    with pytest.raises(InputError, match="choose from cut, loss, none, slow"):
        group_plan(tmp_path).parse(ExternalInput("controller:g/fault", "limp"))
