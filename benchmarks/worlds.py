"""What a furnished house costs: to load, and in each tick of the rover with its 720-beam lidar."""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.figure import Figure, at_most
from benchmarks.furnished_house import write_house
from fibril_simulation import ExternalInput, Plan, SimulationInstance, compile_plan, load_manifest

STEPS, ROUNDS = 1000, 10
CIRCLE = ExternalInput("r/base/command", {"vx": 0.3, "wz": 0.6})
ROVER = {"manifest": "example:rover", "controllers": {"base": {"timeout": 0}}}


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, XDG_CACHE_HOME=f"{name}/cache"):
        folder = Path(name)
        bare = {"robots": {"r": ROVER}}
        crates = {"crate": {"box": [0.4, 0.4, 0.4], "spawnable": 10}}
        house = bare | {"world": str(write_house(folder))}
        _load(folder, bare)
        room, room_seconds = _load(folder, bare)
        _, first_seconds = _load(folder, house)
        furnished, cached_seconds = _load(folder, house)
        with_absent, _ = _load(folder, bare | {"objects": crates})
    room_tick, house_tick, absent_tick = _microseconds_a_tick(room, furnished, with_absent)
    loads = (("Loading a furnished house", first_seconds, 5), ("The same from the cache", cached_seconds, 1))
    return [
        *(
            Figure(what, took, "s", "its room", room_seconds, f"≤ {limit} s", took <= limit)
            for what, took, limit in loads
        ),
        at_most("A tick of the rover in the house", house_tick, "µs", "in its room", room_tick, 3),
        at_most("A tick with 10 absent objects", absent_tick, "µs", "with none", room_tick, 1.2),
    ]


def _load(folder: Path, manifest: dict[str, object]) -> tuple[Plan, float]:
    """A Plan, and the CPU seconds from the Manifest's file to it."""
    (folder / "simulation.yaml").write_text(json.dumps(manifest))
    start = time.process_time()
    plan = compile_plan(load_manifest(folder / "simulation.yaml"))
    return plan, time.process_time() - start


def _microseconds_a_tick(*plans: Plan) -> list[float]:
    """The least CPU time of several rounds, in which the Plans take turns."""
    instances = [SimulationInstance(plan) for plan in plans]
    least = [float("inf")] * len(plans)
    for _ in range(ROUNDS):
        for index, instance in enumerate(instances):
            start = time.process_time()
            instance.advance(STEPS, [CIRCLE])
            least[index] = min(least[index], (time.process_time() - start) / STEPS * 1e6)
    return least
