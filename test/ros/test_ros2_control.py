"""The node under a client that reads and writes as ros2_control's JointStateTopicSystem does."""

import math
import re
from xml.etree import ElementTree

import pytest
from drafts import case, drafted
from live import live
from manual_pages import PAGES, blocks
from runs import cli, example
from sensor_msgs.msg import JointState

from fibril_simulation.ros_messages.topics import TopicMap

FIELDS = ("position", "velocity", "effort")
LINK = '<link name="{0}_link"><inertial><mass value="0.1"/><inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/></inertial></link>'
JOINT = '<joint name="{0}" type="{1}"><parent link="base_link"/><child link="{0}_link"/><origin xyz="0.1 0 0.1"/><axis xyz="{2}"/><limit lower="-1" upper="1" effort="20" velocity="5"/></joint>'
INTERFACES = {
    "finger": (["position"], ["position"]),
    "left": (["velocity"], ["position", "velocity"]),
    "shoulder": (["position", "velocity"], ["position", "velocity"]),
    "right": (["velocity"], ["position", "velocity"]),
}


def declaration(interfaces):
    def tags(kind, names):
        return "".join(f'<{kind}_interface name="{name}"/>' for name in names)

    joints = (
        f'<joint name="{name}">{tags("command", commands)}{tags("state", states)}</joint>'
        for name, (commands, states) in interfaces.items()
    )
    return f'<ros2_control name="robot" type="system">{"".join(joints)}</ros2_control>'


class Hardware:
    """It packs each array by the declared command interfaces, and refuses a finite state that is not declared."""

    def __init__(self, node, xml):
        joints = list(ElementTree.fromstring(xml).iter("joint"))
        self.commands, self.states = (
            {joint.get("name"): [each.get("name") for each in joint.iter(f"{kind}_interface")] for joint in joints}
            for kind in ("command", "state")
        )
        self.node, self.heard = node, node.listen("robot_joint_states", "sensor_msgs/msg/JointState")
        self.publisher = node.publisher("robot_joint_commands", "sensor_msgs/msg/JointState")

    def read(self):
        values = {}
        for message in self.heard[-1:]:
            for field in FIELDS:
                for name, value in zip(message.name, getattr(message, field), strict=False):
                    if name in self.states and math.isfinite(value):
                        assert field in self.states[name]
                        values[f"{name}/{field}"] = value
        return values

    def reach(self, wanted):
        message = JointState(name=list(self.commands))
        for name, fields in self.commands.items():
            for field in fields:
                getattr(message, field).append(wanted.get(f"{name}/{field}", math.nan))
        self.node.send_until(
            self.publisher,
            message,
            lambda: all(abs(self.read().get(key, math.inf) - value) < 0.05 for key, value in wanted.items()),
        )


def test_a_drafted_mobile_manipulator_takes_packed_commands_and_gives_only_declared_states(tmp_path):
    arm = [
        text.format(*joint)
        for joint in (("shoulder", "revolute", "0 0 1"), ("finger", "prismatic", "0 1 0"))
        for text in (LINK, JOINT)
    ]
    draft = drafted(tmp_path, case("offset_axle.urdf", *arm, declaration(INTERFACES)))
    with live(tmp_path, manifest=draft.path, manifest_profile="ros2_control") as node:
        moving, static = (node.listen(topic, "tf2_msgs/msg/TFMessage") for topic in ("tf", "tf_static"))
        Hardware(node, declaration(INTERFACES)).reach(
            {"finger/position": 0.08, "left/velocity": 2, "shoulder/position": 0.5, "right/velocity": 3}
        )
        node.until(lambda: static)
        assert not moving and not static[0].transforms and "dropped" not in node.log


def test_the_manuals_block_drives_the_example_rover(tmp_path):
    block = next(each.text for each in blocks(PAGES["hardware.md"]) if "<ros2_control" in each.text)
    with live(tmp_path, manifest="example:rover", manifest_profile="ros2_control") as node:
        Hardware(node, block).reach({"wheel_l/velocity": 4, "wheel_r/velocity": -4})


def test_the_example_arm_has_the_profile_too():
    topics = TopicMap(example("arm", profile="ros2_control"))
    (states,) = (each for each in topics.publications if each.topic == "robot_joint_states")
    assert states.facts["fields"] == ["position", "velocity"]
    assert "robot_joint_commands" in {each.channel.topic for each in topics.subscriptions}


@pytest.mark.parametrize("declared", [True, False])
def test_init_prints_the_block_to_paste(tmp_path, declared):
    (tmp_path / "robot.urdf").write_text(
        case("offset_axle.urdf", declaration({"left": (["velocity"], ["position"])}) if declared else "")
    )
    status, out, err = cli("init", tmp_path / "robot.urdf", "--output", tmp_path / "simulation.yaml")
    block = ElementTree.fromstring(re.search(r"<(ros2_control|hardware)\b.*</\1>", out, re.DOTALL)[0])
    assert status == 0 and block.findtext(".//plugin") == "joint_state_topic_hardware_interface/JointStateTopicSystem"
    assert block.findtext(".//param[@name='trigger_joint_command_threshold']") == "-1"
    assert [each.get("name") for each in block.iter("joint")] == ([] if declared else ["left", "right"])
    assert ("add left/velocity" in err) == declared
