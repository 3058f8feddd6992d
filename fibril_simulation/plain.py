"""Values as other programs can safely read them: in strict JSON, in spreadsheets and on a terminal."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")
# Control characters but the line feed, marks that reverse the direction of text, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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
    if hasattr(value, "tolist"):  # A NumPy value. Importing NumPy to ask would slow every command down.
        return value.tolist() if value.dtype.kind in "biu" else strict(value.tolist())
    if dataclasses.is_dataclass(value):
        return {each.name: strict(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a name in a file cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_cell(value: Any) -> Any:
    """A value for a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
