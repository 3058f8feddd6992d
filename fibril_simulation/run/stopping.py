"""Ending a command that serves until it is told to."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Gives an Event that SIGINT and SIGTERM set."""
    stop = threading.Event()
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            # A handler may interrupt `stop.wait` while that holds the Event's lock, so another thread sets it.
            stack.callback(
                signal.signal, number, signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
            )
        yield stop
