import csv
import io
import random

import numpy as np
import pytest
from runs import cli
from trace_samples import HEADER, LAYOUT, frame_at, record, strict_json

from fibril_simulation.errors import InputError
from fibril_simulation.signals import find_signal, selectors
from fibril_simulation.trace.writer import TraceWriter


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with TraceWriter(tmp_path_factory.mktemp("query") / "run.mcap", HEADER) as writer:
        for tick in range(501):
            writer.write(frame_at(tick))
        writer.mark_stamp(0, 1773480413 * 10**9)
        writer.mark_stamp(500, 1773480414 * 10**9)
    return writer.path


@pytest.fixture
def query(path):
    return lambda options, file=path: cli("trace", "query", file, *options.split())


@pytest.fixture
def frames(query):
    def run(options):
        status, out, _ = query(f"{options} --json")
        assert status == 0
        return strict_json(out)["frames"]

    return run


def test_signals_are_numbers_or_lists_in_an_inclusive_window(frames):
    found = frames("--from 0.009 --to 0.011 --signal body:payload.position --signal device:front_lrf.ranges[19]")
    assert [(each["tick"], each["time"], *each["signals"].values()) for each in found] == [
        (9, 0.009, [9, -9, 0.5], None),
        (10, 0.01, [10, -10, 0.5], "inf"),
        (11, 0.011, [11, -11, 0.5], "inf"),
    ]
    assert {"signals", "contacts", "inputs", "devices", "events", "domains"} < set(found[0])


def test_contacts_are_picked_by_body_geom_or_flex_and_by_activity(frames):
    def sides(options):
        return [each["geoms"] for frame in frames(f"--to 0 {options}") for each in frame["contacts"]]

    assert sides("--contact payload") == [["floor", "#1"], ["=hand()", "#1"]]
    assert sides("--contact floor") == [["floor", "#1"], ["floor", None]]
    assert sides("--contact cloth --contact =hand()") == [["=hand()", "#1"], ["floor", None]]
    assert sides("--contact cloth --active-contacts-only") == []
    assert frames("--to 0 --contact payload --active-contacts-only")[0]["contacts"] == [
        {
            "geoms": ["floor", "#1"],
            "flexes": [None, None],
            "bodies": ["world", "payload"],
            "active": True,
            "dimension": 3,
            "position": [0, 0, 0],
            "distance": -1e-4,
            "frame": [1, 0, 0, 0, 1, 0, 0, 0, 1],
            "wrench": [9.81, 0, 0, 0, 0, 0],
            "adhesion": 0,
        }
    ]


def test_a_contact_from_before_the_window_is_no_change(frames):
    found = frames("--from 0.001 --to 0.004 --contact-changes")
    assert [(each["tick"], each["contact_changes"]) for each in found] == [
        (3, [{"pair": "floor|payload#1", "touching": False}]),
        (4, [{"pair": "floor|payload#1", "touching": True}]),
    ]


def test_causal_records_share_a_timeline_and_other_frames_are_left_out(frames):
    found = frames("--from 0.19 --to 0.22 --input base/command --device front_lrf --event attachment")
    assert [each["tick"] for each in found] == [200, 210]
    assert found[0]["inputs"] == [
        {"id": "base/command", "value": {"vx": 0.1, "path": [1, 2.5], "on": True}, "origin": "ros:é"}
    ]
    assert found[0]["events"] == [
        {"type": "attachment", "domain": "gripper", "data": {"body": "=payload", "gap": 0.002}}
    ]
    samples = [each for frame in found for each in frame["devices"]]
    assert [(e["id"], e["phase"], e["acquired_tick"], e["value"]["ranges"][0]) for e in samples] == [
        ("front_lrf", "raw", 200, 199.5),
        ("front_lrf", "acquired", 200, 200),
        ("front_lrf", "delivered", 200, 200),
    ]


def test_thinning_keeps_each_phase_and_every_input(frames):
    found = frames("--every 0.25 --domain competition --device front_lrf --phase delivered --input arm/command")
    ticks = {part: [each["tick"] for each in found if each[part]] for part in ("domains", "devices", "inputs")}
    assert ticks == {"domains": [0, 250, 500], "devices": [10, 250], "inputs": [0, 100, 200, 300, 400, 500]}
    assert found[0]["domains"] == [{"id": "competition", "state": {"clock": 0, "score": 1, "phase": "running"}}]


@pytest.mark.parametrize("stamp", ["1773480413.5", "[1773480413.500000000]", "1773480413500000000"])
def test_a_stamp_from_a_log_finds_its_frames(frames, stamp):
    assert [each["tick"] for each in frames(f"--stamp {stamp} --around 0.001 --domain competition")] == [249, 250, 251]


def test_an_event_type_that_never_occurs_matches_nothing(query):
    status, out, err = query("--event atachment --json")
    assert (status, strict_json(out)["frames"]) == (0, [])
    assert "did you mean 'attachment'" in err


def test_csv_has_a_column_for_each_number_with_every_digit(query):
    _, out, _ = query("--to 0.002 --signal joint:arm_joint.position --signal body:payload.position --csv")
    titles, *rows = csv.reader(io.StringIO(out))
    assert titles == ["time", "joint:arm_joint.position", *(f"body:payload.position[{axis}]" for axis in "xyz")]
    assert [list(map(float, row)) for row in rows] == [[n / 1000, np.sin(n / 50), n, -n, 0.5] for n in range(3)]


def test_csv_has_a_line_for_each_record_and_no_formula(query):
    _, out, _ = query("--to 0 --contact payload --input arm/command --device eye --event attachment --csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["record"] for row in rows] == ["input", "contact", "contact", "device", "device", "device", "event"]
    assert [(row["name"], row["active"], row["wrench[0]"]) for row in rows[1:3]] == [
        ("floor|payload#1", "true", "9.81"),
        ("'=hand()|payload#1", "false", "0.0"),
    ]
    assert strict_json(rows[3]["value"]) == {"depth": [[1, 2, 0]], "rgb": [0, 128, 255]}


def test_the_table_shows_units_forces_and_a_summary_of_long_arrays(query):
    _, out, _ = query("--to 0 --signal joint:arm_joint.position --contact payload --device front_lrf")
    for text in ("joint:arm_joint.position (rad)", "normal 9.81 N", "inactive", "20 values, 0 to 18, 1 not finite"):
        assert text in out


def test_the_table_sums_the_points_of_a_pair(query, tmp_path):
    contacts = frame_at(0).contacts[[0, 0, 0]]
    contacts["wrench"][:, :3], contacts["active"][2] = [(1, 3, 0), (2, 4, 0), (0, 0, 0)], 0
    contacts["frame"][1] = np.eye(3)[[0, 2, 1]].ravel()
    _, out, _ = query("--contact payload", record(tmp_path / "run.mcap", [frame_at(0)._replace(contacts=contacts)]))
    assert "normal 3 N, friction 5 N, distance -0.0001 m, 3 points (1 inactive)" in out


def test_the_overview_shows_a_repeated_command_once(query):
    assert (query("")[1].count("base/command"), query("--input base/command")[1].count("base/command")) == (1, 3)


def test_no_selector_shows_what_happened(query):
    _, out, _ = query("--to 0.003")
    for text in ("arm/command = 0", "attachment", "touching", "parted"):
        assert text in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--signal joint:arm_jont.position", "did you mean 'joint:arm_joint.position'"),
        ("--signal body:payload.position[w]", "choose from 0 to 2, x, y, z"),
        ("--signal body:payload.position.z", "did you mean 'body:payload.position[z]'"),
        ("--signal arm_joint", "did you mean 'joint:arm_joint.position'"),
        ("--contact paylod", "did you mean 'payload'"),
        ("--input arm", "did you mean 'arm/command'"),
        ("--device front_lr", "did you mean 'front_lrf'"),
        ("--domain Competition", "did you mean 'competition'"),
        ("--phase raw", "name one with --device"),
        ("--every 0", "positive number"),
        ("--from 2 --to 1", "not a span of time"),
        ("--from nan", "not a span of time"),
        ("--stamp 12", "stamps go from 1773480413.000000000 to 1773480414.000000000"),
        ("--stamp noon", "as a ROS log shows them"),
        ("--stamp 1 --from 0", "--around"),
        ("--around 1", "needs --stamp"),
        ("--set a=1", "give it with --manifest"),
        ("--csv", "choose one"),
    ],
)
def test_a_wrong_flag_exits_2_before_any_output(query, options, message):
    status, out, err = query(f"{options} --json")
    assert (status, out) == (2, "")
    assert message in err


def test_a_corrupt_chunk_ends_the_output_with_an_error(query, tmp_path):
    path = record(tmp_path / "run.mcap", 750)
    data = bytearray(path.read_bytes())
    data[data.index(b"zstd", data.index(b"zstd") + 1) + 100] ^= 1
    path.write_bytes(data)
    status, out, _ = query("--input arm/command --json", path)
    document = strict_json(out)
    assert (status, len(document["frames"])) == (2, 3) and "0.25 s to 0.499 s are corrupt" in document["error"]
    status, out, err = query("--input arm/command", path)
    assert (status, out.count("arm/command")) == (2, 3) and "corrupt" in err


def test_fuzzed_selectors_resolve_or_give_a_clear_error():
    generator, frame, outcomes = random.Random(3), frame_at(0), set()
    pieces = [*"[]:.-0²\0\n ", "[0]", "[-1]", "[x]", "[" + "9" * 150 + "]", "腕", "[" * 5000, ""]
    for _ in range(400):
        text = generator.choice(selectors(LAYOUT))
        at = generator.choice([len(text), generator.randrange(len(text))])
        try:
            find_signal(LAYOUT, text[:at] + generator.choice(pieces) + text[at:]).read(frame)
            outcomes.add("read")
        except InputError as error:
            outcomes.add("refused" if "no signal" in str(error) or "no element" in str(error) else str(error))
    assert outcomes == {"read", "refused"}
