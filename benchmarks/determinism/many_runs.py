"""Checking many seeds, on every core."""

from __future__ import annotations

import gc
import multiprocessing
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.determinism.checking import check_seeds
from benchmarks.figure import Figure

RUNS = 2000
_SEEDS_AT_ONCE = 250


def measure() -> list[Figure]:
    exact = RUNS - count_failures(range(RUNS))
    return [Figure("Random runs that replay exactly", exact, "", "recorded", RUNS, "all", exact == RUNS)]


def count_failures(seeds: range) -> int:
    """Print each failure, and keep its traces."""
    folder = Path(tempfile.mkdtemp(prefix="random-runs-"))
    batches = [seeds[start : start + _SEEDS_AT_ONCE] for start in range(0, len(seeds), _SEEDS_AT_ONCE)]
    count = 0
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_set_up_worker) as pool:
        for failures in pool.map(partial(check_seeds, folder=folder), batches):
            count += len(failures)
            for seed, failure in failures.items():
                print(f"Seed {seed} failed; its files are in {folder / str(seed)}\n{failure}", file=sys.stderr)
    if not count:
        shutil.rmtree(folder)
    return count


def _set_up_worker() -> None:
    """Keep the garbage collector from going through the imported modules again and again."""
    gc.freeze()
