import mujoco
import numpy as np
import pytest
from runs import plan_of, run, samples

AT_SITE = "touch accelerometer velocimeter gyro force torque magnetometer rangefinder"
OF_FRAME = "pos quat xaxis yaxis zaxis linvel angvel linacc angacc"
SENSORS = {
    **dict.fromkeys(AT_SITE.split(), 'site="tip"'),
    "camprojection": 'site="tip" camera="eye"',
    **{f"joint{each}": 'joint="hinge"' for each in ("pos", "vel", "actuatorfrc", "limitpos", "limitvel", "limitfrc")},
    **{f"tendon{each}": 'tendon="cord"' for each in ("pos", "vel", "limitpos", "limitvel", "limitfrc")},
    **{f"actuator{each}": 'actuator="motor"' for each in ("pos", "vel", "frc")},
    **{f"ball{each}": 'joint="ball"' for each in ("quat", "angvel")},
    **{f"frame{each}": 'objtype="site" objname="tip"' for each in OF_FRAME.split()},
    **{f"subtree{each}": 'body="arm"' for each in ("com", "linvel", "angmom")},
    "clock": "",
    "user": 'dim="2"',
}


def pendulum(noise):
    sensors = "".join(f'<{kind} name="{kind}" {where} noise="{noise}"/>' for kind, where in SENSORS.items())
    return f"""<mujoco><worldbody><camera name="eye" pos="0 0 3" resolution="64 48"/>
      <body name="arm"><joint name="hinge" axis="0 1 0" range="-5 5"/><geom pos="0.2 0 0" size="0.05"/>
        <body pos="0.4 0 0"><joint name="ball" type="ball"/><geom pos="0 0.1 0" size="0.05"/><site name="tip"/></body>
      </body></worldbody>
      <tendon><fixed name="cord" range="-0.07 0.07"><joint joint="hinge" coef="1"/></fixed></tendon>
      <actuator><position name="motor" joint="hinge"/></actuator><sensor>{sensors}</sensor></mujoco>"""


def values(folder, xml, names, seconds, phase="delivered"):
    frames = run(plan_of(folder, xml, devices={name: {"type": "sensor", "sensor": name} for name in names}), seconds)
    return {name: np.array([each.data for _, each in samples(frames, name, phase)]) for name in names}


def test_every_sensor_type_reads_as_in_plain_mujoco(tmp_path):
    read = values(tmp_path, pendulum(0), SENSORS, 0.4)
    model = mujoco.MjModel.from_xml_string(pendulum(0))
    data = mujoco.MjData(model)
    for step in range(200):
        mujoco.mj_step(model, data)
        for name in SENSORS:
            # Forces are those that acted in the step; all else belongs to the boundary.
            acted = data.sensor(name).data.tolist()
            late = int(model.sensor(name).needstage[0]) == int(mujoco.mjtStage.mjSTAGE_ACC)
            assert read[name][step + late].tolist() == acted, name


def test_the_noise_attribute_is_honoured_within_each_values_domain(tmp_path):
    noisy, raw = (values(tmp_path, pendulum(0.05), SENSORS, 2, phase) for phase in ("delivered", "raw"))
    for name in ("jointpos", "gyro", "framepos"):
        assert (noisy[name] - raw[name]).std() == pytest.approx(0.05, rel=0.1)
    for name in ("ballquat", "framequat", "framexaxis"):
        assert np.linalg.norm(noisy[name], axis=1) == pytest.approx(1) and (noisy[name] != raw[name]).all()
    assert noisy["touch"].min() == 0 < noisy["touch"].max()
    assert set(noisy["rangefinder"].flat) == {-1}


@pytest.mark.parametrize(("height", "acceleration", "touch"), [(50, 0, 0), (0.5, 9.81, 9810)])
def test_a_tonne_in_free_fall_and_at_rest(tmp_path, height, acceleration, touch):
    xml = f"""<mujoco><worldbody><geom type="plane" size="0 0 1"/>
      <body pos="0 0 {height}"><freejoint/><geom type="box" size=".5 .5 .5" mass="1000"/>
        <site name="all" type="box" size=".6 .6 .6"/></body></worldbody>
      <sensor><accelerometer name="a" site="all"/><touch name="t" site="all"/></sensor></mujoco>"""
    read = values(tmp_path, xml, "at", 1)
    assert read["a"][-1] == pytest.approx([0, 0, acceleration], abs=1e-3)
    assert read["t"][-1] == pytest.approx([touch], rel=1e-4)
