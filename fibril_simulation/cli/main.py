"""The `fibril_sim` executable: its commands, and its exit status."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import typer

from fibril_simulation.cli import check, init, replay, run, schema, soccer, studies, teleop, trace, trace_views
from fibril_simulation.cli.output import printable
from fibril_simulation.errors import FibrilError, InputError

app = typer.Typer(
    help="Run, record, replay and analyse a simulated robot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(replay.replay)
app.command()(init.init)
app.command()(check.check)
app.command()(schema.schema)
app.command()(studies.experiment)
app.command()(studies.calibrate)
app.command()(studies.conform)
app.command()(soccer.soccer)
app.command()(teleop.teleop)
app.command()(trace_views.view)
for command in (trace_views.plot, trace_views.render, trace_views.report, trace_views.export):
    trace.app.command()(command)
app.add_typer(trace.app, name="trace")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits 0 when done or equivalent, 1 when a run or a comparison fails, and 2 on bad input."""
    try:
        app(arguments, prog_name="fibril_sim")
    except FibrilError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        # Standard output may be what failed, and Python flushes it once more on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
