"""Writes an MCAP file front to back, from the `mcap` library's records.

The library's own Writer keeps an object for every chunk until the end, some 10 MB an hour. Here the index is kept
as the bytes that it will be in the file, an eighth of that, and a message costs one `struct.pack`.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from fibril_simulation.trace import schema
from fibril_simulation.trace.codec import ENCAPSULATION
from fibril_simulation.trace.mcap_input import CHECKSUM_KEY, MAGIC, MESSAGE_HEAD, RECORD_HEAD, checksum

_FRAME_SCHEMA = records.Schema(schema.FRAME_CHANNEL, schema.DEFINITION.encode(), "ros2msg", schema.SCHEMA_NAME)
_SPAN_SCHEMA = records.Schema(schema.SPAN_CHANNEL, schema.SPAN_DEFINITION.encode(), "ros2msg", schema.SPAN_SCHEMA_NAME)
_FRAMES = records.Channel(schema.FRAME_CHANNEL, schema.TOPIC, "cdr", {}, _FRAME_SCHEMA.id)
_SPANS = records.Channel(schema.SPAN_CHANNEL, schema.SPAN_TOPIC, "cdr", {}, _SPAN_SCHEMA.id)
_INDEX_ENTRY = struct.Struct("<QQ")
_MESSAGE = int(Opcode.MESSAGE)
_MESSAGE_OVERHEAD = MESSAGE_HEAD.size - RECORD_HEAD.size


class McapOutput:
    """An MCAP file that is being written. Any method may raise OSError.

    `add_message` keeps its message in memory until `end_chunk`. Every other method writes and flushes.
    """

    def __init__(self, file: BinaryIO, *, lean: bool = False) -> None:
        self._schemas = (_FRAME_SCHEMA, _SPAN_SCHEMA) if lean else (_FRAME_SCHEMA,)
        self._channels = (_FRAMES, _SPANS) if lean else (_FRAMES,)
        self.pending_messages = 0
        self.pending_bytes = 0
        self._file = file
        self._offset = 0
        # Measured numbers barely compress, and higher levels only take longer to find that out. A lean trace
        # has little to compress, and much of that is text.
        self._compressor = zstandard.ZstdCompressor(level=6 if lean else 1)
        self._pending: list[tuple[int, int, bytes]] = []
        """The log time, the channel and the record of each message."""
        self._chunk_index = bytearray()
        self._attachment_index = bytearray()
        self._metadata_index = bytearray()
        self._statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts={},
            chunk_count=0,
            message_count=0,
            message_end_time=0,
            message_start_time=0,
            metadata_count=0,
            schema_count=len(self._schemas),
        )

    def start(self, library: str) -> None:
        self._write(MAGIC + _bytes_of(records.Header("ros2", library), *self._schemas, *self._channels))

    def add_metadata(self, name: str, values: Mapping[str, str]) -> None:
        offset = self._offset
        self._write(_bytes_of(records.Metadata(name, {**values, CHECKSUM_KEY: checksum(values)})))
        self._metadata_index += _bytes_of(records.MetadataIndex(offset, self._offset - offset, name))
        self._statistics.metadata_count += 1

    def add_attachment(self, name: str, media_type: str, data: bytes) -> None:
        offset = self._offset
        self._write(_bytes_of(records.Attachment(0, 0, name, media_type, data)))
        entry = records.AttachmentIndex(offset, self._offset - offset, 0, 0, len(data), name, media_type)
        self._attachment_index += _bytes_of(entry)
        self._statistics.attachment_count += 1

    def add_compressed_attachment(self, name: str, data: bytes) -> None:
        self.add_attachment(name, "application/zstd", self._compressor.compress(data))

    def add_message(self, tick: int, time: int, body: bytes | bytearray, channel: int = schema.FRAME_CHANNEL) -> None:
        length = _MESSAGE_OVERHEAD + len(body)
        head = MESSAGE_HEAD.pack(_MESSAGE, length, channel, tick & 0xFFFFFFFF, time, time, ENCAPSULATION)
        self._pending.append((time, channel, head + body))
        self.pending_messages += 1
        self.pending_bytes += length

    def end_chunk(self) -> None:
        pending = self._pending
        if not pending:
            return
        # Every chunk indexes every channel, so that the entries of the chunk index are of one size.
        entries = {channel.id: bytearray() for channel in self._channels}
        position = 0
        for time, channel, message in pending:
            entries[channel] += _INDEX_ENTRY.pack(time, position)
            position += len(message)
        plain = b"".join([message for _, _, message in pending])
        packed = self._compressor.compress(plain)
        first, last, offset = pending[0][0], pending[-1][0], self._offset
        chunk = _bytes_of(records.Chunk("zstd", packed, last, first, zlib.crc32(plain), len(plain)))
        index, index_offsets = b"", {}
        for channel, listed in entries.items():
            index_offsets[channel] = offset + len(chunk) + len(index)
            index += struct.pack("<BQHI", Opcode.MESSAGE_INDEX, 6 + len(listed), channel, len(listed)) + listed
        self._write(chunk + index)
        self._pending = []
        self.pending_messages = self.pending_bytes = 0
        self._chunk_index += _bytes_of(
            records.ChunkIndex(
                chunk_length=len(chunk),
                chunk_start_offset=offset,
                compression="zstd",
                compressed_size=len(packed),
                message_end_time=last,
                message_index_length=len(index),
                message_index_offsets=index_offsets,
                message_start_time=first,
                uncompressed_size=len(plain),
            )
        )
        statistics = self._statistics
        if not statistics.chunk_count:
            statistics.message_start_time = first
        statistics.message_end_time = last
        statistics.chunk_count += 1
        statistics.message_count += len(pending)
        counts = statistics.channel_message_counts
        for channel, listed in entries.items():
            counts[channel] = counts.get(channel, 0) + len(listed) // _INDEX_ENTRY.size

    def finish(self) -> None:
        """Write the summary and the footer."""
        self.end_chunk()
        self._write(_bytes_of(records.DataEnd(0)))
        summary_start, offsets, crc = self._offset, b"", 0
        groups: dict[Opcode, bytes | bytearray] = {
            Opcode.SCHEMA: _bytes_of(*self._schemas),
            Opcode.CHANNEL: _bytes_of(*self._channels),
            Opcode.STATISTICS: _bytes_of(self._statistics),
            Opcode.CHUNK_INDEX: self._chunk_index,
            Opcode.ATTACHMENT_INDEX: self._attachment_index,
            Opcode.METADATA_INDEX: self._metadata_index,
        }
        for opcode, group in groups.items():
            offsets += _bytes_of(records.SummaryOffset(opcode, self._offset, len(group)))
            crc = zlib.crc32(group, crc)
            self._write(group)
        # The checksum covers the footer up to the checksum itself.
        tail = offsets + _bytes_of(records.Footer(summary_start, self._offset, 0))[:-4]
        self._write(tail + struct.pack("<I", zlib.crc32(tail, crc)) + MAGIC)

    def _write(self, data: bytes | bytearray) -> None:
        self._file.write(data)
        self._file.flush()
        self._offset += len(data)


def _bytes_of(*parts: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]
