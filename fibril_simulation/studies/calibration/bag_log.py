"""A real robot's bag under the Manifest's names: its commands, and its sensor topics on the recorder's clock."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.ros_messages.channels import Channel, Subscription
from fibril_simulation.ros_messages.topics import TopicMap
from fibril_simulation.studies.bags.clocks import Clock, differs
from fibril_simulation.studies.bags.reading import Bag, open_bag
from fibril_simulation.studies.bags.streams import Stream, read_streams
from fibril_simulation.studies.calibration.recording import LoggedCommands, Recording, Series, Window, make_recording

_MAX_TOPICS_LISTED = 20
_CONFORM = "`fibril_sim conform` says what to change"


@dataclass(frozen=True)
class BagLog:
    """Times are seconds from the start of the bag. A command counts from when the recorder logged it."""

    path: Path
    plan: Plan
    commands: LoggedCommands
    streams: Mapping[str, Stream]
    clocks: Sequence[Clock]

    def selectors(self) -> list[str]:
        """The scalar signals that the bag has."""
        return [self._selector(stream, name) for stream in self.streams.values() for name in stream.readings]

    def recording(self, selectors: Collection[str], by_arrival: Collection[str], window: Window) -> Recording:
        """Of the signals that the bag has. Devices in `by_arrival` are timed by arrival, others by acquisition."""
        series, doubts = {}, [(0.0, 0.0)]
        for stream in self.streams.values():
            times, delivered = stream.times, True
            if stream.timing and stream.source in by_arrival:
                times = times + np.median(stream.arrivals - times)
            elif stream.timing:
                times, delivered = times - stream.timing.latency, False
            for name, values in stream.readings.items():
                selector = self._selector(stream, name)
                if selector in selectors:
                    series[selector] = Series(times, values, delivered)
                    if stream.timing and not delivered:
                        doubts.append(stream.timing.doubt)
        recording = make_recording(self.path, self.plan.timestep, [self.commands], series, window)
        early, late = np.max(doubts, axis=0).tolist()
        return replace(recording, latency_doubt=(early, late), clocks=tuple(filter(differs, self.clocks)))

    def _selector(self, stream: Stream, reading: str) -> str:
        kind = "device" if stream.source in self.plan.layout.devices else "output"
        return f"{kind}:{stream.source}.{reading}"


def read_bag_log(path: Path, plan: Plan, sources: Collection[str], warn: Callable[[str], None]) -> BagLog:
    """Read the commands, and the topics of the Devices and outputs whose IDs are in `sources`."""
    topic_map = TopicMap(plan)
    expected = [each for each in topic_map.publications if each.facts.get("source") in sources]
    with open_bag(path) as bag:
        subscriptions = {topic: each for each in topic_map.subscriptions if (topic := bag.topic_of(each.channel))}
        channels = {topic: each for each in expected if (topic := bag.topic_of(each))}
        if not channels:
            ours = ", ".join(each.absolute_topic for each in expected) or "none"
            theirs = ", ".join(list(bag.connections)[:_MAX_TOPICS_LISTED])
            raise InputError(f"no topic matches the Manifest's ({ours}); it has {theirs}. {_CONFORM}", file=path)
        _refuse_other_types(bag, channels | {topic: each.channel for topic, each in subscriptions.items()})
        if not subscriptions:
            warn(f"{path} has none of the Manifest's command topics, so the robot is taken to have had no commands")
        commands = _read_commands(bag, plan, subscriptions, warn)
        return BagLog(path, plan, commands, *read_streams(plan, bag, channels))


def _refuse_other_types(bag: Bag, channels: Mapping[str, Channel]) -> None:
    for topic, channel in channels.items():
        theirs = bag.connections[topic].msgtype
        if theirs != channel.type:
            raise InputError(f"{topic} is a {theirs}, not a {channel.type}; {_CONFORM}", file=bag.path)


def _read_commands(
    bag: Bag, plan: Plan, subscriptions: Mapping[str, Subscription], warn: Callable[[str], None]
) -> LoggedCommands:
    times, inputs, refusals = [], [], []
    start = bag.start
    for topic, arrival, message in bag.messages(subscriptions):
        try:
            external = ExternalInput._make(plan.check(ExternalInput(*subscriptions[topic].decode(message))))
        except InputError as error:
            refusals.append(f"{topic}: {error}")
            continue
        times.append((arrival - start) / 1e9)
        inputs.append(external)
    if refusals:
        warn(f"{bag.path}: {len(refusals)} commands are dropped, as the node would; the first is {refusals[0]}")
    return LoggedCommands(times, inputs)
