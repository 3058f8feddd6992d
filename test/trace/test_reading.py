from pathlib import Path

import numpy as np
import pytest
from mcap.writer import Writer
from trace_samples import HEADER, LAYOUT, MODEL, PROVENANCE, frame_at, plain, ranges_at, record

from fibril_simulation.errors import InputError
from fibril_simulation.trace import schema
from fibril_simulation.trace.reader import Trace
from fibril_simulation.trace.stamps import StampMap
from fibril_simulation.trace.writer import TraceWriter


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    with Trace(record(tmp_path_factory.mktemp("trace") / "run.mcap", 1001)) as opened:
        yield opened


def test_a_stored_trace_of_format_1_opens_whole():
    """Users keep their traces. The file is never written again: a new format gets a file of its own."""
    with Trace(Path(__file__).with_name("format_1.mcap")) as stored:
        assert stored.complete
        assert stored.provenance == PROVENANCE
        assert stored.layout.to_json() == LAYOUT.to_json()
        assert (stored.header.manifest, dict(stored.header.models)) == (HEADER.manifest, {"": MODEL})
        assert stored.notes == (("failure", {"message": "the physics diverged"}),)
        assert stored.stamps.marks == ((0, 10**18), (20, 10**18 + 20_000_000))
        frames = list(stored.frames())
    # The sine's last bit depends on the maths library.
    assert [each.values[3] for each in frames] == pytest.approx(np.sin(np.arange(21) / 50), abs=1e-15)
    for tick, frame in enumerate(frames):
        expected = frame_at(tick)
        expected.values[3] = frame.values[3]
        assert plain(frame) == plain(expected)


@pytest.mark.parametrize(
    ("start", "end", "ticks"),
    [
        (0.3, 0.7, range(300, 701)),
        (0.249, 0.25, range(249, 251)),
        (0.0005, 0.0025, range(1, 3)),
        (1.0, None, range(1000, 1001)),
        (-np.inf, 0, range(1)),
        (0.999, 1e300, range(999, 1001)),
        (2, 3, []),
        (-3, -2, []),
    ],
)
def test_windows_are_inclusive(trace, start, end, ticks):
    assert [each.tick for each in trace.frames(start, end)] == list(ticks)


@pytest.mark.parametrize(("start", "end"), [(2, 1), (np.nan, 1)])
def test_an_impossible_window_is_refused(trace, start, end):
    with pytest.raises(InputError, match="not a span of time"):
        trace.window(start, end)


def test_signals_come_as_arrays(trace):
    times, values = trace.signals(["joint:arm_joint.position", "body:payload.position"], 0.2, 0.6)
    ticks = np.arange(200, 601)
    assert times.tolist() == (ticks / 1000).tolist()
    assert values["joint:arm_joint.position"] == pytest.approx(np.sin(ticks / 50))
    assert values["body:payload.position"].tolist() == [[tick, -tick, 0.5] for tick in ticks]


def test_a_device_is_nan_before_its_first_delivery_and_then_holds(trace):
    ranges = trace.signals("device:front_lrf.ranges", 0, 0.05).values["device:front_lrf.ranges"]
    assert np.isnan(ranges[:10]).all()
    assert (ranges[10:50] == ranges_at(0)).all() and (ranges[50] == ranges_at(40)).all()


def test_a_window_starts_with_what_was_delivered_before_it(trace):
    values = trace.signals(
        ["device:eye.depth[2]", "output:base/odom.pose[x]", "device:front_lrf.ranges[0]"], 0.26, 0.26
    )
    assert [each.tolist() for each in values.values.values()] == [[200], [200 / 7], [240]]


def test_inputs_come_with_their_ticks(trace):
    assert list(trace.inputs()) == [(tick, each) for tick in range(1001) for each in frame_at(tick).inputs]


def test_a_window_does_not_touch_the_rest_of_the_file(tmp_path):
    path = record(tmp_path / "run.mcap", 3000)
    data = bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 4)
    path.write_bytes(data)
    with Trace(path) as holed:
        assert [each.tick for each in holed.frames(2.4, 2.6)] == list(range(2400, 2601))


def test_what_is_no_trace_is_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("model: scene.xml")
    with (tmp_path / "bag").open("wb") as file:
        bag = Writer(file)
        bag.start()
        bag.finish()
    problems = {
        "empty": "is empty",
        "text": "not an MCAP",
        "bag": "a rosbag",
        "gone": "No such file",
        ".": "not a file",
    }
    for name, problem in problems.items():
        with pytest.raises(InputError, match=problem):
            Trace(tmp_path / name)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TraceWriter, "format_version", schema.FORMAT_VERSION + 1)
        TraceWriter(tmp_path / "run.mcap", HEADER).close()
    with pytest.raises(InputError, match="format version 3.*upgrade"):
        Trace(tmp_path / "run.mcap")


def test_stamps_follow_pauses_and_go_on_past_the_last_mark():
    stamps = StampMap(((0, 100 * 10**9), (1000, 101 * 10**9), (1000, 105 * 10**9), (2000, 107 * 10**9)), 0.001, 2500)
    assert [stamps.times_at(int(each * 1e9)) for each in (99, 100.5, 103, 106, 108, 109)] == [
        *([], [0.5], [1.0], [1.5], [2.5], [])
    ]
    assert [stamps.stamp_at(each) for each in (0.5, 1.5, 2.5, 3)] == [100.5e9, 106e9, 108e9, None]


def test_a_rewound_clock_bears_a_stamp_twice():
    assert StampMap(((0, 0), (1000, 10**9), (1000, 0), (2000, 10**9)), 0.001, 2000).times_at(250_000_000) == [
        0.25,
        1.25,
    ]
