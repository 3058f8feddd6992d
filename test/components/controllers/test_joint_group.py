import pytest
from runs import plan_of, run

from fibril_simulation import ExternalInput, InputError

JOINTS = "".join(f'<body pos="{i} 0 0"><joint name="{name}"/><geom size="0.1"/></body>' for i, name in enumerate("abc"))
ACTUATORS = {
    f"m{name}": {"joint": name, "driver": {"type": "servo", "mode": mode}}
    for name, mode in zip("abc", ("position", "position", "velocity"), strict=True)
}


def group(folder, **keys):
    xml = f"<mujoco><worldbody>{JOINTS}</worldbody></mujoco>"
    return plan_of(folder, xml, actuators=ACTUATORS, controllers={"all": {"type": "joint_group", **keys}})


def commands(plan, times, *inputs):
    frames = run(plan, times[-1] + 0.002, *((at, "all/command", value) for at, value in inputs))
    return [frames[round(time / 0.002) + 1].block("command").tolist() for time in times]


def test_a_joint_that_is_left_out_keeps_its_command(tmp_path):
    inputs = (0, [1, 2, 3]), (0.1, {"b": 5}), (0.2, [None, None, 7])
    assert commands(group(tmp_path), [0, 0.1, 0.2], *inputs) == [[1, 2, 3], [1, 5, 3], [1, 5, 7]]


def test_a_timeout_stops_wheels_and_keeps_positions(tmp_path):
    assert commands(group(tmp_path, timeout=0.1), [0.09, 0.1], (0, [1, 2, 3])) == [[1, 2, 3], [1, 2, 0]]


@pytest.mark.parametrize(("velocities", "quarter"), [([], 1.5), ([0], 1 + 2 * (3 / 16 - 2 / 64))])
def test_a_trajectory_starts_from_the_last_command_and_is_linear_or_cubic(tmp_path, velocities, quarter):
    move = {"joints": ["b"], "points": [{"time": 0.4, "positions": [3], "velocities": velocities}]}
    followed = commands(group(tmp_path), [0.2, 0.3, 0.6], (0, {"b": 1}), (0.1, move))
    assert [each[1] for each in followed] == pytest.approx([quarter, 2, 3])


def test_an_empty_trajectory_stops_the_one_before(tmp_path):
    move = {"joints": ["a"], "points": [{"time": 1, "positions": [1]}]}
    assert commands(group(tmp_path), [0.5], (0, move), (0.205, {"joints": [], "points": []}))[0][0] == pytest.approx(
        0.2
    )


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2], "should be 3 numbers"),
        ({"z": 1}, "no joint 'z'"),
        ([1, 2, float("inf")], "finite"),
        ({"joints": ["c"], "points": [{"time": 1, "positions": [1]}]}, "c takes velocity"),
        ({"joints": ["a"], "points": [{"time": 1, "positions": [1]}] * 2}, "later than"),
    ],
)
def test_a_wrong_command_is_refused(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        group(tmp_path).parse(ExternalInput("all/command", value))
