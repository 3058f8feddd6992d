"""Doing a command's work in a child process, so that the command outlives compiled code that hangs or crashes."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fibril_simulation.run.stopping import STOP_SIGNALS

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Attempt:
    """One go at a command's work."""

    folder: Path
    """A temporary one. The second attempt finds there what the first has left."""
    death: str = ""
    """For the second attempt, how the process of the first has ended."""


@contextmanager
def in_child_process() -> Iterator[Attempt]:
    """Run the block, and the rest of the program, in a child process. This process then exits as the child did.

    If the child dies inside the block, this process runs the block a second time. Enter before any thread has started.
    """
    with tempfile.TemporaryDirectory(prefix="fibril-run-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        code = _fork_and_wait()
        if code is None:
            yield Attempt(folder)
        elif folder.exists():  # A child that leaves the block removes it.
            yield Attempt(folder, describe_exit(code))
        else:
            sys.exit(code if code >= 0 else 1)


def _fork_and_wait() -> int | None:
    """The child gets None at once. The parent passes stop signals on to it, and gets its exit code."""
    sys.stdout.flush()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    child = os.fork()
    if not child:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL), 0, 0, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return None

    def pass_on(number: int, _frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    handlers = {each: signal.signal(each, pass_on) for each in STOP_SIGNALS}
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    _, status = os.waitpid(child, 0)
    for each, handler in handlers.items():
        signal.signal(each, handler)
    return os.waitstatus_to_exitcode(status)


def describe_exit(code: int) -> str:
    """How a process has ended. A negative code is a signal's."""
    if code < 0:
        return f"its process was killed by {signal.Signals(-code).name}"
    return f"its process exited with status {code}"
