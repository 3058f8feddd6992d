"""The one way in which signals stop a command or the node.

A signal raises `Stopped` in the main thread, so that `with` blocks clean up. Code that must not be interrupted at just
any line, such as a run that writes a trace, uses `deferred_stop` and looks at the request between its steps.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

GRACE_SECONDS = 10.0
"""Time to clean up. Further signals are ignored for this long, since `ros2 launch` repeats the terminal's Ctrl-C."""


class Stopped(BaseException):
    """A signal asked the process to stop. Like KeyboardInterrupt, it passes through `except Exception`."""


class StopRequest:
    """Whether the program has been asked to stop. It uses no lock, since a signal handler sets it."""

    def __init__(self) -> None:
        self.reason = ""
        """Such as `stopped by SIGTERM`. It is empty until the request is made."""

    def set(self, reason: str = "stopped") -> None:
        self.reason = self.reason or reason

    def is_set(self) -> bool:
        return bool(self.reason)


class _Handler:
    def __init__(self) -> None:
        self.request = StopRequest()
        self.deferring = False
        self._ignore_until = 0.0

    def __call__(self, number: int, _frame: FrameType | None) -> None:
        now = time.monotonic()
        if now < self._ignore_until:
            return
        self._ignore_until = now + GRACE_SECONDS
        is_first = not self.request.is_set()
        self.request.set(f"stopped by {signal.Signals(number).name}")
        if not (is_first and self.deferring):
            raise Stopped(self.request.reason)


@contextmanager
def handling_signals(*, until_exit: bool) -> Iterator[StopRequest]:
    """Handle the stop signals in this block. With `until_exit` they are ignored after it, while Python shuts down."""
    handler = _Handler()
    previous = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        for number in STOP_SIGNALS:
            under_nohup = number == signal.SIGHUP and previous[number] == signal.SIG_IGN
            if not under_nohup:
                signal.signal(number, handler)
        yield handler.request
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN if until_exit else previous[number])


@contextmanager
def deferred_stop() -> Iterator[StopRequest]:
    """In this block a signal only sets the request. Another signal, after the grace time, raises `Stopped`."""
    handler = signal.getsignal(signal.SIGTERM)
    if not isinstance(handler, _Handler):
        yield StopRequest()
        return
    was_deferring = handler.deferring
    handler.deferring = True
    try:
        yield handler.request
    finally:
        handler.deferring = was_deferring
