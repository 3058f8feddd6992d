"""`explain` as users call it. A cart on a rail is told to go to 0.5 m, and a wall stands at 1 m."""

import json
import shlex
from pathlib import Path

import pytest
from runs import cli, write_manifest

from fibril_simulation import Trace, explain

CART = """<mujoco><option timestep="0.01" integrator="implicitfast"/><worldbody>
<geom name="wall" type="box" pos="1 0 0" size="0.05 1 1"/>
<body name="cart"><joint name="rail" type="slide" axis="1 0 0" damping="8"/><geom name="cart" size="0.1" mass="1"/>
  <site name="eye" pos="0.11 0 0"/></body>
<body name="fan" pos="0 3 0"><joint name="fan" damping="1"/><geom size="0.1" mass="1"/></body>
</worldbody></mujoco>"""
MANIFEST = {
    "actuators": {
        "drive": {"joint": "rail", "driver": {"type": "servo", "kp": 50, "kd": 4, "max_effort": 40}},
        "fan": {"joint": "fan"},
    },
    "devices": {"eye": {"type": "range", "site": "eye", "rate": 50, "range_max": 5}},
}
GO = {"at": 0.2, "input": "drive/command", "value": 0.5}
ARRIVES = {"at": 1.2, "signal": "joint:rail.position", "near": 0.5, "tolerance": 0.05}
NO_CRASH = {"name": "no crash", "contact": ["cart", "wall"], "occurs": False}
JAM = {"at": 0.3, "input": "actuator:drive/fault", "value": "jam"}
FAN_CUT = {"at": 0.1, "until": 0.5, "input": "actuator:fan/fault", "value": "cut"}
LOSSY = {"actuators.drive.transport.loss": 0.4}
RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def record(tmp_path):
    def recording(name, *flags, inputs=(GO,), expect=(ARRIVES, NO_CRASH), parameters=None, xml=CART, duration=1.2):
        scenario = {"duration": duration, "inputs": inputs, "expect": expect, "parameters": parameters or {}}
        (tmp_path / "scenario.yaml").write_text(json.dumps(scenario))
        path = tmp_path / f"{name}.mcap"
        manifest = write_manifest(tmp_path, xml, **MANIFEST)
        result = cli("run", manifest, "--scenario", tmp_path / "scenario.yaml", "--trace", path, *flags)
        assert result.status in (0, 1), result.err
        (tmp_path / "model.xml").unlink()
        return path

    return recording


def explained(bad, good=None, *flags):
    result = cli("explain", bad, *(("--reference", good) if good else ()), *flags, "--json")
    assert result.status == 0, result.err
    return result.json


def causes(explanation):
    return [(each["kind"], each["key"], each["time"], each["confirmed"]) for each in explanation["causes"]]


def passes(path):
    with Trace(path) as trace:
        return all(each["passed"] for note in trace.notes for each in note.data["outcomes"])


def test_one_cause_among_twenty_changes_takes_at_most_twelve_runs_and_its_commands_work(record, tmp_path, monkeypatch):
    harmless = {"devices.eye.rate": 25, "devices.eye.delay": 0.02, "body:fan.mass": 2, "actuators.drive.driver.kd": 4.1}
    fan = [{"at": 0.26 * index, "input": "fan/command", "value": index + 1} for index in range(4)]
    pushes = [{"at": n / 10, "until": n / 10 + 0.05, "input": "body:fan/push", "value": {"force": [1, 0, 0]}} for n in range(9)]  # fmt: skip
    good = record("good")
    moved = CART.replace('pos="1 0 0"', 'pos="0.6 0 0"')
    inputs = [GO, FAN_CUT, *fan, *pushes]
    bad = record("bad", "--seed", 5, "--trace-detail", "lean", xml=moved, parameters=harmless, inputs=inputs)

    found = explained(bad, good, "--jobs", 2)
    assert causes(found) == [("model", "geom:wall.pos", None, True)]
    assert found["failure"]["name"] == "no crash"
    assert len(found["ruled_out"]) == 19
    assert all(each["confirmed"] for each in found["ruled_out"])
    assert found["runs"] <= 12
    assert [each["kind"] for each in found["story"]][-2:] == ["contact", "failure"]

    monkeypatch.chdir(tmp_path)
    query = cli(*shlex.split(found["query"])[1:])
    assert query.status == 0
    assert "wall" in query.out
    assert cli(*shlex.split(found["plot"])[1:]).status == 0
    assert (tmp_path / "bad-why.png").stat().st_size > 1000


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"parameters": {"actuators.drive.driver.kp": 5}}, [("setting", "actuators.drive.driver.kp", None)]),
        ({"parameters": {"joint:rail.damping": 80}}, [("model", "joint:rail.damping", None)]),
        ({"parameters": {"joints.rail.damping": 80}}, [("model", "joint:rail.damping", None)]),
        ({"inputs": [GO, FAN_CUT, JAM]}, [("fault", "actuator:drive/fault", 0.3)]),
        ({"inputs": [FAN_CUT]}, [("input", "drive/command", 0.2)]),
        ({"inputs": [GO | {"at": 1.1}]}, [("input", "drive/command", 0.2)]),
        ({"inputs": [GO, GO | {"at": 0.7, "value": 0}]}, [("input", "drive/command", 0.7)]),
        ({"inputs": [GO, {"at": 1, "input": "reset"}]}, [("input", "reset", 1)]),
        ({"inputs": [GO | {"value": 0.2}]}, [("input", "drive/command", 0.2)]),
        (
            {"inputs": [GO, JAM], "parameters": {"actuators.drive.driver.kp": 5, "physics.timestep": 0.005}},
            [("setting", "actuators.drive.driver.kp", None), ("fault", "actuator:drive/fault", 0.3)],
        ),
    ],
)
def test_each_kind_of_cause_is_named(record, change, expected):
    found = explained(record("bad", **change), record("good"))
    assert causes(found) == [(*each, True) for each in expected]


def test_both_of_two_changes_that_fail_only_together_are_causes(record):
    assert passes(record("one", parameters={"actuators.drive.driver.kp": 30}))
    assert passes(record("other", parameters={"joint:rail.damping": 15}))
    pair = {"actuators.drive.driver.kp": 30, "joint:rail.damping": 15}
    found = explained(record("bad", parameters={**pair, "body:fan.mass": 2}, inputs=[GO, FAN_CUT]), record("good"))
    assert {(key, shown) for _, key, _, shown in causes(found)} == {(key, True) for key in pair}
    assert "only together" in found["verdict"]


def test_changes_that_make_up_for_each_other_are_not_blamed(record):
    # The wall and the start both move back. Either alone would put the cart inside the wall or beyond it.
    good = record("good", expect=[ARRIVES])
    shifted = CART.replace('pos="1 0 0"', 'pos="3 0 0"').replace(
        '<body name="cart">', '<body name="cart" pos="0.6 0 0">'
    )
    found = explained(record("bad", xml=shifted, inputs=[GO, JAM, FAN_CUT], expect=[ARRIVES]), good)
    assert causes(found) == [("fault", "actuator:drive/fault", 0.3, True)]


def first_seed(record, *runs):
    """The first seed with which each `(passes, run)` goes as it says."""
    for seed in range(40):
        if all(passes(record("try", "--seed", seed, **run)) == wanted for wanted, run in runs):
            return seed
    raise AssertionError("no such seed")


def test_a_bad_seed_is_told_by_the_command_that_it_lost(record):
    inputs = [GO | {"at": 0, "value": 0.1}, GO | {"at": 0.1, "value": 0.2}, GO]
    run = {"parameters": LOSSY, "inputs": inputs}
    good = record("good", "--seed", first_seed(record, (True, run)), **run)
    bad = record("bad", "--seed", first_seed(record, (False, run)), **run)
    found = explained(bad, good)
    assert causes(found) == [("seed", "seed", 0.21, True)]
    assert {"time": 0.21, "kind": "incident", "text": "a command to drive was lost (0.5)"} in found["story"]
    assert causes(explained(bad)) == [("setting", "actuators.drive.transport.loss", 0.21, True)]


def test_a_new_loss_is_blamed_and_not_the_seed_that_also_changed(record):
    seed = first_seed(record, (False, {"parameters": LOSSY}))
    lucky = first_seed(record, (True, {"parameters": LOSSY}))
    found = explained(record("bad", "--seed", seed, parameters=LOSSY), record("good", "--seed", lucky))
    assert causes(found) == [("setting", "actuators.drive.transport.loss", None, True)]


def test_a_command_that_only_shifts_the_random_numbers_is_not_a_cause(record):
    inputs = [GO | {"at": 0.1, "value": 0}, GO]
    seed = first_seed(record, (True, {"parameters": LOSSY}), (False, {"parameters": LOSSY, "inputs": inputs}))
    good = record("good", "--seed", seed, parameters=LOSSY)
    found = explained(record("bad", "--seed", seed, parameters=LOSSY, inputs=inputs), good)
    assert causes(found) == [("setting", "actuators.drive.transport.loss", 0.21, True)]
    assert [(each["key"], each["confirmed"]) for each in found["ruled_out"]] == [("drive/command", False)]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"inputs": [GO, FAN_CUT, JAM]}, ("fault", "actuator:drive/fault", 0.3)),
        ({"parameters": {"actuators.drive.transport.delay": 0.9}}, ("setting", "actuators.drive.transport.delay", None)),
        ({"parameters": {"actuators.drive.driver.max_effort": 2}}, ("setting", "actuators.drive.driver.max_effort", 0.21)),
        ({"xml": CART.replace('damping="8"', 'damping="8" actuatorfrcrange="-2 2"'), "parameters": {"actuators.drive.driver.max_effort": None}}, ("model", "actuator:drive.force", 0.21)),
    ],
)  # fmt: skip
def test_with_no_reference_the_faults_delays_and_limits_are_tried(record, change, expected):
    assert causes(explained(record("bad", **change))) == [(*expected, True)]


MOTOR = {"type": "dc_motor", "mode": "current", "resistance": 1, "torque_constant": 1}


@pytest.mark.parametrize(
    ("actuator", "command", "key"),
    [
        ({"driver": {"type": "servo", "mode": "velocity", "max_velocity": 0.1, "max_effort": 5}}, 1, "actuators.drive.driver.max_velocity"),
        ({"driver": {"type": "servo", "max_velocity": 0.1, "max_effort": 50}}, 1, "actuators.drive.driver.max_velocity"),
        ({"driver": MOTOR | {"voltage": 1, "current_limit": 20}}, 8, "actuators.drive.driver.voltage"),
        ({"driver": MOTOR | {"voltage": 24, "current_limit": 1}}, 8, "actuators.drive.driver.current_limit"),
        ({"joint": None, "actuator": "weak", "driver": {"type": "servo", "max_effort": 50}}, 1, "actuator:drive.force"),
    ],
)  # fmt: skip
def test_of_an_actuators_limits_the_one_that_held_it_back_is_named(tmp_path, actuator, command, key):
    weak = '<actuator><motor name="weak" joint="rail" forcerange="-1 1"/></actuator></mujoco>'
    drive = {name: value for name, value in ({"joint": "rail"} | actuator).items() if value}
    manifest = write_manifest(tmp_path, CART.replace("</mujoco>", weak), actuators={"drive": drive})
    moves = {"at": 1, "signal": "joint:rail.position", "min": 0.3}
    scenario = write_manifest(tmp_path, name="s.yaml", duration=1, inputs=[GO | {"value": command}], expect=[moves])
    assert cli("run", manifest, "--scenario", scenario, "--trace", tmp_path / "bad.mcap").status == 1
    assert [(name, shown) for _, name, _, shown in causes(explained(tmp_path / "bad.mcap"))] == [(key, True)]


def test_a_cause_that_also_shifts_the_random_numbers_takes_at_most_twelve_runs(record):
    chance = {"actuators.drive.transport.jitter": 0.02, "devices.eye.noise.stddev": 0.01}
    pushes = [{"at": n / 20, "until": n / 20 + 0.02, "input": "body:fan/push", "value": {"force": [1, 0, 0]}} for n in range(19)]  # fmt: skip
    good = record("good", parameters=chance)
    bad = record("bad", parameters=chance, inputs=[GO, GO | {"at": 0.6, "value": 0}, *pushes])
    found = explained(bad, good)
    assert causes(found) == [("input", "drive/command", 0.6, True)]
    assert len(found["ruled_out"]) == 19
    assert found["runs"] <= 12


def test_one_of_two_faults_that_overlap_on_one_subject_is_named(record):
    slow = {"at": 0.1, "until": 1, "input": "actuator:drive/fault", "value": {"type": "slow", "delay": 0.02}}
    found = explained(record("bad", inputs=[GO, slow, JAM | {"until": 1.15}]))
    assert causes(found) == [("fault", "actuator:drive/fault", 0.3, True)]


def test_the_push_that_the_task_needs_is_not_blamed(record):
    launch = {"at": 0, "input": "body:cart/push", "value": {"force": [60, 0, 0]}}
    moves = {"signal": "joint:rail.position", "min": 0.3, "eventually": True}
    found = explained(record("bad", inputs=[launch], expect=[moves, NO_CRASH]))
    assert "body:cart/push" not in [key for _, key, _, _ in causes(found)]
    # Where the task fails either way, no re-run tells a harmful push from a needed one.
    found = explained(record("bad", inputs=[launch], expect=[ARRIVES, NO_CRASH]))
    assert not any(shown for *_, shown in causes(found))


def test_a_needed_command_that_was_only_moved_is_not_blamed(record):
    # Without its command the cart would stay away from the wall, which has come nearer.
    moved = CART.replace('pos="1 0 0"', 'pos="0.6 0 0"')
    bad = record("bad", xml=moved, inputs=[GO | {"at": 0.5, "value": 0.52}], expect=[NO_CRASH], duration=2)
    found = explained(bad, record("good", expect=[NO_CRASH], duration=2))
    assert causes(found) == [("model", "geom:wall.pos", None, True)]


def test_a_diverged_run_is_explained(record):
    blow = {"at": 0.5, "input": "body:fan/push", "value": {"torque": [0, 0, 1e9]}}
    bad = record("bad", inputs=[GO, FAN_CUT, blow], expect=[])
    for found in (explained(bad), explained(bad, record("good"))):
        assert (found["failure"]["kind"], found["failure"]["time"]) == ("divergence", 0.51)
        assert causes(found) == [("input", "body:fan/push", 0.5, True)]
        assert cli(*shlex.split(found["query"])[1:]).status == 0


def test_a_run_that_is_too_short_is_told_so(record):
    found = explained(record("bad", "--duration", 0.8, parameters={"body:fan.mass": 2}), record("good"))
    assert causes(found) == [("setting", "duration", None, True)]


def test_a_trace_with_no_expectations_takes_them_from_a_scenario_or_the_reference(record, tmp_path):
    bad = record("bad", inputs=[GO, JAM], expect=[])
    assert explained(bad)["failure"] is None
    good = record("good")
    expected = [("fault", "actuator:drive/fault", 0.3, True)]
    assert causes(explained(bad, None, "--scenario", tmp_path / "scenario.yaml")) == expected
    assert causes(explained(bad, good)) == expected
    assert cli("explain", good).out == "Nothing failed in this run.\n"


def test_a_reference_that_fails_too_proves_nothing(record):
    weak = {"actuators.drive.driver.kp": 5}
    found = explained(record("bad", parameters={**weak, "body:fan.mass": 2}), record("good", parameters=weak))
    assert found["causes"] == []


POLICY = """
def make(seed):
    def policy(time, seen):
        near = "eye" in seen and seen["eye"]["range"] < 0.4
        return {"drive/command": 0 if near else 1}
    return policy
"""


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    """Traces of `fibril_sim test`, which end at their verdicts. In the bad one the range sensor freezes."""
    folder = tmp_path_factory.mktemp("tested")
    (folder / "creep.py").write_text(POLICY)
    drive = {"joint": "rail", "driver": {"type": "servo", "mode": "velocity", "kp": 50, "timeout": 0.1}}
    write_manifest(folder, CART, **MANIFEST | {"actuators": {"drive": drive, "fan": {"joint": "fan"}}})
    freeze = {"at": 0.2, "input": "device:eye/fault", "value": "freeze"}
    nudge = {"at": 0.1, "until": 0.2, "input": "body:cart/push", "value": {"force": [20, 0, 0]}}
    for name, inputs in (("good", []), ("bad", [freeze, nudge, FAN_CUT])):
        (folder / f"{name}-scenario.yaml").write_text(
            json.dumps({"duration": 2, "inputs": inputs, "expect": [NO_CRASH]})
        )
        test = {"manifest": "simulation.yaml", "scenario": f"{name}-scenario.yaml", "policy": {"factory": "creep:make"}}
        (folder / f"{name}.yaml").write_text(json.dumps(test))
        result = cli("test", folder / f"{name}.yaml", "--row", 0, "--output", folder / name)
        assert result.status == (name == "bad"), result.err
        next((folder / name).rglob("*.mcap")).rename(folder / f"{name}.mcap")
    return folder


@pytest.mark.parametrize("has_reference", [False, True])
def test_a_cause_that_acts_through_the_policy_is_confirmed_only_by_running_it(tested, has_reference):
    good = tested / "good.mcap" if has_reference else None
    found = explained(tested / "bad.mcap", good)
    assert causes(found)[0] == ("fault", "device:eye/fault", 0.2, False)
    assert not any(shown for *_, shown in causes(found))
    assert "--scenario" in found["notes"][-1]
    found = explained(tested / "bad.mcap", good, "--scenario", tested / "bad.yaml", "--jobs", 1)
    assert causes(found) == [("fault", "device:eye/fault", 0.2, True)]


def test_a_cure_that_works_only_because_the_commands_do_not_react_is_not_confirmed(tested, tmp_path):
    # With the start moved back, the recorded commands would no longer reach the wall. The policy would.
    test = ("test", tested / "bad.yaml", "--row", 0, "--output", tmp_path)
    assert cli(*test, "--set", "joint:rail.initial_position=0.1").status == 1
    good = ("test", tested / "good.yaml", "--row", 0, "--output", tmp_path / "good")
    assert cli(*good, "--set", "joint:rail.initial_position=-1.2").status == 0
    bad, good = next(tmp_path.glob("bad*/traces/*.mcap")), next(tmp_path.glob("good/*/traces/*.mcap"))
    assert causes(explained(bad, good)) == [
        ("fault", "device:eye/fault", 0.2, False),
        ("model", "joint:rail.initial_position", None, False),
    ]


def test_a_released_trace_is_explained_from_the_words_of_its_expectations():
    with Trace(RELEASED / "bad.mcap") as bad, Trace(RELEASED / "good.mcap") as good:
        for found in (explain(bad, good), explain(bad)):
            assert [(each.key, each.confirmed) for each in found.causes] == [
                ("actuators.drive.driver.max_effort", True)
            ]


def test_a_cause_is_not_confirmed_in_a_guessed_window():
    found = explained(RELEASED / "crashed.mcap")
    assert causes(found) == [("input", "body:cart/push", 0.1, False)]
    assert "--scenario" in found["notes"][0]


def test_a_released_trace_that_diverged_is_explained():
    found = explained(RELEASED / "diverged.mcap")
    assert found["failure"]["kind"] == "divergence"
    assert [(key, shown) for _, key, _, shown in causes(found)] == [("body:cart/push", True)]


def test_the_report_opens_with_the_explanation_and_names_stay_text(record, tmp_path):
    bad = record("bad", inputs=[GO, JAM], expect=[ARRIVES | {"name": "<script>x</script>"}])
    assert cli("trace", "report", bad, "--output", tmp_path / "bug.html").status == 0
    first_section = (tmp_path / "bug.html").read_text().split("<h2>")[1]
    assert first_section.startswith("Why it failed")
    assert "<b>Cause</b> (fault): <code>actuator:drive/fault</code>" in first_section
    assert "<script>" not in first_section
    text = cli("explain", bad).out
    assert "Cause  fault  actuator:drive/fault  jam from 0.3 s" in text
    assert "1.200 s  the expectation failed" in text


def test_a_window_of_a_run_is_refused(record, tmp_path):
    bad = record("bad", "--trace-detail", "lean", inputs=[GO, JAM])
    assert cli("trace", "expand", bad, "--from", 0.5, "--output", tmp_path / "part.mcap").status == 0
    result = cli("explain", tmp_path / "part.mcap")
    assert (result.status, "only a window" in result.err) == (2, True)
