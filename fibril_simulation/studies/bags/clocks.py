"""How a robot's clock differs from the recorder's, estimated from the stamps and arrivals of its messages.

A message's lag is its arrival less its stamp. Lag is the clocks' offset plus a latency that is never negative, so the
quickest messages trace the offset, and the slope of that line is the drift.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import import_extra

MAX_LATENCY_SECONDS = 0.05
"""A steady lag up to this long may be latency as well as skew. Topics whose lags are this close share a clock."""

# What the quickest messages are taken to need at most, when the clocks differ and it cannot be seen.
_UNSEEN_LATENCY_SECONDS = 0.005
_MIN_STAMPS = 5
_MAX_WINDOWS = 30
_MIN_MESSAGES_IN_A_WINDOW = 20
_MIN_JUMP_SECONDS = 0.01
# A queue that stalls for less than this is not taken for a jump of the clock.
_STALL_SECONDS = 2.0

Windows = Sequence[NDArray[np.int_]]
"""The rows of each run of successive messages."""


@dataclass(frozen=True)
class LagLine:
    """The lag of one topic's quickest messages: `start + slope * arrival`, in seconds from the bag's start.

    `jump` is how far the lag leaves that line, as when a clock is set. It is 0 for a steady clock.
    """

    start: float
    slope: float
    jump: float
    scatter: float
    """How much later than the quickest a typical message is, in seconds."""

    def at(self, arrivals: Array) -> Array:
        return self.start + self.slope * arrivals


@dataclass(frozen=True)
class Clock:
    """The clock that stamps some topics, against the recorder's."""

    topics: tuple[str, ...]
    skew: float
    """Seconds by which the stamps run ahead, at the start of the bag. It is negative if they run behind."""
    drift: float
    """Seconds that the stamps gain in a second."""
    jump: float
    """Seconds; 0 unless the clock was set, or changed its pace, during the recording."""


@dataclass(frozen=True)
class Timing:
    """How to put one topic's stamps on the recorder's clock."""

    line: LagLine
    latency: float
    """Seconds from acquisition to arrival, for its quickest messages."""
    doubt: tuple[float, float]
    """How many seconds too early, and how many too late, its times may be."""


def fit_lag_line(arrivals: Array, stamps: Array) -> LagLine | None:
    """None if too few messages have a stamp. A missing stamp is NaN."""
    stamped = np.isfinite(stamps)
    if stamped.sum() < max(_MIN_STAMPS, len(stamps) / 2):
        return None
    arrivals, lags = arrivals[stamped], (arrivals - stamps)[stamped]
    count = int(np.clip(len(lags) // _MIN_MESSAGES_IN_A_WINDOW, 1, _MAX_WINDOWS))
    windows = np.array_split(np.arange(len(lags)), count)
    # Slopes between near windows are not misled by a jump. Those between far ones are more exact.
    slope = _drift(arrivals, lags, windows, 0, max(count // 6, 1))
    floors = _floors(lags - slope * arrivals, windows)
    scatter = float(np.median([np.median((lags - slope * arrivals)[each]) for each in windows] - floors))
    if np.ptp(floors) > max(_MIN_JUMP_SECONDS, 2 * scatter):
        return LagLine(float(floors[0]), slope, float(np.ptp(floors)), scatter)
    slope = _drift(arrivals, lags, windows, slope, max(count // 2, 1))
    return LagLine(float(np.percentile(_floors(lags - slope * arrivals, windows), 25)), slope, 0, scatter)


def _quickest(lags: Array, windows: Windows) -> list[int]:
    """The row with the second least lag in each window. The very least may have a wrong stamp."""
    return [int(each[lags[each].argsort()[1]]) for each in windows]


def _floors(lags: Array, windows: Windows) -> Array:
    return lags[_quickest(lags, windows)]


def _drift(arrivals: Array, lags: Array, windows: Windows, slope: float, apart: int) -> float:
    """The median slope of the lag between the quickest messages of windows that are so many `apart`."""
    if len(windows) < 3:
        return 0
    # Under drift a window's least lag is at its edge, so the second pass looks again with the drift taken out.
    for _ in range(2):
        rows = np.array(_quickest(lags - slope * arrivals, windows))
        spans = arrivals[rows[apart:]] - arrivals[rows[:-apart]]
        if not (spans > 0).all():
            return 0
        slope = float(np.median((lags[rows[apart:]] - lags[rows[:-apart]]) / spans))
    return slope


def find_clocks(
    lines: Mapping[str, LagLine], delays: Mapping[str, float], duration: float
) -> tuple[list[Clock], dict[str, Timing]]:
    """Group topics by their clock, and split each topic's lag into that clock's offset and a latency.

    `delays` has the Manifest's delay for the topics that have one. A steady latency that all of a clock's topics share
    looks exactly like skew, so the quickest topic is taken to have the least of those delays, and the rest is skew.
    """
    middle = {topic: line.start + line.slope * duration / 2 for topic, line in lines.items()}
    groups: list[list[str]] = []
    for topic in sorted(lines, key=middle.__getitem__):
        for group in groups:
            near = middle[topic] - middle[group[0]] < MAX_LATENCY_SECONDS + delays.get(topic, 0)
            in_step = abs(lines[topic].slope - lines[group[0]].slope) * duration < _MIN_JUMP_SECONDS
            if near and in_step:
                group.append(topic)
                break
        else:
            groups.append([topic])
    clocks, timings = [], {}
    for group in groups:
        quickest = lines[group[0]]
        least_delay = min((delays[topic] for topic in group if topic in delays), default=0)
        offset = middle[group[0]] - least_delay
        slope = float(np.median([lines[topic].slope for topic in group]))
        drift = -slope if abs(slope) * duration > max(quickest.scatter / 2, 1e-4) else 0
        skew = least_delay - quickest.start if drift or quickest.jump else -offset
        clocks.append(Clock(tuple(sorted(group)), round(skew, 6) + 0.0, drift, quickest.jump))
        may_be_one_clock = middle[group[0]] >= -1e-6 and offset <= MAX_LATENCY_SECONDS and not quickest.jump
        if may_be_one_clock:
            doubt = (max(-offset, 0), max(offset, 0))
        else:
            doubt = (0, max(_UNSEEN_LATENCY_SECONDS, quickest.scatter))
        for topic in group:
            timings[topic] = Timing(lines[topic], middle[topic] - offset, doubt)
    return clocks, timings


def quickest_arrivals(line: LagLine, arrivals: Array, stamps: Array) -> Array:
    """When each message would have arrived, had it been as quick as the quickest. It is on the recorder's clock."""
    stamped = np.isfinite(stamps)
    floor = line.at(arrivals[stamped])
    if line.jump:
        # An opening follows the lower edge of the lags, and keeps a step where it is.
        width = max(int(stamped.sum() * _STALL_SECONDS / max(np.ptp(arrivals), _STALL_SECONDS)), 1)
        above = (arrivals - stamps)[stamped] - floor
        floor = floor + import_extra("scipy.ndimage", "studies").grey_opening(above, size=width | 1)
    times = arrivals.copy()
    times[stamped] = stamps[stamped] + floor
    # A stamp that is far from all others is wrong, and then the arrival is the better guess.
    wrong = (times > arrivals + MAX_LATENCY_SECONDS) | (times < arrivals - _STALL_SECONDS)
    times[wrong] = arrivals[wrong]
    return times


def describe(clock: Clock) -> str:
    """One sentence, without a full stop."""
    side = "ahead of" if clock.skew > 0 else "behind"
    words = f"the stamps of {', '.join(clock.topics)} run {abs(clock.skew):.3f} s {side} the recorder's clock (skew)"
    if clock.drift:
        words += f", and {'gain' if clock.drift > 0 else 'lose'} {abs(clock.drift) * 1e6:.0f} ppm (drift)"
    if clock.jump:
        words += f", and jump by {clock.jump:.3f} s"
    return words


def differs(clock: Clock) -> bool:
    """Whether there is anything to say of it."""
    return bool(abs(clock.skew) >= 0.001 or clock.drift or clock.jump)
