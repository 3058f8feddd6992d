"""Reads and checks single MCAP records. A size that the file states is checked before that much is allocated."""

from __future__ import annotations

import io
import os
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode

from fibril_simulation.errors import InputError
from fibril_simulation.trace.codec import ENCAPSULATION, MALFORMED

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")
MESSAGE_HEAD = struct.Struct("<BQHIQQ4s")
"""Opcode, length, channel, sequence, log time, publish time and CDR encapsulation."""

MAX_RECORD_BYTES = 512 * 2**20
CHECKSUM_KEY = "crc32"

UNREADABLE = (*MALFORMED, EndOfFile, zstandard.ZstdError)
"""What reading a damaged record raises."""


class DamagedTraceError(InputError):
    """Part of a trace is not what was written."""


def checksum(values: Mapping[str, str]) -> str:
    """The CRC-32 of a metadata record's sorted `key=value` lines. MCAP itself has no checksum for metadata."""
    lines = "".join(f"{key}={value}\n" for key, value in sorted(values.items()) if key != CHECKSUM_KEY)
    return f"{zlib.crc32(lines.encode()):08x}"


def channel_of(chunk: bytes, body_start: int) -> int:
    """The channel of the message whose CDR body starts there."""
    return int(MESSAGE_HEAD.unpack_from(chunk, body_start - MESSAGE_HEAD.size)[2])


def stream_of(content: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(content))


class McapInput:
    """An open MCAP file. What is appended later is not seen. Reads share no file position, so they may interleave."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.exists() and not path.is_file():
                raise InputError("this is not a file; give the .mcap file that a run wrote", file=path)
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            raise InputError(f"cannot read the trace: {error.strerror}", file=path) from error
        self.size = os.fstat(self._file.fileno()).st_size

    @property
    def closed(self) -> bool:
        return self._file.closed

    def close(self) -> None:
        self._file.close()

    def read(self, offset: int, length: int) -> bytes:
        if offset < 0 or offset + length > self.size or length > MAX_RECORD_BYTES:
            raise ValueError("a record claims an impossible size")
        if self.closed:
            raise RuntimeError(f"{self.path} is closed; read a trace inside its `with` block")
        try:
            return os.pread(self._file.fileno(), length, offset)
        except OSError as error:
            raise InputError(f"cannot read the trace: {error.strerror}", file=self.path) from error

    def content(self, offset: int, opcode: Opcode) -> bytes:
        found, length = RECORD_HEAD.unpack(self.read(offset, RECORD_HEAD.size))
        if found != opcode:
            raise ValueError("a record is not where the index says")
        return self.read(offset + RECORD_HEAD.size, length)

    def unchecked_metadata(self, offset: int) -> dict[str, str]:
        return dict(records.Metadata.read(stream_of(self.content(offset, Opcode.METADATA))).metadata)

    def metadata(self, offset: int) -> dict[str, str]:
        values = self.unchecked_metadata(offset)
        if values.pop(CHECKSUM_KEY, None) != checksum(values):
            raise ValueError("the checksum does not match")
        return values

    def attachment(self, offset: int, name: str) -> bytes:
        content = self.content(offset, Opcode.ATTACHMENT)
        if zlib.crc32(memoryview(content)[:-4]) != int.from_bytes(content[-4:], "little"):
            raise ValueError("the checksum does not match")
        attachment = records.Attachment.read(stream_of(content))
        if attachment.name != name:
            raise ValueError("a record is not where the index says")
        return bytes(attachment.data)

    def compressed_attachment(self, offset: int, name: str, max_bytes: int = MAX_RECORD_BYTES) -> bytes:
        packed = self.attachment(offset, name)
        if not 0 <= zstandard.frame_content_size(packed) <= max_bytes:
            raise ValueError("an attachment claims an impossible size")
        return zstandard.decompress(packed)

    def chunk(self, offset: int) -> tuple[bytes, list[tuple[int, int]]]:
        """A chunk's records, and the start and stop of each message's CDR body among them."""
        chunk = records.Chunk.read(stream_of(self.content(offset, Opcode.CHUNK)))
        plain, size = chunk.data, chunk.uncompressed_size
        if chunk.compression == "zstd":
            if size > MAX_RECORD_BYTES or zstandard.frame_content_size(plain) not in (size, -1):
                raise ValueError("a chunk claims an impossible size")
            plain = zstandard.decompress(plain, size)
        elif chunk.compression:
            raise ValueError(f"the compression is {chunk.compression[:20]!r}, not zstd")
        if zlib.crc32(plain) != chunk.uncompressed_crc:
            raise ValueError("the checksum does not match")
        return plain, _bodies(plain)


def _bodies(plain: bytes) -> list[tuple[int, int]]:
    spans, at = [], 0
    message = int(Opcode.MESSAGE)
    while at < len(plain):
        opcode, length = RECORD_HEAD.unpack_from(plain, at)
        start = at + MESSAGE_HEAD.size
        at += RECORD_HEAD.size + length
        if opcode == message:
            if not plain.startswith(ENCAPSULATION, start - len(ENCAPSULATION)):
                raise ValueError("a message is not little-endian CDR")
            spans.append((start, at))
    if at != len(plain) or not spans:
        raise ValueError("a chunk holds no whole message")
    return spans
