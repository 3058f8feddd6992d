import dataclasses
import random
import tracemalloc

import pytest
from mcap.reader import make_reader
from trace_samples import HEADER, LAYOUT, MODEL, PROVENANCE, frame_at, plain, record

from fibril_simulation.errors import InputError
from fibril_simulation.trace.codec import MALFORMED, FrameCodec
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.repair import repair_trace
from fibril_simulation.trace.writer import TraceWriter

# A long step makes many chunks of few frames.
SLOW = dataclasses.replace(LAYOUT, timestep=0.05)
FRAMES = [plain(frame_at(tick)) for tick in range(20)]


@pytest.fixture
def path(tmp_path):
    with TraceWriter(tmp_path / "run.mcap", dataclasses.replace(HEADER, layout=SLOW)) as writer:
        writer.note("lockstep", {"timeouts": 2})
        for tick in range(20):
            writer.write(frame_at(tick))
            writer.mark_stamp(tick, tick * 7)
    return writer.path


def chunks_of(path):
    with path.open("rb") as file:
        return make_reader(file).get_summary().chunk_indexes


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def test_a_copy_cut_anywhere_gives_every_whole_chunk(path):
    chunks, size = chunks_of(path), path.stat().st_size
    assert all(each.message_end_time - each.message_start_time < 0.5e9 for each in chunks)
    ends = {each.chunk_start_offset + each.chunk_length: round(each.message_end_time / 5e7) + 1 for each in chunks}
    last = chunks[-1].chunk_start_offset
    cuts = {*range(0, size, 29), *range(last - 5, last + 60), *range(size - 40, size), *ends, *(e - 1 for e in ends)}
    for cut in sorted(cuts, reverse=True):
        with path.open("r+b") as file:
            file.truncate(cut)
        try:
            trace = Trace(path)
        except InputError:
            assert cut < chunks[0].chunk_start_offset
            continue
        with trace:
            whole = max((count for end, count in ends.items() if end <= cut), default=0)
            assert [plain(each) for each in trace.frames()] == FRAMES[:whole]
            assert not trace.complete
            trace.verify()


def test_zeros_after_a_power_cut_are_the_end(path):
    start = chunks_of(path)[-1].chunk_start_offset
    for kept in (start + 100, start):
        path.write_bytes(path.read_bytes()[:kept] + bytes(4096))
        with Trace(path) as trace:
            assert [plain(each) for each in trace.frames()] == FRAMES[:15]


@pytest.mark.parametrize("finished", [True, False])
def test_a_corrupt_chunk_is_reported_and_its_neighbours_stay_readable(path, finished):
    chunks = chunks_of(path)
    flip(path, chunks[1].chunk_start_offset + chunks[1].chunk_length - 20)
    if not finished:
        path.write_bytes(path.read_bytes()[: chunks[-1].chunk_start_offset + 10])
    with Trace(path) as trace:
        with pytest.raises(InputError, match=r"from 0.25 s to 0.45 s are corrupt"):
            trace.verify()
        assert [plain(each) for each in (*trace.frames(0, 0.2), *trace.frames(0.5, 0.7))] == FRAMES[:5] + FRAMES[10:15]


def test_a_damaged_index_loses_nothing(path):
    flip(path, path.read_bytes().rindex(b"header.json"))
    with Trace(path) as trace:
        assert [plain(each) for each in trace.frames()] == FRAMES


def test_random_damage_is_reported_or_harmless_and_takes_little_memory(path):
    generator, original, reported = random.Random(1), path.read_bytes(), 0
    tracemalloc.start()
    try:
        for _ in range(150):
            data, at = bytearray(original), generator.randrange(len(original))
            patch = generator.choice([generator.randbytes(1), generator.randbytes(8), b"\xff" * 4, bytes(30)])
            data[at : at + len(patch)] = patch
            path.write_bytes(data)
            try:
                with Trace(path) as trace:
                    found = [plain(each) for each in trace.frames()], trace.provenance, dict(trace.header.models)
                    assert found == (FRAMES, PROVENANCE, {"": MODEL})
                    assert (trace.notes, len(trace.stamps.marks)) == ((("lockstep", {"timeouts": 2}),), 20)
            except InputError:
                reported += 1
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert reported > 60


def test_a_fuzzed_message_raises_only_what_the_reader_reports():
    generator, codec, refused = random.Random(2), FrameCodec(LAYOUT), 0
    original = codec.encode(frame_at(0))
    for _ in range(3000):
        body, at = bytearray(original), generator.randrange(len(original))
        patch = generator.choice([generator.randbytes(1), b"\xff" * 4, b"\xff\xff\xff\x7f", bytes(4)])
        body[at : at + generator.choice([len(patch)] * 4 + [0, 9999])] = patch
        try:
            codec.decode(bytes(body))
        except MALFORMED:
            refused += 1
    assert refused > 500


def test_repair_indexes_a_cut_copy_which_stays_incomplete(path, tmp_path):
    path.write_bytes(path.read_bytes()[: chunks_of(path)[-1].chunk_start_offset + 70])
    before = path.read_bytes()
    done = repair_trace(path, tmp_path / "copy.mcap")
    assert (done.frames, done.duration, done.complete, done.losses) == (15, 0.7, False, ())
    assert len(chunks_of(tmp_path / "copy.mcap")) == 3 and path.read_bytes() == before
    with Trace(tmp_path / "copy.mcap") as copy:
        assert [plain(each) for each in copy.frames()] == FRAMES[:15]
        assert (copy.complete, copy.notes[0].kind, dict(copy.header.models)) == (False, "lockstep", {"": MODEL})
        assert copy.stamps.marks[:3] == ((0, 0), (1, 7), (2, 14))


def test_repair_stops_at_a_corrupt_chunk_and_drops_a_corrupt_model(path, tmp_path):
    flip(path, chunks_of(path)[2].chunk_start_offset + 90)
    flip(path, path.read_bytes().index(b"<mujoco/>"))
    done = repair_trace(path, tmp_path / "copy.mcap")
    assert (done.frames, done.complete) == (10, False)
    assert "model files are corrupt" in done.losses[0] and "after 0.45 s" in done.losses[1]
    with Trace(tmp_path / "copy.mcap") as copy:
        copy.verify()


def test_repair_onto_the_source_keeps_the_source(tmp_path):
    path = record(tmp_path / "run.mcap", 30)
    before = path.read_bytes()
    done = repair_trace(path, path)
    assert (done.frames, done.complete, done.moved_aside.read_bytes()) == (30, True, before)
