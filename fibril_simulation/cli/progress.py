"""A progress bar on standard error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fibril_simulation.cli.output import console


@contextmanager
def progress_bar(label: str, total: int | None, *, in_logs: bool = False) -> Iterator[Callable[[int], object]]:
    """Gives a function that takes how much is done. With `in_logs`, a file or a pipe gets a line for each tenth."""
    if not sys.stderr.isatty():
        told = set[int]()

        def tell(done: int) -> None:
            if in_logs and total and (tenth := 10 * done // total) not in told:
                told.add(tenth)
                print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)

        yield tell
        return
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
