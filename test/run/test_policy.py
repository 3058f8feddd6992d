import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from runs import assert_replays, cli, samples
from sliders import DEADLOCK, slider_test

from fibril_simulation import Trace


@pytest.fixture
def run_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(body, *options, head=""):
        source = f"{head}\ndef make(seed):\n    def policy(time, seen):\n{textwrap.indent(body, ' ' * 8)}\n    return policy\n"
        (tmp_path / "my_policy.py").write_text(source)
        return cli("run", "example:rover", "--policy", "my_policy:make", "--duration", 0.2, *options)

    return run


def test_a_policy_sees_only_delivered_values_and_its_trace_replays_without_it(run_policy, tmp_path):
    body = """\
if "front_lrf" not in seen:
    return {}
ranges = seen["scan"]["ranges"]
first = ranges[0]
ranges[:] = 0
seen["joint_states"]["position"][:] = 99
return {"base/command": {"vx": first / 10, "wz": seen["base/odom"]["pose"][0] + seed}}"""
    assert run_policy(body, "--trace", "a.mcap", "--seed", 2).status == 0
    assert "my_policy" not in sys.modules
    (tmp_path / "my_policy.py").unlink()
    assert_replays("a.mcap")
    with Trace("a.mcap") as trace:
        frames, inputs = list(trace.frames()), list(trace.inputs())
    assert [tick for tick, _ in inputs] == list(range(41, 200, 20))  # The first scan arrives after 25 ms.
    for tick, each in inputs:
        scan = samples(frames[:tick], "front_lrf")[-1][1]
        odometry = samples(frames[:tick], "base/odom", "output")[-1][1]
        assert each.origin == "policy"
        assert np.allclose([each.value["vx"], each.value["wz"]], [scan.data[0] / 10, odometry.data[0] + 2], atol=1e-7)


def test_a_policy_sees_the_same_with_and_without_frames(run_policy):
    body = 'print(time, seen.get("base/odom"), seen.get("imu"))\nreturn {"base/command": {"vx": 0.5}}'
    traced, untraced = run_policy(body, "--trace", "a.mcap"), run_policy(body)
    assert traced.out.partition("Ran ")[0] == untraced.out.partition("Ran ")[0]
    assert "0.18 {'pose'" in untraced.out


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("seen['front_lfr']", "did you mean 'front_lrf'"),
        ("while True: pass", "hung"),
        ("sleep(1000)", "hung"),
        ("while True:\n        try: sleep(1000)\n        except: pass", "hung"),
        ("return [1]", "returned a bad value"),
        ("return {'base/command': {'vx': float('nan')}}", "base/command.vx"),
        ("return {'base/command': object()}", "cannot be recorded"),
        ("return {'base/comand': 0}", "did you mean 'base/command'"),
    ],
)
def test_a_bad_policy_ends_the_run_with_its_traceback_and_a_whole_trace(run_policy, action, message):
    options = ("--trace", "a.mcap", "--policy-timeout", 0.3 if message == "hung" else 60)
    status, _, said = run_policy(f"if time > 0.03:\n    {action}", *options, head="from time import sleep")
    assert status == 1 and message in said and 'my_policy.py", line' in said and "fibril_simulation/" not in said
    with Trace("a.mcap") as trace:
        assert trace.complete and trace.frame_count == 41 and message in trace.failure.message
    assert_replays("a.mcap")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--policy", "my_polcy:make"), "did you mean 'my_policy'"),
        (("--policy", "my_policy:mak"), "did you mean 'make'"),
        (("--policy", "my_policy"), "is not MODULE:FACTORY"),
        (("--policy-period", 0.0001), "--policy-period: should be at least the timestep"),
    ],
)
def test_a_wrong_option_is_refused(run_policy, options, message):
    status, _, said = run_policy("pass", *options)
    assert status == 2 and message in said


@pytest.mark.parametrize(
    ("action", "message"),
    [(DEADLOCK, "hung"), ("ctypes.string_at(0)", "SIGSEGV")],
)
def test_a_policy_that_takes_its_process_with_it_leaves_a_whole_trace_too(tmp_path, action, message):
    slider_test(tmp_path, f"if time > 0.1: {action}\nreturn {{'m/command': 1}}", head="import ctypes")
    (tmp_path / "a.mcap").write_text("older")
    options = ["--policy=slider_policy:make", f"--policy-timeout={0.3 if message == 'hung' else 60}", "--trace=a.mcap"]
    command = [sys.executable, "-m", "fibril_simulation", "run", "simulation.yaml", *options, "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and message in json.loads(done.stdout)["failure"]
    assert 'slider_policy.py", line 4' in done.stderr
    with Trace(tmp_path / "a.mcap") as trace:
        assert trace.complete and trace.duration == 0.12 and len(list(trace.inputs())) == 6
    assert_replays(tmp_path / "a.mcap")
    assert [path.read_text() for path in tmp_path.glob("a.*.mcap")] == ["older"]
