"""Compares the topics that the node would publish and subscribe to with those in a real robot's bag."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.ros_messages.channels import Channel
from fibril_simulation.ros_messages.readings import device_type_for
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.studies.bags.clocks import Clock, differs
from fibril_simulation.studies.bags.message_mismatches import Mismatch, message_mismatches
from fibril_simulation.studies.bags.reading import Bag
from fibril_simulation.studies.bags.streams import read_streams

_TWISTS = {"geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"}
# Each policy's strict value, and its lax one.
_QOS_POLICIES = {"reliability": ("reliable", "best_effort"), "durability": ("transient_local", "volatile")}


@dataclass(frozen=True)
class Conformance:
    """What `conform` found."""

    compared: list[str]
    mismatches: list[Mismatch]
    not_compared: list[str]
    """Command topics that the bag lacks, and topics of the bag that no hardware would publish."""
    clocks: list[Clock]
    """The clocks that differ from the recorder's. They are no mismatch, since no Manifest could have them."""

    @property
    def fix(self) -> dict[str, Any]:
        """The parameter set that mends all that a parameter set can."""
        return {key: value for each in self.mismatches for key, value in each.fix.items()}


@dataclass
class _Pairing:
    """Which topic of the bag stands for each channel."""

    topics: dict[Channel, str]
    unpaired: dict[str, str]
    """The type of each of the bag's other topics."""
    mismatches: list[Mismatch] = field(default_factory=list)
    absent_commands: list[str] = field(default_factory=list)


def conform(plan: Plan, bag: Bag, ignored: Collection[str] = ()) -> Conformance:
    topic_map = TopicMap(plan)
    skipped = {"/" + each.lstrip("/") for each in ignored}
    published = [each for each in topic_map.publications if "source" in each.facts]
    published = [each for each in published if each.absolute_topic not in skipped]
    commands = [each.channel for each in topic_map.subscriptions if each.channel.key]
    commands = [each for each in commands if each.absolute_topic not in skipped]
    pairing = _pair(bag, published, commands, skipped)
    if not pairing.topics:
        ours = ", ".join(each.absolute_topic for each in published)
        problem = f"no topic matches the Manifest's ({ours}) by name or type; is this the robot's bag?"
        raise InputError(problem, file=bag.path)
    readable = {
        topic: channel
        for channel, topic in pairing.topics.items()
        if channel in published and bag.connections[topic].msgtype == channel.type
    }
    streams, clocks = read_streams(plan, bag, readable)
    mismatches, not_compared = pairing.mismatches, pairing.absent_commands
    for channel, topic in pairing.topics.items():
        mismatches += _connection_mismatches(bag, channel, topic, is_command=channel in commands)
        if topic in streams and streams[topic].channel is channel:
            mismatches += message_mismatches(plan, topic, streams[topic])
    for topic, message_type in pairing.unpaired.items():
        if device := device_type_for(message_type):
            advice = f"add a Device of type {device} on this topic; if no hardware publishes it, pass --ignore {topic}"
            mismatches.append(Mismatch(topic, "presence", True, False, advice=advice))
        else:
            not_compared.append(topic)
    compared = sorted(set(pairing.topics.values()))
    return Conformance(compared, mismatches, sorted(not_compared), list(filter(differs, clocks)))


def _pair(bag: Bag, published: Sequence[Channel], commands: Sequence[Channel], skipped: Collection[str]) -> _Pairing:
    """Pair each channel with the topic of its name or, failing that, with the most alike one of its type."""
    channels = (*published, *commands)
    topics = {each: each.absolute_topic for each in channels if each.absolute_topic in bag.connections}
    taken = {*topics.values(), *skipped}
    pairing = _Pairing(topics, {topic: each.msgtype for topic, each in bag.connections.items() if topic not in taken})
    for channel in channels:
        if channel in topics:
            continue
        alike = [topic for topic, kind in pairing.unpaired.items() if _same_kind(kind, channel.type)]
        is_second_way_in = channel in commands and channel.id != channel.facts["input"]
        if alike and not is_second_way_in and not channel.type.startswith("std_msgs/"):
            topic = max(alike, key=lambda each: SequenceMatcher(None, each, channel.topic).ratio())
            topics[channel] = topic
            del pairing.unpaired[topic]
            fix: dict[str, Any] = {f"{channel.key}.topic": topic.removeprefix("/")}
            pairing.mismatches.append(Mismatch(topic, "name", topic, channel.absolute_topic, fix))
        elif channel in commands:
            pairing.absent_commands.append(channel.absolute_topic)
        else:
            fix = {f"{channel.key}.enabled": False}
            pairing.mismatches.append(Mismatch(channel.absolute_topic, "presence", False, True, fix))
    return pairing


def _same_kind(theirs: str, ours: str) -> bool:
    return theirs == ours or {theirs, ours} == _TWISTS


def _connection_mismatches(bag: Bag, channel: Channel, topic: str, *, is_command: bool) -> Iterator[Mismatch]:
    """In the topic's type and its QoS."""
    connection = bag.connections[topic]
    if {connection.msgtype, channel.type} == _TWISTS:
        fix = {f"{channel.key}.stamped": connection.msgtype.endswith("Stamped")}
        yield Mismatch(topic, "type", connection.msgtype, channel.type, fix)
    elif connection.msgtype != channel.type:
        advice = f"set {channel.key}.type if that is one of its choices, or else give {channel.id} another topic"
        yield Mismatch(topic, "type", connection.msgtype, channel.type, advice=advice)
    for profile in getattr(connection.ext, "offered_qos_profiles", ())[:1]:
        for policy, (strict, lax) in _QOS_POLICIES.items():
            theirs, ours = getattr(profile, policy).name.lower(), getattr(channel.qos, policy)
            hears_any_publisher = is_command and ours == lax
            if theirs in (strict, lax) and theirs != ours and not hears_any_publisher:
                yield Mismatch(topic, policy, theirs, ours, {f"{channel.key}.qos.{policy}": theirs})
