"""Goals of a joint group and of a gripper, as a Scenario or the node gives them."""

import math

import numpy as np
import pytest
from runs import assert_replays, plan_of, record, run
from scipy.interpolate import BPoly

from fibril_simulation import ExternalInput, InputError

ARM = """<mujoco><option gravity="0 0 0"/><worldbody>
  <body><joint name="a"/><geom size="0.1"/></body>
  <body pos="1 0 0"><joint name="b"/><geom size="0.1"/></body>
  <body pos="2 0 0"><joint name="finger" type="slide" axis="1 0 0" damping="5"/><geom size="0.02"/></body>
  <geom name="object" pos="2.09 0 0" size="0.02"/>
</worldbody></mujoco>"""


@pytest.fixture
def arm(tmp_path):
    def plan(b=None, group=None, gripper=None, finger=None, encoder=None):
        drivers = {"a": {}, "b": b or {}, "finger": finger or {"kp": 100, "kd": 5, "max_effort": 3}}
        return plan_of(
            tmp_path,
            ARM,
            actuators={name: {"joint": name, "driver": {"type": "servo", **each}} for name, each in drivers.items()},
            devices={"joint_states": {"type": "encoder", "rate": 250, **(encoder or {})}},
            controllers={
                "hand": {"type": "gripper_command", "actuator": "finger", **(gripper or {})},
                "arm": {"type": "joint_group", **(group or {})},
            },
        )

    return plan


def goal(seconds=1.0, number=0, **keys):
    positions = {name: keys.pop(name) for name in ("a", "b") if name in keys}
    points = [{"time": seconds, "positions": list(positions.values())}]
    return {"goal": number, "joints": list(positions), "points": points, **keys}


def results(frames):
    return [(f.time, e.data) for f in frames for e in f.events if e.type.endswith("_result")]


def outcomes(frames):
    return [(data["goal"], data["status"], data["error_code"]) for _, data in results(frames)]


def at(frames, seconds, signal):
    return next(frame for frame in frames if frame.time >= seconds).signal(signal)


@pytest.mark.parametrize("derivatives", [1, 2, 3], ids=["linear", "cubic", "quintic"])
def test_a_path_is_the_spline_through_its_points(arm, derivatives):
    knots = {0.0: [0, 0, 0], 0.4: [0.3, 1.0, -2.0], 1.0: [0.5, 0, 0]}
    keys = ["positions", "velocities", "accelerations"][:derivatives]
    points = [
        {"time": time} | {key: [each] for key, each in zip(keys, row, strict=False)} for time, row in knots.items()
    ]
    frames = run(arm(group={"rate": 500}), 1.5, (0, "arm/goal", {"joints": ["a"], "points": points[1:]}))
    spline = BPoly.from_derivatives(list(knots), [row[:derivatives] for row in knots.values()])
    sent = [frame.block("command")[0] for frame in frames[1:501]]
    assert sent == pytest.approx(spline(np.arange(500) * 0.002), abs=1e-9)
    assert outcomes(frames) == [(0, "succeeded", 0)]


@pytest.mark.parametrize(
    ("driver", "group"),
    [
        ({"mode": "velocity"}, {}),
        ({"mode": "effort"}, {"gains": {"b": {"p": 5, "d": 0.5}}}),
        ({"timeout": 0.1, "on_timeout": "limp"}, {}),
    ],
    ids=["velocity", "effort", "with a watchdog"],
)
def test_any_endpoint_reaches_its_goal_and_is_held_there(arm, driver, group):
    frames = run(arm(driver, group), 4, (0, "arm/goal", goal(b=0.8)), (2, "joint:b/teleport", 0.6))
    assert outcomes(frames) == [(0, "succeeded", 0)]
    assert frames[-1].signal("joint:b.position") == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("keys", "group", "code", "when"),
    [
        ({}, {}, -5, 3),
        ({"goal_time_tolerance": 0.3}, {}, -5, 1.3),
        ({}, {"constraints": {"goal_time": 0.5}}, -5, 1.5),
        ({"path_tolerance": {"a": {"position": 0.2}}}, {}, -4, 0.2),
        ({}, {"constraints": {"joints": {"a": {"trajectory": 0.4}}}}, -4, 0.4),
        (
            {"goal_tolerance": {"a": {"position": -1}}, "path_tolerance": {"a": {"position": -1}}},
            {"constraints": {"trajectory": 0.1}},
            0,
            1,
        ),
        ({"goal_tolerance": {"a": {"position": 1.1}}}, {}, 0, 1),
    ],
)
def test_a_jammed_motor_is_judged_by_the_tolerances_in_force(arm, keys, group, code, when):
    frames = run(arm(group=group), 3.2, (0, "actuator:a/fault", "jam"), (0, "arm/goal", goal(a=1, **keys)))
    ((time, result),) = results(frames)
    assert (result["error_code"], time) == (code, pytest.approx(when, abs=0.03))
    assert frames[-1].block("command")[0] == pytest.approx(0 if code else 1, abs=0.01)


def test_a_goal_is_judged_by_the_encoder_and_not_by_the_truth(arm):
    frames = run(arm(), 3.2, (0, "device:joint_states/fault", "freeze"), (0, "arm/goal", goal(a=1)))
    assert at(frames, 2, "joint:a.position") == pytest.approx(1, abs=0.01)
    assert outcomes(frames) == [(0, "aborted", -5)]
    silent = run(arm(encoder={"loss": 1}), 3.2, (0, "arm/goal", goal(a=0)))
    assert "has delivered nothing about a" in results(silent)[0][1]["message"]


def test_with_no_goal_time_a_slow_joint_may_take_as_long_as_it_gets_nearer(arm):
    ((time, result),) = results(run(arm({"max_velocity": 0.25}), 4.5, (0, "arm/goal", goal(0.1, b=1))))
    assert (result["status"], time) == ("succeeded", pytest.approx(4, abs=0.2))


def test_preemption_partial_goals_cancel_and_commands_replay(arm, tmp_path):
    plan = arm()
    frames = run(
        plan,
        3,
        (0, "arm/goal", goal(number=1, a=1, b=1)),
        (0.5, "arm/goal", goal(number=2, a=-0.5)),
        (0.7, "arm/cancel", 1),
        (1, "arm/cancel", 2),
        (1.5, "arm/goal", goal(number=3, a=1)),
        (1.6, "arm/command", {"b": 0.2}),
        (2, "arm/command", {"a": -1}),
    )
    assert outcomes(frames) == [(1, "aborted", -1), (2, "canceled", 0), (3, "aborted", -1)]
    assert [time for time, _ in results(frames)] == pytest.approx([0.5, 1, 2], abs=0.01)
    assert (at(frames, 1.4, "joint:a.position"), at(frames, 1.4, "joint:b.position")) == pytest.approx(
        (0, 0.5), abs=0.04
    )
    assert frames[-1].qpos[:2] == pytest.approx([-1, 0.2], abs=1e-3)
    assert_replays(record(tmp_path / "run.mcap", plan, frames))


@pytest.mark.parametrize(("start", "end"), [(0.5, 1.5), (-0.4, 0.6)])
def test_a_goal_ends_at_its_start_plus_its_last_point(arm, start, end):
    points = [{"time": 0, "positions": [0]}, {"time": 1, "positions": [0.5]}]
    frames = run(arm(), 2, (0, "arm/goal", {"joints": ["a"], "points": points, "start": start}))
    assert frames[round((end - 0.3) / 0.002)].block("command")[0] == pytest.approx(0.35, abs=0.006)
    assert end <= results(frames)[0][0] < end + 0.15


def test_a_plan_with_wrapped_angles_does_not_unwind_a_continuous_joint(arm):
    points = [{"time": 0, "positions": [7 - math.tau]}, {"time": 0.5, "positions": [1]}]
    frames = run(arm(), 2, (0, "arm/command", {"a": 7}), (1, "arm/goal", {"joints": ["a"], "points": points}))
    assert (outcomes(frames), frames[-1].qpos[0]) == ([(0, "succeeded", 0)], pytest.approx(1 + math.tau, abs=1e-3))


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ({"joints": ["c"], "points": [{"time": 1, "positions": [0]}]}, "no joint 'c'"),
        ({"joints": ["a"], "points": []}, "points"),
        ({"joints": ["a", "a"], "points": [{"time": 1, "positions": [0, 0]}]}, "named twice"),
        ({"joints": ["a"], "points": [{"time": 1, "positions": [0]}] * 2}, "later than"),
        ({"joints": ["a"], "points": [{"time": 1, "velocities": [0]}]}, "0 positions for 1 joints"),
        ({"joints": ["a"], "points": [{"time": 1, "positions": [0], "velocities": [1]}]}, "must be zero"),
        ({"joints": ["a"], "points": [{"time": 1, "positions": [0], "efforts": [1]}]}, "takes an effort"),
        (goal(a=math.nan), "finite"),
        (goal(a=1, start=-2), "ended 1 s ago"),
        (goal(a=1, goal_time_tolerance=-2), "-1 for none"),
        (goal(b=1), "needs `gains`"),
    ],
)
def test_a_bad_goal_is_refused(arm, value, problem):
    with pytest.raises(InputError, match=problem):
        arm({"mode": "effort"}).check(ExternalInput("arm/goal", value))


def test_a_goal_needs_an_encoder_and_may_need_every_joint(arm):
    with pytest.raises(InputError, match="no encoder measures a"):
        arm(encoder={"joints": ["finger"]}).check(ExternalInput("arm/goal", goal(a=1)))
    with pytest.raises(InputError, match="leaves joints out"):
        arm(group={"allow_partial_joints_goal": False}).check(ExternalInput("arm/goal", goal(a=1)))
    with pytest.raises(InputError, match="hand.encoder: no encoder measures finger"):
        arm(encoder={"joints": ["a"]})


@pytest.mark.parametrize(("allow", "status"), [(False, "aborted"), (True, "succeeded")])
def test_a_gripper_reaches_a_free_position_and_stalls_on_an_object(arm, allow, status):
    plan = arm(gripper={"allow_stalling": allow, "stall_timeout": 0.3})
    frames = run(plan, 2, (0, "hand/goal", {"position": 0.03}), (0.5, "hand/goal", {"position": 0.2}))
    (_, free), (time, gripped) = results(frames)
    assert (free["status"], free["reached_goal"], free["stalled"]) == ("succeeded", True, False)
    assert (gripped["status"], gripped["reached_goal"], gripped["stalled"]) == (status, False, True)
    assert (gripped["position"], gripped["effort"]) == pytest.approx((0.05, 3), abs=0.02) and 0.8 < time < 1.3
    assert frames[-1].block("applied")[2] == 3


def test_a_goals_max_effort_limits_an_effort_gripper(arm):
    plan = arm(finger={"mode": "effort"}, gripper={"gains": {"p": 100, "d": 1}, "max_effort": 2})
    frames = run(plan, 2, (0, "hand/goal", {"position": 0.2, "max_effort": 0.5}), (1, "hand/command", 0.2))
    assert [frames[tick].block("applied")[2] for tick in (450, -1)] == [0.5, 2]
