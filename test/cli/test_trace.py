import copy
import dataclasses
import random
import shlex
import subprocess
import sys

import numpy as np
import pytest
from runs import cli
from trace_samples import HEADER, LAYOUT, PROVENANCE, frame_at, record, strict_json

from fibril_simulation.layout import Layout
from fibril_simulation.plain import strict
from fibril_simulation.record import Record
from fibril_simulation.trace.writer import TraceWriter


def trace(*arguments):
    return cli("trace", *arguments)


@pytest.fixture
def path(tmp_path):
    return record(tmp_path / "a run.mcap", 301)


def test_info_gives_the_length_the_provenance_and_what_can_be_selected(path):
    status, out, err = trace("info", path, "--json", "--verify")
    document = strict_json(out)
    assert (status, err) == (0, "")
    assert [document[key] for key in ("frames", "duration", "timestep", "complete")] == [301, 0.3, 0.001, True]
    for key in ("model_hash", "compiled_model_hash", "manifest_hash", "parameter_set_hash", "asset_hashes"):
        assert document["provenance"][key] == getattr(PROVENANCE, key)
    assert [document["provenance"][key] for key in ("mujoco_version", "extensions", "episode_seed")] == [
        *("4.2.0", {}, 2**63 + 7)
    ]
    options = [f"--{kind[:-1]}={name}" for kind, names in document["selectors"].items() for name in names]
    assert len(options) > 20 and trace("query", path, "--to=0", *options)[::2] == (0, "")


def test_info_leads_with_a_failure_and_names_cannot_drive_the_terminal(tmp_path):
    layout = dataclasses.replace(LAYOUT, bodies=("\x1b[2J", "[bold]腕"))
    with TraceWriter(tmp_path / "run.mcap", dataclasses.replace(HEADER, layout=layout)) as writer:
        writer.note("failure", {"message": "arm_joint diverged"})
    _, out, _ = trace("info", writer.path)
    assert "FAILED: arm_joint diverged" in out.splitlines()[1]
    assert r"\x1b[2J, [bold]腕" in out and "\x1b" not in out


def test_info_imports_nothing_heavy(path):
    """Some releases of typer parse flags with pydantic, so that one is looked for before they are parsed."""
    program = """
import atexit, sys
from fibril_simulation.cli import main, trace_info
assert "pydantic" not in sys.modules
heavy = {"mujoco", "scipy", "matplotlib", "fibril_simulation.manifest"}
atexit.register(lambda: print("imported", sorted(heavy & set(sys.modules))))
main.main(sys.argv[1:])
"""
    done = subprocess.run([sys.executable, "-c", program, "trace", "info", path], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "imported []")


def test_every_command_reads_a_cut_copy_and_says_that_it_is_incomplete(path, tmp_path):
    data, cut = path.read_bytes(), tmp_path / "cut.mcap"
    cut.write_bytes(data[: data.index(b"zstd", data.index(b"zstd") + 1) + 100])
    for arguments in (("info", cut), ("query", cut), ("compare", cut, cut)):
        status, _, err = trace(*arguments)
        assert status == 0 and "incomplete" in err and "0.249 s" in err
    assert trace("compare", path, cut)[0] == 1
    status, out, _ = trace("repair", cut, "--output", tmp_path / "mended.mcap")
    assert status == 0 and "250 frames" in out and "cut short" in out
    assert strict_json(trace("info", tmp_path / "mended.mcap", "--json")[1])["complete"] is False


def test_equal_traces_exit_0(path):
    status, out, _ = trace("compare", path, path, "--json")
    document = strict_json(out)
    assert status == 0
    assert [document[key] for key in ("equivalent", "frames", "divergence", "provenance_differences")] == [
        *(True, 301, None, [])
    ]


def test_a_divergence_exits_1_with_both_values_the_cause_and_a_query_that_runs(path, tmp_path):
    frames = [frame_at(tick) for tick in range(301)]
    frames[120].values[2], frames[130].values[6] = np.nan, 0.25
    provenance = dataclasses.replace(PROVENANCE, parameters=Record({"actuators.arm.driver.kp": 5}))
    other = record(tmp_path / "other.mcap", frames, provenance=provenance)

    status, out, _ = trace("compare", path, other, "--json")
    document = strict_json(out)
    assert (status, document["equivalent"], document["stages"]["plant"]["tick"]) == (1, False, 130)
    assert document["divergence"] == {
        "tick": 120,
        "time": 0.12,
        "stage": "driver",
        "field": "actuator:arm.applied",
        "expected": 3,
        "actual": "nan",
    }
    assert document["provenance_differences"] == [
        {"key": "parameters.actuators.arm.driver.kp", "expected": None, "actual": 5}
    ]

    status, out, _ = trace("compare", path, other)
    assert status == 1 and "body:payload.position[z]" in out and "actuators.arm.driver.kp" in out
    status, shown, _ = trace(*shlex.split(out.splitlines()[-1])[2:])
    assert status == 0 and "actuator:arm.applied" in shown and "0.120" in shown
    assert trace("compare", path, other, "--scope", "semantic")[0] == 0


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def test_a_header_with_good_checksums_and_wrong_contents_never_gives_a_traceback(tmp_path, monkeypatch):
    generator, original, statuses = random.Random(4), strict(LAYOUT.to_json()), set()
    good = record(tmp_path / "good.mcap", 2)
    for number in range(30):
        document = copy.deepcopy(original)
        holder, key = generator.choice(list(places(document)))
        values = [None, -1, 0, 2, 10**30, 0.5, "", "x", "int8", [], [[]], ["x"], [7], {}, {"a": 1}, True]
        alike = [each for each in values if type(each) is type(holder[key])]
        holder[key] = generator.choice(alike if number % 3 else values)
        monkeypatch.setattr(Layout, "to_json", lambda _, document=document: document)
        path = record(tmp_path / f"{number}.mcap", 2)
        selected = ("--device=eye", "--contact=payload", "--signal=body:payload.position", "--signal=device:eye.depth")
        statuses |= {
            trace("info", path)[0],
            trace("query", path, *selected, "--csv")[0],
            trace("compare", good, path)[0],
        }
    assert {0, 2} <= statuses <= {0, 1, 2}
