import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from runs import cli

from fibril_simulation.view.series import Envelope


def test_a_long_signal_is_thinned_and_keeps_its_spikes():
    envelope, values = Envelope(1, 100), np.sin(np.arange(100_000) / 5000)
    values[[777, 50_001, 50_002]] = 9, -7, np.nan
    for tick, value in enumerate(values.tolist()):
        envelope.add(tick / 1000, value)
    times, kept = envelope.points()
    assert len(times) < 5000 and (times[np.nanargmax(kept)], times[np.nanargmin(kept)]) == (0.777, 50.001)


def test_a_plot_of_two_runs_names_its_stages_units_marks_and_divergence(arm_runs, tmp_path):
    options = "--actuator=arm", "--signal=device:joint_states.position[arm_joint]", "--device=front_lrf"
    assert cli("trace", "plot", *arm_runs, *options, "--output", tmp_path / "p.svg").status == 0
    drawing = (tmp_path / "p.svg").read_text()
    for label in (
        "command",
        "released",
        "applied",
        "force",
        "raw",
        "acquired",
        "delivered",
        "N m",
        "event detachment",
        "suction/command",
    ):
        assert f"<!-- {label} -->" in drawing
    assert "first divergence at 0.0 s: plant" in drawing


def test_a_png_shows_the_scene_at_its_time(arm_runs, tmp_path):
    def teal_height(time):
        cli(
            "trace",
            "render",
            arm_runs[0],
            "--from",
            time,
            "--camera=overview",
            "--size=160x120",
            "-o",
            tmp_path / "p.png",
        )
        red, green, _ = np.moveaxis(np.asarray(Image.open(tmp_path / "p.png"), int), 2, 0)
        return 120 - np.nonzero(green > 3 * red + 20)[0].min()

    assert teal_height(0) > teal_height(1.5) + 15


@pytest.mark.parametrize("name", ["v.mp4", "v.GIF"])
def test_a_video_has_a_picture_for_each_step_of_its_window(arm_runs, tmp_path, name):
    options = "--from=0.6", "--to=1", "--fps=10", "--follow=cup", "--size=81x61", "--no-shadows"
    assert cli("trace", "render", arm_runs[0], *options, "--output", tmp_path / name).status == 0
    count = ["ffprobe", "-v", "error", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0"]
    assert int(subprocess.check_output([*count, tmp_path / name])) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("plot --signal=joint:arm_jont.position", "did you mean 'joint:arm_joint.position'"),
        ("plot --from=99", "no frame in that window"),
        ("render --camera=overveiw", "did you mean 'overview'"),
        ("render --size=99999x1", "at most 4096"),
        ("report", "end the output's name in .html"),
        ("export", "exists already"),
    ],
)
def test_a_mistake_is_explained_and_leaves_the_old_file(arm_runs, tmp_path, options, message):
    (output := tmp_path / "old.png").write_text("old")
    status, _, said = cli("trace", *options.split(), arm_runs[0], "--output", output)
    assert status == 2 and message in said
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_with_no_gl_rendering_names_the_package_and_a_report_does_without(arm_runs, tmp_path):
    def without_gl(command, name):
        arguments = [sys.executable, "-m", "fibril_simulation", "trace", command, arm_runs[0], "-o", tmp_path / name]
        return subprocess.run(arguments, env=os.environ | {"MUJOCO_GL": "disable"}, capture_output=True, text=True)

    done = without_gl("render", "p.png")
    assert done.returncode == 2 and "libosmesa6" in done.stderr
    assert without_gl("report", "r.html").returncode == 0 and "libosmesa6" in (tmp_path / "r.html").read_text()
