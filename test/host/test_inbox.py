import pytest
from runs import example, plan_of

from fibril_simulation import ExternalInput, SimulationHost
from fibril_simulation.components.controllers import joint_group

JOINTS = "".join(f'<body pos="{i} 0 0"><joint name="{name}"/><geom size="0.1"/></body>' for i, name in enumerate("abc"))


def group(folder):
    xml = f"<mujoco><worldbody>{JOINTS}</worldbody></mujoco>"
    actuators = {name: {"joint": name, "driver": {"type": "servo"}} for name in "abc"}
    return plan_of(folder, xml, actuators=actuators, controllers={"all": {"type": "joint_group"}})


def one_tick(plan, input_id, values):
    with SimulationHost(plan, paused=True) as host:
        for value in values:
            host.submit(ExternalInput(input_id, value))
        return host.step()


def test_commands_of_one_tick_merge_joint_by_joint(tmp_path):
    move = {"joints": ["c"], "points": [{"time": 0, "positions": [5]}]}
    frame = one_tick(group(tmp_path), "all/command", [{"a": 1, "b": 2}, move, [None, 3, None], {}])
    assert frame.block("command").tolist() == [1, 3, 5]


def test_a_flood_of_partial_commands_leaves_only_those_that_count(tmp_path):
    flood = [{"abc"[number % 2]: number} for number in range(1000)]
    frame = one_tick(group(tmp_path), "all/command", [{"a": 0, "b": 0}, {"c": 7}, *flood])
    assert [each.value for each in frame.inputs] == [{"c": 7}, {"a": 998}, {"b": 999}]


def test_a_teleport_of_the_orientation_does_not_drop_one_of_the_position():
    frame = one_tick(example("arm"), "body:payload/teleport", [{"position": [0, 0, 3]}, {"quaternion": [0, 1, 0, 0]}])
    assert frame.signal("body:payload.position[z]") > 2.9 and frame.signal("body:payload.quaternion[x]") > 0.99


def test_a_submitted_input_is_parsed_once(tmp_path, monkeypatch):
    plan, parsed = group(tmp_path), []
    monkeypatch.setattr(joint_group, "parse_number", lambda number: parsed.append(number) or float(number))
    frame = one_tick(plan, "all/command", [{"a": 4}])
    assert parsed == [4] and type(frame.inputs[0]) is ExternalInput


def test_two_things_can_be_placed_on_the_soccer_field_in_one_tick():
    plan = example("soccer")
    (place,) = [each for each in plan.inputs if each.endswith("/place")]
    frame = one_tick(plan, place, [{"name": "ball", "x": 100, "y": 20}, {"name": "blue2", "x": 200, "y": 20}])
    assert [frame.signal(f"body:{name}.position[x]") for name in ("ball", "blue2")] == pytest.approx(
        [-0.5, 0.5], abs=0.01
    )
