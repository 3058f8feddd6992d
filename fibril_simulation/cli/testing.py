"""`fibril_sim test` and `shrink`."""

from __future__ import annotations

import itertools
import shlex
import textwrap
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.experiment import SchedulerOption, overrides_from, require_row
from fibril_simulation.cli.output import print_json, say, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.errors import RunError
from fibril_simulation.outputs import output_file, user_path
from fibril_simulation.run.stopping import Stopped

if TYPE_CHECKING:
    from fibril_simulation.studies.experiments.experiment import Experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.testing.suite import Suite


def run_tests(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Experiments that have expectations.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For junit.xml, and each failure's trace and report.")
    ],
    jobs: options.JobsOption = None,
    scheduler: SchedulerOption = None,
    row: Annotated[int | None, typer.Option(metavar="N", min=0, help="Run only this row, and keep its trace.")] = None,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run only this Scenario, as it is, with the test's code.")
    ] = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    trace_detail: options.TraceDetailOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Test a policy or a ROS stack over seeds and parameters. Exits 1 unless every run passes."""
    from fibril_simulation.studies.experiments.experiment import load_experiment
    from fibril_simulation.studies.experiments.results import Results
    from fibril_simulation.studies.workers import cores
    from fibril_simulation.testing.junit import write_junit

    overrides = overrides_from(profile, parameters, assignments, trace_detail)
    tests = [load_experiment(file, overrides, is_test=True, only_scenario=scenario) for file in files]
    for each in tests:
        require_row(each, row)
        for warning in each.warnings:
            warn(warning)
    flags = _flags(profile, parameters, assignments, scenario)
    junit = user_path(output) / "junit.xml"
    with ExitStack() as stack:
        # One row has a folder of its own, so that repeating a failure never replaces its first trace.
        names = [name if row is None else f"{name}-row-{row}" for name in _folder_names(tests)]
        folders = [stack.enter_context(Results(output / name, each)) for name, each in zip(names, tests, strict=True)]
        junit.unlink(missing_ok=True)
        suites = []
        try:
            for file, each, results in zip(files, tests, folders, strict=True):
                repeat = ["fibril_sim", "test", str(file), *flags, "--output", str(output / "repeated")]
                suites.append(_run_suite(each, results, repeat, row, jobs or cores(), scheduler))
                if not as_json:
                    _say_suite(suites[-1], ["fibril_sim", "shrink", str(file), *flags])
        except Stopped:
            total = sum(each.grid.size if row is None else 1 for each in tests)
            raise RunError(
                f"stopped after {sum(map(len, folders))} of {total} runs; the same command resumes"
            ) from None
        write_junit(suites, junit)
        for results in folders:
            results.finish_test()
    passed = all(suite.passed for suite in suites)
    if as_json:
        print_json({"passed": passed, "junit": junit, "tests": suites})
    else:
        say(f"Wrote {junit}")
    raise typer.Exit(0 if passed else 1)


def _flags(
    profile: str | None, parameters: Path | None, assignments: list[str] | None, scenario: Path | None = None
) -> list[str]:
    """The options that another command needs, to make the same runs."""
    given = [("--manifest-profile", profile), ("--parameters", parameters), ("--scenario", scenario)]
    given += [("--set", each) for each in assignments or ()]
    return [str(part) for flag, value in given if value for part in (flag, value)]


def _folder_names(tests: Sequence[Experiment]) -> list[str]:
    """A name for each test: its file's, with a number if an earlier one has that."""
    taken, names = {"repeated", "junit.xml"}, []
    for each in tests:
        stem = each.path.stem.strip(".") or "test"
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        names.append(next(name for name in itertools.chain([stem], numbered) if name not in taken))
        taken.add(names[-1])
    return names


def _run_suite(
    test: Experiment, results: Results, repeat: list[str], row: int | None, jobs: int, scheduler: str | None
) -> Suite:
    from fibril_simulation.studies.experiments.running import run_missing, run_row
    from fibril_simulation.testing.suite import Suite, cases_of, with_reports

    name, resumed = results.folder.name, len(results)
    if results.not_resumed:
        warn(f"{name} starts again from its first run, since {results.not_resumed}")
    if row is None:
        with progress_bar(f"Running {name}", test.grid.size, in_logs=True) as progress:
            run_missing(test, results, jobs, scheduler, progress)
    else:
        results.add(row, run_row(test, row, scheduler))
        results.write_table()
    cases = cases_of(test, results, repeat)
    failures = sum(not case.passed and case.trace is not None for case in cases)
    with progress_bar("Writing reports", failures, in_logs=True) as progress:
        cases = with_reports(cases, results, jobs, warn, progress)
    return Suite(name, test.path, tuple(cases), resumed)


def _say_suite(suite: Suite, shrink_command: list[str]) -> None:
    for case in suite.cases:
        if not case.passed or case.trace:
            say(f"{case.status.upper()} {suite.name}, {case.name}")
            say(textwrap.indent(f"{case.reason}\n{case.details()}".strip(), "  "))
    tally = ", ".join(f"{count} {status}" for status, count in sorted(Counter(c.status for c in suite.cases).items()))
    earlier = f" ({suite.resumed} were done before)" if suite.resumed else ""
    say(f"{suite.name}: {len(suite.cases)} run{'' if len(suite.cases) == 1 else 's'}: {tally}{earlier}")
    first = next(
        (case for case in suite.cases if case.status == "failed" and (case.disturbances or case.parameters)), None
    )
    if first is not None:
        command = shlex.join([*shrink_command, "--row", str(first.row), "--output", "least.yaml"])
        say(f"To find the cause: {command}")


def shrink(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A test.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="SCENARIO", help="The Scenario to write.")],
    row: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The row to shrink; by default the first that fails.")
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1000, help="Runs of each trial; by default 1, or more if runs differ."),
    ] = None,
    jobs: options.JobsOption = None,
    scheduler: SchedulerOption = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find a least Scenario that fails as a row of a test does. Exits 1 if nothing fails."""
    from fibril_simulation.studies.experiments.experiment import load_experiment
    from fibril_simulation.studies.experiments.running import workers_for
    from fibril_simulation.studies.shrinking.scenario_file import scenario_document, scenario_text
    from fibril_simulation.studies.shrinking.search import shrink_row
    from fibril_simulation.studies.workers import cores
    from fibril_simulation.testing.suite import describe_input

    study = load_experiment(file, overrides_from(profile, parameters, assignments), is_test=True)
    require_row(study, row)
    for warning in study.warnings:
        warn(warning)
    inputs = [file, parameters, *study.input_files, *study.manifest.input_files]
    with output_file(output, (".yaml", ".yml"), inputs=inputs, if_exists="move_aside") as written:
        with workers_for(study, jobs or cores(), scheduler) as workers, progress_bar("Shrinking", None) as progress:
            found = shrink_row(study, row, workers, repeats, progress)
        document = scenario_document(study, found)
        written.partial.write_text(scenario_text(study, found), encoding="utf-8")
    if written.moved_aside:
        warn(f"{output} existed, and is now {written.moved_aside}")
    command = ["fibril_sim", "test", str(file), *_flags(profile, None, None, output), "--output", "least"]
    if as_json:
        facts = {"row": found.row, "reason": found.reason, "failures": found.failures, "repeats": found.repeats}
        print_json({**facts, "runs": found.runs, "scenario": document, "output": output})
        return
    say(f"Shrank row {found.row} in {found.runs} runs. What is left, in {document['duration']:g} s:")
    left = [f"{key} = {value}" for key, value in document.get("parameters", {}).items()]
    left += [describe_input(each) for each in document.get("inputs", ()) if ":" in each["input"]]
    for line in left or ["no fault, push or parameter: it fails without any"]:
        say(f"  {line}")
    say(f"It fails {found.failures} of {found.repeats} times: {found.reason}")
    say(f"Wrote {output}. To run it: {shlex.join(command)}")
