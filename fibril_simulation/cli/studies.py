"""`fibril_sim experiment`, `calibrate` and `conform`."""

from __future__ import annotations

import itertools
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, say, say_table, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.errors import InputError, RunError, import_extra
from fibril_simulation.outputs import output_file
from fibril_simulation.run.stopping import Stopped

if TYPE_CHECKING:
    from fibril_simulation.studies.experiments.experiment import Experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.studies.subject import Overrides

_Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, max=1024, help="Processes; by default, one a core.")]


def experiment(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The experiment.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the results. A study resumes here.")
    ],
    jobs: _Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    row: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Run only this row again, and keep its trace.")
    ] = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Run a grid or random samples of parameters and seeds. A run that fails is a row, and leaves the exit status 0."""
    from fibril_simulation.studies.experiments.experiment import load_experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.studies.experiments.running import run_missing
    from fibril_simulation.studies.workers import cores

    study = load_experiment(file, _overrides(profile, parameters, assignments))
    if row is not None and row >= study.grid.size:
        raise InputError(f"the rows go from 0 to {study.grid.size - 1}", file="--row")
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
    values, seed = study.grid.row(row)
    result = study(row, always_trace=True)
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


def calibrate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The calibration.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PARAMETERS", help="The parameter set to write.")],
    jobs: _Jobs = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit parameters and delays to a bag, a CSV or a trace. A plot of the fit is written beside the parameter set."""
    from fibril_simulation.studies.calibration import fitting, reporting
    from fibril_simulation.studies.subject import read_study
    from fibril_simulation.studies.workers import cores

    overrides = _overrides(profile, parameters, assignments)
    settings, study = read_study(file, "calibration", fitting.CalibrationSettings, overrides)
    inputs = [file, parameters, study.beside(settings.manifest)]
    if settings.parameter_set:
        inputs.append(study.beside(settings.parameter_set))
    runs = itertools.count(1)
    with (
        output_file(output, (".yaml", ".yml"), inputs=inputs, if_exists="move_aside") as parameter_set,
        output_file(output.with_suffix(".png"), if_exists="other_name") as picture,
    ):
        with progress_bar("Fitting", None) as progress:
            found = fitting.calibrate(file, overrides, jobs or cores(), warn, lambda: progress(next(runs)))
        reporting.write_parameter_set(found, parameter_set.partial)
        reporting.plot_fit(found, picture.partial)
    if parameter_set.moved_aside:
        warn(f"{output} existed, and is now {parameter_set.moved_aside}")
    plot = picture.path
    errors = reporting.errors_of(found)
    if found.systematic:
        doubt = "the model lacks something, and the values may be further off than their intervals say"
        warn(f"the errors of {', '.join(found.systematic)} do not look like noise: {doubt}")
    if as_json:
        return print_json(
            {"parameters": found.parameters, "errors": errors, "systematic": found.systematic, "plot": plot}
        )
    rows = [
        (
            key,
            f"{each.value:.6g}",
            "{:.5g} to {:.5g}".format(*each.interval),
            each.note if each.identifiable else f"NOT DETERMINED: {each.note}",
        )
        for key, each in found.parameters.items()
    ]
    say_table([("parameter", "value", "95% interval", ""), *rows])
    say()
    changes = [
        (each["recording"], each["signal"], _change(each["fitted"]), _change(each["held_out"])) for each in errors
    ]
    say_table([("recording", "signal", "RMS error, fitted", "not fitted"), *changes])
    say(f"\nWrote {output} and {plot}. Use it with --parameters {shlex.quote(str(output))}")
    return None


def conform(
    manifest: options.ManifestArgument,
    bag: Annotated[Path, typer.Option("--bag", metavar="BAG", help="A rosbag2 of the real robot.")],
    ignore: Annotated[list[str] | None, typer.Option(metavar="TOPIC", help="Leave this topic out.")] = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Compare the node's topics with a real robot's bag. Exits 1 on a mismatch, and gives the change that mends it."""
    from fibril_simulation.engine.plan import compile_to_inspect
    from fibril_simulation.studies import conformance
    from fibril_simulation.studies.bags import open_bag

    plan = compile_to_inspect(options.manifest_from(manifest, profile, parameters, assignments))
    with open_bag(bag) as opened:
        found = conformance.conform(plan, opened, ignore or ())
    fix = {key: value for each in found.mismatches for key, value in each.fix.items()}
    if as_json:
        print_json({"conforms": not found.mismatches, **vars(found), "fix": fix})
    else:
        for each in found.mismatches:
            sides = f"the bag has {json.dumps(each.bag)}, the simulation {json.dumps(each.simulation)}"
            advice = f"; {each.advice}" if each.advice else ""
            say(f"MISMATCH {each.topic}, {each.what}: {sides}{advice}")
        if fix:
            say("\nSet these in the Manifest, or save them as a parameter set:")
            say("".join(f"  {key}: {json.dumps(value)}\n" for key, value in fix.items()))
        say(f"{len(found.compared)} topics compared, {len(found.mismatches)} mismatches")
        if found.not_compared:
            say(f"Not compared: {', '.join(found.not_compared)}")
    raise typer.Exit(1 if found.mismatches else 0)


def _overrides(profile: str | None, parameters: Path | None, assignments: list[str] | None) -> Overrides:
    from fibril_simulation.manifest.parameters import read_parameters
    from fibril_simulation.studies.subject import Overrides

    return Overrides(profile, read_parameters(parameters, assignments or ()))


def _change(errors: dict[str, Any] | None) -> str:
    return "{before:.3g} -> {after:.3g}".format(**errors) if errors else "-"
