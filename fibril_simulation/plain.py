"""Values as other programs can safely read them: in strict JSON, and in spreadsheets."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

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


def spreadsheet_cell(value: Any) -> Any:
    """A value for a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
