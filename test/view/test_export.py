from collections import defaultdict

from live import live
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from ruamel.yaml import YAML
from runs import cli, example, write_manifest

from fibril_simulation.examples import resolve_manifest
from fibril_simulation.ros.context import interface
from fibril_simulation.ros_messages.topics import TopicMap

DRIVE = {"until": 60, "input": "base/command", "value": {"vx": 0.2, "wz": 0.8}}


def test_the_bag_holds_the_messages_that_the_node_published(tmp_path):
    channels = {each.topic.lstrip("/"): each.type for each in TopicMap(example("rover"), clock=True).publications}
    # Deep queues, and no hurry, so that no message is dropped on a busy machine.
    deep = {f"ros.topics.{id}.qos.depth": 5000 for id in ("imu", "joint_states", "base/odom")}
    keys = {
        "scenario": write_manifest(tmp_path, parameters=deep, inputs=[DRIVE]),
        "use_sim_time": True,
        "start_paused": True,
        "real_time_factor": 0,
    }
    with live(tmp_path, manifest="example:rover", trace_path="run.mcap", **keys) as node:
        heard = {topic: node.listen(topic, type) for topic, type in channels.items()}
        while len(heard["scan"]) < 5 or not all(heard.values()):
            node.standard("step_simulation", steps=20)
        assert node.stop() == 0
    assert cli("trace", "export", tmp_path / "run.mcap", "--output", tmp_path / "bag").status == 0
    stored = defaultdict(list)
    with AnyReader([tmp_path / "bag"]) as bag:
        for connection, _, data in bag.messages():
            assert bag.deserialize(data, connection.msgtype).__msgtype__ == channels[connection.topic[1:]]
            stored[connection.topic[1:]].append(deserialize_message(bytes(data), interface(connection.msgtype)))
    assert stored.keys() == heard.keys() and stored["tf_static"] == heard["tf_static"]
    # While paused the node also tells the time between two ticks of the clock, and pauses are not recorded.
    ticking = [each for each in heard["clock"] if not each.clock.nanosec % 4_000_000]
    assert ticking and all(each in stored["clock"] for each in ticking)
    # Listening began after frame 0, and ended before the last.
    for topic in ("scan", "imu", "odom", "joint_states", "tf"):
        first = stored[topic].index(heard[topic][0])
        assert stored[topic][first : first + len(heard[topic])] == heard[topic]


def test_the_rviz_configuration_shows_topics_that_the_rover_has():
    displays = YAML(typ="safe").load(resolve_manifest("example:rover/rover.rviz"))["Visualization Manager"]["Displays"]
    published = {each.absolute_topic: each.type for each in TopicMap(example("rover", profile="sensors")).publications}
    shown = {each["Topic"]["Value"]: each["Class"] for each in displays if "Topic" in each}
    assert len(shown) == 4 and all(published[topic].endswith(kind.rpartition("/")[2]) for topic, kind in shown.items())
