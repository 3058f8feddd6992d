"""`fibril_sim explain`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli.options import JobsOption, JsonOption
from fibril_simulation.cli.output import print_json, say, say_table
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.cli.trace import TraceArgument, read_trace

if TYPE_CHECKING:
    from fibril_simulation.studies.explain.explanation import Explanation, Finding
    from fibril_simulation.trace.reader import Trace

_MAX_ROWS = 25

ReferenceOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The trace of a run that passed.")]
ExpectedOption = Annotated[
    Path | None,
    typer.Option("--scenario", metavar="FILE", help="A Scenario, or a test file whose policy or stack is run again."),
]


def explain(
    file: TraceArgument,
    reference: ReferenceOption = None,
    scenario: ExpectedOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say why a recorded run failed, by running it again with possible causes undone."""
    with ExitStack() as stack:
        trace = stack.enter_context(read_trace(file))
        good = stack.enter_context(read_trace(reference)) if reference else None
        explanation = explain_with_progress(trace, good, scenario, jobs)
    if as_json:
        print_json(explanation)
    else:
        _say_explanation(explanation)


def explain_with_progress(
    trace: Trace, reference: Trace | None, scenario: Path | None, jobs: int | None
) -> Explanation:
    from fibril_simulation.studies.explain import explaining

    with progress_bar("Running again", None) as progress:
        return explaining.explain(trace, reference, scenario, jobs=jobs, progress=progress)


def _say_explanation(explanation: Explanation) -> None:
    failure = explanation.failure
    if failure is None:
        say(explanation.verdict)
        return
    say(f"FAILED {failure.name}: {failure.message}")
    say()
    rows = [
        ("Cause" if each.confirmed else "Unconfirmed cause", each.kind, each.key, each.change)
        for each in explanation.causes
    ]
    _say_rows(rows, "")
    for line in (explanation.verdict, *explanation.notes):
        say(line)
    say("\nWhat happened")
    say_table([(f"{each.time:9.3f} s", each.text) for each in explanation.story])
    _say_findings("Ruled out", [each for each in explanation.ruled_out if each.confirmed])
    _say_findings("Not ruled out for certain", [each for each in explanation.ruled_out if not each.confirmed])
    say("\nTo see it:")
    say(f"  {explanation.query}")
    say(f"  {explanation.plot}")
    say(f"\nIt took {explanation.runs} run(s).")


def _say_findings(heading: str, findings: Sequence[Finding]) -> None:
    if findings:
        say(f"\n{heading}")
        _say_rows([(each.kind, each.key, each.change) for each in findings], "  ")


def _say_rows(rows: Sequence[Sequence[str]], indent: str) -> None:
    say_table(rows[:_MAX_ROWS], indent)
    if len(rows) > _MAX_ROWS:
        say(f"{indent}and {len(rows) - _MAX_ROWS} more in --json")
