"""The node exits 0 only if all went well, however it was stopped."""

import resource
import signal

import pytest
from live import live
from runs import write_manifest

from fibril_simulation import Trace

ANGLE = "joint:arm_joint.position"


@pytest.mark.parametrize(
    ("expectation", "paused", "number", "status"),
    [
        ({"signal": ANGLE, "max": 9}, False, signal.SIGQUIT, 0),
        ({"signal": ANGLE, "min": 9}, False, signal.SIGINT, 1),
        ({"signal": ANGLE, "max": 9, "to": 1000}, False, signal.SIGTERM, 1),
        ({"signal": ANGLE, "max": 9}, True, signal.SIGINT, 1),
    ],
    ids=["holds", "fails", "window not over", "no tick ran"],
)
def test_a_signal_does_not_hide_the_verdict(tmp_path, expectation, paused, number, status):
    scenario = write_manifest(tmp_path, name="s.yaml", expect=[{**expectation, "name": "red\x1b[31m"}])
    with live(tmp_path, manifest="example:arm", scenario=scenario, start_paused=paused, trace_path="t.mcap") as node:
        node.diagnosis("timing", lambda facts: paused or int(facts["tick"]) > 0)
        assert node.stop(number) == status, node.log
        assert ("red\\x1b[31m" in node.log) == bool(status) and "red\x1b" not in node.log
    with Trace(tmp_path / "t.mcap") as trace:
        assert trace.complete


def test_a_trace_that_a_full_disk_cut_fails_the_node_and_a_stiff_gain_is_logged(tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    stiff = write_manifest(tmp_path, name="p.yaml", **{"actuators.arm.driver.kp": 1e6})
    parameters = {"manifest": "example:arm", "parameter_set": stiff, "trace_path": "t.mcap", "real_time_factor": 0}
    with live(tmp_path, popen={"preexec_fn": fill_disk}, **parameters) as node:
        node.until(lambda: "cannot write the trace" in node.log)
        assert node.process.poll() is None and "driver.kp" in node.log
        assert node.stop() == 1
