"""Encodes a Frame as the CDR body of the message in `schema.py`, and decodes it.

Arrays are copied whole, which is ten times as fast as a general ROS serialiser. A body is what follows the
four-byte encapsulation header, since CDR counts alignment from there.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fibril_simulation.errors import RunError
from fibril_simulation.frame import CONTACT, DomainExecution, Event, ExternalInput, Frame, Sample
from fibril_simulation.layout import Layout, Source
from fibril_simulation.record import Record, freeze
from fibril_simulation.trace.incidents import split_events
from fibril_simulation.trace.schema import PHASES

ENCAPSULATION = b"\x00\x01\x00\x00"
"""Little-endian CDR."""

VALUES_OFFSET = 16
"""Where `values` starts in a body, so that a signal can be read without decoding the rest."""

MALFORMED = (struct.error, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""What parsing raises on bytes that are not what they claim to be."""

_COUNT = struct.Struct("<I")
_START = struct.Struct("<QI")
_SAMPLE = struct.Struct("<qB?2x")
_SAMPLE_AND_NAME_LENGTH = struct.Struct("<qB?2xI")
_PADDING = tuple(bytes(length) for length in range(8))
_NO_ARRAYS = bytes(8)
_PHASE_NUMBERS = {phase: number for number, phase in enumerate(PHASES)}
_MAX_CACHED_JSON_BYTES = 4096

to_json = json.JSONEncoder(separators=(",", ":"), default=freeze).encode
"""Exact JSON: floats keep every bit, and the non-finite ones are `NaN`, `Infinity` and `-Infinity`."""


class _SampleTemplate(NamedTuple):
    """The bytes that are the same in every Sample of one source. A Sample starts 8-aligned, so its padding is too."""

    id: str
    dtype: np.dtype[Any]
    size: int
    repeated: bytes
    """All that follows the fixed fields, in a Sample that repeats the one before."""
    before: bytes
    """What lies between the fixed fields and the data, in any other Sample."""
    after: bytes


class FrameCodec:
    """Encodes and decodes the Frames of one Layout. Decoding raises one of `MALFORMED` on a bad body."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._values_end = VALUES_OFFSET + 8 * layout.size if layout.size else _START.size
        self._devices = {name: _template_of(source) for name, source in layout.devices.items()}
        self._outputs = {name: _template_of(source) for name, source in layout.outputs.items()}
        self._devices_by_bytes = {name.encode(): template for name, template in self._devices.items()}
        self._outputs_by_bytes = {name.encode(): template for name, template in self._outputs.items()}

    def encode(self, frame: Frame) -> bytearray:
        body = bytearray(_START.pack(frame.tick, self.layout.size))
        if len(frame.values):
            body += _PADDING[4]
            body += frame.values.tobytes()
        if len(body) != self._values_end:
            raise RunError(f"frame {frame.tick} has {len(frame.values)} values, and its trace {self.layout.size}")
        _put_count(body, len(frame.inputs))
        for each in frame.inputs:
            _put_texts(body, each.id, each.origin, to_json(each.value))
        _put_count(body, len(frame.contacts))
        if len(frame.contacts):
            body += _PADDING[-len(body) % 8]
            body += frame.contacts.tobytes()
        _put_samples(body, frame.outputs, self._outputs)
        _put_samples(body, frame.samples, self._devices)
        events = frame.incidents + frame.events
        _put_count(body, len(events))
        for event in events:
            _put_texts(body, event.type, event.domain, to_json(event.data))
        _put_count(body, len(frame.domains))
        for domain in frame.domains:
            _put_texts(body, domain.id, to_json(domain.state))
        return body

    def tick_of(self, buffer: bytes, start: int, stop: int) -> int:
        """The tick of the body at `buffer[start:stop]`, after checking that its `values` are whole."""
        tick, size = _START.unpack_from(buffer, start)
        if size != self.layout.size or stop - start < self._values_end:
            raise ValueError(f"a frame has {size} values instead of {self.layout.size}")
        return int(tick)

    def decode(self, body: bytes) -> Frame:
        """The Frame in `body`. Its arrays are read-only views of those bytes."""
        tick = self.tick_of(body, 0, len(body))
        values = np.frombuffer(body, np.float64, self.layout.size, VALUES_OFFSET)
        inputs, at = self._take_inputs(body)
        count, at = _take_count(body, at)
        if count:
            at += -at % 8
        contacts = np.frombuffer(body, CONTACT, count, at)
        outputs, at = _take_samples(body, at + count * CONTACT.itemsize, self._outputs_by_bytes)
        samples, at = _take_samples(body, at, self._devices_by_bytes)
        rows, at = _take_rows(body, at, 3)
        all_events = tuple([Event(kind.decode(), domain.decode(), _record(data)) for kind, domain, data in rows])
        events, incidents = split_events(all_events)
        rows, at = _take_rows(body, at, 2)
        domains = tuple([DomainExecution(name.decode(), _record(state)) for name, state in rows])
        if len(body) - at > 3:  # CDR may pad to a multiple of four bytes.
            raise ValueError("a frame is longer than its contents")
        return Frame(self.layout, tick, inputs, outputs, values, contacts, samples, events, domains, incidents)

    def decode_inputs(self, body: bytes) -> tuple[ExternalInput, ...]:
        return self._take_inputs(body)[0]

    def _take_inputs(self, body: bytes) -> tuple[tuple[ExternalInput, ...], int]:
        rows, at = _take_rows(body, self._values_end, 3)
        return tuple([ExternalInput(name.decode(), _value(value), origin.decode()) for name, origin, value in rows]), at


def _template_of(source: Source) -> _SampleTemplate:
    head = bytearray(_SAMPLE.size)
    _put_texts(head, source.id)
    head += _PADDING[-len(head) % 4]
    repeated = bytes(head[_SAMPLE.size :]) + _NO_ARRAYS
    if source.dtype == np.float64:
        _put_count(head, source.size)
        if source.size:
            head += _PADDING[-len(head) % 8]
        after = _COUNT.pack(0)
    else:
        _put_count(head, 0)
        _put_count(head, source.size * source.dtype.itemsize)
        after = b""
    return _SampleTemplate(source.id, source.dtype, source.size, repeated, bytes(head[_SAMPLE.size :]), after)


def _put_count(body: bytearray, count: int) -> None:
    body += _PADDING[-len(body) % 4]
    body += _COUNT.pack(count)


def _put_texts(body: bytearray, *texts: str) -> None:
    for text in texts:
        encoded = text.encode(errors="backslashreplace")
        _put_count(body, len(encoded) + 1)
        body += encoded
        body.append(0)


def _put_samples(body: bytearray, samples: tuple[Sample, ...], templates: Mapping[str, _SampleTemplate]) -> None:
    _put_count(body, len(samples))
    previous: dict[str, bytes] = {}
    for source, phase, acquired_tick, data in samples:
        _, dtype, size, repeated_bytes, before, after = templates[source]
        if data.size != size or data.dtype != dtype:
            raise RunError(f"{source} gave {data.size} of {data.dtype}, and its fields declare {size} of {dtype}")
        payload = data.tobytes()
        repeated = payload == previous.get(source)
        body += _PADDING[-len(body) % 8]
        body += _SAMPLE.pack(acquired_tick, _PHASE_NUMBERS[phase], repeated)
        if repeated:
            body += repeated_bytes
        else:
            previous[source] = payload
            body += before
            body += payload
            body += after


def _take_count(body: bytes, at: int) -> tuple[int, int]:
    at += -at % 4
    return _COUNT.unpack_from(body, at)[0], at + 4


def _take_rows(body: bytes, at: int, width: int) -> tuple[Iterable[list[bytes]], int]:
    """Read a sequence of messages that each have `width` strings. Return them, and the offset after them."""
    count, at = _take_count(body, at)
    if not count:
        return (), at
    texts = []
    for _ in range(count * width):
        length, at = _take_count(body, at)
        if not length or body[at + length - 1]:
            raise ValueError("a string has no end")
        texts.append(body[at : at + length - 1])
        at += length
    return [texts[start : start + width] for start in range(0, len(texts), width)], at


def _take_samples(body: bytes, at: int, templates: Mapping[bytes, _SampleTemplate]) -> tuple[tuple[Sample, ...], int]:
    count, at = _take_count(body, at)
    samples = []
    previous: dict[str, NDArray[Any]] = {}
    for _ in range(count):
        at += -at % 8
        acquired_tick, phase, repeated, length = _SAMPLE_AND_NAME_LENGTH.unpack_from(body, at)
        name_at = at + _SAMPLE_AND_NAME_LENGTH.size
        source, dtype, size, repeated_bytes, before, after = templates[body[name_at : name_at + length - 1]]
        expected = repeated_bytes if repeated else before
        if not body.startswith(expected, at + _SAMPLE.size):
            raise ValueError(f"a sample of {source} has the wrong size")
        at += _SAMPLE.size + len(expected)
        if not repeated:
            previous[source] = np.frombuffer(body, dtype, size, at)
            at += size * dtype.itemsize + len(after)
        samples.append(Sample(source, PHASES[phase], acquired_tick, previous[source]))
    return tuple(samples), at


def _parse(text: bytes) -> Any:
    return freeze(json.loads(text.decode()))


# Domain states and held commands repeat from tick to tick, and frozen values can be shared.
_parse_cached = lru_cache(maxsize=256)(_parse)


def _value(text: bytes) -> Any:
    return _parse_cached(text) if len(text) <= _MAX_CACHED_JSON_BYTES else _parse(text)


def _record(text: bytes) -> Record:
    value = _value(text)
    if not isinstance(value, Record):
        raise ValueError("an event or a Domain's state is not a mapping")
    return value
