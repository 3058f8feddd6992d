"""Running one test file, and keeping the trace and the report of each failure."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fibril_simulation.errors import FibrilError, RunError
from fibril_simulation.outputs import output_file
from fibril_simulation.plain import strict
from fibril_simulation.run.expanding import Trace
from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.experiments.results import Results
from fibril_simulation.studies.workers import local_workers

_REPORT_SECONDS = 600


@dataclass(frozen=True)
class FinishedRow:
    """One finished row of a test. The paths are those of the files that were kept."""

    row: int
    seed: int
    parameters: dict[str, Any]
    """The values that were swept or drawn."""
    disturbances: tuple[dict[str, Any], ...]
    """The faults and pushes that were drawn, as a Scenario's inputs."""
    status: str
    reason: str
    seconds: float
    trace: Path | None
    log: Path | None
    repeat: str
    """The command that runs this row again."""
    explain: str | None = None
    """The command that says why it failed."""
    report: Path | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def name(self) -> str:
        values = "".join(f", {key}={json.dumps(strict(value))}" for key, value in self.parameters.items())
        return f"row {self.row} (seed {self.seed}{values})"

    def details(self) -> str:
        """What was drawn, the files that were kept, and how to repeat it."""
        lines = [f"drawn: {describe_input(each)}" for each in self.disturbances]
        kept: dict[str, object] = {"trace": self.trace, "report": self.report, "log": self.log}
        kept |= {"explain": self.explain, "repeat": self.repeat}
        lines += [f"{name}: {value}" for name, value in kept.items() if value]
        return "\n".join(lines)


@dataclass(frozen=True)
class Suite:
    """The rows of one test file."""

    name: str
    file: Path
    cases: tuple[FinishedRow, ...]
    resumed: int = 0
    """How many were done before an interruption."""

    @property
    def passed(self) -> bool:
        return all(case.passed for case in self.cases)


def describe_input(entry: dict[str, Any]) -> str:
    """An entry of a Scenario's `inputs`, in words."""
    until = "" if entry.get("until") is None else f" to {entry['until']:g} s"
    return f"{entry['input']} = {json.dumps(strict(entry.get('value')))} from {entry.get('at', 0):g} s{until}"


def cases_of(test: Experiment, results: Results, command: Sequence[str]) -> list[FinishedRow]:
    """The finished rows. `command` runs the test, and is given `--row` to repeat one."""
    cases = []
    for entry in results.entries():
        row = entry["row"]
        values, seed = test.grid.row(row)
        drawn = test.disturbances.inputs(seed)
        log = results.log_path(row)
        trace = results.folder / entry["trace"] if entry["trace"] else None
        explain = shlex.join(["fibril_sim", "explain", str(trace), "--scenario", str(test.path)])
        case = FinishedRow(
            row,
            seed,
            values | test.disturbances.parameters(seed),
            tuple(each.model_dump(exclude_none=True) for each in drawn),
            entry["status"],
            entry["reason"],
            entry["seconds"],
            trace,
            log if log.exists() else None,
            shlex.join([*command, "--row", str(row)]),
            explain if trace and entry["status"] != "passed" else None,
        )
        cases.append(case)
    return cases


def with_reports(
    cases: Sequence[FinishedRow],
    results: Results,
    jobs: int,
    warn: Callable[[str], object],
    progress: Callable[[int], object],
) -> list[FinishedRow]:
    """Write the report of each failure that has none yet. One that cannot be written is only warned of."""
    reports = {case.trace: results.report_path(case.row) for case in cases if case.trace and not case.passed}
    missing = [(trace, report) for trace, report in reports.items() if not report.exists()]
    problems = set()
    with local_workers(_write_report, jobs, timeout=_REPORT_SECONDS) as workers:
        for done, (_, future) in enumerate(workers.each(missing), start=len(reports) - len(missing) + 1):
            if error := future.exception():
                problems.add(str(error))
            progress(done)
    for problem in sorted(problems):
        warn(f"a failure has no report: {problem}")
    written = {trace: report for trace, report in reports.items() if report.exists()}
    return [replace(case, report=written.get(case.trace)) if case.trace else case for case in cases]


def _write_report(paths: tuple[Path, Path]) -> None:
    from fibril_simulation.view.report import report_html

    trace_path, report_path = paths
    try:
        with Trace(trace_path) as trace, output_file(report_path) as page:
            page.partial.write_text(report_html(trace, None, (), None, lambda _done: None), "utf-8", "replace")
    except FibrilError:
        raise
    except Exception as error:
        raise RunError.caused_by(error, str(trace_path)) from error
