"""A Recording from a CSV file: which column is which input or signal, and whether its times can be trusted."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.signals import find_signal, selectors
from fibril_simulation.studies.calibration.csv_cells import CsvFile
from fibril_simulation.studies.calibration.csv_numbers import Columns, read_columns, time_column
from fibril_simulation.studies.calibration.recording import HeldCommands, Recording, Series, Window, make_recording

# A row that is out of order by no more than this was only logged late.
_LATE_ROW_SECONDS = 0.1
_LATE_ROW_STEPS = 5
# With this share of its steps going each way, a table is sorted by something else than time.
_SHUFFLED_SHARE = 0.25
_SHARED_TIMES_SHARE = 0.25
# A logger that is this much faster than a Device repeats its values.
_REPEATING_LOGGER = 1.5


@dataclass(frozen=True)
class _Meaning:
    """What a column holds: a signal (`part` is None), or the key `part` of an input's value ("" for all of it)."""

    name: str
    part: str | None = None


def read_table(path: Path, plan: Plan, warn: Callable[[str], None], window: Window | None = None) -> Recording:
    file = CsvFile(path)
    meanings = _column_meanings(file, plan, warn)
    table = read_columns(file, meanings)
    timeless = np.isnan(table.times)
    if timeless.any():
        line = table.lines[timeless.argmax()]
        warn(f"{path}:{line}: this row has no time, and is left out; there are {timeless.sum()} such rows")
    series: dict[str, Series] = {}
    inputs: dict[str, dict[str, Array]] = defaultdict(dict)
    for index, meaning in meanings.items():
        values = table.values.pop(index)
        given = ~np.isnan(values) & ~timeless
        rows = slice(None) if given.all() else given
        times, lines = table.times[rows], table.lines[rows]
        _refuse_restart(path, times, lines)
        if meaning.part is None:
            _refuse_coarse_times(path, times, values[rows], lines, plan.timestep)
            series[meaning.name] = _without_repeats(plan, meaning.name, Series(times, values[rows], delivered=True))
        else:
            inputs[meaning.name][meaning.part] = values
    commands = [_held_commands(path, plan, id, parts, table) for id, parts in inputs.items()]
    return make_recording(path, plan.timestep, commands, series, window or Window())


def _column_meanings(file: CsvFile, plan: Plan, warn: Callable[[str], None]) -> dict[int, _Meaning]:
    meanings: dict[int, _Meaning] = {}
    for index, title in enumerate(file.header):
        if index == time_column(file) or not title:
            continue
        try:
            meaning = _meaning(title, plan)
        except InputError as error:
            if re.search("[:/]", title):
                raise InputError(error.problem, file=file.path, line=file.header_line, key=title) from error
            warn(f"{file.path}: the column {title!r} is no input and no signal, and is left out")
            continue
        if meaning in meanings.values():
            raise InputError("two columns have this name; remove one", file=file.path, line=file.header_line, key=title)
        meanings[index] = meaning
    return meanings


def _meaning(title: str, plan: Plan) -> _Meaning:
    """Find the input or signal that a title names, in any letter case."""
    known = [*plan.inputs, *selectors(plan.layout)]
    stems = [each for each in known if re.match(rf"{re.escape(each)}($|[.\[])", title, re.IGNORECASE)]
    if not stems:
        raise InputError(no_such("input or signal", title, known))
    stem = max(stems, key=lambda each: (len(each), title.startswith(each)))
    rest = title[len(stem) :]
    if stem in plan.inputs:
        part = rest.strip(".[]")
        return _Meaning(stem, part.lower() if plan.inputs[stem].type == "twist" else part)
    whole = find_signal(plan.layout, stem)
    spellings = {f"[{label}]".lower(): f"[{label}]" for label in whole.labels}
    if rest not in spellings.values():
        rest = spellings.get(rest.lower(), rest)
    signal = find_signal(plan.layout, stem + rest)
    if signal.size > 1:
        raise InputError(f"this has {signal.size} numbers; give each a column, as in {signal.selector}[0]")
    if whole.scalar:
        return _Meaning(stem)
    element = signal.start - whole.start
    return _Meaning(f"{stem}[{whole.labels[element] if whole.labels else element}]")


def _refuse_restart(path: Path, times: Array, lines: NDArray[np.int32]) -> None:
    """Rows may be oldest first, newest first, or in no order. A clock that starts again would mix two runs."""
    steps = np.diff(times)
    forward, backward = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if not min(forward, backward) or min(forward, backward) > _SHUFFLED_SHARE * len(steps) + 2:
        return
    if backward > forward:
        steps = -steps
    usual_step = float(np.median(steps[steps > 0]))
    jumps = steps < -max(min(_LATE_ROW_STEPS * usual_step, _LATE_ROW_SECONDS), 1.5 * usual_step)
    if jumps.any():
        row = int(jumps.argmax()) + 1
        problem = f"the time jumps {'back' if forward >= backward else 'ahead'} by {-steps[row - 1]:.6g} s"
        remedy = "if the clock started again, make each run a file of its own; else sort the rows by time"
        raise InputError(f"{problem}; {remedy}", file=path, line=int(lines[row]))


def _refuse_coarse_times(path: Path, times: Array, values: Array, lines: NDArray[np.int32], timestep: float) -> None:
    """Refuse a clock that is slower than the measurements, such as one in whole seconds."""
    shared = times[1:] == times[:-1]
    differing = shared & (values[1:] != values[:-1])
    if np.count_nonzero(differing) <= _SHARED_TIMES_SHARE * np.count_nonzero(values[1:] != values[:-1]):
        return
    steps = np.abs(np.diff(times))[~shared]
    if not len(steps) or np.median(steps) > 1.01 * timestep:
        problem = "this row has the time of the row before and another measurement, as many rows do"
        remedy = "log the times with more digits, down to milliseconds"
        raise InputError(f"{problem}; {remedy}", file=path, line=int(lines[differing.argmax() + 1]))


def _without_repeats(plan: Plan, selector: str, series: Series) -> Series:
    """A logger that is faster than a Device repeats its value. Only the first row of each tells when it came."""
    source = find_signal(plan.layout, selector).source
    if source is None or len(series.times) < 2:
        return series
    order = np.argsort(series.times, kind="stable")
    times, values = series.times[order], series.values[order]
    if np.median(np.diff(times[:10_000])) * source.rate * _REPEATING_LOGGER >= 1:
        return series
    is_new = np.concatenate(([True], values[1:] != values[:-1]))
    return Series(times[is_new], values[is_new], series.delivered)


def _held_commands(path: Path, plan: Plan, id: str, parts: Mapping[str, Array], table: Columns) -> HeldCommands:
    """The rows in which an input's value changes. An empty cell holds the value above it."""
    times, lines = table.times, table.lines
    if not (times[1:] >= times[:-1]).all():
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        times, lines = times[order], lines[order]
        parts = {part: column[order] for part, column in parts.items()}
    changes = np.zeros(len(times), bool)
    for column in parts.values():
        _fill_down(column)
        is_new = np.concatenate(([True], column[1:] != column[:-1]))[: len(column)]
        changes |= is_new & ~np.isnan(column)
    rows = slice(None) if changes.all() else changes
    commands = HeldCommands(id, times[rows], {part: column[rows] for part, column in parts.items()})
    # If any value is out of range, the largest or the smallest is.
    for column in commands.parts.values():
        if np.isnan(column).all():
            continue
        for row in (0, int(np.nanargmin(column)), int(np.nanargmax(column))):
            try:
                plan.parse(ExternalInput(id, commands.value(row)))
            except InputError as error:
                raise InputError(str(error), file=path, line=int(lines[rows][row])) from error
    return commands


def _fill_down(column: Array) -> None:
    """Replace each NaN with the last number before it, in place."""
    empty = np.isnan(column)
    if empty.any():
        last_given = np.arange(len(column), dtype=np.int32)
        last_given[empty] = 0
        column[:] = column[np.maximum.accumulate(last_given)]
