"""Immutable JSON-like values: what inputs, events and settings carry."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np


class Record(dict[str, Any]):
    """A dictionary that cannot be changed. It is a `dict`, so it compares, pickles and converts to JSON like one."""

    def _refuse(self, *_arguments: object, **_keywords: object) -> NoReturn:
        raise TypeError("a Record cannot be changed; copy it with dict(record)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type[Record], tuple[dict[str, Any]]]:
        return Record, (dict(self),)


def freeze(value: Any) -> Any:
    """Copy a value into Records, tuples and plain Python scalars."""
    if value is None or type(value) in (float, int, str, bool):
        return value
    if isinstance(value, Mapping):
        return Record({str(key): freeze(each) for key, each in value.items()})
    if isinstance(value, np.ndarray | np.generic):
        return freeze(value.tolist())
    if isinstance(value, list | tuple):
        return tuple(freeze(each) for each in value)
    raise TypeError(f"a {type(value).__name__} cannot be recorded; use numbers, text, lists and mappings")


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield `("a.b.c", leaf)` for each leaf of nested mappings. A list or an empty mapping is a leaf."""
    if isinstance(value, Mapping) and (value or not path):
        for key, each in value.items():
            yield from flatten(each, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
