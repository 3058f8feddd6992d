import shlex

import pytest
from runs import cli, write_manifest

ANGLE = "joint:arm_joint.position"
CASES = [
    ({"at": 1.3, "signal": ANGLE, "near": 1.5, "tolerance": 0.02}, {"near": 1.4}),
    ({"from": 0.2, "to": 1.3, "signal": ANGLE, "min": 0.2, "max": 1.6}, {"max": 1.2}),
    ({"at": 1, "signal": "device:pad.value", "min": 2}, {"at": 9}),
    ({"event": "attachment", "where": {"body": "payload"}}, {"occurs": False}),
    ({"event": "attachment", "count": 1}, {"count": 2}),
    ({"contact": ["cup", "payload"]}, {"to": 0.3}),
    ({"contact": ["payload", "floor"], "occurs": False}, {"contact": "pad"}),
]


@pytest.mark.parametrize(("holds", "change"), CASES, ids=str)
def test_an_expectation_holds_or_exits_1_with_a_query_that_runs(tmp_path, holds, change):
    inputs = [{"input": "arm/command", "value": 1.5}, {"at": 1, "input": "suction/command", "value": True}]
    scenario = write_manifest(
        tmp_path, duration=1.3, inputs=inputs, expect=[holds, holds | change | {"name": "changed"}]
    )
    status, said, _ = cli("run", "example:arm", "--scenario", scenario, "--trace", tmp_path / "a run.mcap")
    failure, query, tally, advice = said.splitlines()[-4:]
    assert "fibril_sim explain" in advice
    assert (status, failure.split(":")[0], tally) == (1, "FAILED changed", "1 of 2 expectations hold")
    assert cli(*shlex.split(query)[1:]).status == 0


def test_a_fault_with_until_ends_by_itself_and_what_if_keeps_the_inputs(tmp_path):
    inputs = [
        {"at": 0.01, "until": 0.02, "input": "actuator:arm/fault", "value": "limp"},
        {"until": 0.03, "rate": 100, "input": "motor/command", "value": 1},
    ]
    cli(
        "run",
        "example:arm",
        "--scenario",
        write_manifest(tmp_path, duration=0.05, inputs=inputs),
        "--trace",
        tmp_path / "a.mcap",
    )
    assert (
        cli(
            "run",
            "--inputs-from",
            tmp_path / "a.mcap",
            "--set=actuators.arm.driver.kp=10",
            "--trace",
            tmp_path / "b.mcap",
        ).status
        == 0
    )
    frames = cli(
        "trace", "query", tmp_path / "b.mcap", "--input=actuator:arm/fault", "--input=motor/command", "--json"
    ).json["frames"]
    assert [(each["tick"], [input["value"] for input in each["inputs"]]) for each in frames] == [
        (1, [1]),
        (11, ["limp", 1]),
        (21, ["none", 1]),
    ]
    assert (
        cli("trace", "compare", tmp_path / "a.mcap", tmp_path / "b.mcap", "--json").json["divergence"]["stage"]
        == "driver"
    )
