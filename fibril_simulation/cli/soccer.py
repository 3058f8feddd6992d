"""`fibril_sim soccer`."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, say, warn
from fibril_simulation.plain import printable
from fibril_simulation.run.stopping import deferred_stop

_Listen = Annotated[str, typer.Option(metavar="PORT", help="Where commands come in; HOST:PORT leaves loopback.")]
_Send = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the vision goes.")]


class Sides(StrEnum):
    """The values of `--play`."""

    YELLOW = "yellow"
    BLUE = "blue"
    BOTH = "both"


def soccer(
    yellow_listen: _Listen = "9001",
    yellow_send: _Send = "127.0.0.1:9002",
    blue_listen: _Listen = "9003",
    blue_send: _Send = "127.0.0.1:9004",
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds of play; by default, until Ctrl-C.")
    ] = None,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the match here.")] = None,
    trace_detail: options.TraceDetailOption = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Serve a page, and wait for its Start.")] = False,
    port: options.PortOption = 8080,
    play: Annotated[Sides | None, typer.Option(case_sensitive=False, help="Have the example strategy play.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="ROBOT", help="Leave out a robot, such as blue3.")
    ] = None,
    turn_blue: Annotated[bool, typer.Option(help="Turn blue's view by 180 degrees.")] = True,
    real_time_factor: Annotated[float, typer.Option(metavar="X", help="0 runs as fast as it goes.")] = 1.0,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The episode seed, over the Manifest's.")] = None,
    manifest: Annotated[Path, typer.Option(metavar="FILE", help="Your own field and robots.")] = Path("example:soccer"),
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Stand in for a RoboCup small-size field, its vision and its radio, over wemu's UDP protocol."""
    from fibril_simulation.components.domains.support.pitch import TEAMS
    from fibril_simulation.manifest.parameters import ParameterSet
    from fibril_simulation.run.live import LiveRun
    from fibril_simulation.run.running import steps_in
    from fibril_simulation.run.setup import set_up_run
    from fibril_simulation.soccer.match import play_match

    def tell(text: str) -> None:
        print(printable(text), file=sys.stderr if as_json else sys.stdout, flush=True)

    assignments = list(assignments or ())
    if play == Sides.BOTH:
        assignments.insert(0, "domains.match.stall_timeout=6")  # Nobody is there to free a ball that is stuck.
    loaded = options.manifest_from(manifest, profile, parameters, assignments)
    if without:
        names = [name for each in without for name in each.replace(",", " ").split()]
        loaded = loaded.with_parameters(ParameterSet.of({"domains.match.without": names}, "--without"))
    plan = options.plan_from(loaded, seed)
    steps = None if duration is None else steps_in(duration, plan)
    setup = set_up_run(
        plan,
        steps=steps,
        live=True,
        trace=trace,
        trace_detail=trace_detail.value if trace_detail else None,
        input_files=(manifest, parameters),
    )
    for warning in setup.warnings:
        warn(warning)
    run = LiveRun(
        setup,
        real_time_factor=real_time_factor,
        paused=viewer,
        warn=warn,
        on_trace_error=lambda error: warn(str(error)),
    )
    with deferred_stop() as stop:
        result = play_match(
            run,
            {"yellow": (yellow_listen, yellow_send), "blue": (blue_listen, blue_send)},
            stop,
            tell,
            turn_blue=turn_blue,
            page_port=port if viewer else None,
            examples=[team for team in TEAMS if play in (team, Sides.BOTH)],
        )
    if as_json:
        print_json(result)
        return
    say(f"After {result.duration:.1f} s: yellow {result.score['yellow']}, blue {result.score['blue']}")
    for team, lines in result.commands.items():
        dropped = f"{lines.skipped} were skipped, and {lines.unread} lost in a flood"
        say(f"{team} sent {lines.accepted} good lines; {dropped}")
