"""What each sensor topic of a bag holds: its numbers, when they were stamped, and when they arrived."""

from __future__ import annotations

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.ros_messages.channels import Channel
from fibril_simulation.ros_messages.readings import facts_of, readings_of
from fibril_simulation.studies.bags.clocks import Clock, Timing, find_clocks, fit_lag_line, quickest_arrivals
from fibril_simulation.studies.bags.reading import Bag, stamp_of

# A longer silence is a pause in the recording, not a run of lost messages.
_PAUSE_SECONDS = 1.0
_PAUSE_PERIODS = 20


class Scan(NamedTuple):
    """One message of a planar scanner."""

    angle_min: float
    angle_max: float
    ranges: Array


@dataclass(frozen=True)
class Stream:
    """One topic. Times are seconds from the start of the bag, and each array has a row for each message."""

    channel: Channel
    arrivals: Array
    times: Array
    """When each message would have arrived with no jitter, on the recorder's clock. With no stamps, the arrivals."""
    timing: Timing | None
    """None if the messages have no stamps."""
    readings: Mapping[str, Array]
    """By field and element, such as `position[elbow]`. NaN where a message lacks one."""
    nan_shares: Mapping[str, float]
    """For each field, the share of its numbers that the messages give as NaN."""
    scans: Sequence[Scan]
    facts: Mapping[str, Counter[Any]]
    """How many messages have each value of each of the channel's facts. A list is counted as a tuple."""

    @property
    def source(self) -> str:
        """The ID of the Device or of the controller's output."""
        return str(self.channel.facts["source"])


class RateAndLoss(NamedTuple):
    """How often a topic is sent, and the share of its messages that is lost."""

    rate: float
    """Hertz, counting the messages that were lost."""
    loss: float


def read_streams(plan: Plan, bag: Bag, channels: Mapping[str, Channel]) -> tuple[dict[str, Stream], list[Clock]]:
    """Read the topics that are the keys of `channels`, and find the clocks that stamped them."""
    collectors = {topic: _Collector(channel) for topic, channel in channels.items()}
    start = bag.start
    for topic, arrival, message in bag.messages(channels):
        stamp = stamp_of(message)
        collectors[topic].add((arrival - start) / 1e9, math.nan if stamp is None else (stamp - start) / 1e9, message)
    collectors = {topic: each for topic, each in collectors.items() if each.arrivals}
    fitted = {topic: fit_lag_line(np.array(each.arrivals), np.array(each.stamps)) for topic, each in collectors.items()}
    lines = {topic: line for topic, line in fitted.items() if line}
    device_delays = {each.id: each.settings.delay for each in plan.component_specs.devices}
    sources = {topic: channels[topic].facts["source"] for topic in lines}
    delays = {topic: device_delays[source] for topic, source in sources.items() if source in device_delays}
    clocks, timings = find_clocks(lines, delays, max((each.arrivals[-1] for each in collectors.values()), default=0))
    return {topic: each.finish(timings.get(topic)) for topic, each in collectors.items()}, clocks


def rate_and_loss(times: Array) -> RateAndLoss | None:
    """From the times of a periodic sender's messages. None if there are too few."""
    gaps = np.diff(np.sort(times))
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return None
    # Most of the shortest gaps are one period long, even if many messages were lost.
    period = float(gaps[gaps <= 1.6 * np.percentile(gaps, 20)].mean())
    gaps = gaps[gaps <= max(_PAUSE_SECONDS, _PAUSE_PERIODS * period)]
    for _ in range(2):
        period = float(gaps[gaps < 1.5 * period].mean())
    periods = np.round(gaps / period)
    # A message that is stamped late leaves a long gap and then a short one, so the counts are summed before use.
    sent = max(float(periods.sum()), len(gaps))
    return RateAndLoss(sent / float(gaps.sum()), 1 - len(gaps) / sent)


class _Collector:
    """Gathers one topic's messages in compact arrays."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.arrivals, self.stamps = array("d"), array("d")
        self._rows: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._scans: list[Scan] = []
        self._facts: dict[str, Counter[Any]] = defaultdict(Counter)

    def add(self, arrival: float, stamp: float, message: Any) -> None:
        for name, value in readings_of(self._channel, message).items():
            self._rows[name].append(len(self.arrivals))
            self._values[name].append(value)
        facts = facts_of(self._channel, message)
        for name, fact in facts.items():
            self._facts[name][tuple(fact) if isinstance(fact, list) else fact] += 1
        if "beams" in facts:
            self._scans.append(Scan(facts["angle_min"], facts["angle_max"], message.ranges.copy()))
        self.arrivals.append(arrival)
        self.stamps.append(stamp)

    def finish(self, timing: Timing | None) -> Stream:
        arrivals = np.array(self.arrivals)
        times = quickest_arrivals(timing.line, arrivals, np.array(self.stamps)) if timing else arrivals
        readings = {}
        by_field: dict[str, list[Any]] = defaultdict(list)
        for name, values in self._values.items():
            readings[name] = np.full(len(arrivals), math.nan)
            readings[name][np.array(self._rows[name])] = values
            by_field[name.partition("[")[0]].append(values)
        if self._scans:
            by_field["ranges"] = [each.ranges for each in self._scans]
        nan_shares = {
            field: sum(int(np.isnan(each).sum()) for each in parts) / max(sum(map(len, parts)), 1)
            for field, parts in by_field.items()
        }
        return Stream(self._channel, arrivals, times, timing, readings, nan_shares, self._scans, dict(self._facts))
