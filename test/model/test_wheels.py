import math

import pytest
from runs import example, plan_of, run

from fibril_simulation import InputError, compile_plan
from fibril_simulation.model.properties import get_property

RIM = " ".join(
    f"{0.05 * math.cos(i * math.tau / 48)} {y} {0.05 * math.sin(i * math.tau / 48)}"
    for i in range(48)
    for y in (-0.01, 0.01)
)
AXLE = f"""<mujoco><asset><mesh name="rim" vertex="{RIM}"/></asset><worldbody><geom type="plane" size="1 1 1"/>
  <body name="axle" pos="0 0 0.05"><freejoint/><geom type="box" size="0.01 0.05 0.01"/>
    <body name="l" pos="0 0.1 0"><joint axis="0 1 0"/><geom type="mesh" mesh="rim"/></body>
    <body name="r" pos="0 -0.1 0"><joint axis="0 1 0"/><geom type="mesh" mesh="rim"/></body>
  </body></worldbody></mujoco>"""


def base_after(plan, command):
    frame = run(plan, 1.5, *((step / 4, "base/command", command) for step in range(6)))[-1]
    first = plan.layout.blocks["qvel"][0]
    return frame.values[first : first + 6]


@pytest.mark.parametrize(("name", "wheels"), [("rover", ("l", "r")), ("mecanum", ("fl", "fr", "rl", "rr"))])
def test_a_larger_wheel_covers_more_ground(name, wheels):
    plan = example(name, {f"body:wheel_{each}.radius": 0.06 for each in wheels})
    assert get_property(plan.model, f"body:wheel_{wheels[0]}.radius") == pytest.approx(0.06)
    nominal = base_after(example(name), {"vx": 0.3})[0]
    assert base_after(plan, {"vx": 0.3})[0] == pytest.approx(1.2 * nominal, rel=0.03)


def test_a_wider_track_turns_more_slowly():
    plan = example("rover", {"body:wheel_l.track_width": 0.4})
    assert [plan.model.body(each).pos[1] for each in ("wheel_l", "wheel_r")] == pytest.approx([0.2, -0.2])
    assert base_after(plan, {"wz": 1})[5] == pytest.approx(0.3 / 0.4, rel=0.01)


def test_mesh_wheels_are_scaled_once_and_the_robot_stands_as_before(tmp_path):
    plan = plan_of(tmp_path, AXLE, links={"l": {"radius": 0.07}, "r": {"radius": 0.07}})
    assert get_property(plan.model, "body:r.radius") == pytest.approx(0.07)
    assert len(run(plan, 0.02)[-1].contacts) and plan.model.body("l").pos[2] == pytest.approx(0.02)
    for key, message in (("body:l.radius", "also the shape of another body"), ("body:axle.radius", "is no wheel")):
        with pytest.raises(InputError, match=message):
            compile_plan(plan.manifest.with_parameters({key: 0.06}))
