"""Whether the node's topics are those of a real robot's bag."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.ros_messages.channels import Channel
from fibril_simulation.ros_messages.readings import device_type_for, facts_of
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.studies.bags import Bag, stamp_of

RATE_TOLERANCE = 0.1
_MESSAGES_READ = 200
_TWISTS = {"geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"}
_OF_THE_TOPIC = ("frame_id", "child_frame_id", "fields")


@dataclass(frozen=True)
class Mismatch:
    """`fix` is a parameter set. Where none can mend it, `advice` says what to do."""

    topic: str
    what: str
    bag: Any
    simulation: Any
    fix: Mapping[str, Any] = field(default_factory=dict)
    advice: str = ""


@dataclass(frozen=True)
class Conformance:
    compared: list[str]
    mismatches: list[Mismatch]
    not_compared: list[str]
    """Command topics that the bag lacks, and topics of the bag that no hardware would publish."""


def conform(plan: Plan, bag: Bag, ignored: Collection[str] = ()) -> Conformance:
    wire, skipped = TopicMap(plan), {"/" + each.lstrip("/") for each in ignored}
    published = [each for each in wire.publications if "source" in each.facts and each.absolute_topic not in skipped]
    commands = [
        each.channel for each in wire.subscriptions if each.channel.key and each.channel.absolute_topic not in skipped
    ]
    found = {each: each.absolute_topic for each in (*published, *commands) if each.absolute_topic in bag.connections}
    spare = {topic: each.msgtype for topic, each in bag.connections.items() if topic not in {*found.values(), *skipped}}
    mismatches, not_compared = [], []
    for channel in (each for each in (*published, *commands) if each not in found):
        alike = [topic for topic, type in spare.items() if type == channel.type or {type, channel.type} == _TWISTS]
        is_optional = channel in commands and channel.id != channel.facts["input"]
        if alike and not is_optional and not channel.type.startswith("std_msgs/"):
            found[channel] = topic = max(alike, key=lambda each: SequenceMatcher(None, each, channel.topic).ratio())
            del spare[topic]
            mismatches.append(
                Mismatch(topic, "name", topic, channel.absolute_topic, {f"{channel.key}.topic": topic[1:]})
            )
        elif channel in commands:
            not_compared.append(channel.absolute_topic)
        else:
            mismatches.append(
                Mismatch(channel.absolute_topic, "presence", False, True, {f"{channel.key}.enabled": False})
            )
    if not found:
        ours = ", ".join(each.absolute_topic for each in published)
        raise InputError(
            f"no topic matches the Manifest's ({ours}) by name or type; is this the robot's bag?", file=bag.path
        )
    for channel, topic in found.items():
        mismatches += _differences(plan, bag, channel, topic, channel in commands)
    for topic, type in spare.items():
        if device := device_type_for(type):
            advice = f"add a Device of type {device} on this topic; if no hardware publishes it, pass --ignore {topic}"
            mismatches.append(Mismatch(topic, "presence", True, False, advice=advice))
        else:
            not_compared.append(topic)
    return Conformance(sorted(set(found.values())), mismatches, sorted(not_compared))


def _differences(plan: Plan, bag: Bag, channel: Channel, topic: str, is_command: bool) -> Iterator[Mismatch]:
    connection = bag.connections[topic]
    if (type := connection.msgtype) != channel.type:
        if {type, channel.type} == _TWISTS:
            yield Mismatch(topic, "type", type, channel.type, {f"{channel.key}.stamped": type.endswith("Stamped")})
        else:
            advice = f"set {channel.key}.type if that is one of its choices, or else give {channel.id} another topic"
            yield Mismatch(topic, "type", type, channel.type, advice=advice)
    for profile in getattr(connection.ext, "offered_qos_profiles", ())[:1]:
        for policy, strict, lax in (
            ("reliability", "reliable", "best_effort"),
            ("durability", "transient_local", "volatile"),
        ):
            theirs, ours = getattr(profile, policy).name.lower(), getattr(channel.qos, policy)
            # A lax subscriber hears any publisher.
            if theirs in (strict, lax) and theirs != ours and not (is_command and ours == lax):
                yield Mismatch(topic, policy, theirs, ours, {f"{channel.key}.qos.{policy}": theirs})
    if is_command or type != channel.type:
        return
    messages = list(itertools.islice(bag.messages([topic]), _MESSAGES_READ))
    source = channel.facts["source"]
    owner = next(
        each
        for each in (*plan.component_specs.devices, *plan.component_specs.controllers)
        if source in (each.id, f"{each.id}/odom")
    )
    # A camera's four topics take their frame from the Device's own entry.
    topic_key = channel.key.removesuffix(channel.id.removeprefix(source))
    for name, theirs in facts_of(channel, messages[0][2]).items():
        if name in channel.facts and not _agree(theirs, ours := channel.facts[name]):
            key = (
                f"{topic_key}.{name}"
                if name in _OF_THE_TOPIC
                else f"{owner.key}.{'joints' if name == 'name' else name}"
            )
            if name == "encoding":
                key = f"{channel.key}.encoding"
            value = theirs.removeprefix(owner.prefix) if isinstance(theirs, str) else theirs
            if name == "name" and (
                unknown := [each for each in theirs if f"joint:{each}.position" not in plan.layout.by_selector]
            ):
                yield Mismatch(
                    topic,
                    "joint names",
                    theirs,
                    ours,
                    advice=f"the model has no joint {', '.join(unknown)}; rename its joints",
                )
            else:
                yield Mismatch(topic, "joint names" if name == "name" else name, theirs, ours, {key: value})
    if (rate := _rate(messages)) and abs(rate / channel.rate - 1) > RATE_TOLERANCE:
        is_odometry = source in plan.layout.outputs
        fix = {f"{owner.key}.{'odometry_' * is_odometry}rate": rate}
        advice = "its encoder and its controller must run at least as fast" * (is_odometry and rate > channel.rate)
        yield Mismatch(topic, "rate", rate, channel.rate, fix, advice)


def _agree(theirs: Any, ours: Any) -> bool:
    if isinstance(theirs, float):
        return bool(np.isclose(theirs, ours, rtol=1e-3, atol=1e-4))
    return bool(list(theirs) == list(ours) if isinstance(theirs, list) else theirs == ours)


def _rate(messages: list[tuple[str, int, Any]]) -> float | None:
    """Hertz, to three digits. Gaps in the recording are left out."""
    stamps = [stamp_of(message) for _, _, message in messages]
    periods = np.diff([arrival for _, arrival, _ in messages] if None in stamps[1:] else [each or 0 for each in stamps])
    periods = periods[periods <= 3 * np.percentile(periods, 75)] if len(periods) > 1 else periods
    return float(f"{1e9 / periods.mean():.3g}") if len(periods) and periods.mean() > 0 else None
