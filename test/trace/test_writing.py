import dataclasses
import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mcap import records
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from mcap_ros2.decoder import DecoderFactory
from trace_samples import HEADER, LAYOUT, MODEL, PROVENANCE, frame_at, plain, record

from fibril_simulation.errors import InputError, RunError
from fibril_simulation.frame import CONTACT, ExternalInput, Sample
from fibril_simulation.trace import embedded_models, header, writer
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.writer import TraceWriter, dated_trace_path

PHASES = ["raw", "acquired", "delivered", "output"]


def test_frames_and_header_come_back_exactly(tmp_path):
    with Trace(record(tmp_path / "run.mcap", 601)) as trace:
        assert [plain(each) for each in trace.frames()] == [plain(frame_at(tick)) for tick in range(601)]
        assert (trace.complete, trace.frame_count, trace.duration) == (True, 601, 0.6)
        assert trace.provenance == PROVENANCE
        assert trace.layout.to_json() == LAYOUT.to_json()
        assert trace.header.manifest == HEADER.manifest
        assert not next(trace.frames()).values.flags.writeable
    assert dict(trace.header.models) == {"": MODEL}


def test_awkward_numbers_and_text_come_back_exactly(tmp_path):
    values = np.array([np.nan, np.inf, -np.inf, -0.0, 5e-324, 1.7e308, 0.1 + 0.2])
    inputs = tuple(ExternalInput("reset", each, "é" * n) for n, each in enumerate((None, -np.inf, 2**70, "a\0\n腕")))
    frame = frame_at(0)._replace(values=values, inputs=inputs)
    with Trace(record(tmp_path / "run.mcap", [frame])) as trace:
        assert [plain(each) for each in trace.frames()] == [plain(frame)]


def decoded_samples(samples):
    previous = {}
    for each in samples:
        if not each.repeated:
            previous[each.source] = np.array(each.values, np.float64).tobytes() + bytes(each.data)
        yield each.source, PHASES[each.phase], each.acquired_tick, previous[each.source]


def test_the_stock_reader_and_ros_decoder_read_every_message(tmp_path):
    with record(tmp_path / "run.mcap", 401).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert (reader.get_header().profile, reader.get_summary().statistics.message_count) == ("ros2", 401)
        assert {each.name: each.data for each in reader.iter_attachments()}["model/scene.xml"] == b"<mujoco/>"
        assert [each.name for each in reader.iter_metadata()] == ["fibril_simulation", "provenance", "end"]
        messages = list(reader.iter_decoded_messages())
    assert len(messages) == 401
    for tick, (_, _, message, found) in enumerate(messages):
        frame = frame_at(tick)
        assert (message.log_time, found.tick, list(found.values)) == (tick * 10**6, tick, frame.values.tolist())
        assert [(e.id, json.loads(e.value), e.origin) for e in found.inputs] == [
            (e.id, json.loads(json.dumps(e.value)), e.origin) for e in frame.inputs
        ]
        for name in CONTACT.names:
            assert [getattr(each, name) for each in found.contacts] == frame.contacts[name].tolist()
        for theirs, ours in ((found.outputs, frame.outputs), (found.samples, frame.samples)):
            assert list(decoded_samples(theirs)) == [(*each[:3], each.data.tobytes()) for each in ours]
        assert [(e.type, e.domain, json.loads(e.data)) for e in found.events] == list(frame.events)
        assert [(e.id, json.loads(e.state)) for e in found.domains] == list(frame.domains)


def test_a_run_without_values_is_still_valid_cdr(tmp_path):
    layout = dataclasses.replace(LAYOUT, columns=(), blocks={})
    frame = frame_at(0, layout)._replace(values=np.empty(0))
    path = record(tmp_path / "run.mcap", [frame], layout=layout)
    with Trace(path) as trace, path.open("rb") as file:
        assert [plain(each) for each in trace.frames()] == [plain(frame)]
        (found,) = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
    assert found.decoded_message.events[0].type == "attachment"


def test_version_provenance_and_names_are_on_disk_before_any_frame(tmp_path):
    with TraceWriter(tmp_path / "run.mcap", HEADER) as output, Trace(output.path) as early:
        assert (early.provenance, early.frame_count, early.complete) == (PROVENANCE, 0, False)
        output.write(frame_at(0))
    with output.path.open("rb") as file:
        stream = StreamReader(file, validate_crcs=True).records
        found = [e for e in stream if isinstance(e, records.Metadata | records.Attachment | records.Message)]
    assert [each.name for each in found[:3]] == ["fibril_simulation", "provenance", "header.json"]
    assert found[0].metadata["format_version"] == "1"
    assert (found[1].metadata["model_hash"], found[1].metadata["episode_seed"]) == ("a" * 64, str(2**63 + 7))
    assert json.loads(found[2].data)["layout"]["geoms"] == list(LAYOUT.geoms)


def test_a_large_model_is_embedded_in_compressed_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(header, "MAX_PLAIN_BYTES", 100)
    monkeypatch.setattr(embedded_models, "PIECE_BYTES", 40)
    with Trace(record(tmp_path / "run.mcap", 2)) as trace:
        assert (dict(trace.header.models), trace.frame_count) == ({"": MODEL}, 2)
    with (tmp_path / "run.mcap").open("rb") as file:
        assert sum(each.name.endswith(".zst") for each in make_reader(file).iter_attachments()) > len(MODEL.files)


def test_existing_files_are_moved_aside(tmp_path):
    path = tmp_path / "run.mcap"
    path.write_text("first")
    record(path, 1)
    with TraceWriter(path, HEADER) as output:
        assert output.moved_aside == tmp_path / "run.2.mcap"
    assert (tmp_path / "run.1.mcap").read_text() == "first"
    with Trace(output.moved_aside) as trace:
        assert trace.frame_count == 1


def test_a_dated_path_is_never_one_in_use(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(3):
        dated_trace_path().touch(exist_ok=False)
    assert len(list(tmp_path.glob("trace-*.mcap"))) == 3


def test_missing_folders_are_made_and_a_folder_is_refused(tmp_path):
    assert record(tmp_path / "新しい folder" / "run.mcap", 1).is_file()
    with pytest.raises(InputError, match="cannot write a trace here"):
        TraceWriter(tmp_path, HEADER)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (frame_at(2), "frame 2 came instead of 1"),
        (frame_at(1)._replace(values=np.empty(0)), "has 0 values"),
        (frame_at(1)._replace(samples=(Sample("front_lrf", "raw", 1, np.zeros(3)),)), "front_lrf gave 3"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused_and_the_rest_kept(tmp_path, frame, message):
    with pytest.raises(RunError, match=message):
        record(tmp_path / "run.mcap", [frame_at(0), frame])
    with Trace(tmp_path / "run.mcap") as trace:
        assert [each.tick for each in trace.frames()] == [0]


def test_a_slow_run_reaches_the_disk_without_filling_a_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(writer.TraceWriter, "flush_seconds", 0.0)
    with TraceWriter(tmp_path / "run.mcap", HEADER) as output:
        output.write(frame_at(0))
        with Trace(output.path) as trace:
            assert trace.frame_count == 1


def test_a_full_disk_ends_the_trace_and_keeps_the_earlier_frames(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    output = TraceWriter(tmp_path / "run.mcap", HEADER)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(RunError, match="cannot write the trace: File too large"):
            [output.write(frame_at(tick)) for tick in range(5000)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(RunError, match="cannot write the trace"):
        output.write(frame_at(output.frames))
    output.note("failure", {"message": "dropped"})
    output.close()
    with Trace(output.path) as trace:
        assert not trace.complete and 0 < output.frames <= trace.frame_count
        assert [plain(each) for each in trace.frames()] == [plain(frame_at(tick)) for tick in trace.ticks]


def test_a_killed_writer_loses_under_half_a_second(tmp_path):
    program = """
import os, sys, trace_samples as samples
writer = samples.TraceWriter(sys.argv[1], samples.HEADER)
for tick in range(1240):
    writer.write(samples.frame_at(tick))
os.kill(os.getpid(), 9)
"""
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "run.mcap"], cwd=Path(__file__).parents[1] / "support"
    )
    assert done.returncode == -signal.SIGKILL
    with Trace(tmp_path / "run.mcap") as trace:
        assert not trace.complete and trace.duration > 1.239 - 0.5
        assert [plain(each) for each in trace.frames()] == [plain(frame_at(tick)) for tick in trace.ticks]
