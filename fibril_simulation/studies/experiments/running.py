"""Running an experiment's trials on workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.experiments.results import Results
from fibril_simulation.studies.experiments.trial import RowResult
from fibril_simulation.studies.experiments.trial_running import TrialRequest, run_task, supervise
from fibril_simulation.studies.workers import Isolated, WorkerDiedError, Workers, dask_workers, local_workers


def workers_for(experiment: Experiment, jobs: int, scheduler: str | None = None) -> AbstractContextManager[Workers]:
    """Workers that take this experiment's requests. The user's code never runs in a Dask worker's own process."""
    job = partial(run_task, experiment)
    if scheduler is None:
        return local_workers(job, jobs, supervisor=supervise)
    return dask_workers(Isolated(job, supervisor=supervise) if experiment.has_code else job, scheduler)


def run_tasks(workers: Workers, tasks: Iterable[TrialRequest]) -> Iterator[tuple[TrialRequest, RowResult]]:
    """Yield each task with its result, as it finishes."""
    for task, future in workers.each(tasks):
        try:
            result = future.result()
        except WorkerDiedError as error:
            result = RowResult("crashed", str(error))
        yield task, result


def run_row(experiment: Experiment, row: int, scheduler: str | None = None) -> RowResult:
    """Run one row, and record it even if it passes."""
    task = TrialRequest(row, "always")
    if not experiment.has_code and scheduler is None:
        return run_task(experiment, task)
    with workers_for(experiment, 1, scheduler) as workers:
        return next(run_tasks(workers, [task]))[1]


def run_missing(
    experiment: Experiment, results: Results, jobs: int, scheduler: str | None, progress: Callable[[int], object]
) -> None:
    """Run each row that has no result yet. `results.csv` is brought up to date however this ends."""
    missing = (TrialRequest(row) for row in range(experiment.grid.size) if row not in results)
    progress(len(results))
    try:
        with workers_for(experiment, jobs, scheduler) as workers:
            for task, result in run_tasks(workers, missing):
                assert isinstance(task.trial, int)
                results.add(task.trial, result)
                progress(len(results))
    finally:
        results.write_table()
