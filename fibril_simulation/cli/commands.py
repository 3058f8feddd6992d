"""The list of `fibril_sim`'s commands."""

from __future__ import annotations

import typer

from fibril_simulation.cli import (
    calibrate,
    check,
    conform,
    experiment,
    explain,
    init,
    replay,
    run,
    schema,
    soccer,
    teleop,
    testing,
    trace,
    trace_views,
)
from fibril_simulation.cli.map import map_world

app = typer.Typer(
    help="Run, record, replay and analyse a simulated robot.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(replay.replay)
app.command()(explain.explain)
app.command()(init.init)
app.command()(check.check)
app.command()(schema.schema)
app.command("map")(map_world)
app.command("test")(testing.run_tests)
app.command()(testing.shrink)
app.command()(experiment.experiment)
app.command()(calibrate.calibrate)
app.command()(conform.conform)
app.command()(soccer.soccer)
app.command()(teleop.teleop)
app.command()(trace_views.view)
for command in (trace_views.plot, trace_views.render, trace_views.report, trace_views.export):
    trace.app.command()(command)
app.add_typer(trace.app, name="trace")
