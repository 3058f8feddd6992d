import pickle

import numpy as np
import pytest
from bench_rig import bench_manifest
from runs import example

from fibril_simulation import InputError, compile_plan, load_manifest
from fibril_simulation.studies.calibration.tables import read_table

CLEAN = "time,m/command,joint:j.position\n" + "".join(f"0.{i}5,{i % 2},-0.00{i + 1}\n" for i in range(8))
HEADER = CLEAN.splitlines(keepends=True)[0]
MILLISECONDS = "time (ms),m/command,joint:j.position\n" + "".join(f"{i}50,{i % 2},-0.00{i + 1}\n" for i in range(8))
SAVED = {
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": CLEAN.replace(",", ";").replace("0.", "0,").encode(),
    "title and gaps": ("振り子の実験, 2026\n\n" + CLEAN.replace("\n", ",\n,,,\n")).encode("cp932"),
    "upper case and quotes": "".join(
        f'"{line}"\n' for line in CLEAN.upper().replace(",", '", "').splitlines()
    ).encode(),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}").encode(),
    "one typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}", 1).encode(),
    "typographic minus in big-endian": ("\ufeff" + CLEAN.replace("-", "\N{MINUS SIGN}")).encode("utf-16-be"),
    "western title": ("Prüfstand, 20 °C\n" + CLEAN).encode("cp1252"),
    "exponents": CLEAN.replace("-0.001", "-1e-3").encode(),
    "milliseconds": MILLISECONDS.encode(),
    "minutes and seconds": CLEAN.replace("\n0.", "\n00:00.").encode(),
    "past midnight": (
        HEADER
        + "".join(f"{'23:59:59' if i < 4 else '00:00:00'}.{(i + 6) % 10}5,{i % 2},-0.00{i + 1}\n" for i in range(8))
    ).encode(),
    "dates": CLEAN.replace("\n0.", "\n2026-03-14 09:26:53.").encode(),
    "a row logged late": "\n".join(CLEAN.splitlines()[i] for i in (0, 1, 2, 4, 3, 5, 6, 7, 8)).encode(),
    "a note of two lines": CLEAN.replace("position\n", "position,\n")
    .replace("-0.003", '-0.003,"5"" arm,\nby hand"')
    .encode(),
    "newest first": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]).encode(),
}


def read(folder, content):
    (folder := folder / "計測 1").mkdir(exist_ok=True)
    (folder / "t.csv").write_bytes(content)
    recording = read_table(folder / "t.csv", compile_plan(load_manifest(bench_manifest(folder))), pytest.fail)
    (series,) = recording.series.values()
    return (
        [(round(time, 6), each) for time, each in recording.inputs],
        series.times.round(6).tolist(),
        series.values.tolist(),
    )


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == read(tmp_path, CLEAN.encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("j.position", "j.positon"), "t.csv:1: joint:j.positon: .*did you mean 'joint:j.position'"),
        (CLEAN.replace("-0.003", "oops"), "t.csv:4: joint:j.position: 'oops' is not a number"),
        (CLEAN.replace(",", ";").replace("-0.003", "1,234"), "one kind of decimal mark"),
        (CLEAN.replace("0.", "0,"), "more cells than the header"),
        (CLEAN.replace("time", "t"), "found no header"),
        (
            CLEAN.replace("\n0.", "\n12:").replace("12:65", "13:05").replace("12:75", "13:15"),
            "t.csv:2: .*hours and minutes, or",
        ),
        (CLEAN.replace("0.25", "14/03/2026 09:26"), "t.csv:4: time: .* is not a time"),
        (MILLISECONDS.replace("750,", "1.050,"), "t.csv:9: .*'1.050' may have a thousands mark"),
        (
            HEADER + "".join(f"{i},0,{q}\n" for i, q in enumerate(("900", "950", "990", "1.050", "1.100"))),
            "t.csv:5: .*thousands",
        ),
        (CLEAN.replace("position\n", "position,\n").replace("-0.003", '-0.003,"bump'), "t.csv:4: a quote opens here"),
        (CLEAN.replace("-0.003", '"-0.003').replace("-0.006", '-0.006"'), "t.csv:4: a quote opens here"),
        (CLEAN + CLEAN, "t.csv:11: the time jumps back by 0.7 s"),
        (
            HEADER + "".join(f"{i // 10},0,0.{i}\n" for i in range(1, 40)),
            "t.csv:3: this row has the time of the row before",
        ),
        (
            HEADER + "".join(f"1.77348E+09,0,0.{i}\n" for i in range(1, 40)),
            "t.csv:3: this row has the time of the row before",
        ),
        (CLEAN.replace("0.25,0", "0.25,inf"), "t.csv:4: m/command"),
        (HEADER, "no signal with 5 or more"),
        (CLEAN.replace("0.75", "1e12"), r"time \(ms\)"),
    ],
)
def test_an_ambiguous_table_names_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content.encode())


def test_a_bases_command_is_read_from_a_column_for_each_part_and_holds(tmp_path):
    (tmp_path / "t.csv").write_text(
        "time,base/command.vx,base/command.wz,body:base_link.position[x]\n0,0.3,,0\n1,,1,0\n2,,,0\n3,,,0\n4,,,0\n"
    )
    inputs = list(read_table(tmp_path / "t.csv", example("rover"), pytest.fail).inputs)
    assert (inputs[0][1].value, inputs[-1][1].value) == ({"vx": 0.3}, {"vx": 0.3, "wz": 1})
    assert np.diff([time for time, _ in inputs]).max() < 0.03


def test_a_stopwatch_passes_the_minute_and_whole_seconds_are_times_too(tmp_path):
    stopwatch = HEADER + "".join(f"{time},0,1\n" for time in ("00:58", "00:59.05", "01:00", "01:01.05", "01:02.5"))
    assert read(tmp_path, stopwatch.encode())[1] == [0, 1.05, 2, 3.05, 4.5]
    assert read(tmp_path, (HEADER + "".join(f"{i},0,0.{i}\n" for i in range(5))).encode())[1] == [0, 1, 2, 3, 4]


def test_a_large_table_is_read_whole_in_little_memory_and_its_lines_are_counted(tmp_path):
    rows = [f"{i / 1000:.3f},{i % 977 / 977:.5f},{i % 1013 / 1013:.6f}\n" for i in range(200_000)]
    (path := tmp_path / "t.csv").write_text(HEADER + "".join(rows))
    plan = compile_plan(load_manifest(bench_manifest(tmp_path)))
    recording = read_table(path, plan, pytest.fail)
    assert np.allclose(recording.series["joint:j.position"].values, np.arange(200_000) % 1013 / 1013, atol=1e-6)
    assert len(pickle.dumps(recording)) < 2 * path.stat().st_size
    rows[150_000] = '150.000,"0\n'
    path.write_text(HEADER + "".join(rows))
    with pytest.raises(InputError, match="t.csv:150002: a quote opens here"):
        read_table(path, plan, pytest.fail)
