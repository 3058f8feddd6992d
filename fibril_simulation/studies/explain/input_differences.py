"""The Changes from a reference to a run, in its commands, faults and pushes."""

from __future__ import annotations

import bisect
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from fibril_simulation.studies.explain.recipe import Change, Recipe, in_words
from fibril_simulation.studies.explain.timeline import STREAM_GAP, Command, Interval, Timeline, by_id, is_fault

MAX_CHANGES_OF_AN_INPUT = 32
_MAX_SWAPS_MOVED_PAST = 8
_BRIEF = 0.1 + 1e-9
"""Seconds. A value that lasts no longer is part of a varying stream, and is not a change of its own."""


@dataclass(frozen=True)
class _Swap:
    """Inputs of one ID that only the run has, and those that the reference has in their place."""

    own: tuple[Command, ...] = ()
    restored: tuple[Command, ...] = ()

    @property
    def start(self) -> float:
        return min(each[0].at for each in (self.own, self.restored) if each)

    @property
    def end(self) -> float:
        return max(each[-1].at for each in (self.own, self.restored) if each)

    def __add__(self, later: _Swap) -> _Swap:
        return _Swap(self.own + later.own, self.restored + later.restored)


def input_changes(reference: Timeline, run: Timeline, run_end: float, reference_end: float) -> list[Change]:
    """What differs while both runs last, earliest first. A fault or a push of the run counts at any time."""
    swaps: list[_Swap] = []
    earlier, later = by_id(reference.commands), by_id(run.commands)
    for name in earlier | later:
        own = [each for each in later.get(name, ()) if each.at < reference_end]
        swaps += _command_swaps(earlier.get(name, []), own, run_end)
    earlier_intervals = by_id(each for each in reference.intervals if each.at < run_end)
    later_intervals = by_id(run.intervals)
    for name in earlier_intervals | later_intervals:
        swaps += _interval_swaps(
            earlier_intervals.get(name, []), later_intervals.get(name, []), min(run_end, reference_end)
        )
    return sorted(map(_change, swaps), key=lambda change: change.time or 0.0)


def disturbances(run: Timeline) -> list[Change]:
    """Each fault and push of a run."""
    return input_changes(Timeline(), Timeline(tuple(run.intervals)), math.inf, math.inf)


def sent_other_values(reference: Timeline, run: Timeline, end: float) -> bool:
    """Whether the commands before `end` differ by more than the timing in which any two live runs do."""
    earlier, later = (by_id(each.commands) for each in (reference, run))
    for name in earlier | later:
        old, new = earlier.get(name, []), later.get(name, [])
        for ours, theirs in ((old, new), (new, old)):
            for each in ours:
                if each.at < end and all(other.value != each.value for other in _near(theirs, each.at)):
                    return True
    return False


def _near(commands: Sequence[Command], time: float) -> Sequence[Command]:
    start = bisect.bisect_left(commands, time - _BRIEF, key=lambda each: each.at)
    return commands[start : bisect.bisect_right(commands, time + _BRIEF, key=lambda each: each.at)]


def _command_swaps(reference: Sequence[Command], run: Sequence[Command], run_end: float) -> list[_Swap]:
    shared = set(map(_identity, reference)) & set(map(_identity, run))
    shared_times = sorted(at for at, _ in shared)
    pieces = [_Swap(own=each) for each in _unshared_stretches(run, shared)]
    pieces += [_Swap(restored=each) for each in _unshared_stretches(reference, shared)]
    overlapping: list[_Swap] = []
    for piece in sorted(pieces, key=lambda each: each.start):
        # What follows the trace's end only carries on the difference before it.
        if overlapping and (piece.start <= overlapping[-1].end or piece.start >= run_end):
            overlapping[-1] += piece
        elif piece.start < run_end:
            overlapping.append(piece)
    return _at_most(MAX_CHANGES_OF_AN_INPUT, _with_moves_joined(overlapping, shared_times))


def _identity(command: Command) -> tuple[float, str]:
    """The same for 1 and 1.0, and for mappings in any order."""
    value = json.loads(json.dumps(command.value), parse_int=float)
    return round(command.at, 9), json.dumps(value, sort_keys=True)


def _unshared_stretches(commands: Sequence[Command], shared: set[tuple[float, str]]) -> Iterator[tuple[Command, ...]]:
    """The commands that the other run lacks. A stretch is one value that is held, or one varying stream."""
    for is_shared, neighbours in itertools.groupby(commands, key=lambda each: _identity(each) in shared):
        if is_shared:
            continue
        stretch: list[Command] = []
        value_since = 0.0
        for each in neighbours:
            is_new_value = not stretch or each.value != stretch[-1].value
            if stretch and (each.at - stretch[-1].at > STREAM_GAP or (is_new_value and each.at - value_since > _BRIEF)):
                yield tuple(stretch)
                stretch = []
            if is_new_value or not stretch:
                value_since = each.at
            stretch.append(each)
        yield tuple(stretch)


def _with_moves_joined(swaps: Sequence[_Swap], shared_times: Sequence[float]) -> list[_Swap]:
    """Join a missing command and an extra one, if they may be one command that was sent at another time.

    Undone apart, the extra one would take away a command that the task needs, and a robot that does nothing fails less.
    """
    pairs = []
    for index, first in enumerate(swaps):
        for later, second in enumerate(swaps[index + 1 : index + 1 + _MAX_SWAPS_MOVED_PAST], index + 1):
            both = first + second
            if (first.own and first.restored) or (second.own and second.restored) or not (both.own and both.restored):
                continue
            is_same_value = both.own[0].value == both.restored[0].value
            is_next = bisect.bisect_right(shared_times, first.end) >= bisect.bisect_left(shared_times, second.start)
            if is_same_value or is_next:
                pairs.append((not is_same_value, second.start - first.end, index, later))
    alone = dict(enumerate(swaps))
    joined = []
    for _, _, index, later in sorted(pairs):
        if index in alone and later in alone:
            joined.append(alone.pop(index) + alone.pop(later))
    return sorted([*joined, *alone.values()], key=lambda swap: swap.start)


def _interval_swaps(reference: Sequence[Interval], run: Sequence[Interval], end: float) -> list[_Swap]:
    def is_same(old: Interval, new: Interval) -> bool:
        ends_alike = math.isclose(min(old.until, end), min(new.until, end), abs_tol=1e-9)
        return old.value == new.value and math.isclose(old.at, new.at, abs_tol=1e-9) and ends_alike

    missing = _joined([old for old in reference if not any(is_same(old, new) for new in run)])
    swaps = []
    for extra in _joined([new for new in run if not any(is_same(old, new) for old in reference)]):
        like = [
            each
            for each in missing
            if each[0].type == extra[0].type and each[0].at < extra[-1].until and extra[0].at < each[-1].until
        ]
        if like:
            missing.remove(like[0])
        swaps.append(_Swap(extra, like[0] if like else ()))
    swaps += [_Swap(restored=each) for each in missing]
    return _at_most(MAX_CHANGES_OF_AN_INPUT, sorted(swaps, key=lambda swap: swap.start))


def _joined(intervals: Sequence[Interval]) -> list[tuple[Interval, ...]]:
    """Each interval by itself, but for brief ones that follow each other, as those of a dragged body do."""
    groups: list[list[Interval]] = []
    for interval in intervals:
        last = groups[-1][-1] if groups else None
        if last and last.until == interval.at and last.type == interval.type and last.until - last.at < _BRIEF / 2:
            groups[-1].append(interval)
        else:
            groups.append([interval])
    return [tuple(each) for each in groups]


def _at_most(count: int, swaps: list[_Swap]) -> list[_Swap]:
    size = max(math.ceil(len(swaps) / count), 1)
    return [sum(swaps[start : start + size], _Swap()) for start in range(0, len(swaps), size)]


def _change(swap: _Swap) -> Change:
    name = (swap.own or swap.restored)[0].id
    time, text = _described(swap)
    undo = partial(Recipe.with_inputs, removed=swap.own, added=swap.restored)
    return Change("fault" if is_fault(name) else "input", name, time, text, undo, swap.own, swap.restored)


def _described(swap: _Swap) -> tuple[float, str]:
    """When the runs first differ in a way that matters, and how."""
    own, restored = swap.own, swap.restored
    if not restored:
        extra = "" if isinstance(own[0], Interval) else ", which the reference lacks"
        return swap.start, f"{_value(own[0])} {_window(own)}{extra}"
    if not own:
        return swap.start, f"the reference's {_value(restored[0])} {_window(restored)} is missing"
    if isinstance(own[0], Interval):
        return own[0].at, f"{_value(restored[0])} {_window(restored)} → {_value(own[0])} {_window(own)}"
    # Two live runs never send at quite the same times, so look for the first value that differs.
    for each in own:
        near = _near(restored, each.at)
        if near and all(other.value != each.value for other in near):
            nearest = min(near, key=lambda other: abs(other.at - each.at))
            return each.at, f"{_value(nearest)} → {_value(each)} at {each.at:g} s"
    return swap.start, f"{_value(restored[0])} {_window(restored)} → {_value(own[0])} {_window(own)}"


def _value(part: Command) -> str:
    if isinstance(part, Interval) and part.value.keys() == {"type"}:
        return part.type
    return part.id if part.value is None else in_words(part.value)


def _window(parts: Sequence[Command]) -> str:
    first, last = parts[0], parts[-1]
    end = last.at
    if isinstance(last, Interval):
        end = math.inf if last.outlasts_trace else last.until
    if end == first.at:
        return f"at {end:g} s"
    return f"from {first.at:g} s" if end == math.inf else f"from {first.at:g} to {end:g} s"
