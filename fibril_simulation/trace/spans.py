"""Spans, the unit of a lean trace: which Frames it stores, and what it keeps of the ticks between them."""

from __future__ import annotations

import itertools
import json
import struct
import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from fibril_simulation.frame import Event, ExternalInput, Frame
from fibril_simulation.layout import ticks_of
from fibril_simulation.record import Record, freeze
from fibril_simulation.trace.codec import to_json
from fibril_simulation.trace.incidents import TickLog
from fibril_simulation.trace.stamps import Mark

SECONDS_BETWEEN_STORED_FRAMES = 0.2

_MAX_TICKS_PUT_OFF = 8
_MIN_BULKY_BYTES = 1024
_FIXED = struct.Struct("<QQqII")
_COUNT = struct.Struct("<I")
_PADDING = bytes(4)
"""CDR aligns a float64 to 8 bytes."""
_NO_CHECKSUM = -1


@dataclass(frozen=True)
class Span:
    """Consecutive ticks of a lean trace. Simulating them again must give its checksums and its `frame`."""

    ticks: range
    log: bytes
    numbers: bytes
    """The inputs and events, as `encode_log` writes them."""
    marks: tuple[Mark, ...]
    samples_checksum: int
    """Of the data of every sample that a Device delivered, in order."""
    values_checksum: int | None
    """Of the last tick's `Frame.values`, where that Frame was made."""
    frame: bytes | None = None
    """The encoded Frame of the last tick, where it is stored."""

    def logs(self) -> list[TickLog]:
        """Raises one of `codec.MALFORMED` if the log is not what `encode_log` writes."""
        found = []
        tick = self.ticks.start
        numbers = array("d", self.numbers)
        numbers.reverse()
        for step, inputs, events in json.loads(self.log, parse_float=lambda _: numbers.pop()):
            tick += step
            if tick not in self.ticks:
                raise ValueError("an input or event lies outside its span")
            inputs = tuple(ExternalInput(str(name), freeze(value), str(origin)) for name, origin, value in inputs)
            events = tuple(Event(str(kind), str(domain), Record(freeze(data))) for kind, domain, data in events)
            found.append(TickLog(tick, inputs, events))
        return found


class StoredTicks:
    """Chooses the Frames that a lean trace stores. Offer it a full Frame in every tick from `due` on.

    A Frame with an image or a scan can outweigh a second of other Frames, so one of the next few is stored instead.
    """

    def __init__(self, timestep: float) -> None:
        self.due = 0
        self._period = max(1, ticks_of(SECONDS_BETWEEN_STORED_FRAMES, timestep))
        self._patience = min(_MAX_TICKS_PUT_OFF, self._period // 2)

    def takes(self, frame: Frame) -> bool:
        if frame.tick < self.due or not len(frame.values):
            return False
        if frame.tick % self._period < self._patience and is_bulky(frame):
            return False
        self.due = (frame.tick // self._period + 1) * self._period
        return True


def is_bulky(frame: Frame) -> bool:
    return sum(sample.data.nbytes for sample in frame.samples) > max(frame.values.nbytes, _MIN_BULKY_BYTES)


def delivered_data(frame: Frame) -> list[NDArray[Any]]:
    return [sample.data for sample in frame.samples if sample.phase == "delivered"]


def checksum_of(arrays: Iterable[NDArray[Any]], so_far: int = 0) -> int:
    """The CRC-32 of the arrays' bytes, continued from `so_far`."""
    for each in arrays:
        so_far = zlib.crc32(each.ravel().data, so_far)
    return so_far


def encode_log(logs: Iterable[TickLog], first_tick: int) -> tuple[bytes, bytes]:
    """JSON in which every float is 0.0, and the floats as 8 bytes each. A tick is counted from the one before.

    The JSON of a stream of commands then repeats itself, and compresses to almost nothing.
    """
    numbers = array("d")

    def without_floats(value: Any) -> Any:
        if isinstance(value, float):
            numbers.append(value)
            return 0.0
        if isinstance(value, dict):
            return {key: without_floats(each) for key, each in value.items()}
        if isinstance(value, tuple | list):
            return [without_floats(each) for each in value]
        return value

    rows = []
    previous = first_tick
    for tick, inputs, events in logs:
        input_rows = [(each.id, each.origin, without_floats(each.value)) for each in inputs]
        rows.append((tick - previous, input_rows, without_floats(events)))
        previous = tick
    return to_json(rows).encode(), numbers.tobytes()


def encode_span(span: Span) -> bytes:
    """The CDR body of the message in `schema.SPAN_DEFINITION`. The Frame is a message of its own."""
    steps: list[int] = []
    for (tick_before, stamp_before), (tick, stamp) in itertools.pairwise([(0, 0), *span.marks]):
        steps += tick - tick_before, stamp - stamp_before
    values_checksum = _NO_CHECKSUM if span.values_checksum is None else span.values_checksum
    fixed = _FIXED.pack(span.ticks.start, len(span.ticks), values_checksum, span.samples_checksum, len(steps))
    numbers = _COUNT.pack(len(span.numbers) // 8) + (_PADDING + span.numbers if span.numbers else b"")
    return fixed + struct.pack(f"<{len(steps)}q", *steps) + numbers + _COUNT.pack(len(span.log) + 1) + span.log + b"\0"


def decode_span(body: bytes, frame: bytes | None) -> Span:
    """Raises one of `codec.MALFORMED` on a bad body."""
    first, length, values_checksum, samples_checksum, count = _FIXED.unpack_from(body)
    steps = struct.unpack_from(f"<{count}q", body, _FIXED.size)
    marks = tuple(zip(itertools.accumulate(steps[::2]), itertools.accumulate(steps[1::2]), strict=True))
    at = _FIXED.size + 8 * count
    (count,) = _COUNT.unpack_from(body, at)
    at += _COUNT.size + (len(_PADDING) if count else 0)
    numbers, log = body[at : at + 8 * count], body[at + 8 * count + _COUNT.size : -1]
    checked = None if values_checksum == _NO_CHECKSUM else values_checksum
    return Span(range(first, first + length), log, numbers, marks, samples_checksum, checked, frame)
