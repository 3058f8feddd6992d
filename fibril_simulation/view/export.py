"""Exports a trace as a rosbag2 of the topics that the node would have published under `use_sim_time`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.host.clock import SimulatedClock
from fibril_simulation.manifest.ros import Qos
from fibril_simulation.outputs import output_folder
from fibril_simulation.ros_messages.topics import TF_STATIC, TopicMap
from fibril_simulation.trace.reader import Trace


def export_bag(
    trace: Trace, plan: Plan, folder: Path, start: float | None, end: float | None, progress: Callable[[int], object]
) -> int:
    """Write the bag, and return how many messages it has. Each is logged at the simulated time of its delivery."""
    rosbag2 = import_extra("rosbags.rosbag2", "bags")
    types = import_extra("rosbags.typesys", "bags")
    trace.require_window(start, end)
    topics = TopicMap(plan, clock=True)
    store = types.get_typestore(types.Stores.ROS2_JAZZY)
    for message_type in (each.own_type for each in topics.publications):
        if message_type and message_type.name not in store.types:
            if not message_type.definition:
                raise InputError(f"{message_type.name} is no part of ROS, so its MessageType needs a `definition`")
            store.register(types.get_types_from_msg(message_type.definition, message_type.name))
    clock = SimulatedClock(plan.timestep)
    for tick, external in trace.inputs():
        clock.follow(tick, [external])
    count = 0
    with (
        output_folder(folder) as bag,
        rosbag2.Writer(bag.partial, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer,
    ):
        by_topic = {each.absolute_topic: each for each in topics.publications}
        connections = {
            topic: writer.add_connection(
                topic, each.type, typestore=store, offered_qos_profiles=[_qos_profile(each.qos)]
            )
            for topic, each in by_topic.items()
        }
        for done, frame in enumerate(trace.frames(start, end)):
            first = [] if done else [(TF_STATIC, topics.static_message(clock.stamp(frame.tick)))]
            for channel, message in (*first, *topics.messages(frame, clock.stamp)):
                writer.write(connections[channel.absolute_topic], round(frame.time * 1e9), message)
                count += 1
            if done % 1000 == 0:
                progress(done)
    return count


def _qos_profile(qos: Qos) -> Any:
    kinds = import_extra("rosbags.interfaces", "bags")
    reliability = kinds.QosReliability[str(qos.reliability).upper()]
    durability = kinds.QosDurability[qos.durability.upper()]
    unset, liveliness = kinds.QosTime(0, 0), kinds.QosLiveliness.AUTOMATIC
    return kinds.Qos(
        kinds.QosHistory.KEEP_LAST, qos.depth, reliability, durability, unset, unset, liveliness, unset, False
    )
