"""Running the rows that an experiment's folder still lacks."""

from __future__ import annotations

from collections.abc import Callable

from fibril_simulation.studies.experiments.experiment import Experiment, RowResult
from fibril_simulation.studies.experiments.results import Results
from fibril_simulation.studies.workers import WorkerDiedError, dask_workers, local_workers


def run_missing(
    experiment: Experiment, results: Results, jobs: int, scheduler: str | None, progress: Callable[[int], object]
) -> None:
    """Run each row that has no result yet. `results.csv` is brought up to date however this ends."""
    missing = (row for row in range(experiment.grid.size) if row not in results)
    progress(len(results))
    pool = dask_workers(experiment, scheduler) if scheduler else local_workers(experiment, jobs)
    try:
        with pool as workers:
            for row, future in workers.each(missing):
                try:
                    results.add(row, future.result())
                except WorkerDiedError as error:
                    results.add(row, RowResult("crashed", str(error), {}))
                progress(len(results))
    finally:
        results.write_table()
