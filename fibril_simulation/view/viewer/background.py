"""Threads that read a whole trace while the page is in use."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from fibril_simulation.errors import FibrilError
from fibril_simulation.run.expanding import Trace


class _Closed(BaseException):
    """Unwinds a thread whose viewer has closed."""


class Background:
    """Runs work on threads, each with a Trace of its own. They stand still while `foreground` is held.

    Python runs one thread at a time, so a seek would otherwise wait for them at each step.
    """

    def __init__(self) -> None:
        self.foreground = threading.Lock()
        self.problems: dict[str, None] = {}
        """What the page should warn of, as an ordered set."""
        self._closing = False
        self._threads: list[threading.Thread] = []

    def start(self, path: Path, work: Callable[[Trace], object]) -> None:
        """`work` must call `give_way` often."""
        thread = threading.Thread(target=self._run, args=(path, work), name="viewer reading", daemon=True)
        self._threads.append(thread)
        thread.start()

    def give_way(self, _done: int = 0) -> None:
        with self.foreground:
            if self._closing:
                raise _Closed

    def warn(self, problem: str) -> None:
        self.problems[problem] = None

    def close(self) -> None:
        self._closing = True
        for thread in self._threads:
            thread.join()

    def _run(self, path: Path, work: Callable[[Trace], object]) -> None:
        try:
            with suppress(_Closed), Trace(path, progress=lambda _: nullcontext(self.give_way), warn=self.warn) as trace:
                work(trace)
        except FibrilError as error:
            self.warn(str(error))
