import ast
import math
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise

import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from live import live, nanoseconds, node_command
from rclpy.qos import QoSProfile, ReliabilityPolicy
from runs import assert_replays, cli
from sensor_msgs.msg import Joy
from std_msgs.msg import Float64, String

from fibril_simulation import Trace
from fibril_simulation.examples import example_folder
from fibril_simulation.ros.parameters import NodeParameters

FORWARD = Twist(linear=Vector3(x=0.4))
ODOMETRY, TWIST = "nav_msgs/msg/Odometry", "geometry_msgs/msg/Twist"


def test_a_live_run_with_pauses_and_resets_replays_exactly(tmp_path):
    began = time.time_ns()
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap", seed=99, real_time_factor=2) as node:
        odometry, scans = node.listen("odom", ODOMETRY), node.listen("scan", "sensor_msgs/msg/LaserScan")
        commands = node.publisher("cmd_vel", TWIST)
        node.send_until(commands, FORWARD, lambda: odometry and odometry[-1].pose.pose.position.x > 0.1)
        assert not node.call("step").success
        paused = int(node.call("pause").message.split()[-1])
        assert node.call("step").message == f"stepped to tick {paused + 1}"
        assert node.call("reset").success and node.call("resume").success
        node.until(lambda: odometry[-1].pose.pose.position.x < 0.05)
        node.send_until(commands, FORWARD, lambda: odometry[-1].pose.pose.position.x > 0.1 and scans)
        assert node.node.count_publishers("clock") == 0
        assert node.stop() == 0
    stamps = [nanoseconds(each.header.stamp) for each in odometry]
    assert began < stamps[0] and stamps == sorted(set(stamps)) and stamps[-1] < time.time_ns()
    assert (
        cli("replay", "example:rover", "--trace", tmp_path / "run.mcap", "--scope=state", "--tolerance=0").status == 0
    )
    with Trace(tmp_path / "run.mcap") as trace:
        assert trace.complete and trace.provenance.episode_seed == 99
        assert {(each.id, each.origin) for _, each in trace.inputs()} == {
            ("base/command", "ros:cmd_vel"),
            ("reset", "ros:~/reset"),
        }
        (captured,) = trace.stamps.times_at(nanoseconds(scans[-1].header.stamp))
        (frame,) = trace.frames(captured + 0.025, captured + 0.025)
        assert frame.signal("device:front_lrf.ranges") == pytest.approx(scans[-1].ranges)


def test_under_sim_time_it_publishes_the_clock_and_takes_actuator_commands(tmp_path):
    with live(tmp_path, manifest="example:arm", use_sim_time=True, start_paused=True, trace_path="run.mcap") as node:
        clock, states = (
            node.listen("clock", "rosgraph_msgs/msg/Clock"),
            node.listen("joint_states", "sensor_msgs/msg/JointState"),
        )
        node.call("step")
        node.until(lambda: clock and nanoseconds(clock[-1].clock) == 1_000_000)
        node.call("resume")
        arm = node.publisher("arm/command", "std_msgs/msg/Float64")
        node.send_until(arm, Float64(data=-0.5), lambda: states and states[-1].position[0] < -0.4)
        assert node.stop(signal.SIGTERM) == 0
    assert {nanoseconds(b.header.stamp) - nanoseconds(a.header.stamp) for a, b in pairwise(states[1:])} == {10_000_000}
    assert_replays(tmp_path / "run.mcap")


def test_bad_commands_are_dropped_and_silent_publishers_are_explained(tmp_path):
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap") as node:
        commands, anything = (
            node.publisher("cmd_vel", TWIST),
            node.publisher("fibril_simulation/input", "std_msgs/msg/String"),
        )
        node.send_until(commands, Twist(linear=Vector3(x=math.nan)), lambda: "dropped a command on cmd_vel" in node.log)
        for _ in range(20):
            commands.publish(Twist(angular=Vector3(z=math.inf)))
        node.send_until(anything, String(data="[" * 5000), lambda: "dropped a command on ~/input" in node.log)
        assert node.diagnosis("commands", lambda each: int(each["rejected_commands"]) >= 2)["level"] == 1

        cut = String(data='{"input": "actuator:left/fault", "value": "cut"}')
        timer = node.node.create_timer(0.05, lambda: anything.publish(cut))
        assert node.diagnosis("drivers", lambda each: each["timed_out"] == "left")["level"] == 1
        node.until(lambda: "the watchdog of actuator:left timed out" in node.log)
        timer.cancel()

        node.node.destroy_publisher(commands)
        node.node.create_publisher(TwistStamped, "cmd_vel", 10)
        node.node.destroy_publisher(anything)
        node.node.create_publisher(
            String, "fibril_simulation/input", QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        )
        node.until(
            lambda: "set ros.topics.base/command.stamped to true" in node.log and "a QoS that cannot" in node.log
        )
        assert node.diagnosis("trace", lambda each: int(each["frames"]))["state"] == "recording"
        assert node.stop() == 0
    with Trace(tmp_path / "run.mcap") as trace:
        assert {each.id for _, each in trace.inputs()} == {"actuator:left/fault"}


def test_stamped_commands_and_a_joystick_drive_a_base(tmp_path):
    with live(tmp_path, manifest="example:rover", manifest_profile="stamped") as node:
        odometry = node.listen("odom", ODOMETRY)
        stamped, joy = node.publisher("cmd_vel", f"{TWIST}Stamped"), node.publisher("joy", "sensor_msgs/msg/Joy")
        node.send_until(
            stamped, TwistStamped(twist=FORWARD), lambda: odometry and odometry[-1].twist.twist.linear.x > 0.3
        )
        twist = node.send_until(joy, Joy(axes=[1, -0.5]), lambda: (t := odometry[-1].twist.twist).linear.x < -0.2 and t)
        assert twist.angular.z == pytest.approx(1, abs=0.2)


def test_teleop_drives_from_a_terminal_and_stops_on_leaving(tmp_path):
    keys, terminal = os.openpty()
    with live(tmp_path, manifest="example:rover", manifest_profile="stamped") as node:
        odometry = node.listen("odom", ODOMETRY)
        command = [
            sys.executable,
            "-m",
            "fibril_simulation",
            "teleop",
            "--topic",
            node.node.resolve_topic_name("cmd_vel"),
        ]
        with subprocess.Popen(command, stdin=terminal, stdout=subprocess.DEVNULL) as teleop:
            try:
                for key, part, axis, sign in (
                    (b"e", "linear", "x", 1),
                    (b"\x1b[C", "angular", "z", -1),
                    (b"D", "linear", "x", -1),
                ):
                    timer = node.node.create_timer(0.1, lambda key=key: os.write(keys, key))
                    node.until(
                        lambda p=part, a=axis, s=sign: (
                            odometry and s * getattr(getattr(odometry[-1].twist.twist, p), a) > 0.3
                        )
                    )
                    timer.cancel()
                os.write(keys, b"q")
                assert teleop.wait(60) == 0
            finally:
                teleop.kill()
        node.until(lambda: abs(odometry[-1].twist.twist.linear.x) < 0.01)


def test_an_independent_dds_client_reads_a_topic(tmp_path):
    reader = """
import sys
from dataclasses import dataclass
from cyclonedds import domain, idl, sub, topic, util
@dataclass
class Float64(idl.IdlStruct, typename="std_msgs::msg::dds_::Float64_"):
    data: idl.types.float64
participant = domain.DomainParticipant(int(sys.argv[1]))
samples = sub.DataReader(participant, topic.Topic(participant, "rt" + sys.argv[2], Float64))
print(next(each.data for each in samples.take_iter(timeout=util.duration(seconds=60)) if each.data > 2))
"""
    loopback = """<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces><AllowMulticast>false</AllowMulticast></General>
      <Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers></Discovery>"""
    with live(tmp_path, manifest="example:arm") as node:
        command = [sys.executable, "-c", reader, os.environ["ROS_DOMAIN_ID"], node.node.resolve_topic_name("pad")]
        said = subprocess.check_output(command, env=os.environ | {"CYCLONEDDS_URI": loopback}, timeout=90)
    assert float(said) == pytest.approx(0.25 * 9.81, rel=0.3)


@pytest.mark.parametrize(("mass", "status"), [(0.25, 0), (1, 1)])
def test_a_scenario_ends_the_node_with_its_verdict(tmp_path, mass, status):
    (tmp_path / "set.yaml").write_text(f"body:payload.mass: {mass}")
    keys = {"scenario": "example:arm/scenario.yaml", "parameter_set": "set.yaml", "real_time_factor": 0}
    with live(tmp_path, manifest="example:arm", trace_path="run.mcap", **keys) as node:
        assert node.process.wait(60) == status
        assert ("FAILED the payload stays on the cup" in node.log) == bool(status)
    assert cli("trace", "info", tmp_path / "run.mcap", "--json").json["frames"] == 6001


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "name a Manifest"),
        ({"manifest": "example:rovr"}, "did you mean 'rover'"),
        ({"manifest": "example:rover", "real_time_factor": -1}, "parameter real_time_factor"),
        ({"manifest": "example:rover", "trace_path": "."}, "cannot write a trace here"),
    ],
)
def test_bad_parameters_exit_2(tmp_path, parameters, message):
    done = subprocess.run(node_command(**parameters), cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_the_launch_files_arguments_are_the_nodes_parameters():
    tree = ast.parse((example_folder() / "launch/simulation.launch.py").read_text())
    (listed,) = (
        each.value for each in tree.body if isinstance(each, ast.Assign) and each.targets[0].id == "PARAMETERS"
    )
    defaults = {name: default for name, default, _ in ast.literal_eval(listed)}
    assert defaults == NodeParameters(manifest="example:rover").model_dump()


def test_the_demo_drives_records_and_replays(tmp_path):
    said = subprocess.check_output(
        [sys.executable, "-m", "fibril_simulation.ros.demo"], cwd=tmp_path, text=True, timeout=100
    )
    assert "Equivalent" in said and "Try next" in said
    with Trace(tmp_path / "rover.mcap") as trace:
        assert any(each.origin == "ros:cmd_vel" for _, each in trace.inputs())
