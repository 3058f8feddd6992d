"""`explain` runs a real stack again. This one has no lockstep, so it must give the same result several times."""

import sys

from runs import cli
from sliders import slider_test

NODE = """\
import rclpy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

rclpy.init()
node = rclpy.create_node("driver", start_parameter_services=False)
command = node.create_publisher(Float64, "m/command", 10)
node.create_subscription(JointState, "enc", lambda state: command.publish(Float64(data=-state.position[0])), 10)
rclpy.spin(node)
"""


def test_a_cause_that_acts_through_a_stack_is_confirmed_only_by_running_it(tmp_path):
    (tmp_path / "node.py").write_text(NODE)
    offset = {"at": 0.05, "input": "device:enc/fault", "value": {"type": "offset", "value": 9}}
    scenario = {"duration": 3, "inputs": [offset], "expect": [{"signal": "joint:x.position", "min": -0.1}]}
    file = slider_test(tmp_path, stack={"command": [sys.executable, "node.py"], "timeout": 100}, scenario=scenario)
    assert cli("test", file, "--trace-detail", "lean", "--output", tmp_path / "out").status == 1
    [trace] = (tmp_path / "out").rglob("*.mcap")

    guessed = cli("explain", trace, "--json").json
    assert [(each["key"], each["confirmed"]) for each in guessed["causes"]] == [("device:enc/fault", False)]
    shown = cli("explain", trace, "--scenario", file, "--jobs", 2, "--json").json
    assert [(each["key"], each["confirmed"]) for each in shown["causes"]] == [("device:enc/fault", True)]
    assert shown["runs"] >= 7
