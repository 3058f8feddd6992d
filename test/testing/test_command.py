import os
import shlex
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import distributed
import pytest
from runs import assert_replays, cli
from sliders import CAREFUL, DEADLOCK, skip_reports, slider_test
from waiting import until

from fibril_simulation import Trace

TROUBLES = f"""\
global calls
calls += 1
if time > 0.1:
    if seed == 1: return {{"m/command": 1}}
    if seed == 2: raise ValueError("<\\x1b&]]>")
    if seed == 3: threading.Event().wait()
    if seed == 4: ctypes.string_at(0)
    if seed == 5: {DEADLOCK}
assert calls <= 50"""


def test_each_kind_of_failure_keeps_a_whole_trace_and_the_other_runs_go_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    head = "import ctypes, threading\ncalls = 0"
    slider_test(tmp_path, TROUBLES, head=head, seeds={"range": [0, 6]}, policy={"timeout": 1})
    status, printed, _ = cli("test", "test.yaml", "--output", "out", "--jobs", 1)
    assert status == 1 and "7 runs: 1 crashed, 3 error, 1 failed, 2 passed" in printed

    root = ElementTree.parse("out/junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["7", "1", "4"]
    cases = list(root.iter("testcase"))
    assert len(cases[0]) == len(cases[6]) == 0 and "stays below" in cases[1].find("failure").get("message")
    for row, word in {2: "ValueError", 3: "hung", 4: "SIGSEGV", 5: "hung"}.items():
        text = cases[row].find("error").text
        assert word in text and f'slider_policy.py", line {row + 7}' in text
        with Trace(f"out/test/traces/row-{row}.mcap") as trace:
            assert trace.complete and trace.duration == 0.12 and word in trace.failure.message
    with Trace("out/test/traces/row-1.mcap") as trace:
        positions = [frame.signal("joint:x.position") for frame in trace.frames()]
    assert positions[-2] <= 0.5 < positions[-1]
    assert sorted(os.listdir("out/test/reports")) == [f"row-{row}.html" for row in range(1, 6)]

    skip_reports(monkeypatch)
    repeat = shlex.split(cases[1].find("failure").text.rpartition("repeat: ")[2])
    assert cli(*repeat[1:]).status == 1
    (tmp_path / "slider_policy.py").unlink()
    assert (
        cli("trace", "compare", "out/test/traces/row-1.mcap", "out/repeated/test-row-1/traces/row-1.mcap").status == 0
    )
    for row in range(1, 6):
        assert_replays(f"out/test/traces/row-{row}.mcap")


def test_only_an_interrupted_test_of_unchanged_code_resumes(tmp_path):
    source, gate, output = tmp_path / "source", tmp_path / "gate", tmp_path / "out"
    body = f"import helper\nwhile seed == 2 and not os.path.exists({str(gate)!r}): sleep(0.01)"
    file = slider_test(source, body, head="import os\nfrom time import sleep", seeds=[1, 2], policy={"timeout": 100})
    (source / "helper.py").write_text("GAIN = 1")
    arguments = ["test", file, "--output", output, "--jobs", "1", "--json"]
    journal = output / "test/journal.jsonl"
    with subprocess.Popen([sys.executable, "-m", "fibril_simulation", *arguments], stderr=subprocess.PIPE) as process:
        try:
            until(lambda: journal.exists() and journal.read_text().count("\n") == 2)
        finally:
            process.send_signal(signal.SIGINT)
        assert b"stopped after 1 of 2 runs" in process.stderr.read() and process.wait() == 1
    gate.touch()
    shutil.copytree(output, tmp_path / "interrupted")

    assert cli(*arguments).json["tests"][0]["resumed"] == 1
    assert cli(*arguments).json["tests"][0]["resumed"] == 0
    (source / "helper.py").write_text("GAIN = 2")
    changed = cli("test", file, "--output", tmp_path / "interrupted", "--jobs", 1, "--json")
    assert changed.json["tests"][0]["resumed"] == 0 and "helper.py has changed" in changed.err


def test_a_dask_worker_needs_none_of_the_policys_files_and_outlives_its_hang(tmp_path, monkeypatch):
    skip_reports(monkeypatch)
    body = "from parts import gain\nwhile seed == 2: sleep(1)\nassert gain.VALUE == int(open('gain.txt').read())"
    source = tmp_path / "source"
    file = slider_test(
        source, body, head="from time import sleep", seeds=[1, 2], policy={"timeout": 1, "files": ["gain.txt"]}
    )
    (source / "parts").mkdir()
    (source / "parts/gain.py").write_text("VALUE = 3")
    (source / "gain.txt").write_text("3")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}

    class DeleteSource(distributed.SchedulerPlugin):
        def add_client(self, scheduler, client):
            shutil.rmtree(source, ignore_errors=True)

    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        cluster.scheduler.add_plugin(DeleteSource())
        done = cli("test", file, "--output", tmp_path / "out", "--scheduler", cluster.scheduler_address, "--json")
    passed, hung = done.json["tests"][0]["cases"]
    assert not source.exists() and passed["status"] == "passed"
    assert "hung" in hung["reason"] and 'slider_policy.py", line 5' in hung["reason"]
    assert_replays(hung["trace"])


def test_colcon_test_runs_the_fixture(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONWARNINGS")
    package = tmp_path / "src/my_robot"
    package.mkdir(parents=True)
    slider_test(package / "test", CAREFUL)
    (package / "test/test_it.py").write_text(
        "def test_good(fibril_test):\n    assert (fibril_test('test.yaml') / 'junit.xml').exists()\n"
        "def test_bad(fibril_test):\n    fibril_test('test.yaml', '--row', 9)\n"
    )
    (package / "setup.py").write_text(
        "from setuptools import setup\nsetup(name='my_robot', packages=[], extras_require={'test': ['pytest']})"
    )
    colcon = [sys.executable, "-m", "colcon"]
    subprocess.run([*colcon, "build"], cwd=tmp_path, check=True, capture_output=True)
    plugins_off = ["--pytest-args", " -p", " no:launch_testing", " -p", " no:launch_ros"]
    done = subprocess.run([*colcon, "test", "--python-testing=pytest", *plugins_off], cwd=tmp_path, capture_output=True)
    good, bad = ElementTree.parse(tmp_path / "build/my_robot/pytest.xml").iter("testcase")
    assert len(good) == 0 and "the rows go from 0 to 0" in bad.find("failure").text, done.stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scenario": {"expect": []}}, "this test cannot fail"),
        ({"seeds": {"range": [5, 1]}}, "first at most last"),
        ({"seeds": {"range": [0, 10**12]}}, "100,000 seeds at most"),
        ({"policy": {"factory": "nowhere:make"}}, "policy.factory: no module 'nowhere'"),
        ({"policy": {"factory": "os:getcwd", "period": 0.001}}, "policy.period: should be at least the timestep"),
        ({"policy": {"factory": "os:getcwd"}, "stack": {"command": "true"}}, "not both"),
        ({"stack": {"command": " "}}, "give the command"),
        ({"random": {"faults": [{"subjects": ["encc"]}]}}, "did you mean 'enc'"),
        ({"random": {"faults": [{"kinds": ["frieze"]}]}}, "did you mean 'freeze'"),
        ({"random": {"faults": [{"kinds": ["jam"], "subjects": ["enc"]}]}}, "none of the subjects"),
        ({"random": {"faults": [{"kinds": [{"type": "slow", "delay": [1, 99]}]}]}}, "delay"),
        ({"random": {"faults": [{"count": [3, 1]}]}}, "low at most high"),
        ({"random": {"pushes": [{"subjects": ["cart"], "force": 1, "from": 5}]}}, "the run ends at 1 s"),
        ({"random": {"start": {"joint:y.initial_position": {"min": 0, "max": 1}}}}, "no joint 'y'"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, keys, message):
    status, _, said = cli("test", slider_test(tmp_path, **keys), "--output", tmp_path / "out")
    assert status == 2 and "test.yaml" in said and message in said and not (tmp_path / "out").exists()
