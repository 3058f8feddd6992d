"""The errors that users see. Each one reads as a whole message and needs no traceback."""

from __future__ import annotations

import difflib
import importlib
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

OUT_OF_MEMORY = "out of memory; close other programs, or use a smaller model, fewer jobs or a shorter window"

_MAX_NAMES_LISTED = 12


class FibrilError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(FibrilError):
    """A file, flag or value is wrong. The command line exits 2.

    Reads as `rover.yaml:14: devices.scan.site: no site 'lrff'; did you mean 'lrf'?`.
    """

    def __init__(self, problem: str, *, file: str | Path | None = None, line: int | None = None, key: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.file = file
        self.line = line
        self.key = key

    def __str__(self) -> str:
        place = str(self.file or "")
        if place and self.line:
            place += f":{self.line}"
        return ": ".join(part for part in (place, self.key, self.problem) if part)


class RunError(FibrilError):
    """A run could not go on: diverged physics, a failed component, a full disk. The command line exits 1."""

    tick: int | None = None
    """The tick that `SimulationInstance.step` could not finish, if that is what failed."""
    inputs: tuple[Any, ...] = ()
    """The ExternalInputs of that tick. No Frame shows them, so a trace keeps them with the failure."""

    @classmethod
    def caused_by(cls, error: BaseException, what: str) -> RunError:
        """Describe an unexpected exception, with the line that raised it."""
        if isinstance(error, MemoryError):
            return cls(f"{what}: {OUT_OF_MEMORY}")
        last = traceback.extract_tb(error.__traceback__)[-1:]
        place = "".join(f" ({each.filename}:{each.lineno})" for each in last)
        return cls(f"{what}: {type(error).__name__}: {error}{place}")


class DivergedError(RunError):
    """The physics became unstable, and its numbers are no longer finite or believable."""


def no_such(kind: str, name: str, known: Iterable[str], *, where: str = "") -> str:
    """The message for a name that was not found. It gives the nearest known name or else the names that exist."""
    names = sorted({each for each in known if each})
    missing = f"no {kind} {name!r}" + (f" in {where}" if where else "")
    by_lower_case = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name[:200].lower(), by_lower_case, n=1)
    if nearest:
        return f"{missing}; did you mean {by_lower_case[nearest[0]]!r}?"
    if not names:
        return f"{missing}; there are none"
    more = ", ..." if len(names) > _MAX_NAMES_LISTED else ""
    return f"{missing}; choose from {', '.join(names[:_MAX_NAMES_LISTED])}{more}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = f"install fibril_simulation again with the extra `{extra}`, as in: pip install '.[{extra}]'"
        raise InputError(
            f"this needs {module} ({error}); {remedy}, where `.` is its folder, its wheel or its git URL"
        ) from error
