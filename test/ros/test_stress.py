import os
import resource
import signal
import subprocess
import sys
import threading

from geometry_msgs.msg import Twist, Vector3
from live import live
from runs import assert_replays, cli
from std_srvs.srv import Trigger

from fibril_simulation import Trace

ODOMETRY = "nav_msgs/msg/Odometry"
DEAF_READER = """
import sys, time
from sensor_msgs.msg import LaserScan, Imu
from fibril_simulation.ros.context import ros_node
with ros_node("deaf") as node:
    for type, topic in zip((LaserScan, Imu), sys.argv[1:]):
        own = node.create_subscription(type, topic, print, 10)
    while not own.get_publisher_count():
        time.sleep(0.02)
    print(flush=True)
    sys.stdin.read()
"""


def still_serves(node, odometry):
    assert node.call("reset").success
    odometry.clear()
    commands = node.publisher("cmd_vel", "geometry_msgs/msg/Twist")
    node.send_until(
        commands, Twist(linear=Vector3(x=-0.4)), lambda: odometry and odometry[-1].pose.pose.position.x < -0.03
    )


def test_a_flood_of_commands_a_frozen_subscriber_and_many_callers_at_once(tmp_path):
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap") as node:
        odometry, commands = node.listen("odom", ODOMETRY), node.publisher("cmd_vel", "geometry_msgs/msg/Twist")
        topics = [node.node.resolve_topic_name(each) for each in ("scan", "imu")]
        with subprocess.Popen(
            [sys.executable, "-c", DEAF_READER, *topics], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as deaf:
            try:
                deaf.stdout.readline()
                deaf.send_signal(signal.SIGSTOP)
                for index in range(30_000):
                    commands.publish(Twist(angular=Vector3(z=index / 30_000)))
                assert (
                    node.diagnosis("commands", lambda each: int(each["superseded_commands"]))["rejected_commands"]
                    == "0"
                )
                callers = [
                    node.node.create_client(Trigger, f"fibril_simulation/{name}")
                    for name in ("pause", "step", "reset", "resume") * 2
                ]
                node.until(lambda: all(each.service_is_ready() for each in callers))
                for _ in range(5):
                    calls = [each.call_async(Trigger.Request()) for each in callers]
                    node.until(lambda calls=calls: all(each.done() for each in calls))
                    assert all(each.result().success for each in calls[2::4])
                node.call("resume")
                still_serves(node, odometry)
            finally:
                deaf.kill()
        assert node.stop() == 0
    assert_replays(tmp_path / "run.mcap")


def test_it_stops_cleanly_in_the_middle_of_a_flood_and_of_a_long_call(tmp_path):
    with live(tmp_path, manifest="example:rover", start_paused=True) as node:
        odometry, commands = node.listen("odom", ODOMETRY), node.publisher("cmd_vel", "geometry_msgs/msg/Twist")
        stepping = node.client("step_simulation", "simulation_interfaces/srv/StepSimulation")
        stepping.call_async(stepping.srv_type.Request(steps=10**12))
        node.until(lambda: odometry)
        node.process.terminate()
        while node.process.poll() is None:
            commands.publish(Twist())
        assert node.process.returncode == 0, node.log


def test_after_sigstop_it_gives_the_time_up_and_says_so(tmp_path):
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap") as node:
        odometry = node.listen("odom", ODOMETRY)
        node.until(lambda: odometry)
        node.process.send_signal(signal.SIGSTOP)
        threading.Timer(1.5, node.process.send_signal, [signal.SIGCONT]).start()
        status = node.diagnosis("timing", lambda each: float(each["slipped_seconds"]) > 1)
        assert status["level"] == 1 and "fell behind" in status["message"]
        still_serves(node, odometry)
        assert node.stop() == 0
    with Trace(tmp_path / "run.mcap") as trace:
        assert (trace.stamps.marks[-1][1] - trace.stamps.marks[0][1]) / 1e9 > trace.duration + 1
    assert_replays(tmp_path / "run.mcap")


def test_a_slow_disk_holds_the_run_up_and_loses_no_frame(tmp_path):
    os.mkfifo(tmp_path / "disk")
    with live(tmp_path, manifest="example:rover", trace_path="disk") as node, (tmp_path / "disk").open("rb") as disk:
        assert "holding the run up" in node.diagnosis("trace", lambda each: int(each["stalls"]))["message"]
        copy = threading.Thread(target=lambda: (tmp_path / "run.mcap").write_bytes(disk.read()))
        copy.start()
        still_serves(node, node.listen("odom", ODOMETRY))
        assert node.stop() == 0
        copy.join()
    assert_replays(tmp_path / "run.mcap")


def test_on_a_full_disk_the_node_says_so_and_keeps_the_robot_running(tmp_path):
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap") as node:
        odometry = node.listen("odom", ODOMETRY)
        node.until(lambda: odometry and (tmp_path / "run.mcap").stat().st_size > 200_000)
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, [(tmp_path / "run.mcap").stat().st_size + 1000] * 2)
        assert node.diagnosis("trace", lambda each: each["state"] == "failed")["level"] == 2
        still_serves(node, odometry)
        assert node.stop() == 1 and "cannot write the trace" in node.log
    assert_replays(tmp_path / "run.mcap")


def test_after_kill_9_the_trace_holds_all_but_the_last_half_second(tmp_path):
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap", use_sim_time=True) as node:
        clock = node.listen("clock", "rosgraph_msgs/msg/Clock")
        node.until(lambda: clock and clock[-1].clock.sec >= 1)
        node.stop(signal.SIGKILL)
    info = cli("trace", "info", tmp_path / "run.mcap", "--json").json
    assert not info["complete"] and info["duration"] >= clock[-1].clock.sec + clock[-1].clock.nanosec / 1e9 - 0.5
    assert cli("replay", "--trace", tmp_path / "run.mcap").status == 0


def test_diverged_physics_ends_the_node_with_the_cause_and_a_whole_trace(tmp_path):
    with live(tmp_path, manifest="example:chain", manifest_profile="explicit", trace_path="run.mcap") as node:
        assert node.process.wait(60) == 1
        assert "diverged at joint" in node.log and "Traceback" not in node.log
    info = cli("trace", "info", tmp_path / "run.mcap", "--json").json
    assert info["complete"] and "diverged" in info["failure"]
