import math
import random

import numpy as np
import pytest
from runs import cli, example, record, run, samples

from fibril_simulation import ExternalInput, SimulationInstance
from fibril_simulation.soccer.protocol import lines_of, parse_command, vision_line
from fibril_simulation.soccer.strategy import Strategy

EXACT = {"devices.vision.wobble": 0, "devices.vision.ball_jump": 0}


def seen(plan, frames, team="yellow", turned=False):
    unpack = plan.layout.devices["vision"].unpack
    return np.array(
        [vision_line(0, unpack(each.data), team, turned).split() for _, each in samples(frames, "vision")], int
    )


def place(at, name, x, y, heading=0):
    return at, "match/place", {"name": name, "x": x, "y": y, "heading": heading}


@pytest.mark.parametrize(
    ("datagram", "commands"),
    [
        (b"1 0.5 -0.5", [(1, (0.5, -0.5))]),
        (b" 2\t+0.5  .25\r\n\r\n3 7 -1e3\n\0junk", [(2, (0.5, 0.25)), (3, (1, -1))]),
        (b"6 0 0\n0 0 0\n1 nan 0\n1 1e999 0\n1 0\n1 0 0 0\n1.5 0 0\n1 1_0 0\n\xff", [None] * 9),
    ],
)
def test_commands_are_read_clamped_or_skipped(datagram, commands):
    assert [parse_command(line) for line in lines_of(datagram)] == commands


def test_fuzzed_datagrams_give_a_valid_command_or_none():
    generator, pieces = (
        random.Random(1),
        [b"1", b"5", b" ", b" ", b"\t", b"0.5", b"-", b"+", b"e9", b"\n", b"\0", b"inf", b".", b"\xe3"],
    )
    lines = [
        line for _ in range(30_000) for line in lines_of(b"".join(generator.choices(pieces, k=generator.randrange(12))))
    ]
    commands = list(filter(None, map(parse_command, lines)))
    assert commands and all(1 <= number <= 5 and max(map(abs, speeds)) <= 1 for number, speeds in commands)


def test_the_line_holds_the_robots_that_play_with_the_marker_to_the_right():
    without = [f"yellow{each}" for each in (2, 3, 4, 5)] + ["blue1", "blue4", "blue5"]
    plan = example("soccer", EXACT | {"domains.match.without": without})
    frames = run(
        plan, 0.1, place(0, "yellow1", 200, 130), place(0, "blue2", 200, 50, math.pi / 2), place(0, "blue3", 200, 100)
    )
    assert seen(plan, frames)[-1].tolist() == [0, 300, 150, 150, 75, 1, 2, 200, 130, 200, 120, 200, 50, 200, 100]
    assert seen(plan, frames, "blue")[-1, 5:].tolist() == [2, 1, 200, 50, 210, 50, 200, 100, 200, 90, 200, 130]
    assert seen(plan, frames, "blue", True)[-1, 5:].tolist() == [2, 1, 100, 100, 90, 100, 100, 50, 100, 60, 100, 20]


def test_at_kick_off_both_teams_see_the_same():
    plan = example("soccer", EXACT)
    frames = run(plan, 0.04)
    assert seen(plan, frames).tolist() == seen(plan, frames, "blue", True).tolist()


def test_the_vision_wobbles_jumps_and_is_one_frame_late():
    plan = example("soccer", {"devices.vision.ball_jump": 0.1})
    frames = run(plan, 5)
    lines = seen(plan, frames)
    assert [(tick, each.acquired_tick) for tick, each in samples(frames, "vision")[:2]] == [(11, 0), (22, 11)]
    assert set(lines[:, 7]) == {114, 115, 116}
    assert 0.04 < (np.abs(lines[:, 3:5] - (150, 75)).max(axis=1) > 1).mean() < 0.18


def test_the_keeper_keeps_its_line_even_when_rammed():
    inputs = (0, "yellow5/command", [0.3, -1]), place(0, "blue1", 40, 85, math.pi), (0, "blue1/command", [1, 1])
    frames = run(example("soccer"), 1.5, *inputs)
    places = np.array([frame.signal("body:yellow5.position") for frame in frames])
    assert np.ptp(places[:, 0]) < 1e-9 and places[-1, 1] > 0.1
    assert frames[-1].signal("actuator:yellow5_right.command") == frames[-1].signal("actuator:yellow5_left.command")


def test_a_stopped_match_stands_still_and_then_goes_on():
    throw = 0, "body:ball/teleport", {"linear_velocity": [0, 0.5, 0]}
    frames = run(
        example("soccer"),
        1,
        throw,
        (0, "yellow2/command", [1, 1]),
        (0.3, "match/command", False),
        (0.9, "match/command", True),
    )
    assert frames[299].qpos == pytest.approx(frames[101].qpos, abs=1e-5)
    assert frames[301].signal("joint:ball.velocity[y]") == pytest.approx(
        frames[100].signal("joint:ball.velocity[y]"), rel=0.01
    )


def test_a_benched_robot_stays_off_the_field_and_comes_back():
    switch = [(at, "match/robot", {"name": name, "present": at > 0}) for at in (0, 0.6) for name in ("blue2", "blue5")]
    frames = run(example("soccer"), 0.61, *switch, (0, "blue2/command", [1, 1]), (0, "blue5/command", [1, 1]))
    for name in ("blue2", "blue5"):
        assert frames[199].signal(f"body:{name}.position[y]") == pytest.approx(1.05, abs=1e-3)
        assert frames[-1].signal(f"body:{name}.position") == pytest.approx(
            frames[0].signal(f"body:{name}.position"), abs=2e-3
        )


def dots(frame, name):
    return frame.signal(f"body:{name}.position")[:2] * 100 + (150, 75)


@pytest.mark.parametrize(
    ("x", "y", "goals"), [(301, 75, ["yellow"]), (-15, 99, ["blue"]), (300, 75, []), (315, 120, [])]
)
def test_a_ball_put_in_a_goal_scores_once(x, y, goals):
    frames = run(example("soccer"), 0.1, (0, "match/command", False), place(0.01, "ball", x, y))
    assert [each.data["team"] for frame in frames for each in frame.events if each.type == "goal"] == goals


def test_play_begins_as_shown_wherever_things_are_dropped():
    plan, generator = example("soccer"), random.Random(1)
    names = ["ball", "yellow1", "yellow2", "yellow5", "blue1", "blue5"]
    drops = [[("ball", x, y)] for x, y in ((0, 0), (300, 150), (115, 75), (1, 75), (299, 77), (10, 75))]
    drops += [[("blue1", 115, 75)], [("blue1", 0, 150)], [("blue1", 0, 75)], [("ball", 10, 120), ("yellow5", 0, 120)]]
    drops += [[(name, x, y) for name in generator.sample(names, 6)] for x, y in ((0, 0), (300, 75), (90, 115))]
    for drop in drops:
        places = [place(0.003, *each, generator.uniform(-3, 3)) for each in drop]
        frames = run(plan, 0.3, (0, "match/command", False), *places, (0.03, "match/command", True))
        for name in names:
            assert math.dist(dots(frames[9], name), dots(frames[-1], name)) < 0.3, (drop, name)
        if len(drop) == 1:
            assert math.dist(dots(frames[9], drop[0][0]), drop[0][1:]) < 25


def test_a_robot_that_is_switched_off_and_on_keeps_its_place_unless_that_is_taken():
    places = {"blue2": (200, 130), "blue5": (290, 100), "yellow2": (50, 30)}
    inputs = [place(0, name, *at, 1) for name, at in places.items()]
    inputs += [(0.03, "match/robot", {"name": name, "present": False}) for name in places]
    inputs += [place(0.06, "ball", 50, 30)]
    inputs += [(0.09, "match/robot", {"name": name, "present": True}) for name in places]
    frames = run(example("soccer"), 0.3, *inputs)
    for name in ("blue2", "blue5"):
        assert dots(frames[-1], name) == pytest.approx(places[name], abs=0.1)
    assert frames[-1].signal("body:blue2.quaternion") == pytest.approx([math.cos(0.5), 0, 0, math.sin(0.5)], abs=0.01)
    assert dots(frames[-1], "ball") == pytest.approx((50, 30), abs=0.1)
    assert 5 < math.dist(dots(frames[-1], "yellow2"), (50, 30)) < 12


@pytest.mark.parametrize("without", [(1,), (5,), (2, 4), (1, 2, 3), (1, 3, 4, 5), (1, 2, 3, 4)])
def test_the_example_strategy_commands_the_robots_that_play(without):
    plan = example("soccer", {"domains.match.without": [f"blue{number}" for number in without]})
    last = [frame for frame in played(plan, "blue", 1.1) if frame.inputs][-1]
    assert [each.id for each in last.inputs] == [f"blue{n}/command" for n in range(1, 6) if n not in without]


def played(plan, team, seconds):
    """The example strategy against an idle team, until the first goal."""
    strategy, vision, inputs = Strategy(), plan.layout.devices["vision"], []
    with SimulationInstance(plan) as instance:
        yield instance.first_frame
        last = round(seconds / plan.timestep)
        while instance.tick < last:
            yield (frame := instance.step(inputs))
            last, inputs = min(last, frame.tick + 5) if frame.events else last, []
            for _, sample in samples([frame], "vision"):
                answer = strategy.answer(
                    vision_line(frame.tick // 11, vision.unpack(sample.data), team, team == "blue").decode()
                )
                commands = map(parse_command, lines_of(answer.encode()))
                inputs = [ExternalInput(f"{team}{number}/command", speeds) for number, speeds in commands]


@pytest.mark.parametrize("team", ["yellow", "blue"])
def test_the_example_strategy_scores_and_the_match_replays(team, tmp_path):
    plan = example("soccer")
    path = record(tmp_path / "match.mcap", plan, played(plan, team, 60))
    (goal,) = cli("trace", "query", path, "--event", "goal", "--json").json["frames"]
    assert goal["events"][0]["data"] == {"yellow": 0, "blue": 0, team: 1, "team": team}
    after = cli("trace", "query", path, "--from", goal["time"] + 0.005, "--signal", "body:ball.position", "--json").json
    assert math.hypot(*after["frames"][0]["signals"]["body:ball.position"][:2]) < 1e-3
    assert cli("replay", "--trace", path, "--tolerance=0").status == 0
