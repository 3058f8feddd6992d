"""An expectation fails when it should, and one that never could is refused."""

import itertools
import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
from runs import cli, plan_of, record, run, samples, write_manifest

from fibril_simulation import Trace
from fibril_simulation.contact_rules import ContactRules
from fibril_simulation.errors import InputError
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.model.collision_filter import contact_rules
from fibril_simulation.run.expectations import Expectations
from fibril_simulation.trace.fixed_bodies import layout_with_fixed_bodies

CASES = Path(__file__).parent / "cases"
THROW = (0, "body:base_footprint/teleport", {"position": [0.33, 0, 0], "linear_velocity": [1, 0, 0]})
SCENE = """<mujoco><option timestep="0.005" gravity="0 0 0"/><worldbody>
  <geom name="pad" type="box" size="1 1 .1" pos="0 0 -1"/>
  <body name="ball"><freejoint name="free"/><geom name="ball" size=".05"/><body name="tag" pos="0 .5 0"/></body>
  <body name="post" pos="0 3 0"><joint name="j"/><geom size=".05"/></body>
</worldbody></mujoco>"""
ZONE = {"type": "zone", "min": [0.5, -1, -1], "max": [2, 1, 1]}
FLY = (0, "body:ball/teleport", {"linear_velocity": [1, 0, 0]})
X = "body:ball.position[x]"


def checker(folder, plan, *expect, steps=None, **keys):
    scenario = load_scenario(write_manifest(folder, name="scenario.yaml", expect=expect, **keys))
    return Expectations(scenario, plan.layout, steps)


def outcomes(folder, plan, frames, *expect, **keys):
    expected = checker(folder, plan, *expect, **keys)
    for frame in frames:
        expected.observe(frame)
    return expected.outcomes()


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    """The ball flies along x at 1 m/s for a second."""
    plan = plan_of(tmp_path_factory.mktemp("flight"), SCENE, domains={"goal": ZONE})
    return plan, run(plan, 1, FLY)


def robot(folder, **keys):
    return plan_of(folder, model=CASES / "bumper.urdf", world=CASES / "wall.xml", physics={"timestep": 0.005}, **keys)


def test_a_link_includes_what_is_fixed_to_it(tmp_path):
    plan = robot(tmp_path, devices={"switch": {"type": "bumper", "body": "base_footprint"}})
    frames = run(plan, 0.15, THROW)
    links = ("base_footprint", "base_link", "bumper", "wheel_fl")
    found = outcomes(tmp_path, plan, frames, *({"contact": ["wall", each], "occurs": False} for each in links))
    assert [each.passed for each in found] == [False, False, False, True]
    assert any(sample.data[0] for _, sample in samples(frames, "switch"))
    trace = record(tmp_path / "run.mcap", plan, frames)
    assert "wall|bumper" in cli("trace", "query", trace, "--contact=base_footprint", "--contact-changes").out


def test_a_released_trace_is_queried_by_link_with_no_mujoco():
    program = "import sys; sys.modules['mujoco'] = None; from fibril_simulation.cli.main import main; main()"
    query = ["trace", "query", CASES / "released_bumper.mcap", "--contact=base_footprint", "--contact-changes"]
    said = subprocess.run([sys.executable, "-c", program, *query], capture_output=True, text=True, check=True).stdout
    assert "wall|bumper" in said and "wheel" not in said


def test_the_tree_that_is_read_from_xml_is_mujocos(tmp_path):
    (tmp_path / "tool.xml").write_text(
        '<mujoco><frame><body><body name="tip"><geom size=".1"/></body></body></frame></mujoco>'
    )
    xml = """<mujoco><worldbody><body name="base"><freejoint/><geom size=".1"/><include file="tool.xml"/>
      <body><joint/><geom size=".1"/><body name="hand"/></body></body></worldbody></mujoco>"""
    write_manifest(tmp_path, xml, name="one.yaml")
    header = plan_of(tmp_path, robots={"a": {"manifest": "one.yaml"}}).trace_header()
    released = layout_with_fixed_bodies(replace(header, layout=replace(header.layout, contact_rules=ContactRules())))
    for layout in (header.layout, released):
        found = layout.contact_rules.with_fixed_children([layout.bodies.index("a/base")])
        assert {layout.bodies[each] for each in found} - {"#2"} == {"a/base", "a/tip"}


def test_what_can_touch_is_what_mujoco_collides():
    model = mujoco.MjModel.from_xml_string("""<mujoco><default><geom size="1"/></default><worldbody><geom/>
      <body name="static"><geom/></body>
      <body mocap="true"><geom/><body><joint/><geom/></body></body>
      <body name="a"><freejoint/><geom name="first"/><geom contype="2" conaffinity="2"/>
        <body><geom/><body><joint/><geom name="child"/><body><joint/><geom contype="2"/></body></body></body></body>
      </worldbody><contact><exclude body1="static" body2="a"/><pair geom1="first" geom2="child"/></contact></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    rules, pairs = contact_rules(model), itertools.combinations(range(model.ngeom), 2)
    assert {(a, b) for a, b in pairs if rules.can_touch({a}, {b})} == {tuple(sorted(g)) for g in data.contact.geom}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"contact": "tag", "occurs": False}, "tag can never touch"),
        ({"contact": ["pad", "pad"]}, "cannot touch itself"),
        ({"contact": ["pad", "world"], "occurs": False}, "can never touch"),
        ({"event": "entry", "where": {"bdy": "ball"}, "occurs": False}, "where.bdy: .*did you mean 'body'"),
        ({"event": "entry", "where": {"body": "bal"}, "occurs": False}, "did you mean 'ball'"),
        ({"event": "entry", "where": {"body": "post"}, "occurs": False}, "no body 'post'"),
        ({"event": "entry", "where": {"domain": "gaol"}, "occurs": False}, "did you mean 'goal'"),
        ({"event": "entry", "occurs": False, "count": 3}, "contradicts"),
        ({"event": "entry", "occurs": True, "count": 0}, "contradicts"),
        ({"event": "entry", "occurs": False, "eventually": True}, "never occur"),
        ({"signal": X, "min": 2, "max": 1}, "no value satisfies"),
        ({"signal": X, "min": 2, "at": 1, "eventually": True}, "needs a window"),
        ({"signal": "speed(ball)", "min": 0}, "cannot fail"),
        ({"signal": "distance(ball, ball)", "max": 1}, "always 0"),
        ({"signal": "distance(ball, [1, x])", "max": 1}, "not a point"),
        ({"signal": "speed(post)", "max": 1}, "free joint"),
    ],
    ids=str,
)
def test_a_check_that_cannot_work_is_refused(tmp_path, flight, entry, message):
    with pytest.raises(InputError, match=rf"scenario\.yaml:\d+: expect\.0.*{message}"):
        checker(tmp_path, flight[0], entry)


def test_a_bumper_or_a_rule_that_can_never_act_is_refused(tmp_path):
    with pytest.raises(InputError, match="tag can never touch"):
        plan_of(tmp_path, SCENE, devices={"switch": {"type": "bumper", "body": "tag"}})
    match = {"type": "competition", "rules": [{"event": "entry", "where": {"body": "bal"}}]}
    with pytest.raises(InputError, match=r"rules\.0\.where\.body.*did you mean 'ball'"):
        plan_of(tmp_path, SCENE, domains={"goal": ZONE, "match": match})


def test_an_event_that_its_domain_can_never_emit_is_refused(tmp_path):
    plan = plan_of(tmp_path, SCENE, domains={"goal": ZONE | {"bodies": []}, "match": {"type": "competition"}})
    for event in ("entry", "score", "match_end"):
        with pytest.raises(InputError, match=f"{event} can never occur"):
            checker(tmp_path, plan, {"event": event, "occurs": False})


def test_a_tolerance_with_no_near_gets_a_warning(tmp_path, flight):
    (warning,) = checker(tmp_path, flight[0], {"signal": X, "max": 1, "tolerance": 0.1}).warnings
    assert "expect.0: tolerance has no effect" in warning


@pytest.mark.parametrize("text", ["", "duration: 1\nexpect:\n", "expect: []"])
def test_a_scenario_that_has_lost_its_checks_gets_a_warning(tmp_path, flight, text):
    (tmp_path / "s.yaml").write_text(text)
    (warning,) = Expectations(load_scenario(tmp_path / "s.yaml"), flight[0].layout).warnings
    assert "is empty" in warning


def test_a_placed_robots_rule_names_its_own_bodies(tmp_path):
    match = {"type": "competition", "rules": [{"event": "entry", "where": {"body": "ball", "domain": "goal"}}]}
    write_manifest(tmp_path, SCENE, name="one.yaml", domains={"goal": ZONE, "match": match})
    plan = plan_of(tmp_path, robots={"a": {"manifest": "one.yaml"}})
    frames = run(plan, 0.7, (0, "body:a/ball/teleport", FLY[2]))
    assert [event.type for frame in frames for event in frame.events] == ["match_start", "entry", "score"]


def test_a_window_past_the_end_holds_only_if_it_is_settled(tmp_path, flight):
    found = outcomes(
        tmp_path,
        *flight,
        {"to": 2, "signal": X, "max": 5},
        {"to": 2, "event": "entry", "count": 1},
        {"to": 2, "contact": "ball", "occurs": False},
        {"from": 1, "contact": "ball", "occurs": False},
        {"to": 2, "event": "entry"},
        {"to": 1, "signal": X, "max": 5},
    )
    assert [(each.passed, each.decided) for each in found] == [(False, False)] * 4 + [(True, True)] * 2
    (stopped_early,) = outcomes(tmp_path, *flight, {"signal": X, "max": 5}, steps=400)
    assert not stopped_early.passed and not stopped_early.decided


@pytest.mark.parametrize("ending", [(), ("--duration=0.1",), ("--steps=20",)])
def test_an_input_after_the_end_fails_the_test(tmp_path, ending):
    inputs = [{"at": 0.1, "input": FLY[1], "value": FLY[2]}]
    expect = [{"signal": X, "max": 0.01}]
    scenario = write_manifest(tmp_path, name="s.yaml", duration=1 if ending else 0.1, inputs=inputs, expect=expect)
    status, said, warned = cli("run", write_manifest(tmp_path, SCENE), "--scenario", scenario, *ending)
    assert status == 1 and "never applied" in said and "inputs.0.at" in warned


@pytest.mark.parametrize("link", [{}, {"delay": 0.1, "jitter": 0.03, "loss": 0.2}], ids=str)
def test_an_overdue_device_satisfies_nothing(tmp_path, link):
    plan = plan_of(tmp_path, SCENE, devices={"enc": {"type": "encoder", "rate": 30, **link}})
    bound = {"signal": "device:enc.position", "max": 1}
    late = [bound | {"from": 0.7}, bound | {"from": 0.7, "eventually": True}]
    assert all(each.passed for each in outcomes(tmp_path, plan, run(plan, 1, (0.5, "reset", None)), bound, *late))
    found = outcomes(tmp_path, plan, run(plan, 1, (0.15, "device:enc/fault", "dropout")), bound, *late)
    assert all(not each.passed and "enc is overdue" in each.message for each in found)


def test_the_verdict_comes_as_soon_as_it_is_certain(tmp_path, flight):
    plan, frames = flight

    def verdict(*expect):
        expected = checker(tmp_path, plan, *expect, steps=200)
        for frame in frames:
            expected.observe(frame)
            if expected.verdict is not None:
                return expected.verdict, frame.time
        return None

    arrives = {"signal": "distance(ball, [0.5, 0])", "max": 0.102, "eventually": True}
    assert verdict(arrives) == (True, 0.4)
    assert verdict(arrives, {"at": 0.6, "signal": "speed(ball)", "near": 1}) == (True, 0.6)
    assert verdict(arrives | {"to": 0.3}) == (False, 0.3)
    assert verdict(arrives, {"signal": X, "max": 0.702}) == (False, 0.705)
    assert verdict(arrives, {"signal": X, "max": 5}) is None


def test_the_trace_holds_each_expectation_and_the_time_of_its_failure(tmp_path):
    expect = [{"from": 0.1, "signal": X, "max": 0.202}, {"to": 0.3, "signal": X, "min": 9, "eventually": True}]
    inputs = [{"input": FLY[1], "value": FLY[2]}]
    scenario = write_manifest(tmp_path, name="s.yaml", duration=0.4, inputs=inputs, expect=expect)
    cli("run", write_manifest(tmp_path, SCENE), "--scenario", scenario, "--trace", tmp_path / "run.mcap")
    with Trace(tmp_path / "run.mcap") as trace:
        recorded = dict(trace.notes)["expectations"]["outcomes"]
    assert [(each["expectation"], each["time"]) for each in recorded] == [(expect[0], 0.205), (expect[1], 0.3)]


def test_distance_norm_and_speed_are_signals_of_a_trace(tmp_path):
    plan = plan_of(tmp_path, SCENE, devices={"enc": {"type": "encoder"}})
    spin = {"rpy": [0.3, 0.5, 1], "linear_velocity": [3, 4, 12], "angular_velocity": [1, -2, 3]}
    frames = run(plan, 0.1, (0, "body:ball/teleport", spin), (0, "joint:j/teleport", -0.5))
    names = ["speed(ball)", "norm(joint:free.velocity[x,y])", "distance(ball, post)", "distance(ball, tag)"]
    names += ["norm(device:enc.position)", "speed(tag)", "body:tag.position"]
    with Trace(record(tmp_path / "run.mcap", plan, frames)) as trace:
        values = trace.signals(names).values
    by_differences = np.linalg.norm(values["body:tag.position"][-1] - values["body:tag.position"][-2]) / 0.005
    expected = [13, 5, math.dist((0.3, 0.4, 1.2), (0, 3, 0)), 0.5, 0.5, by_differences]
    assert [values[name][-1] for name in names[:-1]] == pytest.approx(expected, rel=2e-3)
    assert cli("trace", "query", tmp_path / "run.mcap", "--signal", names[2], "--from=0.1").out.count("2.87") == 1


def test_a_window_with_no_frame_cannot_be_queried(tmp_path, flight):
    trace = record(tmp_path / "run.mcap", *flight)
    for style in ((), ("--json",), ("--csv",)):
        status, printed, said = cli("trace", "query", trace, "--from=9", "--event=entry", *style)
        assert (status, printed) == (2, "") and "the trace lasts 1.0 s" in said
