"""What commands print: strict JSON, warnings, and text in which users' names stay text."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fibril_simulation.cli.json_output import json_stream
from fibril_simulation.plain import printable, strict

if TYPE_CHECKING:
    from rich.console import Console


def print_json(document: Any) -> None:
    print(json.dumps(strict(document), indent=2, allow_nan=False), file=json_stream(), flush=True)


def say(text: str = "") -> None:
    """A line on standard output, never wrapped, so that it can be copied or searched."""
    print(printable(text))


def warn(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)


def say_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Rows in aligned columns. Nothing is cut to fit the terminal."""
    from rich.cells import cell_len

    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print(indent + "  ".join(cells).rstrip())


def console(*, stderr: bool = False) -> Console:
    """A rich console that reads no markup or emoji codes in what it is given."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
