"""`check` judges gains by a linear model. The oracle is the run itself."""

import re

import numpy as np
import pytest
from runs import cli, plan_of, write_manifest

from fibril_simulation import ExternalInput, SimulationInstance
from fibril_simulation.checks.hazards import find_hazards
from fibril_simulation.errors import RunError
from fibril_simulation.signals import find_signal

ARM = """<mujoco><option gravity="0 0 0" timestep="0.002" integrator="{integrator}"/><worldbody>
  <body><joint name="shoulder" axis="0 1 0" damping="{damping}"/><geom size=".02" fromto="0 0 0 .3 0 0" type="capsule"/>
    <body pos=".3 0 0"><joint name="elbow" axis="0 1 0"/><geom size=".02" fromto="0 0 0 .2 0 0" type="capsule"/></body>
  </body></worldbody>{more}</mujoco>"""
MIMIC = '<equality><joint joint1="elbow" joint2="shoulder" solref=".004 1" solimp=".999 .9999"/></equality>'


def arm(driver, integrator="Euler", damping=0, more="", encoder=None, elbow=None):
    keys = {"xml": ARM.format(integrator=integrator, damping=damping, more=more)}
    keys["actuators"] = {"a": {"joint": "shoulder", "driver": {"type": "servo", **driver}}}
    if elbow:
        keys["actuators"]["b"] = {"joint": "elbow", "driver": {"type": "servo", **elbow}}
    if encoder:
        keys["devices"] = {"e": {"type": "encoder", **encoder}}
        keys["actuators"]["a"]["driver"]["encoder"] = "e"
    return keys


def actuated(kp, kv, integrator):
    more = f'<actuator><position name="a" joint="shoulder" kp="{kp}" kv="{kv}" gear="2"/></actuator>'
    return {"xml": ARM.format(integrator=integrator, damping=0, more=more), "actuators": {"a": {"actuator": "a"}}}


def grows(plan, steps=1500):
    """Whether the motion that a tiny command starts is larger at the end than at first."""
    speed = find_signal(plan.layout, "joint:shoulder.velocity")
    instance = SimulationInstance(plan)
    try:
        instance.advance(1, [ExternalInput("a/command", 1e-7)])
        early = max(abs(speed.read(instance.step())) for _ in range(100))
        instance.advance(steps)
        return max(abs(speed.read(instance.step())) for _ in range(100)) > 3 * early
    except RunError:
        return True


CASES = {
    "position kp": lambda gain: arm({"kp": gain, "kd": 1}),
    "position kd": lambda gain: arm({"kp": 10, "kd": gain}),
    "position ki": lambda gain: arm({"kp": 400, "kd": 2, "ki": gain}),
    "velocity kp": lambda gain: arm({"mode": "velocity", "kp": gain}),
    "velocity kd": lambda gain: arm({"mode": "velocity", "kp": 1, "kd": gain}),
    "joint damping helps": lambda gain: arm({"mode": "velocity", "kp": gain}, "implicitfast", damping=10),
    "RK4": lambda gain: arm({"kp": gain, "kd": 2}, "RK4"),
    "a slow loop": lambda gain: arm({"kp": gain, "kd": 1, "rate": 100}),
    "a late encoder": lambda gain: arm({"kp": gain, "kd": 1}, encoder={"rate": 250, "delay": 0.006}),
    "a second servo": lambda gain: arm({"kp": 10, "kd": gain}, elbow={"kp": 5, "kd": 0.4}),
    "a mimic joint": lambda gain: arm({"kp": 10, "kd": gain}, more=MIMIC),
    "MJCF kp": lambda gain: actuated(gain, 1, "implicitfast"),
    "MJCF kv": lambda gain: actuated(10, gain, "Euler"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_agrees_with_the_run_on_both_sides_of_the_limit(case, tmp_path):
    def verdicts(gain):
        plan = plan_of(tmp_path, **CASES[case](gain))
        return bool(find_hazards(plan)), grows(plan)

    (warning,) = find_hazards(plan_of(tmp_path, **CASES[case](1e6)))
    limit, suggested = map(float, re.search(r"the limit is \w+ (\S+)\); use \w+: ([^,\s]+)", warning).groups())
    assert verdicts(1.04 * limit) == (True, True)
    assert verdicts(0.96 * limit) == verdicts(suggested) == (False, False)


def test_the_limit_is_the_closed_forms(tmp_path):
    xml = (
        '<mujoco><worldbody><body><joint name="j" type="slide"/><geom size=".1" mass="2"/></body></worldbody></mujoco>'
    )
    servo = {"joint": "j", "driver": {"type": "servo", "kp": 1e7, "kd": 100}}
    (warning,) = cli("check", write_manifest(tmp_path, xml, actuators={"j": servo}), "--json").json["warnings"]
    assert "simulation.yaml:8: actuators.j.driver.kp: kp 1e+07 is too stiff" in warning
    limit = float(re.search(r"the limit is kp (\S+)\)", warning)[1])
    assert limit == pytest.approx((4 * 2 - 2 * 100 * 0.002) / 0.002**2, rel=2e-3)


def test_the_suggested_timestep_holds(tmp_path):
    keys = arm({"kp": 1e5, "kd": 1})
    timestep = float(re.search(r"physics.timestep: ([\d.]+)", find_hazards(plan_of(tmp_path, **keys))[0])[1])
    assert not grows(plan_of(tmp_path, physics={"timestep": timestep}, **keys))
    assert grows(plan_of(tmp_path, physics={"timestep": 2.5 * timestep}, **keys))


@pytest.mark.parametrize("integrator", ["implicitfast", "implicit", "discrete"])
def test_an_implicit_integrator_takes_any_damping_of_mujocos_own(integrator, tmp_path):
    plan = plan_of(tmp_path, **actuated(10, 1e4, integrator))
    assert not find_hazards(plan) and not grows(plan)


def test_the_discrete_integrator_takes_any_stiffness_of_mujocos_own(tmp_path):
    plan = plan_of(tmp_path, **actuated(1e7, 0, "discrete"))
    assert not find_hazards(plan) and not grows(plan)


def test_of_two_servos_each_that_is_too_stiff_is_named_and_their_suggestions_hold_together(tmp_path):
    warnings = find_hazards(plan_of(tmp_path, **arm({"kp": 10, "kd": 500}, elbow={"kp": 5, "kd": 400})))
    gains = {
        re.search(r"actuators\.(\w)", each)[1]: float(re.search(r"use kd: ([\d.]+)", each)[1]) for each in warnings
    }
    assert np.all(np.array(list(gains.values())) > 0)
    assert not grows(plan_of(tmp_path, **arm({"kp": 10, "kd": gains["a"]}, elbow={"kp": 5, "kd": gains["b"]})))


def test_a_delay_too_long_to_model_is_said_to_be_unchecked(tmp_path):
    (warning,) = find_hazards(plan_of(tmp_path, **arm({"kp": 1, "kd": 1}, encoder={"delay": 10})))
    assert "not checked" in warning
