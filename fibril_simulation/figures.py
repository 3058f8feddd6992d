"""Creates Matplotlib figures without pyplot, so that no window opens and no global state changes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fibril_simulation.errors import import_extra


@contextmanager
def new_figure(output: Path | IO[bytes], width: float, height: float) -> Iterator[Any]:
    """A Figure, sized in inches, saved after the block. A path's suffix gives the format; a stream gets PNG."""
    matplotlib = import_extra("matplotlib", "view")
    figures = import_extra("matplotlib.figure", "view")
    # A `$` in a user's name must stay text, and a letter that the font lacks needs no warning.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = figures.Figure((width, height), dpi=100, layout="constrained")
        yield figure
        figure.savefig(output)
