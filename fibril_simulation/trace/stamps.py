"""How a live run's ticks map to the stamps on the node's messages."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

Mark = tuple[int, int]
"""A tick, and its stamp in nanoseconds."""


@dataclass(frozen=True)
class StampMap:
    """Converts between simulated time and ROS stamps, by interpolating between marks.

    Two marks of one tick are a pause. If the second has the earlier stamp, `/clock` was rewound.
    """

    marks: tuple[Mark, ...]
    timestep: float
    last_tick: int

    def stamp_at(self, time: float) -> int | None:
        """The stamp, in nanoseconds, of a simulated time; None outside the marked part of the run."""
        tick = round(time / self.timestep, 6)
        for (tick_0, stamp_0), (tick_1, stamp_1) in self._segments():
            if tick_0 <= tick <= tick_1:
                return stamp_0 + round((tick - tick_0) * (stamp_1 - stamp_0) / max(tick_1 - tick_0, 1))
        return None

    def times_at(self, stamp_ns: int) -> list[float]:
        """The times of the ticks that had this stamp. There are several if `/clock` was rewound."""
        ticks = {
            tick_0 + round((stamp_ns - stamp_0) * (tick_1 - tick_0) / max(stamp_1 - stamp_0, 1))
            for (tick_0, stamp_0), (tick_1, stamp_1) in self._segments()
            if stamp_0 <= stamp_ns <= stamp_1
        }
        return [round(tick * self.timestep, 12) for tick in sorted(ticks) if tick <= self.last_tick]

    def marks_around(self, ticks: range) -> tuple[Mark, ...]:
        """The marks that the stamps of these ticks depend on."""
        first = bisect.bisect_left(self.marks, ticks.start, key=lambda mark: mark[0])
        stop = bisect.bisect_left(self.marks, ticks.stop, key=lambda mark: mark[0])
        return self.marks[max(first - 2, 0) : stop + 1]

    def _segments(self) -> Iterator[tuple[Mark, Mark]]:
        pace = self.timestep * 1e9
        for before, after in itertools.pairwise(self.marks):
            if after[0] > before[0] and after[1] > before[1]:
                pace = (after[1] - before[1]) / (after[0] - before[0])
            yield before, after
        if self.marks:
            # A killed run has frames after its last mark. Assume that they kept the last pace.
            tick, stamp = self.marks[-1]
            rest = max(self.last_tick - tick, 0)
            yield (tick, stamp), (tick + rest, stamp + round(rest * pace))
