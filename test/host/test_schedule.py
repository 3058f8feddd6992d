import json

import pytest
from runs import assert_replays, plan_of, record

from fibril_simulation.host.schedule import scenario_inputs
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.run.running import frames

XML = """<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="cart">
  <joint name="j" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></worldbody></mujoco>"""
FAULT = "device:enc/fault"
BOTH = ("freeze", "dropout")
SLOW = {"type": "slow", "delay": 0.1}


@pytest.fixture
def plan(tmp_path):
    return plan_of(tmp_path, XML, devices={"enc": {"type": "encoder"}})


def inputs_of(folder, plan, *entries):
    (folder / "scenario.yaml").write_text(json.dumps({"inputs": entries}))
    return list(scenario_inputs(load_scenario(folder / "scenario.yaml"), plan))


def fault(value, at, until=None, **keys):
    return {"input": FAULT, "value": value, "at": at, "until": until, **keys}


def push(force, at, until=None):
    return {"input": "body:cart/push", "value": {"force": [force, 0, 0]}, "at": at, "until": until}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([fault("freeze", 1, 4), fault("dropout", 2, 3)], {1: "freeze", 2: BOTH, 3: ("freeze",), 4: "none"}),
        ([fault("freeze", 1, 3), fault("dropout", 2, 4)], {1: "freeze", 2: BOTH, 3: ("dropout",), 4: "none"}),
        ([fault("freeze", 1, 3), fault("dropout", 2, 3)], {1: "freeze", 2: BOTH, 3: "none"}),
        ([fault("dropout", 1, 2), fault("freeze", 1, 3)], {1: BOTH, 2: ("freeze",), 3: "none"}),
        ([fault("dropout", 2, 3), fault("freeze", 1, 2)], {1: "freeze", 2: "dropout", 3: "none"}),
        ([fault("freeze", 1), fault("dropout", 2, 3)], {1: "freeze", 2: BOTH, 3: ("freeze",)}),
        ([fault("freeze", 1, 3), fault("dropout", 2)], {1: "freeze", 2: BOTH, 3: ("dropout",)}),
        ([fault("dropout", 1), fault("freeze", 2), fault("none", 3)], {1: "dropout", 2: "freeze", 3: "none"}),
        ([fault("freeze", 1), fault("dropout", 1)], {1: BOTH}),
        ([fault("freeze", 1), fault(SLOW, 2), fault("dropout", 3)], {1: "freeze", 2: ("freeze", SLOW), 3: (SLOW, "dropout")}),
        ([fault("freeze", 1, 5), fault("none", 2), fault("dropout", 3, 4)], {1: "freeze", 2: "none", 3: ("none", "dropout"), 4: ("none",)}),
        ([fault("freeze", 1, 5, rate=1), fault("dropout", 2, 4)], {1: "freeze", 2: BOTH, 3: BOTH, 4: ("freeze",), 5: "none"}),
        ([fault("freeze", 1, 5, rate=1), fault("none", 2.5)], {1: "freeze", 2: ("freeze",), 2.5: "none"}),
        ([fault("freeze", 1, 5), fault("dropout", 2, 4), {"input": "reset", "at": 3}], {1: "freeze", 2: BOTH, 3: None}),
    ],
)  # fmt: skip
def test_overlapping_faults_are_committed_together_and_each_ends_at_its_own_time(tmp_path, plan, entries, expected):
    assert {(tick - 1) / 100: each.value for tick, each in inputs_of(tmp_path, plan, *entries)} == expected


def test_a_long_push_goes_on_after_a_short_one(tmp_path, plan):
    inputs = inputs_of(tmp_path, plan, push(1, 0, 1), push(-4, 0.2, 0.3))
    assert list(frames(plan, inputs, 120))[-1].qvel[0] == pytest.approx(0.9 * 1 - 0.1 * 4)


@pytest.mark.parametrize("outer", ["freeze", {"type": "drift", "rate": 1}])
@pytest.mark.parametrize("inner", ["dropout", "freeze", {"type": "drift", "rate": 1}])
def test_an_interrupted_freeze_or_drift_goes_on_as_if_it_had_not_been(tmp_path, plan, outer, inner):
    whole = push(1, 0), fault(outer, 0.1, 0.9)
    alone = list(frames(plan, inputs_of(tmp_path, plan, *whole), 60))
    interrupted = list(frames(plan, inputs_of(tmp_path, plan, *whole, fault(inner, 0.3, 0.4)), 60))
    assert interrupted[-1].signal("device:enc.position") == alone[-1].signal("device:enc.position") != alone[-1].qpos
    assert_replays(record(tmp_path / "run.mcap", plan, interrupted))
