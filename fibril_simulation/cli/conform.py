"""`fibril_sim conform`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, say
from fibril_simulation.outputs import user_path

if TYPE_CHECKING:
    from fibril_simulation.studies.conformance import Conformance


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
    from fibril_simulation.studies.bags.reading import open_bag

    plan = compile_to_inspect(options.manifest_from(manifest, profile, parameters, assignments))
    with open_bag(user_path(bag)) as opened:
        found = conformance.conform(plan, opened, ignore or ())
    if as_json:
        print_json({"conforms": not found.mismatches, **vars(found), "fix": found.fix})
    else:
        _describe(found)
    raise typer.Exit(1 if found.mismatches else 0)


def _describe(found: Conformance) -> None:
    from fibril_simulation.studies.bags.clocks import describe

    for clock in found.clocks:
        say(f"CLOCK: {describe(clock)}")
    for each in found.mismatches:
        line = f"MISMATCH {each.topic}, {each.what}: the bag has {json.dumps(each.bag)}"
        line += f", the simulation {json.dumps(each.simulation)}"
        say(f"{line}; {each.advice}" if each.advice else line)
    if found.fix:
        say("\nSet these in the Manifest, or save them as a parameter set:")
        for key, value in found.fix.items():
            say(f"  {key}: {json.dumps(value)}")
        say()
    say(f"{len(found.compared)} topics compared, {len(found.mismatches)} mismatches")
    if found.not_compared:
        say(f"Not compared: {', '.join(found.not_compared)}")
