"""A serialised ROS message whose constant parts are laid out once.

Serialising each message anew would take most of a live run's CPU. The format is little-endian CDR.
"""

from __future__ import annotations

import struct
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_STAMP = struct.Struct("<iI")
_MIN_VIEWED_BYTES = 2**14


class Template:
    """Add a message's fields in the order of its `.msg` file. `render` then fills in the stamps and the slots.

    A `dtype` is NumPy's: "f8" for float64, "f4" for float32, "u4" for uint32, "u1" for uint8 and bool, and so on.
    """

    def __init__(self) -> None:
        self._parts = [_LITTLE_ENDIAN_CDR]
        self._size = 0
        self._stamps: list[int] = []
        self._slots: list[tuple[int, np.dtype[Any]]] = []

    def constant(self, dtype: str, values: ArrayLike) -> Self:
        """Add a number, or an array of fixed length, that is the same in every message."""
        self._align(np.dtype(dtype).itemsize)
        return self._append(np.asarray(values, f"<{dtype}").tobytes())

    def string(self, text: str) -> Self:
        """Add a constant string."""
        encoded = text.encode() + b"\0"
        return self.constant("u4", len(encoded))._append(encoded)

    def slot(self, dtype: str, count: int) -> Self:
        """Add `count` numbers, which `render` takes as one array."""
        kind = np.dtype(f"<{dtype}")
        self._align(kind.itemsize)
        self._slots.append((self._gap(kind.itemsize * count), kind))
        return self

    def sequence(self, dtype: str, count: int) -> Self:
        """Add a slot for a field such as `float32[]`. An empty sequence takes no array in `render`."""
        self.constant("u4", count)
        return self.slot(dtype, count) if count else self

    def stamp(self) -> Self:
        """Add a `builtin_interfaces/Time`, which `render` sets to its stamp."""
        self._align(4)
        self._stamps.append(self._gap(_STAMP.size))
        return self

    def header(self, frame_id: str) -> Self:
        """Add a `std_msgs/Header`."""
        return self.stamp().string(frame_id)

    def render(self, stamp_ns: int, *arrays: NDArray[Any]) -> bytes:
        """The whole message, given one array for each slot."""
        parts: list[bytes | memoryview] = [*self._parts]
        stamp = _STAMP.pack(*divmod(stamp_ns, 1_000_000_000))
        for index in self._stamps:
            parts[index] = stamp
        for (index, dtype), array in zip(self._slots, arrays, strict=True):
            numbers = array.astype(dtype, copy=False)
            # A copy of an image holds up the other threads, while a copy of a few numbers costs less than a view.
            parts[index] = numbers.tobytes() if numbers.nbytes < _MIN_VIEWED_BYTES else numbers.ravel().data
        return b"".join(parts)

    def _align(self, size: int) -> None:
        self._append(bytes(-self._size % size))

    def _append(self, data: bytes) -> Self:
        self._parts[-1] += data
        self._size += len(data)
        return self

    def _gap(self, size: int) -> int:
        """Reserve a part that `render` fills, and start a new constant part after it. Returns the gap's index."""
        self._parts += (b"", b"")
        self._size += size
        return len(self._parts) - 2


def text_message(text: str) -> bytes:
    """A `std_msgs/String`."""
    return Template().string(text).render(0)
