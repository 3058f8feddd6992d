"""Recorded values as short text for people. `--json` and `--csv` keep every digit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_ELEMENTS = 12


def brief(value: Any) -> str:
    """Six significant digits. A long array is summarised by its size and range."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return _array_summary(value) if value.size > MAX_ELEMENTS else brief(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(brief, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {brief(each)}" for key, each in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return "-" if value is None else str(value).replace("\n", "\\n")


def stamp_text(nanoseconds: int) -> str:
    """As ROS logs write it: `1773480413.250000000`."""
    return f"{nanoseconds // 10**9}.{nanoseconds % 10**9:09d}"


def _array_summary(values: np.ndarray[Any, Any]) -> str:
    finite = values[np.isfinite(values)]
    parts = ["×".join(map(str, values.shape)) + " values"]
    if finite.size:
        parts.append(f"{finite.min():.6g} to {finite.max():.6g}")
    if finite.size < values.size:
        parts.append(f"{values.size - finite.size} not finite")
    return f"({', '.join(parts)})"
