"""Showing the engine's log, such as its line for each watchdog that acts, to the user of a frontend."""

from __future__ import annotations

import logging
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener

from fibril_simulation.engine.events import LOG


class _LineHandler(logging.Handler):
    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write

    def emit(self, record: logging.LogRecord) -> None:
        self._write(record.getMessage())


@contextmanager
def showing_engine_log(write: Callable[[str], object]) -> Iterator[None]:
    """Give each line to `write`, on a thread of its own so that no tick waits. Leaving writes what is left."""
    lines: queue.Queue[logging.LogRecord] = queue.Queue()
    handler = QueueHandler(lines)
    listener = QueueListener(lines, _LineHandler(write))
    listener.start()
    LOG.addHandler(handler)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        listener.stop()
