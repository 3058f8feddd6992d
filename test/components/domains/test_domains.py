import pytest
from runs import assert_replays, example, plan_of, record, run

from fibril_simulation import InputError

LIFT = """
<mujoco><option timestep="0.002" integrator="implicitfast"/><worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  <site name="high" type="sphere" pos="0 0 0.35" size="0.1"/>
  <body name="hand" pos="0 0 0.112" euler="0 0 40" gravcomp="1">
    <joint name="lift" type="slide" axis="0 0 1"/><geom type="box" size="0.02 0.02 0.01" mass="1"/>
    <body name="left" pos="0 0.09 -0.06" gravcomp="1">
      <joint name="left" type="slide" axis="0 -1 0" damping="20"/><geom size="0.01" mass="0.1" friction="0.01" priority="1"/>
    </body>
    <body name="right" pos="0 -0.09 -0.06" gravcomp="1">
      <joint name="right" type="slide" axis="0 1 0" damping="20"/><geom size="0.01" mass="0.1" friction="0.01" priority="1"/>
    </body>
  </body>
  <body name="box" pos="0.01 0 0.05" euler="0 0 40"><freejoint/><geom type="box" size="0.05 0.05 0.05" mass="0.5"/></body>
  <body name="far" pos="1 0 0.05"><freejoint/><geom size="0.05"/></body>
</worldbody></mujoco>
"""
ACTUATORS = {
    "lift": {"joint": "lift", "driver": {"type": "servo", "kp": 5000, "kd": 100, "max_velocity": 0.5}},
    "left": {"joint": "left"},
    "right": {"joint": "right"},
}
CUP = {"type": "suction", "body": "hand"}
PICK = [(0.1, "cup/command", True), (0.2, "lift/command", 0.3)]


def lift(folder, **domains):
    return plan_of(folder, LIFT, actuators=ACTUATORS, domains=domains)


def events(frames):
    return [(event.type, event.data.get("body") or event.data.get("score")) for f in frames for event in f.events]


def test_suction_carries_an_object_in_the_pose_in_which_it_took_it(tmp_path):
    plan = lift(tmp_path, cup=CUP)
    frames = run(plan, 2, *PICK, (1.2, "cup/command", "off"))
    held = frames[550]
    assert held.signal("body:box.position") == pytest.approx([0.01, 0, 0.35], abs=2e-3)
    assert held.signal("body:box.quaternion") == pytest.approx(frames[0].signal("body:box.quaternion"), abs=1e-3)
    assert held.domains[0].state == {"holding": "box", "load": pytest.approx(0.5 * 9.81, rel=0.01)}
    assert events(frames) == [("attachment", "box"), ("detachment", "box")]
    assert frames[-1].signal("body:box.position[z]") == pytest.approx(0.05, abs=1e-3)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


def test_suction_takes_nothing_that_is_out_of_reach(tmp_path):
    assert events(run(lift(tmp_path, cup=CUP | {"reach": 0.001}), 0.5, *PICK)) == []


def test_an_object_too_heavy_tears_off_once(tmp_path):
    frames = run(lift(tmp_path, cup=CUP | {"max_force": 4}), 1, *PICK)
    assert [event.data.get("reason") for f in frames for event in f.events] == [None, "overload"]


def test_pressing_an_object_down_does_not_tear_it_off(tmp_path):
    frames = run(lift(tmp_path, cup=CUP | {"max_force": 8}), 0.6, PICK[0], (0.2, "lift/command", -0.02))
    assert frames[-1].signal("actuator:lift.force") < -50
    assert events(frames) == [("attachment", "box")]


def test_a_reset_lets_go(tmp_path):
    frames = run(lift(tmp_path, cup=CUP), 1.5, *PICK, (0.5, "reset", None), (0.6, "lift/command", 0.3))
    assert frames[-1].signal("body:box.position[z]") == pytest.approx(0.05, abs=1e-3)


def test_a_gripper_holds_what_would_slip_from_its_fingers_until_they_open(tmp_path):
    plan = lift(tmp_path, grip={"type": "gripper", "body": "hand", "fingers": ["left", "right"]})
    close, open = ([(at, f"{side}/command", force) for side in ("left", "right")] for at, force in ((0, 4), (1.5, -4)))
    frames = run(plan, 2, *close, (0.5, "lift/command", 0.3), *open)
    assert frames[700].signal("body:box.position[z]") == pytest.approx(0.35, abs=2e-3)
    assert events(frames) == [("attachment", "box"), ("detachment", "box")]


@pytest.mark.parametrize("shape", [{"site": "high"}, {"min": [-1, -1, 0.25], "max": [0.5, 1, 1]}])
def test_a_zone_reports_entry_and_exit_at_its_boundary(tmp_path, shape):
    frames = run(lift(tmp_path, cup=CUP, zone={"type": "zone", **shape}), 2, *PICK, (1.0, "lift/command", 0))
    crossings = [(e.type, f.signal("body:box.position[z]")) for f in frames for e in f.events if e.domain == "zone"]
    assert crossings == [(kind, pytest.approx(0.25, abs=0.006)) for kind in ("entry", "exit")]


def test_a_competition_scores_only_while_its_clock_runs(tmp_path):
    rules = [{"event": "attachment", "points": 3, "team": "red"}, {"event": "detachment", "once": True}]
    plan = lift(tmp_path, match={"type": "competition", "duration": 0.5, "autostart": False, "rules": rules}, cup=CUP)
    switches = [(0.05 + 0.1 * index, "cup/command", index % 2 == 0) for index in range(12)]
    clock = [(0.2, "match/command", True), (0.4, "match/command", False), (0.6, "match/command", True)]
    frames = run(plan, 1.3, *switches, *clock)
    assert [(f.time, e.type) for f in frames for e in f.events if e.type.startswith("match")] == [
        (0.202, "match_start"),
        (0.91, "match_end"),
    ]
    assert frames[-1].domains[0].state == {"phase": "finished", "clock": 0.5, "score": 10, "teams": {"red": 9}}


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (CUP | {"body": "hnd"}, "domains.it.body: no body 'hnd' in the model; did you mean 'hand'"),
        (CUP | {"objects": ["left"]}, "left has no free joint"),
        ({"type": "zone", "min": [0, 0, 0]}, "either site, or both min and max"),
        ({"type": "competition", "rules": [{"event": "scor"}]}, "rules.0.event: no event 'scor'; did you mean 'score'"),
    ],
)
def test_a_wrong_domain_is_refused(tmp_path, domain, message):
    with pytest.raises(InputError, match=message):
        lift(tmp_path, it=domain)


def test_the_conveyors_boxes_enter_the_bin_in_turn():
    frames = run(example("conveyor"), 6, (0, "belt/command", 0.5))
    assert events(frames) == [("entry", f"box{number}") for number in (1, 2, 3)]
