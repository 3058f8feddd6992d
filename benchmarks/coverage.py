"""How often a calibration's 95% intervals hold the truth, over fits to data that plain MuJoCo made."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from fibril_simulation.studies.calibration.fitting import calibrate
from fibril_simulation.studies.subject import Overrides
from fibril_simulation.studies.workers import cores

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))
import bench_rig

FITS = 40


def measure() -> list[Figure]:
    covered = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = {
            "manifest": str(bench_rig.bench_manifest(folder)),
            "recordings": ["bench.csv"],
            "fit": bench_rig.FIT,
        }
        (folder / "calibration.yaml").write_text(json.dumps(settings))
        for seed in range(FITS):
            (folder / "bench.csv").write_text(bench_rig.table(bench_rig.measure(seed, seconds=2.5, noise=0.005)))
            found = calibrate(folder / "calibration.yaml", Overrides(), cores(), print, lambda: None).parameters
            # A delay is a whole number of ticks, and its interval is at least one tick wide.
            covered += [
                each.interval[0] <= bench_rig.TRUTH[key] <= each.interval[1]
                for key, each in found.items()
                if "delay" not in key
            ]
    share = 100 * sum(covered) / len(covered)
    return [Figure("Intervals that hold the truth", share, "%", "their claim", 95, "89% to 99.5%", 89 <= share <= 99.5)]
