"""A progress bar on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fibril_simulation.cli.output import console

if TYPE_CHECKING:
    from rich.progress import Progress

_displays: list[Progress] = []

_LOG_SECONDS = 10


@contextmanager
def progress_bar(label: str, total: int | None, *, in_logs: bool = False) -> Iterator[Callable[[int], object]]:
    """Show a bar on a terminal. Yields a function to call with the amount that is done.

    A file or a pipe gets nothing or, with `in_logs`, a line for each tenth of the work. Where the total is not known,
    it gets a line whenever the amount has doubled, or ten seconds have passed.
    """
    if not sys.stderr.isatty() and in_logs and total is None:
        yield _open_ended_log(label)
        return
    if not sys.stderr.isatty():
        logged_tenths: set[int] = set()

        def log(done: int) -> None:
            if not in_logs or not total:
                return
            tenth = 10 * done // total
            if tenth not in logged_tenths:
                logged_tenths.add(tenth)
                print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)

        yield log
        return
    with _shared_display() as display:
        task = display.add_task(label, total=total)
        try:
            yield lambda done: display.update(task, completed=done)
        finally:
            display.remove_task(task)


@contextmanager
def _shared_display() -> Iterator[Progress]:
    """One display for all the bars that are open, as when a lean trace is simulated for a plot."""
    from rich.progress import MofNCompleteColumn, Progress

    if not _displays:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        # Output to the same terminal goes above the bars. Output to a file or a pipe must stay there.
        _displays.append(
            Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
        )
        _displays[0].start()
    display = _displays[0]
    try:
        yield display
    finally:
        if not display.tasks:
            _displays.pop().stop()


def _open_ended_log(label: str) -> Callable[[int], None]:
    start = last_time = time.monotonic()
    last_done = 0

    def log(done: int) -> None:
        nonlocal last_time, last_done
        now = time.monotonic()
        if done >= 2 * last_done or now - last_time >= _LOG_SECONDS:
            last_time, last_done = now, done
            print(f"{label}: {done} after {now - start:.0f} s", file=sys.stderr, flush=True)

    return log
