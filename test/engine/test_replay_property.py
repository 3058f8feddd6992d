from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from runs import assert_replays, example, record, run

from fibril_simulation import compile_plan, load_manifest
from fibril_simulation.manifest.parameters import apply_parameter
from fibril_simulation.record import Record, freeze
from fibril_simulation.trace.compare import compare_frames

SHARE, DELAY, NUMBER = st.floats(0, 0.5), st.floats(0, 0.01), st.floats(-1.5, 1.5)
LINK = {"delay": DELAY, "jitter": DELAY, "loss": SHARE}
FLAWS = {
    "rate": st.floats(20, 1000),
    "dropout": SHARE,
    "resolution": SHARE,
    "noise.stddev": SHARE,
    "noise.drift": SHARE,
}
DRIVERS = [
    {
        "type": "servo",
        "kp": 30,
        "kd": 1,
        "ki": 9,
        "timeout": 0.01,
        "on_timeout": "limp",
        "encoder": "joint_states",
        "max_effort": 5,
    },
    {"type": "servo", "mode": "velocity", "rate": 300, "max_slew": 100},
    {"type": "dc_motor", "voltage": 12, "resistance": 2, "torque_constant": 0.5},
    {"type": "valve", "switching_time": 0.01},
    {"type": "direct"},
]
PARAMETERS = st.fixed_dictionaries(
    {"seed": st.integers(0, 2**63 - 1)},
    optional={
        **{f"actuators.{id}.transport.{key}": each for id in ("arm", "motor") for key, each in LINK.items()},
        **{f"devices.{id}.{key}": each for id in ("joint_states", "front_lrf") for key, each in (LINK | FLAWS).items()},
        "physics.integrator": st.sampled_from(["Euler", "RK4", "implicit"]),
        "body:payload.mass": st.floats(0.1, 2),
    },
)
VALUES = {
    "arm/command": NUMBER,
    "motor/command": NUMBER,
    "suction/command": st.booleans(),
    "reset": st.none(),
    "actuator:arm/fault": st.sampled_from(
        [
            "none",
            "cut",
            "limp",
            "jam",
            {"type": "slow", "delay": 0.01},
            ["jam", "limp"],
            [{"type": "weak", "factor": 0.3}, {"type": "loss", "chance": 0.5}],
        ]
    ),
    "device:joint_states/fault": st.sampled_from(
        [
            "none",
            "dropout",
            "freeze",
            {"type": "drift", "rate": 1},
            [{"type": "noise", "stddev": 0.1}, {"type": "slow", "delay": 0.02}, {"type": "loss", "chance": 0.3}],
        ]
    ),
    "body:payload/push": st.fixed_dictionaries({"force": st.tuples(NUMBER, NUMBER, NUMBER)}),
    "joint:arm_joint/teleport": st.just(1.5) | NUMBER,
}
INPUTS = st.lists(
    st.one_of(st.tuples(st.floats(0, 0.05), st.just(id), value) for id, value in VALUES.items()), max_size=12
)


@settings(max_examples=40, phases=[Phase.generate])
@given(PARAMETERS, st.sampled_from(DRIVERS), INPUTS)
def test_random_manifests_inputs_faults_and_resets_replay_exactly(tmp_path_factory, parameters, driver, inputs):
    manifest = load_manifest("example:arm", parameters=parameters)
    plan = compile_plan(
        replace(manifest, document=apply_parameter(manifest.document, "actuators.arm.driver", freeze(driver)))
    )
    assert_replays(record(tmp_path_factory.mktemp("random") / "run.mcap", plan, run(plan, 0.06, *inputs)))


def nudged(array, index):
    copy = array.copy()
    copy.flat[index] = (
        np.nextafter(copy.flat[index], 0) if copy.flat[index] and copy.dtype.kind == "f" else not copy.flat[index]
    )
    return copy


def changes(frame):
    """Every stage, with the frame changed by the least amount in one of that stage's fields."""
    for column in frame.layout.columns:
        for index in range(column.start, column.start + column.size):
            yield column.stage, frame._replace(values=nudged(frame.values, index))
    for name in set(frame.contacts.dtype.names) - {"flexes"}:
        contacts = frame.contacts.copy()
        contacts[name] = nudged(contacts[name], -1) if name not in ("geoms", "bodies") else contacts[name][:, ::-1]
        yield "plant", frame._replace(contacts=contacts)
    for part, stage in (
        ("samples", "sensor"),
        ("outputs", "controller"),
        ("inputs", "input"),
        ("events", "domain"),
        ("domains", "domain"),
    ):
        records = getattr(frame, part)
        for index, each in enumerate(records):
            if part in ("samples", "outputs"):
                others = [each._replace(data=nudged(each.data, 0)), each._replace(acquired_tick=each.acquired_tick - 1)]
            else:
                others = [each._replace(**{each._fields[-2 if part == "inputs" else -1]: Record(changed=1)})]
            for replaced in (*([other] for other in others), []):
                yield stage, frame._replace(**{part: (*records[:index], *replaced, *records[index + 1 :])})


@pytest.mark.parametrize(
    ("name", "tick", "input"), [("arm", 10, ("competition/command", True)), ("rover", 11, ("base/command", {"vx": 1}))]
)
def test_a_change_planted_in_any_recorded_field_is_found(name, tick, input):
    plan = example(name, {"domains.competition.autostart": False} if name == "arm" else None)
    frame = run(plan, tick / 1000, ((tick - 1) / 1000, *input))[-1]
    planted = list(changes(frame))
    found = [compare_frames([frame], [changed]).divergence for _, changed in planted]
    assert [each and each.stage for each in found] == [stage for stage, _ in planted]
    assert len({stage for stage, _ in planted}) >= 5
