"""The cells of a CSV file, as a spreadsheet or a logger saved it: its header, then its rows in batches."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import InputError, import_extra

MAX_BYTES = 256 * 2**20
TIME_TITLE = re.compile(r"[#%\s]*time(?:stamp)?[\s_]*[\[(]?(?P<unit>\w*)[\])]?", re.IGNORECASE)

_SIGNAL_TITLE = re.compile(r"[a-z_]:\S.*\.", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")
_SEPARATORS = ",;\t| "
_MAX_TITLE_LINES = 100
_MAX_COLUMNS = 1000
_MAX_LINES_IN_A_CELL = 20
# Cells take ten times the memory of their text, so only this many characters are split at a time.
_BATCH_CHARACTERS = 2**18


@dataclass(frozen=True)
class RowBatch:
    """Some rows. `cells` is rows × the header's columns, of `str`, and `lines` is the line number of each row."""

    lines: NDArray[np.int32]
    cells: NDArray[Any]


class CsvFile:
    """`header` is the first line that has a `time` column and a signal, and `header_line` is its number."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = _read_text(path)
        self._position = 0
        self.header_line, self.header, self._separator = self._find_header()

    def batches(self) -> Iterator[RowBatch]:
        """The rows under the header, without empty ones, `#` comments and repeats of the header. It reads once."""
        first_line = self.header_line + 1
        while lines := self._next_lines(_BATCH_CHARACTERS):
            if any('"' in line for line in lines):
                self._join_quoted_lines(lines, first_line)
            yield self._split(lines, first_line)
            first_line += len(lines)
        self._text = ""

    def _next_lines(self, characters: int) -> list[str]:
        """Whole lines, up to the first line end that is at least so many characters away."""
        line_end = _LINE_END.search(self._text, self._position + characters)
        start, self._position = self._position, line_end.end() if line_end else len(self._text)
        lines = _LINE_END.split(self._text[start : self._position])
        return lines if lines[-1] else lines[:-1]

    def _find_header(self) -> tuple[int, list[str], str]:
        for number in range(1, _MAX_TITLE_LINES + 1):
            for line, separator in itertools.product(self._next_lines(0), _SEPARATORS):
                try:
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                except csv.Error as error:
                    raise InputError(f"not a table: {error}; save it as CSV", file=self.path, line=number) from error
                cells = [each.strip() for each in cells]
                if any(map(TIME_TITLE.fullmatch, cells)) and any(map(_SIGNAL_TITLE.search, cells)):
                    if self._leaves_quote_open(line, separator):
                        raise self._unclosed_quote(number)
                    return number, cells, separator
        problem = "found no header with a `time` column and a signal"
        raise InputError(f"{problem}; save it as CSV, headed like time,arm/command,joint:arm.position", file=self.path)

    def _join_quoted_lines(self, lines: list[str], first_line: int) -> None:
        """Put a cell that spans lines on its first line, and refuse a quote that would swallow rows."""
        separators_in_a_row = max(len(self.header) - 1, 1)
        for index, line in enumerate(lines):
            if line.lstrip().startswith("#"):
                lines[index] = ""
            following = index
            while self._leaves_quote_open(lines[index], self._separator):
                following += 1
                if following == len(lines):
                    lines.extend(self._next_lines(0))
                if following == len(lines) or following - index > _MAX_LINES_IN_A_CELL:
                    raise self._unclosed_quote(first_line + index)
                quoted = lines[following].partition('"')[0]
                if quoted.count(self._separator) >= separators_in_a_row or re.match(r"\s*[-+.]?\d", quoted):
                    raise self._unclosed_quote(first_line + index)
                lines[index] += " " + lines[following]
                lines[following] = ""

    @staticmethod
    def _leaves_quote_open(line: str, separator: str) -> bool:
        if '"' not in line:
            return False
        without_closed_cells = re.sub(rf'(^|[{separator}]) *"(?:[^"]|"")*+"', r"\1x", line)
        return re.search(rf'(^|[{separator}]) *"', without_closed_cells) is not None

    def _unclosed_quote(self, line: int) -> InputError:
        problem = "a quote opens here and is not closed in this row; close it, or remove it"
        return InputError(problem, file=self.path, line=line)

    def _split(self, lines: list[str], first_line: int) -> RowBatch:
        pandas = import_extra("pandas", "studies")
        columns, separator = len(self.header), self._separator
        kept = [index for index, line in enumerate(lines) if line and not line.lstrip(' "').startswith("#")]
        rows = [lines[index] for index in kept]
        numbers = np.array(kept, np.int32) + first_line
        widths = [columns, *(row.count(separator) + 1 for row in rows)]
        if max(widths) > _MAX_COLUMNS:
            line = [self.header_line, *numbers.tolist()][widths.index(max(widths))]
            raise InputError(f"a row may have {_MAX_COLUMNS} cells at most", file=self.path, line=line)
        if broken := [index for index, row in enumerate(rows) if "\0" in row]:
            problem = "this row has zero bytes, as a logger leaves when it loses power; remove the row"
            raise InputError(problem, file=self.path, line=int(numbers[broken[0]]))
        # The first row is as wide as the widest, so that pandas fills the shorter ones with empty cells.
        text = "\n".join([separator.join("0" * max(widths)), *rows, ""])
        cells = pandas.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        ).to_numpy()[1:]
        filled = cells != ""
        too_long = filled[:, columns:].any(axis=1)
        if too_long.any():
            remedy = "if its numbers have decimal commas, save it with ; between the columns"
            line = int(numbers[too_long.argmax()])
            raise InputError(f"this row has more cells than the header; {remedy}", file=self.path, line=line)
        cells = cells[:, :columns]
        is_header = cells[:, 0] == self.header[0]
        is_header[is_header] = (cells[is_header] == np.array(self.header, object)).all(axis=1)
        is_row = filled.any(axis=1) & ~is_header
        return RowBatch(numbers[is_row], cells[is_row])


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a CSV may hold {MAX_BYTES >> 20} MiB at most; thin it, or split it", file=path)
        text = import_extra("bs4", "studies").UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"]).unicode_markup
        return str(text or "")
    except OSError as error:
        raise InputError(f"cannot read this recording: {error.strerror}", file=path) from error
