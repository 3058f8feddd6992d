"""The messages of a run with no node: our own CDR, read back by rosbags and by rclpy."""

import numpy as np
from rclpy.serialization import deserialize_message
from rosbags.typesys import Stores, get_typestore
from runs import run

from fibril_simulation.ros.context import interface
from fibril_simulation.ros_messages.topics import TF_STATIC, TopicMap

STORE = get_typestore(Stores.ROS2_JAZZY)


def heard(plan, seconds=0.1, *inputs):
    wire, topics = TopicMap(plan, clock=True), {}
    sent = [each for frame in run(plan, seconds, *inputs) for each in wire.messages(frame, lambda tick: 10**9 + tick)]
    for channel, data in [(TF_STATIC, wire.static_message(0)), *sent]:
        message = STORE.deserialize_cdr(data, channel.type)
        assert bytes(STORE.serialize_cdr(message, channel.type)) == data
        topics.setdefault(channel.topic, []).append(deserialize_message(data, interface(channel.type)))
    assert topics.keys() <= {each.topic for each in wire.publications}
    return topics


def parents(topics):
    """Each frame's newest transform. None may have two parents."""
    edges = [each for message in topics["/tf_static"] + topics.get("/tf", []) for each in message.transforms]
    assert len({(each.header.frame_id, each.child_frame_id) for each in edges}) == len(
        {each.child_frame_id for each in edges}
    )
    return {each.child_frame_id: each for each in edges}


def into_root(tree, frame, points):
    while frame in tree:
        at, turn, frame = tree[frame].transform.translation, tree[frame].transform.rotation, tree[frame].header.frame_id
        twice = 2 * np.cross([turn.x, turn.y, turn.z], points)
        points = points + turn.w * twice + np.cross([turn.x, turn.y, turn.z], twice) + [at.x, at.y, at.z]
    return frame, points
