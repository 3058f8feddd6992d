"""The controllers' actions, through rclpy's own client."""

import os

import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration, Time
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import GripperCommand as Grip
from control_msgs.msg import JointTolerance
from live import live, nanoseconds
from runs import assert_replays, write_manifest
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from fibril_simulation import Trace

ARM = """<mujoco><option gravity="0 0 0"/><worldbody>
  <body><joint name="a"/><geom size="0.1"/></body>
  <body pos="1 0 0"><joint name="b"/><geom size="0.1"/></body>
  <body pos="2 0 0"><joint name="finger" type="slide" axis="1 0 0" damping="5"/><geom size="0.02"/></body>
  <geom name="object" pos="2.09 0 0" size="0.02"/>
</worldbody></mujoco>"""
SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED


@pytest.fixture
def manifest(tmp_path):
    drivers = {"a": {}, "b": {}, "finger": {"kp": 100, "kd": 5, "max_effort": 3}}
    return write_manifest(
        tmp_path,
        ARM,
        actuators={name: {"joint": name, "driver": {"type": "servo", **each}} for name, each in drivers.items()},
        devices={"joint_states": {"type": "encoder", "rate": 100}},
        controllers={
            "hand": {"type": "gripper_command", "actuator": "finger", "stall_timeout": 0.2},
            "arm": {"type": "joint_group"},
        },
    )


def move(seconds, stamp=0, **positions):
    point = JointTrajectoryPoint(
        positions=list(positions.values()), time_from_start=Duration(sec=int(seconds), nanosec=round(seconds % 1 * 1e9))
    )
    trajectory = JointTrajectory(joint_names=list(positions), points=[point])
    trajectory.header.stamp = Time(sec=stamp // 10**9, nanosec=stamp % 10**9)
    return FollowJointTrajectory.Goal(trajectory=trajectory)


def test_trajectory_goals_succeed_fail_and_replay(manifest, tmp_path):
    (tmp_path / "jam.yaml").write_text("inputs: [{at: 0, input: 'actuator:a/fault', value: jam}]")
    with live(
        tmp_path, manifest=manifest, scenario="jam.yaml", use_sim_time=True, trace_path="run.mcap", real_time_factor=2.0
    ) as node:
        arm = node.action("arm/follow_joint_trajectory", FollowJointTrajectory)

        def ending(handle):
            answer = arm.result(handle)
            return answer.status, answer.result.error_code

        jammed = move(0.2, a=0.5)
        jammed.goal_time_tolerance = Duration(nanosec=10**8)
        jammed.goal_tolerance = [JointTolerance(name="a", position=0.01)]
        assert ending(arm.send(jammed)) == (ABORTED, FollowJointTrajectory.Result.GOAL_TOLERANCE_VIOLATED)
        jammed.path_tolerance = [JointTolerance(name="a", position=0.1)]
        assert ending(arm.send(jammed)) == (ABORTED, FollowJointTrajectory.Result.PATH_TOLERANCE_VIOLATED)

        # A reset ends a goal, and also the jam.
        interrupted = arm.send(move(1000, b=1))
        node.call("reset")
        assert "was reset" in arm.result(interrupted).result.error_string

        # rclpy drops the feedback that it has not handled when the result comes, so that is asked for last.
        arm.feedback.clear()
        moving = arm.send(move(0.5, b=0.5, a=-0.2))
        node.until(lambda: arm.feedback and nanoseconds(arm.feedback[-1].desired.time_from_start) > 2 * 10**8)
        seen = arm.feedback[-1]
        time = nanoseconds(seen.desired.time_from_start) / 1e9
        assert seen.joint_names == ["a", "b"]
        assert list(seen.desired.positions) == pytest.approx([-0.4 * time, time], abs=1e-4)
        assert 0 < seen.error.positions[1] == seen.desired.positions[1] - seen.actual.positions[1] < 0.06
        assert ending(moving) == (SUCCEEDED, 0)

        assert not arm.send(move(1, c=1)).accepted and not arm.send(move(0.01, stamp=1, a=0)).accepted
        node.until(lambda: "no joint 'c'" in node.log and "the trajectory ended" in node.log)

        first, second = arm.send(move(1000, a=1)), arm.send(move(1000, a=2))
        assert ending(first) == (ABORTED, -1)
        second.cancel_goal_async()
        assert ending(second) == (CANCELED, 0)

        # While it is paused, the stamp of a goal is met exactly, and a cancel needs no tick.
        tick = int(node.call("pause").message.split()[-1])
        held = arm.send(move(1, a=1))
        held.cancel_goal_async()
        assert ending(held) == (CANCELED, 0)
        later = arm.send(move(0.2, stamp=tick * 2_000_000 + 300_000_000, a=0))
        node.call("resume")
        assert ending(later) == (SUCCEEDED, 0)

        unfinished = arm.send(move(1000, b=1)).get_result_async()
        arm.feedback.clear()
        node.until(lambda: arm.feedback)
        assert node.stop() == 0 and "Traceback" not in node.log
        node.until(unfinished.done)
        assert (unfinished.result().status, unfinished.result().result.error_string) == (ABORTED, "the run has ended")
    assert_replays(tmp_path / "run.mcap")
    with Trace(tmp_path / "run.mcap") as trace:
        starts = [each.value["start"] for _, each in trace.inputs() if each.id == "arm/goal"]
        codes = [
            e.data["error_code"] for frame in trace.frames() for e in frame.events if e.type == "trajectory_result"
        ]
    assert starts[7] == pytest.approx(0.3) and codes == [-5, -4, 0, -1, 0, 0, 0]


def test_a_gripper_reports_reaching_stalling_and_cancelling_and_wall_stamps_count(manifest, tmp_path):
    with live(tmp_path, manifest=manifest) as node:
        hand = node.action("hand/gripper_cmd", GripperCommand)

        def grip(position):
            return hand.send(GripperCommand.Goal(command=Grip(position=position)))

        free = hand.result(grip(0.03))
        assert (free.status, free.result.reached_goal, free.result.stalled) == (SUCCEEDED, True, False)
        closing = grip(0.2)
        node.until(lambda: hand.feedback and hand.feedback[-1].effort == 3)
        stalled = hand.result(closing)
        assert (stalled.status, stalled.result.reached_goal, stalled.result.stalled) == (ABORTED, False, True)
        assert (stalled.result.position, stalled.result.effort) == pytest.approx((0.05, 3), abs=0.02)
        first, second = grip(-1000.0), grip(-2000.0)
        assert hand.result(first).status == ABORTED
        second.cancel_goal_async()
        assert hand.result(second).status == CANCELED
        assert not grip(float("nan")).accepted

        arm, now = (
            node.action("arm/follow_joint_trajectory", FollowJointTrajectory),
            node.node.get_clock().now().nanoseconds,
        )
        assert not arm.send(move(1, stamp=now - 2 * 10**9, a=1)).accepted
        assert arm.result(arm.send(move(0.1, stamp=now + 10**9, a=0.1))).status == SUCCEEDED
        assert node.node.get_clock().now().nanoseconds > now + 10**9


def test_the_node_starts_without_the_interface_packages_and_says_what_is_missing(manifest, tmp_path, monkeypatch):
    for package in ("control_msgs", "simulation_interfaces"):
        (tmp_path / f"{package}.py").write_text(f"raise ModuleNotFoundError('No module named {package}')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with live(tmp_path, manifest=manifest) as node:
        assert node.call("pause").success
        assert "not served: hand/gripper_cmd, arm/follow_joint_trajectory" in node.log
        assert "are not served: the ROS package simulation_interfaces is missing" in node.log
        assert node.stop() == 0
