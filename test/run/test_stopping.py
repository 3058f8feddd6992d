"""How a command ends when a signal, a full disk or a lack of memory ends it."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from runs import cli, write_manifest

from fibril_simulation import Trace
from fibril_simulation.outputs import output_file
from fibril_simulation.run import stopping
from fibril_simulation.run.program import run_program
from fibril_simulation.run.stopping import STOP_SIGNALS, Stopped, deferred_stop, handling_signals

FIBRIL_SIM = [sys.executable, "-m", "fibril_simulation"]


def status_of(work):
    with pytest.raises(SystemExit) as exit:
        run_program(work, owns_process=False)
    return exit.value.code


@pytest.fixture
def _no_nohup():
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("_no_nohup")
@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_each_signal_ends_a_command_and_a_repeat_does_not_interrupt_the_cleanup(tmp_path, capsys, number):
    before, cleaned = signal.getsignal(number), []

    def work():
        with output_file(tmp_path / "half.txt"):
            try:
                signal.raise_signal(number)
            finally:
                signal.raise_signal(number)
                cleaned.append(True)

    assert status_of(work) == 1 and capsys.readouterr().err == f"error: stopped by {number.name}\n"
    assert cleaned and os.listdir(tmp_path) == [] and signal.getsignal(number) == before


def test_a_deferred_stop_is_forced_by_another_signal_after_the_grace_time(monkeypatch):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0)
    with handling_signals(until_exit=False), deferred_stop() as stop:
        signal.raise_signal(signal.SIGTERM)
        assert stop.reason == "stopped by SIGTERM"
        with pytest.raises(Stopped):
            signal.raise_signal(signal.SIGINT)


@pytest.mark.usefixtures("_no_nohup")
def test_under_nohup_a_hang_up_is_still_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert status_of(lambda: signal.raise_signal(signal.SIGHUP)) == 0


def test_running_out_of_memory_is_one_line(capsys):
    assert status_of(lambda: bytearray(2**60)) == 1
    assert capsys.readouterr().err.startswith("error: out of memory")


@pytest.mark.usefixtures("_no_nohup")
def test_a_run_keeps_its_trace_to_itself_and_a_hang_up_leaves_it_whole(tmp_path):
    path = tmp_path / "run.mcap"
    command = [*FIBRIL_SIM, "run", "example:arm", "--duration", "1000", "--trace", path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not path.exists():
                assert process.poll() is None
                time.sleep(0.02)
            second = cli("run", "example:arm", "--steps", 1, "--trace", path)
            process.send_signal(signal.SIGHUP)
            assert process.wait(60) == 1 and process.stderr.read().startswith("error: stopped by SIGHUP at tick")
        finally:
            process.kill()
    assert second.status == 2 and "another run is writing" in second.err and os.listdir(tmp_path) == ["run.mcap"]
    with Trace(path) as trace:
        assert trace.complete and "SIGHUP" in trace.failure.message and trace.failure.tick is None


def test_an_experiment_keeps_no_trace_that_a_full_disk_cut_and_resumes_afterwards(tmp_path):
    scenario = write_manifest(tmp_path, name="s.yaml", expect=[{"signal": "joint:arm_joint.position", "min": 9}])
    study = write_manifest(tmp_path, name="study.yaml", manifest="example:arm", scenario=scenario, duration=1)
    arguments = ["experiment", study, "--output", tmp_path / "out", "--jobs", "1"]

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = subprocess.run([*FIBRIL_SIM, *arguments], preexec_fn=fill_disk, capture_output=True, text=True)
    assert done.returncode == 1 and "the trace of row 0 could not be written" in done.stderr
    assert not list(tmp_path.rglob("*.mcap"))
    assert cli(*arguments).status == 0
    with Trace(tmp_path / "out/traces/row-0.mcap") as trace:
        assert trace.complete and trace.frame_count == 1001
