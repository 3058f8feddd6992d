"""A servo in impedance mode: alone, behind a group, and from ROS messages."""

import itertools
import math

import pytest
from runs import assert_replays, cli, plan_of, record, run
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from fibril_simulation import ExternalInput, InputError
from fibril_simulation.ros_messages.topics import TopicMap

BODIES = "".join(
    f'<body pos="0 {y} 0"><joint name="{name}" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>'
    for y, name in enumerate(("hip", "wheel"))
)
XML = f'<mujoco><option timestep="0.002" gravity="0 0 0"/><worldbody>{BODIES}</worldbody></mujoco>'
SERVO = {"type": "servo", "mode": "impedance", "kp": 100, "kd": 20}
FULL = {"position": 0.5, "velocity": 0.2, "effort": 1.5, "kp": 30, "kd": 4}


def leg(folder, driver=(), group=None, **endpoint):
    actuators = {
        "hip": {"joint": "hip", "driver": SERVO | dict(driver), **endpoint},
        "wheel": {"joint": "wheel", "driver": {"type": "servo", "mode": "velocity"}},
    }
    controllers = {} if group is None else {"leg": {"type": "joint_group", **group}}
    return plan_of(folder, XML, actuators=actuators, controllers=controllers)


def released(frame):
    return frame.signal("actuator:hip.released_impedance").tolist()


def test_the_effort_follows_the_law_in_every_tick_and_the_trace_shows_the_command(tmp_path):
    plan = leg(tmp_path)
    frames = run(plan, 0.2, (0, "hip/command", FULL))
    for before, after in itertools.pairwise(frames):
        wanted = 1.5 + 30 * (0.5 - before.qpos[0]) + 4 * (0.2 - before.qvel[0])
        assert after.signal("actuator:hip.force") == pytest.approx(wanted)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))
    shown = cli("trace", "query", tmp_path / "run.mcap", "--signal", "actuator:hip.released_impedance[kd]", "--csv")
    assert float(shown.out.splitlines()[-1].split(",")[-1]) == 4


def test_what_a_command_leaves_out_is_zero_the_servos_own_gain_or_the_last_position(tmp_path):
    commands = FULL, {"effort": 2, "kp": 0}, 0.25, [None, 1, None, None, 3]
    frames = run(leg(tmp_path), 0.008, *((0.002 * at, "hip/command", each) for at, each in enumerate(commands)))
    expected = [0, 0, 0, 100, 20], list(FULL.values()), [0.5, 0, 2, 0, 20], [0.25, 0, 0, 100, 20], [0.25, 1, 0, 100, 3]
    assert tuple(map(released, frames)) == expected


def test_the_five_numbers_are_delayed_and_lost_together(tmp_path):
    plan = leg(tmp_path, transport={"delay": 0.01, "jitter": 0.004, "loss": 0.3})
    commands = [(0.01 * n, "hip/command", dict.fromkeys(FULL, n / 100)) for n in range(1, 51)]
    frames = run(plan, 0.6, (0.2, "actuator:hip/fault", {"type": "loss", "chance": 0.5}), *commands)
    arrived = {tuple(released(frame)) for frame in frames} - {(0, 0, 0, 100, 20)}
    assert 10 < len(arrived) < 40 and all(len(set(each)) == 1 for each in arrived)
    assert frames[6].signal("actuator:hip.command_impedance[kp]") == 0.01 != released(frames[6])[3]


@pytest.mark.parametrize(("on_timeout", "speed"), [("brake", 0), ("limp", 0.2), ("hold", 3)])
def test_the_watchdog_acts_on_the_whole_command(tmp_path, on_timeout, speed):
    plan = leg(tmp_path, {"timeout": 0.1, "on_timeout": on_timeout})
    last = run(plan, 1.5, (0, "hip/command", {"effort": 2, "kp": 0, "kd": 0}))[-1]
    assert last.qvel[0] == pytest.approx(speed, abs=0.005)


@pytest.mark.parametrize(("fault", "force"), [("none", 3), ({"type": "weak", "factor": 0.5}, 1.5), ("limp", 0)])
def test_limits_and_faults_act_on_its_effort(tmp_path, fault, force):
    frames = run(leg(tmp_path, {"max_effort": 3}), 0.02, (0, "actuator:hip/fault", fault), (0, "hip/command", FULL))
    assert frames[-1].signal("actuator:hip.force") == force


def test_a_group_passes_it_on_and_on_a_timeout_drops_its_velocity_and_effort(tmp_path):
    move = {"joints": ["hip"], "points": [{"time": 0.2, "positions": [0.7]}]}
    inputs = (0, "leg/command", {"hip": FULL, "wheel": 1}), (0.2, "leg/command", move)
    frames = run(leg(tmp_path, group={"timeout": 0.1}), 0.6, *inputs)
    assert released(frames[10]) == list(FULL.values()) and frames[10].signal("actuator:wheel.released") == 1
    assert released(frames[90]) == [0.5, 0, 0, 30, 4]
    assert released(frames[151]) == pytest.approx([0.6, 0, 0, 100, 20], abs=0.01)
    assert released(frames[-1]) == [0.7, 0, 0, 100, 20]


def array(*numbers):
    return Float64MultiArray(data=[float(each) for each in numbers])


@pytest.mark.parametrize(
    ("id", "message", "hip", "wheel"),
    [
        ("hip/command", Float64(data=0.5), [0.5, 0, 0, 100, 20], 0),
        ("hip/impedance", array(1, 2, 3, 4, math.nan), [1, 2, 3, 4, 20], 0),
        ("leg/commands", array(1, 2, 3, 4, 5, 6), [1, 2, 3, 4, 5], 6),
        ("leg/commands", array(1, 6), [1, 0, 0, 100, 20], 6),
        ("leg/command", JointState(name=["wheel", "hip"], position=[9.0, 1.0], velocity=[6.0, 2.0], effort=[9.0, 3.0]), [1, 2, 3, 100, 20], 6),
        ("leg/command", JointState(name=["wheel", "hip"], position=[1.0], velocity=[6.0, 2.0]), [1, 2, 0, 100, 20], 6),
    ],
)  # fmt: skip
def test_it_comes_on_a_topic(tmp_path, id, message, hip, wheel):
    plan = leg(tmp_path, group={} if id.startswith("leg") else None)
    (subscription,) = (each for each in TopicMap(plan).subscriptions if each.channel.topic == id)
    last = run(plan, 0.002, (0, *subscription.decode(message)))[-1]
    assert (released(last), last.signal("actuator:wheel.released")) == (hip, wheel)


@pytest.mark.parametrize(
    ("value", "message"),
    [({"kp": -1}, "negative"), ({"torque": 1}, "torque"), ([1, 2], "five numbers"), ({"kd": "soft"}, "finite number")],
)
def test_a_bad_command_is_refused(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        leg(tmp_path).parse(ExternalInput("hip/command", value))
