"""What commands print: strict JSON, warnings, and text in which users' names stay text."""

from __future__ import annotations

import dataclasses
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def strict(value: Any) -> Any:
    """A value as plain JSON types, with `"inf"`, `"-inf"` and `"nan"` for what JSON has no number for."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    if hasattr(value, "tolist"):  # NumPy, without the time that importing it takes
        return value.tolist() if value.dtype.kind in "biu" else strict(value.tolist())
    if dataclasses.is_dataclass(value):
        return {each.name: strict(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def print_json(document: Any) -> None:
    print(json.dumps(strict(document), indent=2, allow_nan=False))


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a name in a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    """A line on standard output, never wrapped, so that it can be copied or searched."""
    print(printable(text))


def warn(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)


def say_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Rows in aligned columns. Nothing is cut to fit the terminal."""
    from rich.cells import cell_len

    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print(indent + "  ".join(cells).rstrip())


def console(*, stderr: bool = False) -> Console:
    """A rich console that reads no markup or emoji codes in what it is given."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def spreadsheet_cell(value: Any) -> Any:
    """A value for a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
