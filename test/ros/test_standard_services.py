import pytest
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3
from live import live, nanoseconds
from runs import assert_replays
from simulation_interfaces.msg import EntityFilters, EntityState, SimulationState, SimulatorFeatures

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

        assert result("reset_simulation", scope=1) == 0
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
