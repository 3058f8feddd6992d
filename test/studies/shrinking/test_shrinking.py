import pytest
from runs import cli
from sliders import CAREFUL, STAYS_BELOW, slider_test

from fibril_simulation.manifest.scenario import load_scenario

FREEZE = {"at": 0.1, "until": 0.9, "input": "device:enc/fault", "value": "freeze"}
HARMLESS = [
    {"at": 0.02, "until": 0.04, "input": "actuator:m/fault", "value": "cut"},
    {"at": 0.2, "until": 0.3, "input": "body:cart/push", "value": {"force": [0, 1, 0]}},
    {"at": 0.95, "input": "device:enc/fault", "value": "dropout"},
]


def shrink(file, *options):
    done = cli("shrink", file, "--output", file.parent / "least.yaml", "--jobs", 1, "--json", *options)
    assert done.status == 0, done.err
    return done.json, load_scenario(file.parent / "least.yaml").settings


def test_the_least_scenario_has_one_short_fault_and_only_the_parameter_that_matters(tmp_path, monkeypatch):
    parameters = {"actuators.m.driver.max_effort": [0.01, 99], "body:cart.mass": [1.1]}
    others = {"signal": "joint:x.position", "min": -1}
    scenario = {"inputs": [*HARMLESS, FREEZE], "expect": [others, STAYS_BELOW | {"to": 1}]}
    scenario["parameters"] = {"joint:x.initial_position": 0.05}
    file = slider_test(tmp_path, CAREFUL, scenario=scenario | {"duration": 1}, parameters=parameters, seeds=[5])
    facts, least = shrink(file)
    (fault,) = least.inputs
    assert (facts["row"], facts["failures"]) == (1, facts["repeats"]) and not least.parameters
    # At 1 m/s the slider passes 0.3 m at about 0.3 s, and the policy must not see that until it is about to pass 0.5 m.
    assert fault.value == "freeze" and fault.at == pytest.approx(0.3, abs=0.025)
    assert fault.until == pytest.approx(0.51, abs=0.03) and least.duration == pytest.approx(0.54, abs=0.05)
    assert [(each.name, each.end) for each in least.expect] == [("stays below", least.duration)]
    monkeypatch.chdir(tmp_path)
    rerun = cli("run", "simulation.yaml", "--scenario", "least.yaml", "--policy", "slider_policy:make")
    assert rerun.status == 1 and "FAILED stays below: it is 0.5" in rerun.out


def test_a_missed_goal_keeps_its_commands_its_window_and_both_of_its_causes(tmp_path):
    drive = {"input": "m/command", "value": 1}
    jam = {"at": 0.1, "until": 0.45, "input": "actuator:m/fault", "value": "limp"}
    push = {"at": 0.1, "until": 0.45, "input": "body:cart/push", "value": {"force": [-8, 0, 0]}}
    goal = {"signal": "joint:x.position", "min": 0.7, "eventually": True}
    scenario = {"inputs": [drive, jam, FREEZE, push], "expect": [goal], "parameters": {"body:cart.mass": 1.01}}
    _, least = shrink(slider_test(tmp_path, scenario=scenario))
    assert [each.input for each in least.inputs] == ["m/command", "actuator:m/fault", "body:cart/push"]
    assert least.duration == 1


def test_a_failure_that_comes_only_sometimes_is_repeated_and_counted(tmp_path):
    body = f"""\
if time == 0:
    with open("runs", "a") as file: file.write(".")
if os.path.getsize("runs") % 2:
    return {{}}
{CAREFUL}"""
    file = slider_test(tmp_path, body, head="import os", scenario={"inputs": [*HARMLESS, FREEZE]})
    facts, least = shrink(file)
    assert [each.value for each in least.inputs] == ["freeze"] and (facts["failures"], facts["repeats"]) == (5, 10)


def test_a_test_that_passes_has_nothing_to_shrink(tmp_path):
    status, _, said = cli("shrink", slider_test(tmp_path), "--output", tmp_path / "least.yaml")
    assert status == 1 and "nothing to shrink" in said and not (tmp_path / "least.yaml").exists()
