"""A recording from a CSV file, as a spreadsheet or a logger saved it."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import InputError, import_extra, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.signals import find_signal, selectors
from fibril_simulation.studies.calibration.recording import MAX_SECONDS, Recording, make_recording

MAX_BYTES = 256 * 2**20
_MAX_TITLE_LINES = 100
_UNITS = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_TIME = re.compile(r"[#%\s]*time(?:stamp)?[\s_]*[\[(]?(\w*)[\])]?", re.IGNORECASE)
_MISSING = ("", "-", "na", "n/a", "#n/a", "null", "none")
_WORDS = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}
_REPEAT_SECONDS = 0.02

Rows = list[tuple[int, list[str]]]
"""Each with its line."""


def read_table(path: Path, plan: Plan, warn: Callable[[str], None]) -> Recording:
    (line, header), *rows = _rows(path)
    clock = next(index for index, cell in enumerate(header) if _TIME.fullmatch(cell))
    unit = _TIME.sub(r"\1", header[clock]).lower()
    if unit not in _UNITS:
        raise InputError(no_such("unit of time", unit, _UNITS), file=path, line=line)
    rows = [(number, cells) for number, cells in rows if cells != header and not cells[0].startswith("#")]
    read = _Numbers(path, header, rows)
    times = [time * _UNITS[unit] for time in read.column(clock, dates=True)]
    if timeless := [number for (number, _), time in zip(rows, times, strict=True) if not math.isfinite(time)]:
        warn(f"{path}:{timeless[0]}: this row has no time, and is left out; there are {len(timeless)} such rows")
    commands: dict[str, dict[str, list[float]]] = defaultdict(dict)
    samples: dict[str, list[tuple[float, float]]] = {}
    for index, title in enumerate(header):
        if index == clock or not title:
            continue
        try:
            name, part = _meaning(title, plan)
        except InputError as error:
            if not re.search("[:/]", title):
                warn(f"{path}: the column {title!r} is no input and no signal, and is left out")
                continue
            raise InputError(error.problem, file=path, line=line, key=title) from error
        if name in samples or part in commands.get(name, ()):
            raise InputError("two columns have this name; remove one", file=path, line=line, key=title)
        if part is None:
            samples[name] = _fresh(plan, name, list(zip(times, read.column(index), strict=True)))
        else:
            commands[name][part] = read.column(index)
    inputs = [each for id, parts in commands.items() for each in _held(path, plan, id, parts, times)]
    return make_recording(path, plan, inputs, samples, delivered=samples)


def _rows(path: Path) -> Rows:
    """The header, which is the first line with a `time` column, and each row after it that is not empty."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a CSV may hold {MAX_BYTES >> 20} MiB at most; thin it, or split it", file=path)
        text = str(import_extra("charset_normalizer", "studies").from_path(path).best() or "")
    except OSError as error:
        raise InputError(f"cannot read this recording: {error.strerror}", file=path) from error
    lines = io.StringIO(text, newline=None).readlines()
    try:
        for (start, line), delimiter in itertools.product(enumerate(lines[:_MAX_TITLE_LINES]), ",;\t| "):
            cells = [each.strip() for each in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), ())]
            if any(map(_TIME.fullmatch, cells)) and any(
                re.search(r"[a-z_]:\S.*\.", each, re.IGNORECASE) for each in cells
            ):
                reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
                rows = ((start + reader.line_num, [each.strip() for each in row]) for row in reader)
                return [(number, row) for number, row in rows if any(row)]
    except csv.Error as error:
        raise InputError(f"not a table: {error}; save it as CSV", file=path) from error
    example = "time,arm/command,joint:arm_joint.position"
    raise InputError(
        f"found no header with a `time` column and a signal; save it as CSV, headed like {example}", file=path
    )


class _Numbers:
    def __init__(self, path: Path, header: list[str], rows: Rows) -> None:
        self._path, self._header, self._rows = path, header, rows
        self._marks: dict[str, int] = {}
        for line, cells in rows:
            if any(cells[len(header) :]):
                remedy = "if its numbers have decimal commas, save it with ; between the columns"
                raise InputError(f"this row has more cells than the header; {remedy}", file=path, line=line)

    def column(self, index: int, dates: bool = False) -> list[float]:
        """NaN where a cell is empty."""
        values = []
        for line, cells in self._rows:
            cell = cells[index] if index < len(cells) else ""
            try:
                values.append(self._seconds(cell) if dates and ":" in cell else self._number(cell, line))
            except ValueError as error:
                problem = (
                    f"{cell[:40]!r} is not a number, with one kind of decimal mark in the file and no thousands mark"
                )
                raise InputError(problem, file=self._path, line=line, key=self._header[index]) from error
        return values

    def _number(self, cell: str, line: int) -> float:
        cell = cell.lower().removeprefix("'").replace("−", "-")
        if cell in _MISSING or cell in _WORDS:
            return _WORDS.get(cell, math.nan)
        self._marks |= {mark: line for mark in ".," if mark in cell}
        if len(self._marks) > 1 or "_" in cell:
            raise ValueError(cell)
        return float(cell.replace(",", "."))

    @staticmethod
    def _seconds(cell: str) -> float:
        moment = datetime.fromisoformat(cell if "-" in cell[:5] else f"1970-01-01T{cell}")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _meaning(title: str, plan: Plan) -> tuple[str, str | None]:
    """An input's ID and the key of its value ("" for the whole), or a signal's selector and None."""
    known = [*plan.inputs, *selectors(plan.layout)]
    stems = [each for each in known if re.match(rf"{re.escape(each)}($|[.\[])", title, re.IGNORECASE)]
    stem = max(stems, key=lambda each: (len(each), title.startswith(each)), default="")
    rest = title[len(stem) :]
    if stem in plan.inputs:
        return stem, rest.strip(".[]").lower() if plan.inputs[stem].type == "twist" else rest.strip(".[]")
    if not stem:
        raise InputError(no_such("input or signal", title, known))
    signal = find_signal(
        plan.layout,
        stem
        + next(
            (f"[{each}]" for each in find_signal(plan.layout, stem).labels if f"[{each}]" in (rest, rest.lower())), rest
        ),
    )
    if signal.size > 1:
        raise InputError(f"this has {signal.size} numbers; give each a column, as in {signal.selector}[0]")
    return (signal.selector if signal.scalar else f"{signal.selector}[{(*signal.labels, 0)[0]}]"), None


def _fresh(plan: Plan, selector: str, pairs: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A logger that is faster than a Device repeats its value. Only the first of those tells when it came."""
    source, times = find_signal(plan.layout, selector).source, [time for time, _ in pairs]
    if source is None or len(pairs) < 2 or not abs(np.nanmedian(np.diff(times))) * source.rate < 2 / 3:
        return pairs
    return [pair for before, pair in itertools.pairwise([(0, math.nan), *pairs]) if pair[1] != before[1]]


def _held(
    path: Path, plan: Plan, id: str, parts: dict[str, list[float]], times: list[float]
) -> Iterator[tuple[float, ExternalInput]]:
    """Each change, repeated until the next so that no watchdog acts."""
    changes: list[tuple[float, Any]] = []
    held: dict[str, float] = {}
    order = sorted((index for index, time in enumerate(times) if math.isfinite(time)), key=times.__getitem__)
    for index in order:
        held = held | {part: values[index] for part, values in parts.items() if not math.isnan(values[index])}
        if held and (not changes or changes[-1][1] != held.get("", held)):
            changes.append((times[index], held.get("", held)))
    for (time, value), (end, _) in itertools.pairwise([*changes, (times[order[-1]] if order else 0, None)]):
        try:
            plan.parse(external := ExternalInput(id, value))
        except InputError as error:
            raise InputError(f"at time {time:g}, {error}", file=path) from error
        repeats = math.ceil((min(end - time, MAX_SECONDS) - plan.timestep) / _REPEAT_SECONDS) * (
            end - changes[0][0] <= MAX_SECONDS
        )
        yield from ((time + count * _REPEAT_SECONDS, external) for count in range(max(repeats, 1)))
