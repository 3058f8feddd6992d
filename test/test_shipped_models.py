"""The example models, checked with plain MuJoCo."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

MODELS = Path(__file__).parents[1] / "models"
WORLD_OF = {
    "rover/rover.xml": "worlds/room.xml",
    "bases/omni.xml": "worlds/yard.xml",
    "bases/mecanum.xml": "worlds/yard.xml",
    "bases/swerve.xml": "worlds/yard.xml",
    "bases/ackermann.xml": "worlds/yard.xml",
    "crawler/crawler.xml": "worlds/course.xml",
}
AT_REST = [*WORLD_OF, "arm/arm.xml", "conveyor/conveyor.xml"]
CHAIN = "chain/chain.xml"


def start(name):
    """The scene at its first instant; a robot stands in its world, with its names under `robot/`."""
    spec = mujoco.MjSpec.from_file(str(MODELS / name))
    if name in WORLD_OF:
        robot, spec = spec, mujoco.MjSpec.from_file(str(MODELS / WORLD_OF[name]))
        spec.attach(robot, prefix="robot/", frame=spec.worldbody.add_frame())
    model = spec.compile()
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    mujoco.mj_forward(model, data)
    return model, data


@pytest.mark.parametrize("name", [*AT_REST, CHAIN])
def test_scene_starts_without_penetration(name):
    _, data = start(name)
    assert data.contact.dist.min(initial=0) > -1e-6


@pytest.mark.parametrize("name", [*AT_REST, CHAIN])
def test_scene_has_both_cameras_and_names_all_that_a_trace_can_report(name):
    model, _ = start(name)
    assert {model.camera(i).name.removeprefix("robot/") for i in range(model.ncam)} == {"overview", "follow"}
    colliding = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    assert all(model.geom(i).name for i in colliding)
    assert all(model.body(i).name for i in range(model.nbody))
    assert all(model.joint(i).name for i in range(model.njnt))


@pytest.mark.parametrize("name", AT_REST)
def test_free_bodies_rest_where_they_start(name):
    model, data = start(name)
    free = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    positions, orientations = data.xpos[free], data.xquat[free]
    mujoco.mj_step(model, data, nstep=round(0.5 / model.opt.timestep))
    assert free.size
    np.testing.assert_allclose(data.xpos[free], positions, atol=5e-4)
    np.testing.assert_allclose(data.xquat[free], orientations, atol=1e-3)


@pytest.mark.parametrize("name", WORLD_OF)
def test_no_lidar_beam_meets_its_own_robot(name):
    model, data = start(name)
    hit = np.zeros(1, np.int32)
    for angle in np.radians(np.arange(360)):
        beam = np.array([np.cos(angle), np.sin(angle), 0])
        distance = mujoco.mj_ray(model, data, data.site("robot/lrf").xpos, beam, None, True, -1, hit)
        assert distance == -1 or distance > 1.8


@pytest.mark.parametrize(
    ("integrator", "diverges"), [("EULER", True), ("RK4", True), ("IMPLICIT", False), ("IMPLICITFAST", False)]
)
def test_chain_diverges_only_under_explicit_integration(integrator, diverges, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs a divergence to a file in the working folder.
    model, data = start(CHAIN)
    model.opt.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator}")
    mujoco.mj_step(model, data, nstep=1000)
    assert data.warning.number.any() == diverges
