import math
import os

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3
from live import live, nanoseconds
from runs import assert_replays, write_manifest
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import (
    Bounds,
    EntityCategory,
    EntityFilters,
    EntityState,
    SimulationState,
    SimulatorFeatures,
)

STOPPED, PLAYING, PAUSED, QUITTING = (SimulationState(state=each) for each in range(4))


def test_the_standard_services_control_the_run_and_it_replays(tmp_path):
    with live(tmp_path, manifest="example:arm", use_sim_time=True, trace_path="run.mcap") as node:

        def result(name, **fields):
            return node.standard(name, **fields).result.result

        def payload():
            return node.standard("get_entity_state", entity="payload").state

        assert SimulatorFeatures.STEP_SIMULATION_MULTIPLE in node.standard("get_simulator_features").features.features
        assert node.standard("get_entities", filters=EntityFilters(filter="^pa")).entities == ["pad", "payload"]
        assert (result("step_simulation"), result("set_simulation_state", state=PLAYING)) == (4, 101)
        assert result("set_simulation_state", state=PAUSED) == 1
        assert node.standard("get_simulation_state").state == PAUSED

        thrown = EntityState(
            pose=Pose(position=Point(x=2.0, z=3.0), orientation=Quaternion(z=1.0, w=0.0)),
            twist=Twist(linear=Vector3(y=1.0)),
        )
        assert result("set_entity_state", entity="payload", state=thrown) == 1
        before = payload()
        assert result("step_simulation", steps=99) == 1
        after = payload()
        assert nanoseconds(after.header.stamp) - nanoseconds(before.header.stamp) == 99_000_000
        assert (after.pose.position.x, after.pose.position.y, after.pose.orientation.z) == pytest.approx((2, 0.1, 1))
        assert (after.twist.linear.y, after.twist.linear.z) == pytest.approx((1, -0.981))
        nowhere = EntityState(pose=Pose(orientation=Quaternion(w=0.0)))
        assert [result("set_entity_state", entity=name, state=nowhere) for name in ("payload", "pad", "no")] == [
            101,
            4,
            2,
        ]

        assert result("reset_simulation", scope=2) == 1
        assert payload().pose.position.x == 0.399 and nanoseconds(payload().header.stamp) > 10**8
        assert result("set_simulation_state", state=STOPPED) == 1
        assert node.standard("get_simulation_state").state == STOPPED
        clock = node.listen("clock", "rosgraph_msgs/msg/Clock")
        assert result("step_simulation", steps=7) == 1
        node.until(lambda: clock and nanoseconds(clock[-1].clock) == 7_000_000)

        assert result("set_simulation_state", state=QUITTING) == 1
        assert node.process.wait(60) == 0
    assert_replays(tmp_path / "run.mcap")


SCENE = """<mujoco><option gravity="0 0 0"/><worldbody>
  <body name="crate1" pos="2 0 1" euler="0 0 90"><freejoint/><geom type="box" size="0.5 0.1 0.2"/>
    <body name="knob" pos="0.6 0 0"><geom size="0.1" euler="10 20 30"/></body></body>
  <body name="crateX" pos="-2 0 1" mocap="true"><geom type="cylinder" size="0.1 0.3" euler="0 90 0"/></body>
  <body name="mark" pos="0 5 0"/>
</worldbody></mujoco>"""


def test_all_that_is_advertised_is_served(tmp_path):
    manifest = write_manifest(tmp_path, SCENE, devices={"late": {"type": "pose", "site": "knob", "delay": 0.02}})
    with live(tmp_path, manifest=manifest, use_sim_time=True, trace_path="run.mcap") as node:

        def within(type, *points):
            bounds = Bounds(type=type, points=[Vector3(x=float(x), y=float(y), z=float(z)) for x, y, z in points])
            return node.standard("get_entities", filters=EntityFilters(bounds=bounds))

        def bounds_of(name):
            return [
                getattr(each, axis)
                for each in node.standard("get_entity_bounds", entity=name).bounds.points
                for axis in "xyz"
            ]

        features = node.standard("get_simulator_features").features.features
        assert {
            SimulatorFeatures.ENTITY_BOUNDS,
            SimulatorFeatures.ENTITY_BOUNDS_BOX,
            SimulatorFeatures.STEP_SIMULATION_ACTION,
        } <= set(features)
        assert not {SimulatorFeatures.ENTITY_BOUNDS_CONVEX, SimulatorFeatures.ENTITY_CATEGORIES} & set(features)
        assert within(Bounds.TYPE_CONVEX_HULL).result.result == 0
        assert node.standard("get_entities", filters=EntityFilters(categories=[EntityCategory()])).result.result == 0

        found = node.standard("get_entities_states", filters=EntityFilters(filter="^crate[[:digit:]]+$|^(m|z)ark"))
        assert found.entities == ["crate1", "mark"] and [each.pose.position.y for each in found.states] == [0, 5]
        assert "no POSIX" in node.standard("get_entities", filters=EntityFilters(filter="(")).result.error_message
        assert bounds_of("crate1") == pytest.approx([0.7, 0.1, 0.2, -0.5, -0.1, -0.2])
        assert bounds_of("crateX") == pytest.approx([0.3, 0.1, 0.1, -0.3, -0.1, -0.1])
        assert node.standard("get_entity_bounds", entity="no").result.result == 2
        sphere = Bounds.TYPE_SPHERE
        assert [within(sphere, (2.3, 0, 1), (radius, 0, 0)).entities for radius in (0.19, 0.21)] == [[], ["crate1"]]
        assert within(sphere, (2, 0.8, 1), (0.11, 0, 0)).entities == ["crate1", "knob"]
        assert within(Bounds.TYPE_BOX, (1, 6, 2), (-1.71, -1, -1)).entities == ["crateX", "mark"]
        assert [within(sphere, *points).result.result for points in ([], [(0, 0, 0), (math.nan, 0, 0)])] == [4, 4]

        steps = node.action("simulate_steps", SimulateSteps)
        assert steps.result(steps.send(SimulateSteps.Goal(steps=1))).result.result.result == 4
        node.call("pause")
        drifting = EntityState(pose=Pose(position=Point(x=7.0)), twist=Twist(linear=Vector3(x=1.0)))
        assert [
            node.standard("set_entity_state", entity=name, state=drifting).result.result
            for name in ("crateX", "crate1")
        ] == [4, 1]
        stepping = steps.send(SimulateSteps.Goal(steps=49))
        node.until(lambda: steps.feedback and steps.feedback[-1].remaining_steps == 0)
        assert steps.feedback[-1].completed_steps == 49 and steps.result(stepping).result.result.result == 1

        # Time alone goes back, and the crate drifts on.
        late = node.listen("late", "nav_msgs/msg/Odometry")
        assert node.standard("reset_simulation", scope=1).result.result == 1
        state = node.standard("get_entity_state", entity="crate1").state
        assert (nanoseconds(state.header.stamp), state.pose.position.x) == (0, pytest.approx(7.102))
        node.standard("step_simulation", steps=20)
        node.until(lambda: len(late) >= 4)
        assert max(nanoseconds(each.header.stamp) for each in late[1:]) <= 40_000_000

        endless = steps.send(SimulateSteps.Goal(steps=2**63))
        endless.cancel_goal_async()
        assert steps.result(endless).status == GoalStatus.STATUS_CANCELED
        assert node.stop() == 0
    assert_replays(tmp_path / "run.mcap")


OLD_RELEASE = """
from simulation_interfaces.srv import SetEntityState
from fibril_simulation.ros import entities, main

del type(SetEntityState.Response).INVALID_POSE
entities.EntityServices._get_entity_bounds = lambda *_: 1 / 0
main.main()
"""


def test_no_exception_in_a_service_ends_the_node(tmp_path, monkeypatch):
    """Several releases of the package have no INVALID_POSE, and any service may have a bug."""
    (tmp_path / "old_release.py").write_text(OLD_RELEASE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with live(tmp_path, module="old_release", manifest=write_manifest(tmp_path, SCENE)) as node:
        nowhere = EntityState(pose=Pose(orientation=Quaternion(w=0.0)))
        assert node.standard("set_entity_state", entity="crate1", state=nowhere).result.result == 101
        failed = node.standard("get_entity_bounds", entity="crate1").result
        assert failed.result == 4 and "ZeroDivisionError" in failed.error_message
        assert node.call("pause").success and node.stop() == 0
