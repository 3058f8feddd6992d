"""How often a calibration's 95% intervals hold the truth, over fits to data that plain MuJoCo made."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from fibril_simulation.studies.calibration.fitting import fit
from fibril_simulation.studies.calibration.settings import load_task
from fibril_simulation.studies.subject import Overrides
from fibril_simulation.studies.workers import cores, local_workers

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))
import bench_rig
from real_bags import RobotClock

FITS = 80
CLOCKS = (
    None,
    RobotClock(skew=0.77, latency=0.002, jitter=0.008),
    RobotClock(skew=-0.03, jitter=0.002),
    RobotClock(skew=-0.4, drift=0.002, latency=0.001, jitter=0.004),
)
"""The fits take these in turn. None is a CSV, and each of the others is a bag."""


def measure(fits: int = FITS) -> list[Figure]:
    with local_workers(covered, cores()) as workers:
        results = {seed: future.result() for seed, future in workers.each(range(fits))}
    skewed = [each for seed, each in results.items() if CLOCKS[seed % len(CLOCKS)]]
    # A delay is a whole number of ticks and its interval is at least one tick wide, so it may well be right always.
    others = _percent([holds for each in results.values() for key, holds in each.items() if "delay" not in key])
    delays = _percent([holds for each in skewed for key, holds in each.items() if "delay" in key])
    return [
        Figure("Intervals that hold the truth", others, "%", "their claim", 95, "89% to 99.5%", 89 <= others <= 99.5),
        Figure("The same for a delay, under skewed clocks", delays, "%", "their claim", 95, "≥ 89%", delays >= 89),
    ]


def covered(seed: int) -> dict[str, bool]:
    """Make one recording and fit it. For each parameter, whether it is determined and its interval holds the truth."""
    clock, rows = CLOCKS[seed % len(CLOCKS)], bench_rig.measure(seed, seconds=2, noise=0.005)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        recording = folder / ("bag" if clock else "bench.csv")
        if clock:
            bench_rig.write_bench_bag(recording, rows, clock)
        else:
            recording.write_text(bench_rig.table(rows))
        manifest = bench_rig.bench_manifest(folder, devices=bench_rig.BAG_DEVICES if clock else None)
        settings = {"manifest": str(manifest), "recordings": [str(recording)], "fit": bench_rig.FIT, "holdout": 0}
        (folder / "calibration.yaml").write_text(json.dumps(settings))
        found = fit(load_task(folder / "calibration.yaml", Overrides(), print), 1, print, lambda: None).estimates
    return {
        key: each.identifiable and each.interval[0] <= bench_rig.TRUTH[key] <= each.interval[1]
        for key, each in found.items()
    }


def _percent(verdicts: list[bool]) -> float:
    return 100 * sum(verdicts) / len(verdicts)
