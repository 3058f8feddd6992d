"""The rows of the comparison with Gazebo."""

from __future__ import annotations

import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_most
from benchmarks.gazebo import our_side, their_side
from benchmarks.gazebo.scenes import Measurement, Scene, write_scene

SCENES = (
    Scene("IMU and drive", 20, target=6),
    Scene("with a 720-beam lidar", 15, lidar=True, target=10),
    Scene("ten robots", 6, count=10),
    Scene("an arm", 20, robot="arm"),
    Scene("a furnished house", 10, lidar=True, furnished=True),
)
MAX_PATH_GAP = 0.02
"""How far apart the two simulators' robots may be at any moment, as a share of the length of the path."""
_STARTS = 3


def measure() -> Iterator[Figure]:
    if shutil.which("gz") is None:
        print("The comparison with Gazebo is skipped: there is no `gz` command on the PATH.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for number, scene in enumerate(SCENES):
            folder = home / str(number)
            folder.mkdir()
            write_scene(scene, folder)
            theirs, ours = their_side.run_in_gazebo(scene, folder, home), our_side.run_here(scene, folder)
            yield _cpu_figure(scene, ours, theirs)
            yield _path_figure(scene, ours, theirs)
            if scene is SCENES[0] or scene.furnished:
                yield _start_up_figure(scene, folder, home)
                yield at_most(f"Memory, {scene.name}", ours.megabytes, "MB", "Gazebo", theirs.megabytes, 1)


def _cpu_figure(scene: Scene, ours: Measurement, theirs: Measurement) -> Figure:
    value, baseline = 1000 * ours.cpu_per_second, 1000 * theirs.cpu_per_second
    target = "≤ 1×" if scene.target == 1 else f"≤ 1/{scene.target:g}"
    name = f"CPU for a simulated second, {scene.name}"
    return Figure(name, value, "ms", "Gazebo", baseline, target, value * scene.target <= baseline)


def _path_figure(scene: Scene, ours: Measurement, theirs: Measurement) -> Figure:
    """The largest distance between a robot here and the same robot in Gazebo, at the same simulated time."""
    their_times = theirs.path[:, 0]
    shared = ours.path[(ours.path[:, 0] >= their_times[0]) & (ours.path[:, 0] <= their_times[-1])]
    expected = np.column_stack([np.interp(shared[:, 0], their_times, axis) for axis in theirs.path.T[1:]])
    gap = np.linalg.norm(shared[:, 1:] - expected, axis=1).max()
    length = np.linalg.norm(np.diff(expected, axis=0), axis=1).sum()
    name = f"Distance from Gazebo's path, {scene.name}"
    return at_most(name, 1000 * gap, "mm", "its length", 1000 * length, MAX_PATH_GAP)


def _start_up_figure(scene: Scene, folder: Path, home: Path) -> Figure:
    ours = min(_cpu_seconds(our_side.one_step_command(folder), None) for _ in range(_STARTS))
    environment = their_side.private_environment(home)
    theirs = min(_cpu_seconds(their_side.one_step_command(folder), environment) for _ in range(_STARTS))
    return at_most(f"CPU to start and run one step, {scene.name}", ours, "s", "Gazebo", theirs, 1)


def _cpu_seconds(command: list[str], environment: Mapping[str, str] | None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
