"""Doing a command's work in a child process, so that the command outlives compiled code that hangs or crashes."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from contextlib import suppress

from fibril_simulation.run.stopping import STOP_SIGNALS

_PR_SET_PDEATHSIG = 1


def fork_and_wait() -> int | None:
    """Fork. The child gets None at once. The parent passes stop signals on to it, and gets its exit code.

    Call it before anything has started a thread or opened a file to read.
    """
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
