"""`fibril_sim experiment`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, say, say_table, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.errors import InputError, RunError, import_extra
from fibril_simulation.run.stopping import Stopped

if TYPE_CHECKING:
    from fibril_simulation.studies.experiments.experiment import Experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.studies.subject import Overrides

SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def experiment(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The experiment.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the results. A study resumes here.")
    ],
    jobs: options.JobsOption = None,
    scheduler: SchedulerOption = None,
    row: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Run only this row again, and keep its trace.")
    ] = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    trace_detail: options.TraceDetailOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a grid or random samples of parameters and seeds. A run that fails is a row, and leaves the exit status 0."""
    from fibril_simulation.studies.experiments.experiment import load_experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.studies.experiments.running import run_missing
    from fibril_simulation.studies.workers import cores

    study = load_experiment(file, overrides_from(profile, parameters, assignments, trace_detail))
    require_row(study, row)
    if row is None:
        # The summary needs it, and a study can take hours to get there.
        import_extra("matplotlib", "studies")
    for warning in study.warnings:
        warn(warning)
    with Results(output, study) as results:
        if row is not None:
            passed = _run_one_row(study, results, row, as_json)
            raise typer.Exit(0 if passed else 1)
        resumed = len(results)
        try:
            with progress_bar("Running", study.grid.size, in_logs=True) as progress:
                run_missing(study, results, jobs or cores(), scheduler, progress)
        except Stopped:
            raise RunError(
                f"stopped after {len(results)} of {study.grid.size} runs; the same command resumes"
            ) from None
        summary = results.write_summary()
    if as_json:
        print_json({**summary, "resumed": resumed})
    else:
        _say_summary(summary, resumed)
        say(f"Wrote results.csv, summary.json and summary.png in {output}. To run one row again, add --row N.")


def _run_one_row(study: Experiment, results: Results, row: int, as_json: bool) -> bool:
    """Run a row, keep its trace and print its result. Returns whether it passed."""
    from fibril_simulation.studies.experiments.running import run_row

    values, seed = study.grid.row(row)
    result = run_row(study, row)
    results.keep_log(row, result.log)
    facts = {
        "row": row,
        **values,
        "seed": seed,
        **result.metrics,
        "status": result.status,
        "reason": result.reason,
        "trace": results.keep_trace(row, result.trace) if result.trace else None,
    }
    if as_json:
        print_json(facts)
    else:
        say_table((key, "" if value is None else str(value)) for key, value in facts.items())
    return result.status == "passed"


def _say_summary(summary: dict[str, Any], resumed: int) -> None:
    tally = ", ".join(f"{count} {status}" for status, count in summary["statuses"].items())
    if resumed:
        tally += f" ({resumed} were done before)"
    say(f"{summary['runs']} runs: {tally}")
    columns = ("mean", "stddev", "min", "min_row", "max", "max_row")
    rows = []
    for name, statistics in summary["metrics"].items():
        cells = [f"{statistics[key]:.6g}" if key in statistics else "-" for key in columns]
        rows.append((name, *cells))
    if rows:
        say_table([("metric", *columns), *rows])


def require_row(study: Experiment, row: int | None) -> None:
    if row is not None and row >= study.grid.size:
        raise InputError(f"the rows go from 0 to {study.grid.size - 1}", file="--row")


def overrides_from(
    profile: str | None,
    parameters: Path | None,
    assignments: list[str] | None,
    trace_detail: options.TraceDetail | None = None,
) -> Overrides:
    from fibril_simulation.manifest.parameters import read_parameters
    from fibril_simulation.studies.subject import Overrides

    given = list(assignments or ())
    if trace_detail is not None:
        given.append(f"trace.detail={trace_detail}")
    return Overrides(profile, read_parameters(parameters, given))
