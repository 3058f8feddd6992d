"""The faults of the field, alone and together, and a controller's transport."""

import json

import numpy as np
import pytest
from runs import assert_replays, cli, plan_of, record, run, samples, write_manifest

from fibril_simulation import ExternalInput, InputError, Trace


def cart(actuator=""):
    return f"""<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="cart">
      <joint name="j" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></worldbody>
      <actuator>{actuator}</actuator></mujoco>"""


ENCODER = {"enc": {"type": "encoder", "rate": 100}}
SLOW = {"type": "slow", "delay": 0.3}
LOSS = {"type": "loss", "chance": 0.5}
NOISE = {"type": "noise", "stddev": 0.1}
WEAK = {"type": "weak", "factor": 0.5}


def positions(frames, source="enc"):
    return {sample.acquired_tick: sample.data[0] for _, sample in samples(frames, source)}


@pytest.fixture(params=["alone", "in a batch"])
def sensing(request, tmp_path):
    """A Plan and the ID of an encoder in it."""
    if request.param == "alone":
        return plan_of(tmp_path, cart(), devices=ENCODER), "enc"
    write_manifest(tmp_path, cart(), name="cart.yaml", devices=ENCODER)
    robots = {name: {"manifest": "cart.yaml", "pose": {"position": [0, y, 0]}} for y, name in enumerate("ab")}
    return plan_of(tmp_path, robots=robots), "a/enc"


def test_a_slow_device_is_late_keeps_its_order_and_recovers(tmp_path, sensing):
    plan, id = sensing
    frames = run(plan, 1.5, (0.2, f"device:{id}/fault", SLOW), (0.7, f"device:{id}/fault", "none"))
    arrivals = [(sample.acquired_tick, tick) for tick, sample in samples(frames, id)]
    expected = [(t, t + 30 if 20 < t <= 70 else max(t, 100) if t > 70 else t) for t in range(151)]
    assert arrivals == expected
    assert all(tick == sample.acquired_tick for tick, sample in samples(frames, "b/enc"))
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_loss_noise_and_offset_have_their_sizes_and_act_together(sensing):
    plan, id = sensing
    faults = [LOSS, NOISE, {"type": "offset", "value": 0.2, "field": "position"}]
    frames = run(plan, 11, (0, f"device:{id}/fault", faults), (10, f"device:{id}/fault", "none"))
    during = np.array([each.data for _, each in samples(frames, id) if 0 < each.acquired_tick <= 1000])
    assert len(during) == pytest.approx(500, abs=60)
    assert during[:, :2].mean(axis=0) == pytest.approx([0.2, 0], abs=0.02)
    assert during[:, :2].std(axis=0) == pytest.approx([0.1, 0], rel=0.15)
    assert [positions(frames, id)[tick] for tick in range(1001, 1101)] == [0] * 100


def test_a_fault_leaves_the_devices_own_noise_and_losses_as_they_were(tmp_path):
    plan = plan_of(tmp_path, cart(), devices={"enc": ENCODER["enc"] | {"noise": {"stddev": 0.01}, "loss": 0.2}})
    clean = positions(run(plan, 2))
    faulty = positions(run(plan, 2, (0.1, "device:enc/fault", [LOSS, NOISE]), (1, "device:enc/fault", "none")))
    assert set(faulty) < set(clean)
    assert {t: x for t, x in faulty.items() if t > 100} == {t: x for t, x in clean.items() if t > 100}


def test_a_single_fault_always_starts_anew(tmp_path):
    plan, drift = plan_of(tmp_path, cart(), devices=ENCODER), {"type": "drift", "rate": 1}
    assert positions(run(plan, 1, *((at, "device:enc/fault", drift) for at in (0, 0.6))))[100] == pytest.approx(0.4)


def test_a_scenario_with_noise_and_delay_together_gets_both(tmp_path):
    manifest = write_manifest(tmp_path, cart(), devices=ENCODER)
    entries = [
        {"at": 0.1, "until": 1.5, "input": "device:enc/fault", "value": NOISE},
        {"at": 0.5, "until": 2, "input": "device:enc/fault", "value": SLOW},
    ]
    (tmp_path / "s.yaml").write_text(json.dumps({"duration": 3, "inputs": entries}))
    assert cli("run", manifest, "--scenario", tmp_path / "s.yaml", "--trace", tmp_path / "run.mcap").status == 0
    with Trace(tmp_path / "run.mcap") as trace:
        seen = {s.acquired_tick: (t - s.acquired_tick, s.data[0] != 0) for t, s in samples(list(trace.frames()), "enc")}
    assert [seen[tick] for tick in (5, 30, 100, 180, 280)] == [(0, 0), (0, 1), (30, 1), (30, 0), (0, 0)]
    assert_replays(tmp_path / "run.mcap")


@pytest.mark.parametrize(
    ("actuator", "endpoint", "command"),
    [
        ("", {"joint": "j"}, 2),
        ("", {"joint": "j", "driver": {"type": "servo", "mode": "velocity", "kp": 9, "max_effort": 2, "rate": 25}}, 99),
        ("", {"joint": "j", "driver": {"type": "valve", "open": 2}}, True),
        ('<motor name="a" joint="j" gear="4"/>', {"actuator": "a"}, 0.5),
        ('<position name="a" joint="j" kp="50" forcerange="-2 2"/>', {"actuator": "a"}, 99),
        ('<motor name="a" joint="j"/>', {"actuator": "a", "driver": {"type": "servo", "mode": "effort"}}, 2),
    ],
)
def test_a_weak_motor_gives_its_share_of_the_force_until_the_fault_ends(tmp_path, actuator, endpoint, command):
    plan = plan_of(tmp_path, cart(actuator), actuators={"m": endpoint})
    faults = (0.2, WEAK), (0.4, [WEAK, "limp"]), (0.6, [WEAK, {**WEAK, "factor": 0.25}]), (0.8, "none")
    frames = run(plan, 1, (0, "m/command", command), *((at, "actuator:m/fault", value) for at, value in faults))
    speeds = [frames[tick].qvel[0] for tick in range(0, 101, 20)]
    assert np.diff(speeds) / 0.2 == pytest.approx([2, 1, 0, 0.5, 2])


def test_a_motor_can_be_jammed_and_limp_at_once(tmp_path):
    plan = plan_of(tmp_path, cart(), actuators={"m": {"joint": "j"}})
    inputs = (0, "m/command", 2), (0, "body:cart/push", {"force": [1, 0, 0]}), (0, "actuator:m/fault", ["limp", "jam"])
    last = run(plan, 0.5, *inputs)[-1]
    assert (last.signal("actuator:m.force"), last.qpos[0]) == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("subject", "value", "message"),
    [
        ("device:enc", "slow", "takes a delay"),
        ("device:enc", {"type": "loss", "chance": 2}, "chance"),
        ("device:enc", {**NOISE, "field": "positon"}, "did you mean 'position'"),
        ("device:enc", {**LOSS, "field": "position"}, "whole Device"),
        ("device:enc", ["freeze", {"type": "offset"}], "takes a value"),
        ("device:enc", ["freeze"] * 300, "256 faults at most"),
        ("actuator:m", {"type": "weak", "factor": -1}, "factor"),
        ("actuator:m", NOISE, "type"),
    ],
)
def test_a_bad_fault_is_refused(tmp_path, subject, value, message):
    keys = {"actuators": {"m": {"joint": "j"}}, "devices": ENCODER}
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, cart(), **keys).parse(ExternalInput(f"{subject}/fault", value))
