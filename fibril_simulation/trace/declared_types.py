"""Checks that records built from a file hold what their annotations declare.

pydantic does this too, but it is slow to import, and `trace info` must feel instant.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

_hints = cache(get_type_hints)


def check_types(value: Any, declared: Any) -> None:
    """Raise TypeError unless `value` is a `declared`: a class, or tuples, Mappings and dataclasses of those."""
    kind = get_origin(declared) or declared
    arguments = get_args(declared)
    accepted = (int, float) if kind is float else kind
    if not issubclass(type(value), accepted):
        raise TypeError(f"a {type(value).__name__} stands for a {kind.__name__}")
    if dataclasses.is_dataclass(value):
        for name, hint in _hints(kind).items():
            check_types(getattr(value, name), hint)
    elif kind is Mapping:
        for each in value.values():
            check_types(each, arguments[1])
    elif kind is tuple:
        hints = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
        for each, hint in zip(value, hints, strict=True):
            check_types(each, hint)
