"""The numbers and times in a CSV file's columns. A cell that could mean two things is refused with its line."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.studies.calibration.csv_cells import TIME_TITLE, CsvFile

_SECONDS_IN = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_WORDS = {
    **dict.fromkeys(("", "-", "na", "n/a", "#n/a", "null", "none"), math.nan),
    "true": 1.0,
    "false": 0.0,
    "on": 1.0,
    "off": 0.0,
}
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_STOPWATCH = re.compile(r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?P<fraction>[.,]\d+)?)")
_DAY_SECONDS = 86400


@dataclass(frozen=True)
class Columns:
    """For each row: its line, its time in seconds from the earliest, and its values by column. NaN is an empty cell."""

    lines: NDArray[np.int32]
    times: Array
    values: dict[int, Array]


def time_column(file: CsvFile) -> int:
    return next(index for index, title in enumerate(file.header) if TIME_TITLE.fullmatch(title))


def read_columns(file: CsvFile, indices: Collection[int]) -> Columns:
    """Read the time column, and the columns with these indices."""
    decimal_marks: dict[str, int] = {}
    clock_index = time_column(file)
    clock = _TimeColumn(file, clock_index, decimal_marks)
    columns = {index: _NumberColumn(file.path, file.header[index], decimal_marks) for index in indices}
    lines = array("i")
    for batch in file.batches():
        lines.frombytes(batch.lines.tobytes())
        for index, column in ((clock_index, clock), *columns.items()):
            column.add(batch.cells[:, index], batch.lines)
    values = {index: column.finish() for index, column in columns.items()}
    return Columns(np.frombuffer(lines, np.int32), clock.finish(), values)


class _NumberColumn:
    """Collects one column, a batch at a time. All columns share `decimal_marks`: the first line that has each."""

    def __init__(self, path: Path, title: str, decimal_marks: dict[str, int]) -> None:
        self._path, self._title, self._decimal_marks = path, title, decimal_marks
        self._numbers = array("d")
        self._has_sure_decimal = False
        self._doubtful: tuple[int, str] | None = None
        """The first cell such as 1.050, with its line."""

    def add(self, cells: NDArray[Any], lines: NDArray[np.int32]) -> None:
        numbers = self._plain_numbers(cells, lines)
        if numbers is None:
            numbers = np.array(
                [self._read(cell, line) for cell, line in zip(cells, lines.tolist(), strict=True)], float
            )
        self._numbers.frombytes(numbers.tobytes())
        if not self._has_sure_decimal:
            self._look_for_thousands(cells, lines)

    def finish(self) -> Array:
        numbers = np.frombuffer(self._numbers, float)
        if self._doubtful and not self._has_sure_decimal and self._suggests_thousands(numbers):
            line, cell = self._doubtful
            whole = re.sub("[.,]", "", cell)
            raise self._error(f"{cell!r} may have a thousands mark; write {whole}, or {cell}0 for a fraction", line)
        return numbers

    def _suggests_thousands(self, numbers: Array) -> bool:
        """Whether whole numbers come near 1000 but never reach it, as 950 does beside 1.050."""
        whole = np.abs(numbers[numbers == np.round(numbers)])
        return bool(100 <= whole.max(initial=0) < 1000)

    def _plain_numbers(self, cells: NDArray[Any], lines: NDArray[np.int32]) -> Array | None:
        """The whole batch at once, if each cell is empty or a number with a decimal point."""
        text = "".join(cells)
        if "_" in text or ("." in text and "," in self._decimal_marks):
            return None
        try:
            numbers: Array = np.where(cells == "", math.nan, cells).astype(float)
        except ValueError:
            return None
        if "." in text and not self._decimal_marks:
            self._decimal_marks["."] = int(next(line for cell, line in zip(cells, lines, strict=True) if "." in cell))
        return numbers

    def _read(self, cell: str, line: int) -> float:
        text = cell.strip().lower().removeprefix("'").replace("−", "-")
        if text in _WORDS:
            return _WORDS[text]
        try:
            number = float(text.replace(",", ".").replace("_", " "))  # Python would read 1_000.
        except ValueError:
            problem = f"{cell[:40]!r} is not a number; write plain digits, with no unit and no thousands mark"
            raise self._error(problem, line) from None
        for mark in ".,":
            if mark in text:
                self._decimal_marks.setdefault(mark, line)
        if len(self._decimal_marks) > 1:
            problem = "line {} has a number with a point, and line {} one with a comma"
            problem = problem.format(self._decimal_marks["."], self._decimal_marks[","])
            raise self._error(f"{problem}; use one kind of decimal mark, and no thousands mark", line)
        return number

    def _look_for_thousands(self, cells: NDArray[Any], lines: NDArray[np.int32]) -> None:
        for cell, line in zip(cells, lines.tolist(), strict=True):
            if "." not in cell and "," not in cell:
                continue
            if not _MAY_BE_THOUSANDS.fullmatch(cell.strip()):
                self._has_sure_decimal = True
                return
            self._doubtful = self._doubtful or (line, cell.strip())

    def _error(self, problem: str, line: int) -> InputError:
        return InputError(problem, file=self._path, line=line, key=self._title)


class _TimeColumn(_NumberColumn):
    """Numbers in the title's unit, ISO dates, or a clock's `H:MM:SS.s` or `MM:SS.s`."""

    def __init__(self, file: CsvFile, index: int, decimal_marks: dict[str, int]) -> None:
        super().__init__(file.path, file.header[index], decimal_marks)
        unit = TIME_TITLE.sub(r"\g<unit>", file.header[index]).lower()
        if unit not in _SECONDS_IN:
            raise InputError(no_such("unit of time", unit, _SECONDS_IN), file=file.path, line=file.header_line)
        self._unit = _SECONDS_IN[unit]
        self._is_time_of_day = False
        self._has_minutes_and_seconds = False
        self._two_parts: tuple[int, str] | None = None
        """The first cell such as 12:30, with its line."""

    def finish(self) -> Array:
        if self._two_parts and not self._has_minutes_and_seconds:
            line, cell = self._two_parts
            raise self._error(f"{cell!r} may be hours and minutes, or minutes and seconds; write H:MM:SS", line)
        times = super().finish()
        known = np.isfinite(times)
        times[~known] = math.nan
        if self._is_time_of_day:
            times[known] = np.unwrap(times[known], period=_DAY_SECONDS / self._unit)
        times -= np.fmin.reduce(times, initial=math.inf)
        times *= self._unit
        return times

    def _suggests_thousands(self, numbers: Array) -> bool:
        return self._unit < 1 or super()._suggests_thousands(numbers)

    def _read(self, cell: str, line: int) -> float:
        if ":" not in cell:
            return super()._read(cell, line)
        return self._seconds(cell.strip().removeprefix("'"), line) / self._unit

    def _seconds(self, cell: str, line: int) -> float:
        if clock := _STOPWATCH.fullmatch(cell):
            if clock["hours"]:
                self._is_time_of_day = True
            elif clock["fraction"]:
                self._has_minutes_and_seconds = True
            else:
                self._two_parts = self._two_parts or (line, cell)
            minutes = 60 * int(clock["hours"] or 0) + int(clock["minutes"])
            return 60 * minutes + float(clock["seconds"].replace(",", "."))
        try:
            moment = datetime.fromisoformat(cell if "-" in cell[:5] else f"1970-01-01T{cell}")
        except ValueError as error:
            forms = "seconds, H:MM:SS.sss, or a date such as 2026-03-14T09:26:53.589"
            raise self._error(f"{cell[:40]!r} is not a time; write {forms}", line) from error
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
