"""Interrupting a call of the user's code that does not return."""

from __future__ import annotations

import faulthandler
import math
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

_CHECK_SECONDS = 0.2
_SECONDS_TO_UNWIND = 1.0
_SECONDS_BEFORE_EXIT = 4.0
_SECONDS_BETWEEN_REARMING = 1.0


class Interrupted(BaseException):
    """Raised inside a call that must end. It passes through `except Exception`, and its traceback shows the place."""


class TimeLimit:
    """Limits each `call` that is made inside its `with` block. It needs the main thread, and does nothing on another.

    A timer signal raises `Interrupted` in a call that is overdue, or once `stop_reason` returns one. Compiled code may
    never look at signals. Then, a few seconds later, the process writes its traceback to the file descriptor
    `last_words` and exits; with None it stays.
    """

    def __init__(self, stop_reason: Callable[[], str], last_words: int | None) -> None:
        self._stop_reason = stop_reason
        self._last_words = last_words
        self._seconds = 0.0
        self._deadline = math.inf
        self._rearm_at = 0.0
        self._interrupted_at = math.inf
        self._previous: tuple[Any, tuple[float, float], Any] | None = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGALRM, self._check)
            timer = signal.setitimer(signal.ITIMER_REAL, _CHECK_SECONDS, _CHECK_SECONDS)
            self._previous = (handler, timer, sys.gettrace())
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._previous is None:
            return
        handler, timer, tracer = self._previous
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
        if self._interrupted_at < math.inf:
            sys.settrace(tracer)
        if self._last_words is not None:
            faulthandler.cancel_dump_traceback_later()

    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function, and give it this many wall seconds."""
        now = time.monotonic()
        if self._last_words is not None and (now >= self._rearm_at or seconds != self._seconds):
            # This starts a thread, which is too slow to do for every call.
            faulthandler.dump_traceback_later(seconds + _SECONDS_BEFORE_EXIT, file=self._last_words, exit=True)
            self._rearm_at = now + _SECONDS_BETWEEN_REARMING
        self._seconds = seconds
        try:
            self._deadline = now + seconds
            answer = function(*arguments)
        finally:
            self._deadline = math.inf
        if self._interrupted_at < math.inf:
            raise Interrupted(self._problem())
        return answer

    def _problem(self) -> str:
        if reason := self._stop_reason():
            return f"was {reason}"
        return f"hung: it did not return within its timeout of {self._seconds:g} s"

    def _check(self, _number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        if self._deadline == math.inf:
            if self._last_words is not None and 0 < self._rearm_at < now:
                faulthandler.cancel_dump_traceback_later()
                self._rearm_at = 0.0
            return
        if (now < self._deadline and not self._stop_reason()) or (frame and frame.f_globals is globals()):
            return
        self._interrupted_at = min(self._interrupted_at, now)
        if now - self._interrupted_at > _SECONDS_TO_UNWIND:
            # A bare `except:` has caught the earlier ones, so raise another on that very line.
            while frame is not None and frame.f_globals is not globals():
                frame.f_trace = self._raise_on_next_line
                frame = frame.f_back
            sys.settrace(lambda *_: None)
        raise Interrupted(self._problem())

    def _raise_on_next_line(self, _frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "line":
            raise Interrupted(self._problem())
        return self._raise_on_next_line
