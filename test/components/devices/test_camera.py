import os
import subprocess
import sys

import numpy as np
import pytest
from runs import plan_of, run, samples, write_manifest

SCENE = """
<mujoco><worldbody>
  <light pos="0 0 3"/>
  <body name="target" pos="2 0.4 1.3" gravcomp="1"><freejoint/><geom size="0.15" rgba="1 0 0 1"/></body>
  <body name="head" pos="0 0 1" euler="0 0 5"><site name="eye"/><camera name="lens" xyaxes="0 -1 0 0 0 1" fovy="50"/></body>
</worldbody></mujoco>
"""
CENTRE = np.array([2, 0.4, 1.3])
CAMERA = {"type": "camera", "site": "eye", "width": 161, "height": 121, "depth": True}


def first_picture(folder, **keys):
    plan = plan_of(folder, SCENE, devices={"it": CAMERA | keys})
    source = plan.layout.devices["it"]
    return source.unpack(samples(run(plan, 0), "it")[0][1].data), source.properties


@pytest.mark.parametrize("keys", [{}, {"intrinsics": [150, 120, 70, 66]}, {"site": "lens"}], ids=str)
def test_depth_back_projects_onto_the_true_target(tmp_path, keys):
    picture, lens = first_picture(tmp_path, **keys)
    rows, columns = np.nonzero(np.isfinite(picture["depth"]))
    rays = np.column_stack((np.ones(len(rows)), (lens["cx"] - columns) / lens["fx"], (lens["cy"] - rows) / lens["fy"]))
    cos, sin = np.cos(np.radians(5)), np.sin(np.radians(5))
    points = rays * picture["depth"][rows, columns, None] @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + [0, 0, 1]
    assert len(points) > 200
    assert np.linalg.norm(points - CENTRE, axis=1) == pytest.approx(0.15, abs=0.003)
    red, green, _ = picture["color"][rows, columns].mean(axis=0)
    assert red > 60 and red > 3 * green


def test_what_is_beyond_the_far_clip_is_not_drawn(tmp_path):
    picture, _ = first_picture(tmp_path, clip_far=1.95)
    is_seen = np.isfinite(picture["depth"])
    assert 1.94 < picture["depth"][is_seen].max() <= 1.95
    assert (picture["color"][~is_seen] == 178).all()


def test_depth_beyond_its_range_is_infinite_and_noise_leaves_that_alone(tmp_path):
    picture, _ = first_picture(tmp_path, color=False, range_min=1.9, range_max=1.95, noise={"stddev": 0.001})
    depth = picture["depth"]
    assert np.isneginf(depth).any() and np.isposinf(depth).mean() > 0.9
    assert depth[np.isfinite(depth)] == pytest.approx(1.925, abs=0.03)


def test_a_late_image_shows_the_state_at_its_capture(tmp_path):
    plan = plan_of(tmp_path, SCENE, devices={"it": CAMERA | {"color": False, "delay": 0.05}})
    frames = run(plan, 0.15, (0.01, "body:target/teleport", {"position": [-2, 0, 1]}))
    seen = [(tick, each.acquired_tick, np.isfinite(each.data).any()) for tick, each in samples(frames, "it")]
    assert seen == [(25, 0, True), (75, 50, False)]


def test_with_no_gl_a_camera_names_the_package_and_all_else_runs(tmp_path):
    def status(**devices):
        command = [
            sys.executable,
            "-m",
            "fibril_simulation",
            "run",
            write_manifest(tmp_path, SCENE, devices=devices),
            "--steps=1",
        ]
        broken = os.environ | {"MUJOCO_GL": "glfw", "DISPLAY": "", "WAYLAND_DISPLAY": "", "PYOPENGL_PLATFORM": "glx"}
        return subprocess.run(command, env=broken, text=True, capture_output=True)

    done = status(it=CAMERA)
    assert done.returncode == 2 and "libosmesa6" in done.stderr and "Traceback" not in done.stderr
    assert status().returncode == 0
