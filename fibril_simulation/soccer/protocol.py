"""The text of wemu's datagrams."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.components.domains.support import pitch

_NUMBER = rb"([+-]?(?:\d{1,40}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,4})?)"
_COMMAND = re.compile(rb"\+?0{0,9}([1-5])[ \t]+" + _NUMBER + rb"[ \t]+" + _NUMBER)


def lines_of(datagram: bytes) -> list[bytes]:
    """Those that are not blank. A C program may send its whole buffer, so a NUL ends the text."""
    return [line for each in datagram.partition(b"\0")[0].splitlines() if (line := each.strip())]


def parse_command(line: bytes) -> tuple[int, tuple[float, float]] | None:
    """A robot's number and its clamped wheel speeds; None for a line that is to be skipped."""
    if not (match := _COMMAND.fullmatch(line)):
        return None
    left, right = float(match[2]), float(match[3])
    if not (math.isfinite(left) and math.isfinite(right)):
        return None
    return int(match[1]), (max(-1.0, min(left, 1.0)), max(-1.0, min(right, 1.0)))


def vision_line(number: int, seen: Mapping[str, NDArray[Any]], team: str, turned: bool) -> bytes:
    """`seen` holds the vision's fields. `turned` gives them as from the other end of the field."""
    own = np.array([name.startswith(team) for name in pitch.ROBOTS])
    present = seen["present"] > 0
    ball, positions, markers = (
        np.rint(np.nan_to_num(pitch.SIZE - seen[each] if turned else seen[each])).astype(int)
        for each in ("ball", "positions", "markers")
    )
    friends, foes = np.hstack((positions, markers))[present & own], positions[present & ~own]
    numbers = (number, *pitch.SIZE, *ball, len(friends), len(foes), *friends.ravel(), *foes.ravel())
    return f"{' '.join(map(str, numbers))}\n".encode()
