import numpy as np
import pytest
from runs import assert_replays, plan_of, record, run

ROTOR = """<mujoco><option timestep="0.001" gravity="0 0 0"/><worldbody>
  <body name="rotor"><joint name="j"/><inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/></body>
</worldbody></mujoco>"""
POSITION = {"type": "servo", "kp": 4, "kd": 0.4}
MOTOR = {"type": "dc_motor", "voltage": 12, "resistance": 2, "torque_constant": 0.05, "gear_ratio": 10}
SIGNALS = {
    "position": "joint:j",
    "velocity": "joint:j",
    "applied": "actuator:m",
    "force": "actuator:m",
    "released": "actuator:m",
}


def drive(folder, driver, seconds, *inputs, command=1, devices=None, **endpoint):
    plan = plan_of(folder, ROTOR, actuators={"m": {"joint": "j", "driver": driver, **endpoint}}, devices=devices)
    frames = run(plan, seconds, (0, "m/command", command), *inputs)
    assert_replays(record(folder / "run.mcap", plan, frames))
    return {name: np.array([f.signal(f"{owner}.{name}") for f in frames]) for name, owner in SIGNALS.items()}


def load(torque, at=0):
    return at, "body:rotor/push", {"torque": [0, 0, torque]}


def test_a_position_servo_follows_the_critically_damped_closed_form(tmp_path):
    time = np.arange(501) / 1000
    expected = 1 - (1 + 20 * time) * np.exp(-20 * time)
    assert drive(tmp_path, POSITION, 0.5)["position"] == pytest.approx(expected, abs=0.01)


def test_a_transport_releases_a_command_after_its_delay(tmp_path):
    assert drive(tmp_path, {}, 0.01, transport={"delay": 0.004})["released"].tolist() == [0] * 5 + [1] * 6


def test_a_slower_loop_holds_its_effort_between_turns(tmp_path):
    applied = drive(tmp_path, POSITION | {"rate": 100}, 0.05)["applied"]
    assert (np.flatnonzero(np.diff(applied)) + 1).tolist() == [1, 11, 21, 31, 41]


def test_anti_windup_cuts_the_overshoot_after_saturation(tmp_path):
    driver = POSITION | {"ki": 20, "max_effort": 0.1}
    kept, wound = (drive(tmp_path, driver | {"anti_windup": on}, 1.5)["position"].max() for on in (True, False))
    assert kept - 1 < 0.6 * (wound - 1)


@pytest.mark.parametrize(("keys", "error"), [({}, 0.1), ({"bias": 0.4}, 0), ({"kf": 0.4}, 0), ({"ki": 25}, 0)])
def test_feed_forward_or_an_integral_carries_a_load(tmp_path, keys, error):
    assert 1 - drive(tmp_path, POSITION | keys, 1, load(-0.4))["position"][-1] == pytest.approx(error, abs=2e-3)


def test_slew_speed_and_acceleration_limits_hold(tmp_path):
    assert np.abs(np.diff(drive(tmp_path, POSITION | {"max_slew": 50}, 0.3)["applied"])).max() == pytest.approx(0.05)
    assert drive(tmp_path, POSITION | {"max_velocity": 0.5}, 1)["velocity"].max() == pytest.approx(0.5, rel=0.01)
    wheel = {"type": "servo", "mode": "velocity", "kp": 5, "max_acceleration": 10, "max_velocity": 3}
    assert drive(tmp_path, wheel, 0.5, command=9)["velocity"][[200, 500]] == pytest.approx([2, 3], abs=0.02)


def test_a_servo_believes_its_encoder(tmp_path):
    devices = {"enc": {"type": "encoder", "noise": {"bias": 0.2}}}
    assert drive(tmp_path, POSITION | {"encoder": "enc"}, 1, devices=devices)["position"][-1] == pytest.approx(0.8)


@pytest.mark.parametrize(("action", "speed"), [("hold", 0.9), ("brake", -0.1), ("limp", -4)])
def test_a_watchdog_holds_brakes_or_goes_limp(tmp_path, action, speed):
    driver = {"type": "servo", "mode": "velocity", "kp": 1, "timeout": 0.2, "on_timeout": action}
    assert drive(tmp_path, driver, 0.8, load(-0.1, at=0.3))["velocity"][-1] == pytest.approx(speed, abs=0.01)


def test_a_dc_motor_has_its_stall_torque_no_load_speed_and_current_limit(tmp_path):
    free = drive(tmp_path, MOTOR, 1, command=0.5)
    assert (free["applied"][1], free["force"][1]) == pytest.approx((3, 1.5))
    assert free["velocity"][-1] == pytest.approx(6 / 0.5, rel=1e-3)
    limited = drive(tmp_path, MOTOR | {"current_limit": 1}, 0.1, command=7)
    assert limited["velocity"][-1] == pytest.approx(0.5 / 0.01 * 0.1)


def test_a_dc_motor_holds_a_current_until_its_voltage_runs_out(tmp_path):
    motor = drive(tmp_path, MOTOR | {"mode": "current"}, 1.2, command=2)
    assert motor["applied"][1:150] == pytest.approx(2)
    assert motor["velocity"][-1] == pytest.approx(24, rel=1e-3)


def test_a_dc_motor_too_strong_for_its_joint_is_warned_of(tmp_path):
    plan = plan_of(tmp_path, ROTOR, actuators={"m": {"joint": "j", "driver": MOTOR | {"gear_ratio": 200}}})
    assert "an armature of at least 0.05" in plan.warnings[0]


def test_a_valve_takes_its_switching_time_each_way(tmp_path):
    valve = {"type": "valve", "open": 0.3, "closed": -0.1, "switching_time": 0.02}
    applied = drive(tmp_path, valve, 0.1, (0.05, "m/command", 0), command=True)["applied"]
    assert applied[[10, 20, 50, 60, 70, 100]] == pytest.approx([0.1, 0.3, 0.3, 0.1, -0.1, -0.1])
