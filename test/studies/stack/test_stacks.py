import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from runs import assert_replays, cli
from sliders import skip_reports, slider_test
from waiting import until

from fibril_simulation import Trace
from fibril_simulation.studies.experiments.experiment import load_experiment
from fibril_simulation.studies.experiments.running import run_tasks, workers_for
from fibril_simulation.studies.experiments.trial_running import TrialRequest
from fibril_simulation.studies.stack.domains import private_ros_environment
from fibril_simulation.studies.stack.process import Stack, StackProcess, StackSettings
from fibril_simulation.studies.subject import Overrides

NODE = """\
import os, sys, time
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

seed = int(os.environ["FIBRIL_SEED"])
rclpy.init()
node = rclpy.create_node("driver")

def drive(state):
    if state.position[0] > 0:
        node.get_logger().info(f"on simulated time: {node.get_parameter('use_sim_time').value}", once=True)
    if seed == 2 and state.position[0] > 0.1:
        sys.exit("out of battery")
    command.publish(Float64(data=1.0))

node.create_subscription(JointState, "enc", drive, 10)
time.sleep(1.5)
command = node.create_publisher(Float64, "m/command", 10)
rclpy.spin(node)
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_waits_for_its_stack_records_its_log_and_says_when_it_dies(tmp_path):
    (tmp_path / "node.py").write_text(NODE)
    scenario = {"duration": 100, "expect": [{"signal": "joint:x.position", "min": 1, "eventually": True}]}
    # The motor's watchdog stops the slider that has lost its stack.
    parameters = {"actuators.m.driver.timeout": [0.2]}
    stack = {"command": [sys.executable, "node.py"], "timeout": 100}
    file = slider_test(tmp_path, stack=stack, scenario=scenario, parameters=parameters, seeds=[1, 2])
    test = load_experiment(file, Overrides(), is_test=True)
    with workers_for(test, 2) as workers:
        results = {
            task.trial: result for task, result in run_tasks(workers, [TrialRequest(0, "always"), TrialRequest(1)])
        }
    assert results[0].status == "passed"
    assert results[1].status == "error" and results[1].log.rstrip().endswith(b"out of battery")
    assert "the stack died: it exited with status 1" in results[1].reason and "out of battery" in results[1].reason
    for row, result in results.items():
        (path := tmp_path / f"{row}.mcap").write_bytes(result.trace)
        assert_replays(path)
        with Trace(path) as trace:
            assert trace.complete and trace.duration < 50 and bool(trace.failure) == (row == 1)
        assert "on simulated time: True" in cli("trace", "query", path, "--event", "rosout").out


def test_a_stack_that_never_connects_is_an_error_with_its_log(tmp_path, monkeypatch):
    skip_reports(monkeypatch)
    stack = {"command": "echo no map server; sleep 1000", "timeout": 1}
    file = slider_test(tmp_path, stack=stack, lockstep={"input": "m/command", "period": 0.01})
    status, printed, _ = cli("test", file, "--output", tmp_path / "out")
    assert status == 1 and "did not connect within 1 s" in printed and "publishes none of /" in printed
    assert "no map server" in printed and (tmp_path / "out/test/logs/row-0.log").read_text() == "no map server\n"
    assert_replays(tmp_path / "out/test/traces/row-0.mcap")


def test_a_killed_test_leaves_no_process_of_its_stack(tmp_path):
    command = "trap '' INT TERM; (setsid sleep 1000 & echo $! $$ > pids.new; mv pids.new pids); sleep 1000"
    file = slider_test(tmp_path, stack={"command": command})
    arguments = [sys.executable, "-m", "fibril_simulation", "test", file, "--output", tmp_path / "out"]
    with subprocess.Popen(arguments, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        try:
            until((tmp_path / "pids").exists)
            pids = [each.pid for each in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.kill()
    assert set(map(int, (tmp_path / "pids").read_text().split())) < set(pids)
    until(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize(
    ("command", "death"),
    [
        ("sleep 0.2 & exit 0", "exited with status 0"),
        ("sleep 1000 & kill -SEGV $$", "killed by SIGSEGV"),
        (("no_such_program",), "exited with status 127"),
        ("echo '[ERROR] [amcl-2]: process has died [pid 7, exit code -6, cmd x]'; sleep 1000", "amcl-2 exited"),
    ],
)
def test_each_way_to_die_is_noticed(tmp_path, command, death):
    with StackProcess(Stack(StackSettings(command=command), tmp_path), 0, tmp_path / "log") as process:
        until(process.death)
        assert death in process.death()


def test_a_domain_is_neither_claimed_nor_in_use():
    with private_ros_environment() as first, private_ros_environment() as second:
        assert len({each["ROS_DOMAIN_ID"] for each in (first, second, os.environ)}) == 3
        assert first["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        participant = socket.socket(type=socket.SOCK_DGRAM)
        participant.bind(("127.0.0.1", 7410 + 250 * int(first["ROS_DOMAIN_ID"])))
    with participant, private_ros_environment() as third:
        assert third["ROS_DOMAIN_ID"] != first["ROS_DOMAIN_ID"]


def test_lockstep_runs_of_a_stack_with_two_command_topics_give_one_trace(tmp_path):
    test = load_experiment(Path("example:navigation/stack_test.yaml"), Overrides(), is_test=True)
    with workers_for(test, 2) as workers:
        for number, (_, result) in enumerate(run_tasks(workers, [TrialRequest(1)] * 2)):
            assert result.status == "failed" and "never hits the wall" in result.reason
            (tmp_path / f"{number}.mcap").write_bytes(result.trace)
            assert cli("trace", "compare", tmp_path / "0.mcap", tmp_path / f"{number}.mcap").status == 0
