"""The files that pictures, reports and results go to."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fibril_simulation.errors import InputError


@contextmanager
def replacing(path: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `path` only once it is whole."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"end the output's name in {' or '.join(suffixes)}", file=path)
    partial = path.with_name(f".{os.getpid()}.partial{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}; choose another path", file=path) from error
    try:
        yield partial.absolute()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
