"""`fibril_sim soccer`."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, printable, say
from fibril_simulation.run.stopping import stop_on_signals

_Listen = Annotated[str, typer.Option(metavar="PORT", help="Where commands come in; HOST:PORT leaves loopback.")]
_Send = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the vision goes.")]


class Sides(StrEnum):
    YELLOW = "yellow"
    BLUE = "blue"
    BOTH = "both"


def soccer(
    yellow_listen: _Listen = "9001",
    yellow_send: _Send = "127.0.0.1:9002",
    blue_listen: _Listen = "9003",
    blue_send: _Send = "127.0.0.1:9004",
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Simulated seconds; by default, until Ctrl-C.")
    ] = None,
    trace: Annotated[Path | None, typer.Option(metavar="FILE", help="Record the match here.")] = None,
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
    from fibril_simulation.host.host import SimulationHost
    from fibril_simulation.manifest.parameters import ParameterSet
    from fibril_simulation.run import running
    from fibril_simulation.soccer.match import play_match

    def tell(text: str) -> None:
        print(printable(text), file=sys.stderr if as_json else sys.stdout, flush=True)

    with stop_on_signals() as stop:
        stall = ["domains.match.stall_timeout=6"] * (play == Sides.BOTH)
        loaded = options.manifest_from(manifest, profile, parameters, [*stall, *(assignments or ())])
        if without:
            names = [name for each in without for name in each.replace(",", " ").split()]
            loaded = loaded.with_parameters(ParameterSet.of({"domains.match.without": names}, "--without"))
        plan = options.plan_from(loaded, seed)
        steps = None if duration is None else running.steps_in(duration, plan)
        tally = play_match(
            SimulationHost(plan, steps=steps, real_time_factor=real_time_factor, paused=viewer),
            {"yellow": (yellow_listen, yellow_send), "blue": (blue_listen, blue_send)},
            stop,
            tell,
            turn_blue=turn_blue,
            trace=running.trace_path(loaded, trace),
            page_port=port if viewer else None,
            examples=[team for team in TEAMS if play in (team, Sides.BOTH)],
        )
    if as_json:
        print_json(tally)
        return
    say("After {duration:.1f} s: yellow {score[yellow]}, blue {score[blue]}".format(**tally))
    for team, counts in tally["commands"].items():
        say(
            "{} sent {accepted} good lines; {skipped} were skipped, and {unread} lost in a flood".format(team, **counts)
        )
