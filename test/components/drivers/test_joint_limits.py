"""A servo that was pressed against its joint's limit leaves it as soon as it is told to."""

import pytest
from runs import plan_of, run

LIFT = """<mujoco><option timestep="0.002" integrator="implicitfast"/><worldbody><body>
  <joint name="j" type="slide" axis="0 0 {up}" range="{range}" margin="{margin}"/><geom size="0.1" mass="5"/>
</body></worldbody></mujoco>"""
VELOCITY = {"type": "servo", "mode": "velocity", "kp": 500, "ki": 5000, "max_effort": 1000}
POSITION = {"type": "servo", "kp": 5000, "ki": 20000, "kd": 300, "max_effort": 10000}


def heights(folder, driver, first, second, up=1, margin=0):
    """The height when the second command comes, at 3 s, and half a second later."""
    xml = LIFT.format(up=up, range="-0.1 0.3" if up > 0 else "-0.3 0.1", margin=margin)
    plan = plan_of(folder, xml, actuators={"m": {"joint": "j", "driver": driver}})
    frames = run(plan, 3.5, (0, "m/command", up * first), (3, "m/command", up * second))
    return up * frames[1500].qpos[0], up * frames[-1].qpos[0]


@pytest.mark.parametrize(("up", "margin"), [(1, 0), (-1, 0), (1, 0.02)])
def test_a_velocity_servo_leaves_the_limit_at_once(tmp_path, up, margin):
    top = 0.3 - margin
    assert heights(tmp_path, VELOCITY, 0.2, -0.1, up, margin) == pytest.approx((top, top - 0.05), abs=0.003)


def test_a_velocity_ramp_starts_from_rest_at_the_limit(tmp_path):
    _, later = heights(tmp_path, VELOCITY | {"max_acceleration": 0.4}, 1, -1)
    assert later == pytest.approx(0.3 - 0.4 * 0.5**2 / 2, abs=0.005)


@pytest.mark.parametrize(("beyond", "up"), [(0.35, 1), (1, 1), (1, -1), (-0.3, 1)])
def test_a_position_servo_returns_from_beyond_the_limit_as_it_does_from_the_limit(tmp_path, beyond, up):
    _, from_the_limit = heights(tmp_path, POSITION, max(-0.1, min(beyond, 0.3)), 0.2, up)
    assert from_the_limit == pytest.approx(0.2, abs=0.015)
    assert heights(tmp_path, POSITION, beyond, 0.2, up)[1] == pytest.approx(from_the_limit, abs=0.005)


@pytest.mark.parametrize("ki", [0, 20000])
def test_a_position_ramp_returns_from_the_limit_and_not_from_beyond_it(tmp_path, ki):
    _, later = heights(tmp_path, POSITION | {"max_velocity": 0.2, "ki": ki, "bias": 49.05}, 1, 0)
    assert later == pytest.approx(0.3 - 0.2 * 0.5, abs=0.015)


def test_without_anti_windup_it_sticks(tmp_path):
    assert heights(tmp_path, VELOCITY | {"anti_windup": False}, 0.2, -0.1)[1] > 0.3


def test_the_limit_of_a_mimic_joint_causes_no_wind_up(tmp_path):
    xml = """<mujoco><option integrator="implicitfast" gravity="0 0 0"/><worldbody>
      <body><joint name="j" type="slide"/><geom size="0.1" mass="4"/></body>
      <body pos="1 0 0"><joint name="mimic" type="slide" range="-0.15 0.1"/><geom size="0.1" mass="4"/></body>
    </worldbody><equality><joint joint1="mimic" joint2="j" polycoef="0 -0.5 0 0 0" solref="0.004 1"/></equality></mujoco>"""
    plan = plan_of(tmp_path, xml, actuators={"m": {"joint": "j", "driver": VELOCITY}})
    frames = run(plan, 3.5, (0, "m/command", 0.2), (3, "m/command", -0.1))
    assert (frames[1500].qpos[0], frames[-1].qpos[0]) == pytest.approx((0.3, 0.25), abs=0.01)


@pytest.mark.parametrize("motor", ['gear="-2" ctrlrange="-1 1"', 'gear="4" forcerange="-0.5 0.5"'])
def test_the_range_of_an_mjcf_motor_counts_as_saturation(tmp_path, motor):
    xml = f"""<mujoco><option gravity="0 0 0"/><worldbody><body><joint name="j" type="slide"/><geom size="0.1" mass="1"/>
    </body></worldbody><actuator><motor name="m" joint="j" {motor}/></actuator></mujoco>"""
    driver = {"type": "servo", "mode": "velocity", "kp": 50, "ki": 200}
    frames = run(plan_of(tmp_path, xml, actuators={"m": {"actuator": "m", "driver": driver}}), 1, (0, "m/command", 1))
    assert frames[200].qvel[0] == pytest.approx(2 * 0.4)
    assert max(frame.qvel[0] for frame in frames) == pytest.approx(1, abs=0.01)


TENDONS = {
    "on one joint": '<fixed name="t" range="-0.6 0.2"><joint joint="j" coef="-2"/></fixed>',
    "on two joints": '<fixed name="t" range="-1 0.3"><joint joint="j" coef="1"/><joint joint="still" coef="1"/></fixed>',
    "through space": '<spatial name="t" range="0 1.3"><site site="anchor"/><site site="hook"/></spatial>',
}


def tethered(tendon, actuator=""):
    """A cart that its tendon stops at 0.3 m."""
    return f"""<mujoco><option integrator="implicitfast" gravity="0 0 0"/><worldbody><site name="anchor" pos="0 0 -1"/>
      <body><joint name="j" type="slide"/><geom size="0.1" mass="5"/><site name="hook"/></body>
      <body pos="1 0 0"><joint name="still" type="slide" armature="1e9"/><geom size="0.1"/></body>
    </worldbody><tendon>{TENDONS[tendon].replace("range", 'solreflimit="0.004 1" solimplimit="0.99 0.999" range')}</tendon>
    <actuator>{actuator}</actuator></mujoco>"""


@pytest.mark.parametrize("tendon", TENDONS)
@pytest.mark.parametrize(
    ("driver", "first", "second", "later"),
    [(VELOCITY, 0.2, -0.1, 0.25), (POSITION | {"max_velocity": 0.2}, 1, 0, 0.2)],
)
def test_the_limit_of_a_tendon_causes_no_wind_up(tmp_path, tendon, driver, first, second, later):
    plan = plan_of(tmp_path, tethered(tendon), actuators={"m": {"joint": "j", "driver": driver}})
    frames = run(plan, 3.5, (0, "m/command", first), (3, "m/command", second))
    assert (frames[1500].qpos[0], frames[-1].qpos[0]) == pytest.approx((0.3, later), abs=0.015)


def test_a_servo_on_a_tendon_does_not_wind_up_at_its_limit(tmp_path):
    xml = tethered("through space", '<motor name="winch" tendon="t"/>')
    plan = plan_of(tmp_path, xml, actuators={"m": {"actuator": "winch", "driver": VELOCITY}})
    frames = run(plan, 3.5, (0, "m/command", 0.2), (3, "m/command", -0.1))
    assert (frames[1500].qpos[0], frames[-1].qpos[0]) == pytest.approx((0.3, 0.25), abs=0.01)
