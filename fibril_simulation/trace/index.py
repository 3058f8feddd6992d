"""Finds a trace's records: from its summary or, if that is missing or damaged, by walking through the file."""

from __future__ import annotations

import struct
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mcap import records
from mcap.opcode import Opcode

from fibril_simulation.trace.mcap_input import MAGIC, RECORD_HEAD, UNREADABLE, McapInput, stream_of

_FOOTER = struct.Struct("<BQQQI8s")
_CHUNK_ENTRY = struct.Struct("<BQQQQ")
_CHUNK_START = struct.Struct("<QQQII")
_MAX_SUMMARY_OFFSET_BYTES = 4096
_MAX_NAME_BYTES = 4096
_ATTACHMENT_TIMES_BYTES = 16
_BLOCK_BYTES = 2**16
_OPCODES = frozenset(Opcode)


class ChunkEntry(NamedTuple):
    """A chunk's first and last log time, in simulated nanoseconds, and its offset in the file."""

    first_time: int
    last_time: int
    offset: int


class _SummarisedChunks:
    """The summary's chunk index, left in the file. Its entries are of one size, so a search reads only a few."""

    def __init__(self, file: McapInput, start: int, length: int) -> None:
        self._file, self._start = file, start
        self._stride = 1
        if length:
            self._stride = RECORD_HEAD.size + len(file.content(start, Opcode.CHUNK_INDEX))
        self._count, rest = divmod(length, self._stride)
        if rest or start + length > file.size:
            raise ValueError("the chunk index is uneven")

    def __len__(self) -> int:
        return int(self._count)

    def __getitem__(self, number: int) -> ChunkEntry:
        entry = self._file.read(self._start + number * self._stride, _CHUNK_ENTRY.size)
        return ChunkEntry(*_CHUNK_ENTRY.unpack(entry)[2:])


class _WalkedChunks:
    """The chunks that a walk found. `numbers` holds the three fields of each, which is smaller than objects."""

    def __init__(self) -> None:
        self.numbers = array("Q")

    def __len__(self) -> int:
        return len(self.numbers) // 3

    def __getitem__(self, number: int) -> ChunkEntry:
        return ChunkEntry(*self.numbers[3 * number : 3 * number + 3])


@dataclass
class Index:
    """The file offsets of a trace's records. None is trusted: each record is checked when it is read."""

    chunks: _SummarisedChunks | _WalkedChunks
    metadata: dict[str, array[int]] = field(default_factory=dict)
    attachments: dict[str, int] = field(default_factory=dict)
    finished: bool = False
    """The file ends in a footer."""
    damaged: bool = False
    """The walk stopped at bytes that are no record, rather than at the end of what was written."""

    def add_metadata(self, name: str, offset: int) -> None:
        self.metadata.setdefault(name, array("Q")).append(offset)


def read_index(file: McapInput) -> Index:
    try:
        return _from_summary(file)
    except UNREADABLE:
        return _walk(file)


def _from_summary(file: McapInput) -> Index:
    footer_start = file.size - _FOOTER.size
    opcode, _, start, offsets_start, crc, magic = _FOOTER.unpack(file.read(footer_start, _FOOTER.size))
    if (opcode, magic) != (Opcode.FOOTER, MAGIC) or not 0 < footer_start - offsets_start < _MAX_SUMMARY_OFFSET_BYTES:
        raise ValueError("no summary")
    stop, found = file.size - len(MAGIC) - 4, 0
    for at in range(start, stop, _BLOCK_BYTES):
        found = zlib.crc32(file.read(at, min(_BLOCK_BYTES, stop - at)), found)
    if found != crc:
        raise ValueError("the summary is damaged")
    groups = {}
    for content in _records_in_group(file, offsets_start, footer_start - offsets_start, Opcode.SUMMARY_OFFSET):
        group = records.SummaryOffset.read(stream_of(content))
        groups[group.group_opcode] = (group.group_start, group.group_length)
    index = Index(_SummarisedChunks(file, *groups[Opcode.CHUNK_INDEX]), finished=True)
    for content in _records_in_group(file, *groups[Opcode.METADATA_INDEX], Opcode.METADATA_INDEX):
        metadata = records.MetadataIndex.read(stream_of(content))
        index.add_metadata(metadata.name, metadata.offset)
    for content in _records_in_group(file, *groups[Opcode.ATTACHMENT_INDEX], Opcode.ATTACHMENT_INDEX):
        attachment = records.AttachmentIndex.read(stream_of(content))
        index.attachments[attachment.name] = attachment.offset
    return index


def _records_in_group(file: McapInput, start: int, length: int, opcode: Opcode) -> Iterator[bytes]:
    group, at = file.read(start, length), 0
    while at < length:
        found, size = RECORD_HEAD.unpack_from(group, at)
        at += RECORD_HEAD.size + size
        if found != opcode or at > length:
            raise ValueError("the summary is damaged")
        yield group[at - size : at]


def _walk(file: McapInput) -> Index:
    """Index a file from the heads of its records, up to the last whole one."""
    chunks = _WalkedChunks()
    index = Index(chunks)
    at, last_opcode = len(MAGIC), 0
    while at + RECORD_HEAD.size <= file.size:
        opcode, length = RECORD_HEAD.unpack(file.read(at, RECORD_HEAD.size))
        if opcode == Opcode.DATA_END and length == 4:
            index.finished = file.read(file.size - len(MAGIC), len(MAGIC)) == MAGIC
            break
        stop = at + RECORD_HEAD.size + length
        if opcode not in _OPCODES or stop > file.size:
            index.damaged = not _is_cut_off(file, at, opcode, length)
            break
        try:
            if opcode == Opcode.CHUNK:
                first_time, last_time, *_ = _CHUNK_START.unpack(file.read(at + RECORD_HEAD.size, _CHUNK_START.size))
                chunks.numbers.extend((first_time, last_time, at))
            elif opcode == Opcode.METADATA:
                index.add_metadata(_name(file, at + RECORD_HEAD.size), at)
            elif opcode == Opcode.ATTACHMENT:
                index.attachments[_name(file, at + RECORD_HEAD.size + _ATTACHMENT_TIMES_BYTES)] = at
        except UNREADABLE:
            index.damaged = True
            break
        at, last_opcode = stop, opcode
    if last_opcode == Opcode.CHUNK and not index.finished:
        # A power cut can leave a file of full length whose tail was never written.
        try:
            file.chunk(chunks.numbers[-1])
        except UNREADABLE:
            del chunks.numbers[-3:]
    return index


def _is_cut_off(file: McapInput, at: int, opcode: int, length: int) -> bool:
    """Whether a record that cannot be stepped over is where writing stopped, and not damage in mid-file."""
    if file.read(file.size - len(MAGIC), len(MAGIC)) == MAGIC:
        return False
    if opcode == 0:  # A tail of zeros was allocated and never written.
        return not any(file.read(max(at, file.size - 64), min(64, file.size - at)))
    # A chunk states its length twice. If both agree, the length is right and the file is too short.
    sizes_end = at + RECORD_HEAD.size + _CHUNK_START.size + len("zstd") + 8
    if opcode == Opcode.CHUNK and sizes_end <= file.size:
        return at + RECORD_HEAD.size + length == sizes_end + int.from_bytes(file.read(sizes_end - 8, 8), "little")
    return opcode in _OPCODES and length < 2**29


def _name(file: McapInput, at: int) -> str:
    length = int.from_bytes(file.read(at, 4), "little")
    return file.read(at + 4, min(length, _MAX_NAME_BYTES)).decode()
