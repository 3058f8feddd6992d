"""The node resumes a recorded run, and records a lean trace."""

from live import live, nanoseconds
from runs import assert_replays, cli
from std_msgs.msg import Float64

from fibril_simulation import Trace


def test_the_node_waits_at_the_moment_and_then_takes_a_stacks_commands(tmp_path):
    first, second = tmp_path / "first.mcap", tmp_path / "second.mcap"
    options = "--scenario", "example:arm/scenario.yaml", "--duration", 1.5, "--trace-detail", "lean"
    cli("run", "example:arm", *options, "--seed", 3, "--trace", first)
    parameters = {"resume_from": first, "resume_at": 1, "trace_path": second, "trace_detail": "lean"}
    with live(tmp_path, use_sim_time=True, **parameters) as node:
        clock = node.listen("clock", "rosgraph_msgs/msg/Clock")
        node.until(lambda: len(clock) > 2)
        assert {nanoseconds(each.clock) for each in clock} == {10**9}
        node.until(lambda: "paused at 1.0 s of the recorded run" in node.log)
        commands = node.publisher("arm/command", "std_msgs/msg/Float64")
        assert node.call("resume").success
        node.send_until(commands, Float64(data=0.2), lambda: nanoseconds(clock[-1].clock) > 1.5e9)
        assert node.stop() == 0
    assert cli("trace", "compare", first, second, "--json").json["divergence"]["tick"] > 1000
    with Trace(second) as trace:
        assert (trace.detail, trace.complete, trace.stamps.stamp_at(1.25)) == ("lean", True, 1_250_000_000)
        assert {each.origin == "scenario" for tick, each in trace.inputs() if tick > 1000} == {False}
    assert_replays(second)
