"""The chain example, and the signals by which to choose a solver."""

import mujoco
import numpy as np
import pytest
from runs import cli, example, plan_of, run

from fibril_simulation.signals import find_signal

STACK = """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
  <body pos="0 0 .1"><freejoint/><geom name="low" type="box" size=".1 .1 .1" mass="1"/></body>
  <body pos=".02 0 .31"><freejoint/><geom type="box" size=".1 .1 .1" mass="5"/></body>
</worldbody></mujoco>"""


def series(frames, name):
    signal = find_signal(frames[0].layout, f"physics:{name}")
    return np.array([signal.read(frame) for frame in frames])


@pytest.mark.parametrize(
    ("profile", "holds"), [("", True), ("implicit", True), ("small_steps", True), ("explicit", False), ("rk4", False)]
)
def test_the_chain_diverges_under_explicit_steps_and_check_says_so(profile, holds):
    chain = ("example:chain", "--manifest-profile", profile)
    result, warnings = cli("run", *chain, "--duration", 0.5), cli("check", *chain, "--json").json["warnings"]
    assert (result.status, "diverged" in result.err) == ((0, False) if holds else (1, True))
    assert bool(warnings) != holds and all("physics.integrator: implicitfast" in each for each in warnings)


def test_the_chains_energy_starts_as_its_height_and_springs_give_and_then_falls():
    energy = series(run(example("chain"), 1), "energy")
    drops = 0.2 * np.cos(np.cumsum([0.3, 0.4, 0.4, 0.4, 0.4]))
    heights = 1.3 - np.cumsum(drops) + drops / 2
    assert energy[0] == pytest.approx(0.2 * 9.81 * heights.sum() + 4 * 5 * 0.4**2 / 2)
    assert energy.max() == energy[0] and energy[-1] < energy[0] - 1
    assert cli("run", "example:chain", "--scenario", "example:chain/scenario.yaml").status == 0


@pytest.mark.parametrize("option", ['solver="Newton"', 'solver="PGS" iterations="7"'])
def test_iterations_and_penetration_are_plain_mujocos(option, tmp_path):
    xml = STACK.replace("<worldbody>", f"<option {option}/><worldbody>")
    frames = run(plan_of(tmp_path, xml), 0.2)[1:]
    model = mujoco.MjModel.from_xml_string(xml)
    data, expected = mujoco.MjData(model), []
    for _ in frames:
        mujoco.mj_step(model, data)
        expected.append((data.solver_niter.max(), -data.contact.dist.min(initial=0)))
    assert np.column_stack((series(frames, "iterations"), series(frames, "penetration"))) == pytest.approx(
        np.array(expected)
    )
    assert np.max(expected, axis=0).all()


def test_a_warm_start_saves_iterations_and_a_soft_contact_sinks_further(tmp_path):
    def settled(name, **physics):
        return series(run(plan_of(tmp_path, STACK, physics=physics), 0.6)[-50:], name).mean()

    assert settled("iterations", solver="PGS") < settled("iterations", solver="PGS", flag={"warmstart": "disable"})
    assert settled("penetration", o_solref=[0.05, 1], flag={"override": "enable"}) > 2 * settled("penetration")
