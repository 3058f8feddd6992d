"""Keeps standard output for the JSON document of a `--json` command, whatever a library prints."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import TextIO

_STDOUT, _STDERR = 1, 2
_reserved: ContextVar[TextIO] = ContextVar("reserved")


def json_stream() -> TextIO:
    """Where a JSON document is to be written."""
    return _reserved.get(sys.stdout)


@contextmanager
def reserve_stdout() -> Iterator[None]:
    """Send all that is printed to standard error, except what is written to `json_stream()`."""
    with ExitStack() as stack:
        stream = sys.stdout
        if stream is sys.__stdout__:
            # C libraries and child processes write to the descriptor. It is not restored, since they may do so at exit.
            stream = stack.enter_context(open(os.dup(_STDOUT), "w", encoding="utf-8"))
            os.dup2(_STDERR, _STDOUT)
        stack.callback(_reserved.reset, _reserved.set(stream))
        stack.enter_context(redirect_stdout(sys.stderr))
        yield
