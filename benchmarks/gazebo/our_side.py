"""Running a Scene here, with a lean trace, as `fibril_sim run` does."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.gazebo.scenes import MANIFEST, SCENARIO, TIMESTEP, WARM_UP_SECONDS, Measurement, Scene
from benchmarks.processes import peak_megabytes
from fibril_simulation import Trace, compile_plan, load_manifest
from fibril_simulation.manifest.scenario import load_scenario
from fibril_simulation.run.headless import run_headless
from fibril_simulation.run.setup import set_up_run

_TRACE = "run.mcap"


def one_step_command(folder: Path) -> list[str]:
    return [sys.executable, "-m", "fibril_simulation", *_run_arguments(folder), "--steps=1"]


def run_here(scene: Scene, folder: Path) -> Measurement:
    """The CPU includes closing the trace. The memory is the peak of the same run in a process of its own."""
    plan = compile_plan(load_manifest(folder / MANIFEST))
    setup = set_up_run(plan, scenario=load_scenario(folder / SCENARIO), trace=folder / _TRACE, trace_detail="lean")
    readings: list[tuple[float, float]] = []
    result = run_headless(setup, progress=lambda tick: readings.append((tick * TIMESTEP, time.process_time())))
    end_cpu = time.process_time()
    if result.error:
        raise result.error
    warm_time, warm_cpu = next(each for each in readings if each[0] >= WARM_UP_SECONDS)
    with Trace(folder / _TRACE) as trace:
        selector = f"body:{scene.followed_robot}/{scene.followed_link}.position"
        path = np.array([[frame.time, *frame.signal(selector)] for frame in trace.stored_frames()])
    megabytes = peak_megabytes(*_run_arguments(folder), "--scenario", folder / SCENARIO)
    return Measurement((end_cpu - warm_cpu) / (scene.seconds - warm_time), megabytes, path)


def _run_arguments(folder: Path) -> list[str]:
    return ["run", str(folder / MANIFEST), "--trace", str(folder / _TRACE), "--trace-detail=lean"]
