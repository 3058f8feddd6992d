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
    """A datagram's lines that are not blank. A C program may send its whole buffer, so a NUL ends the text."""
    text = datagram.partition(b"\0")[0]
    return [line.strip() for line in text.splitlines() if line.strip()]


def parse_command(line: bytes) -> tuple[int, tuple[float, float]] | None:
    """A robot's number and its clamped wheel speeds; None for a line that is to be skipped."""
    match = _COMMAND.fullmatch(line)
    if not match:
        return None
    left, right = float(match[2]), float(match[3])
    if not (math.isfinite(left) and math.isfinite(right)):
        return None
    return int(match[1]), (max(-1.0, min(left, 1.0)), max(-1.0, min(right, 1.0)))


def vision_line(number: int, seen: Mapping[str, NDArray[Any]], team: str, turned: bool) -> bytes:
    """Frame `number` for one team, from the vision's fields. `turned` gives the view from the field's other end."""

    def dots(field: str) -> NDArray[Any]:
        points = pitch.SIZE - seen[field] if turned else seen[field]
        whole: NDArray[Any] = np.rint(np.nan_to_num(points)).astype(int)
        return whole

    is_own = np.array([name.startswith(team) for name in pitch.ROBOTS])
    present = seen["present"] > 0
    positions = dots("positions")
    own = np.hstack((positions, dots("markers")))[present & is_own]
    opponents = positions[present & ~is_own]
    numbers = (number, *pitch.SIZE, *dots("ball"), len(own), len(opponents), *own.ravel(), *opponents.ravel())
    return f"{' '.join(map(str, numbers))}\n".encode()
