"""Lockstep through real topics, with a peer that commands two joints on two topics."""

import random
import time

import pytest
from live import live
from runs import assert_replays, cli, write_manifest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from fibril_simulation import Trace

BODIES = "".join(
    f'<body pos="0 {y} 0"><joint name="{name}" axis="0 1 0"/><geom pos="0.2 0 0" size="0.03"/></body>'
    for y, name in enumerate("ab")
)
TURNS, TICKS = 40, 5


def effort(state, joint):
    return -state.position[joint] - 0.05 * state.velocity[joint]


def play(folder, name, *, stamped, seed, late_turn=None, surplus_turn=None, timeout=30):
    """Run the node beside a peer that naps at random and sends its two topics in a random order. Returns the log."""
    manifest = write_manifest(
        folder,
        f"<mujoco><worldbody>{BODIES}</worldbody></mujoco>",
        actuators={name: {"joint": name} for name in "ab"},
        controllers={f"{name}_group": {"type": "joint_group", "actuators": [name]} for name in "ab" if stamped},
        devices={"joint_states": {"type": "encoder", "rate": 100, "noise": {"stddev": 0.01}}},
        lockstep={"input": inputs(stamped), "period": 0.01, "timeout": timeout},
    )
    (folder / "scenario.yaml").write_text(f"duration: {TURNS / 100}")
    keys = {"scenario": "scenario.yaml", "trace_path": name, "use_sim_time": True, "real_time_factor": 0}
    with live(folder, manifest=manifest, **keys) as node:
        type = "sensor_msgs/msg/JointState" if stamped else "std_msgs/msg/Float64"
        publishers, chance = [node.publisher(topic, type) for topic in inputs(stamped)], random.Random(seed)

        def send(state, joint, value):
            message = JointState(header=state.header, effort=[value]) if stamped else Float64(data=value)
            publishers[joint].publish(message)

        def control(state):
            turn = round(state.header.stamp.nanosec / 1e7)
            while turn == late_turn and node.log.count("lockstep missed") < 2:
                time.sleep(0.01)
            # A stamp shows a surplus whenever it comes. Without one, it must be sent before the next period ends.
            order = [0, 1] if turn == surplus_turn and not stamped else chance.sample([0, 1], 2)
            for joint in order:
                time.sleep(chance.choice([0, 0, 0.01]))
                send(state, joint, effort(state, joint))
                if turn == surplus_turn and joint == 0:
                    time.sleep(chance.choice([0, 0.05]))
                    send(state, joint, 9.0)

        node.node.create_subscription(JointState, "joint_states", control, 10)
        node.until(lambda: node.process.poll() is not None)
        assert node.process.returncode == 0
        return node.log


def inputs(stamped):
    return [f"{name}_group/command" if stamped else f"{name}/command" for name in "ab"]


def history(path):
    """The turns whose two commands both answer that turn's own joint state, and every event with its turn."""
    with Trace(path) as trace:
        frames = list(trace.frames())
    in_step = []
    for turn in range(TURNS):
        seen, after = frames[turn * TICKS], frames[turn * TICKS + 1]
        state = JointState(
            **{key: seen.signal(f"device:joint_states.{key}").tolist() for key in ("position", "velocity")}
        )
        if after.block("command").tolist() == [effort(state, 0), effort(state, 1)]:
            in_step.append(turn)
    events = [(frame.tick // TICKS, each.type, each.data["input"][0]) for frame in frames for each in frame.events]
    return in_step, events


@pytest.mark.parametrize("stamped", [True, False])
def test_two_topics_and_a_message_too_many_give_one_trace_under_any_timing(tmp_path, stamped):
    for seed in (1, 2):
        log = play(tmp_path, f"{seed}.mcap", stamped=stamped, seed=seed, surplus_turn=7)
        assert f"dropped 1 surplus command(s) on {inputs(stamped)[0]}" in log
    assert history(tmp_path / "1.mcap") == (list(range(TURNS)), [(8, "lockstep_surplus", "a")])
    assert cli("trace", "compare", tmp_path / "1.mcap", tmp_path / "2.mcap").status == 0
    assert_replays(tmp_path / "1.mcap")


@pytest.mark.parametrize("stamped", [True, False])
def test_a_late_peer_misses_one_period_and_is_in_step_in_the_next(tmp_path, stamped):
    play(tmp_path, "late.mcap", stamped=stamped, seed=3, late_turn=5, timeout=2)
    in_step, events = history(tmp_path / "late.mcap")
    assert in_step == [turn for turn in range(TURNS) if turn != 5]
    assert events == [(turn, f"lockstep_{what}", name) for turn, what in ((5, "miss"), (6, "surplus")) for name in "ab"]
    assert_replays(tmp_path / "late.mcap")
